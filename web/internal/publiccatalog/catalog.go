package publiccatalog

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
	"toolgate/web/ops/catalog"
)

// SearchesPerMinute is what one network gets of a replica. The page searches as one types.
const SearchesPerMinute = 120

const (
	maxCatalogQuery = 200
	// maxCatalogOffset bounds the hits that one search holds.
	maxCatalogOffset = 100_000
	catalogHistory   = 10
	// toolsPerFeedPage ends a page of whole records early, since one server can have thousands.
	toolsPerFeedPage = 2000
)

var errNotInCatalog = &core.Error{Kind: core.NotFound, Message: "The catalogue has no such record. Its source may have withdrawn it."}

func inCatalog[T any](found T, err error) (T, error) {
	if errors.Is(err, models.ErrNotFound) {
		err = errNotInCatalog
	}
	return found, err
}

// SearchCatalog finds public servers and tools by name. Anyone may, so it is throttled by their address.
func (s *Service) SearchCatalog(ctx context.Context, address string, query models.CatalogQuery) (results models.CatalogResults, err error) {
	if err := s.searches.Take(throttle.NetworkOf(address), SearchesPerMinute, s.store.Now()); err != nil {
		return results, err
	}
	if query.Text, err = core.CleanLine("q", "A search", strings.Join(strings.Fields(query.Text), " "), maxCatalogQuery); err != nil {
		return results, err
	}
	if max(query.ServerOffset, query.ToolOffset) > maxCatalogOffset {
		return results, core.Invalidf("offset", "A search shows its first %d matches. Add a word to narrow it.", maxCatalogOffset)
	}
	return s.index.Search(ctx, s.store, query)
}

// CatalogServer returns a public server without its tools.
func (s *Service) CatalogServer(ctx context.Context, id string) (models.CatalogServer, error) {
	return inCatalog(s.store.CatalogServer(ctx, id))
}

// CatalogRecord returns a public server, its tools without their definitions, and its newest changes.
func (s *Service) CatalogRecord(ctx context.Context, id string) (models.CatalogEntry, []models.CatalogChange, error) {
	server, err := s.CatalogServer(ctx, id)
	tools, toolsErr := s.store.CatalogToolSummaries(ctx, id)
	history, historyErr := s.store.CatalogHistory(ctx, id, catalogHistory)
	return models.CatalogEntry{Server: server, Tools: tools}, history, cmp.Or(err, toolsErr, historyErr)
}

// CatalogTool returns one public tool with its server.
func (s *Service) CatalogTool(ctx context.Context, serverID, slug string) (models.ToolHit, error) {
	server, err := s.CatalogServer(ctx, serverID)
	tool, toolErr := inCatalog(s.store.CatalogTool(ctx, serverID, slug))
	return models.ToolHit{CatalogTool: tool, Server: server}, cmp.Or(err, toolErr)
}

// CatalogPage is some whole records, in the order of their ids.
type CatalogPage struct {
	Entries []models.CatalogEntry
	More    bool
	// Head numbers the newest change from before the page was read.
	Head int64
}

// CatalogRecords pages through the catalogue.
func (s *Service) CatalogRecords(ctx context.Context, afterID string, limit int) (page CatalogPage, err error) {
	if page.Head, err = s.store.CatalogHead(ctx); err != nil {
		return page, err
	}
	servers, err := s.store.CatalogServersAfter(ctx, afterID, limit+1)
	for tools := 0; err == nil && len(page.Entries) < min(limit, len(servers)) && tools < toolsPerFeedPage; {
		entry := models.CatalogEntry{Server: servers[len(page.Entries)]}
		entry.Tools, err = s.store.CatalogTools(ctx, entry.Server.ID)
		page.Entries = append(page.Entries, entry)
		tools += len(entry.Tools)
	}
	page.More = len(page.Entries) < len(servers)
	return page, err
}

// CatalogNews is a change, with the record as it is now unless it has been deleted.
type CatalogNews struct {
	models.CatalogChange
	Entry *models.CatalogEntry
}

// CatalogChanges lists what happened after a change, oldest first.
func (s *Service) CatalogChanges(ctx context.Context, after int64, limit int) (news []CatalogNews, more bool, err error) {
	head, err := s.store.CatalogHead(ctx)
	if err == nil && after > head {
		return nil, false, core.Invalidf(
			"cursor",
			"The cursor is ahead of this catalogue's newest change. Read the records again, and take the cursor from there.",
		)
	}
	changes, changesErr := s.store.CatalogChangesAfter(ctx, after, limit+1)
	if err := cmp.Or(err, changesErr); err != nil {
		return nil, false, err
	}
	for tools := 0; len(news) < min(limit, len(changes)) && tools < toolsPerFeedPage; {
		item := CatalogNews{CatalogChange: changes[len(news)]}
		server, err := s.store.CatalogServer(ctx, item.ServerID)
		if err == nil && item.Kind != models.Deleted {
			item.Entry = &models.CatalogEntry{Server: server}
			item.Entry.Tools, err = s.store.CatalogTools(ctx, server.ID)
			tools += len(item.Entry.Tools)
		}
		if err != nil && !errors.Is(err, models.ErrNotFound) {
			return nil, false, err
		}
		news = append(news, item)
	}
	return news, len(news) < len(changes), nil
}

// CheckTools returns the record of a list that a member pasted, and stores nothing.
func (s *Service) CheckTools(name string, list []byte) (models.CatalogEntry, error) {
	name, err := core.CleanLine("name", "The server's name", name, 80)
	if err != nil {
		return models.CatalogEntry{}, err
	}
	entry, err := catalog.Assess(name, list, s.maxTools, models.At(s.store.Now()))
	if err != nil {
		return entry, core.Invalidf("tools", "The list cannot be read: %v.", err)
	}
	return entry, nil
}

func (s *Service) updateCatalog(ctx context.Context) error {
	if err := catalog.Reassess(ctx, s.store); err != nil || s.syncSettings() == nil {
		return err
	}
	syncer := catalog.Syncer{Settings: *s.syncSettings(), Store: s.store, Sleep: catalog.Sleep,
		Progress: func(line string) { s.log.Debug("syncing the catalogue", "progress", line) }}
	summary, err := syncer.RunIfDue(ctx)
	if err == nil && summary != nil {
		s.log.Info("the catalogue was synced", "summary", *summary)
	}
	return err
}
