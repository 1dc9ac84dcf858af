package catalog

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"toolgate/models/internal/sqldb"
)

// Index holds the catalogue's names in memory, where any part of a name
// can be found quickly without a database extension. Each search first reads
// what has changed, so it is never behind the store. The zero value is ready.
type Index struct {
	mu  sync.Mutex
	seq int64
	// servers is sorted by id, and replaced rather than changed.
	servers []*indexedServer
}

// Query asks for a page of servers and a page of tools. Without text it lists all servers.
type Query struct {
	Text                     string
	ServerOffset, ToolOffset int
	Limit                    int
}

// Results are the best matches first.
type Results struct {
	Servers                []Server
	Tools                  []ToolHit
	MoreServers, MoreTools bool
	Size                   Size
}

// Size counts the whole catalogue.
type Size struct{ Servers, Scanned int }

// ToolHit is a tool, without its definition, and its server.
type ToolHit struct {
	CatalogTool
	Server Server
}

type toolRef struct {
	serverID string
	position int
}

// Refresh reads what has changed, so that the next search need not.
func (x *Index) Refresh(ctx context.Context, store *Store) error {
	_, err := x.current(ctx, store)
	return err
}

func (x *Index) current(ctx context.Context, store *Store) ([]*indexedServer, error) {
	head, err := store.LastChange(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the catalogue's last change: %w", err)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if head <= x.seq {
		return x.servers, nil
	}
	// Others wait for this read, so a visitor who leaves must not end it.
	db := store.db.Reader.WithContext(context.WithoutCancel(ctx))
	var outdated []string
	if len(x.servers) > 0 {
		if err := db.Model(&Change{}).Where("seq > ? AND seq <= ?", x.seq, head).Pluck("server_id", &outdated).Error; err != nil {
			return nil, err
		}
	}
	changed, err := indexSince(db, x.seq)
	if err != nil {
		return nil, fmt.Errorf("reading the changed servers: %w", err)
	}
	for _, server := range changed {
		outdated = append(outdated, server.ID)
	}
	x.servers = merged(x.servers, outdated, changed)
	x.seq = head
	return x.servers, nil
}

// merged returns a sorted copy of servers, without the outdated and with the changed.
func merged(servers []*indexedServer, outdated []string, changed []*indexedServer) []*indexedServer {
	find := func(in []*indexedServer, id string) (int, bool) {
		return slices.BinarySearchFunc(in, id, func(s *indexedServer, id string) int { return strings.Compare(s.ID, id) })
	}
	kept := slices.Clone(servers)
	for _, id := range outdated {
		if i, found := find(servers, id); found {
			kept[i] = nil
		}
	}
	kept = slices.DeleteFunc(kept, func(s *indexedServer) bool { return s == nil })
	slices.SortFunc(changed, func(a, b *indexedServer) int { return strings.Compare(a.ID, b.ID) })
	result := make([]*indexedServer, 0, len(kept)+len(changed))
	for _, server := range changed {
		i, _ := find(kept, server.ID)
		result = append(append(result, kept[:i]...), server)
		kept = kept[i:]
	}
	return append(result, kept...)
}

// Search finds servers and tools by name.
func (x *Index) Search(ctx context.Context, store *Store, query Query) (results Results, err error) {
	indexed, err := x.current(ctx, store)
	if err != nil {
		return results, err
	}
	match := newMatcher(query.Text)
	browsing := strings.TrimSpace(query.Text) == ""
	wanted := newServerQuery(query.Text)
	servers := newTopHits[string](noTier*standings, query.ServerOffset+query.Limit+1)
	tools := newTopHits[toolRef](noMatch, query.ToolOffset+query.Limit+1)
	for _, server := range indexed {
		results.Size.Servers++
		if server.scanned {
			results.Size.Scanned++
		}
		switch {
		case browsing && server.scanned:
			servers.add(server.standing, server.ID)
		case browsing:
			servers.add(standings+server.standing, server.ID)
		case len(match.words) > 0:
			tierCutoff := (servers.cutoff + standings - 1) / standings
			servers.add(wanted.tier(server, tierCutoff)*standings+server.standing, server.ID)
			server.rankTools(&match, server.names(), tools)
		}
	}
	ids, moreServers := servers.page(query.ServerOffset)
	refs, moreTools := tools.page(query.ToolOffset)
	results.MoreServers = moreServers
	results.MoreTools = moreTools
	err = results.load(ctx, store, ids, refs)
	return results, err
}

func (s *indexedServer) rankTools(match *matcher, names haystack, tools *topHits[toolRef]) {
	if match.rank(haystack{s.SearchTools, &s.toolGrams}, names, tools.cutoff) == noMatch {
		return
	}
	rest := s.SearchTools
	for position := 0; len(rest) > 1; position++ {
		end := 1 + strings.IndexByte(rest[1:], '\n')
		tools.add(match.rank(haystack{rest[:end+1], &s.toolGrams}, names, tools.cutoff), toolRef{s.ID, position})
		rest = rest[end:]
	}
}

// load reads the rows of the hits. One that was deleted a moment ago is left out.
func (r *Results) load(ctx context.Context, store *Store, ids []string, refs []toolRef) error {
	wanted := slices.Clone(ids)
	toolQuery := store.db.Reader.WithContext(ctx).Omit("definition")
	for _, ref := range refs {
		wanted = append(wanted, ref.serverID)
		toolQuery = toolQuery.Or("server_id = ? AND position = ?", ref.serverID, ref.position)
	}
	if len(wanted) == 0 {
		return nil
	}
	servers, err := store.Servers(ctx, wanted)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if server, found := servers[id]; found {
			r.Servers = append(r.Servers, server)
		}
	}
	if len(refs) == 0 {
		return nil
	}
	tools, err := sqldb.All[Tool](toolQuery)
	if err != nil {
		return fmt.Errorf("reading the matching tools: %w", err)
	}
	for _, ref := range refs {
		if i := slices.IndexFunc(tools, func(t Tool) bool { return ref == toolRef{t.ServerID, t.Position} }); i >= 0 {
			r.Tools = append(r.Tools, ToolHit{tools[i], servers[ref.serverID]})
		}
	}
	return nil
}
