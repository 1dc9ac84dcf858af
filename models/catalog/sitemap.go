package catalog

import (
	"context"
	"fmt"
	"strings"

	"toolgate/models/internal/sqldb"
	"toolgate/models/internal/value"
)

// Span is the servers from one id to another, both included.
type Span struct{ First, Last string }

// Page is a server's public page, or one of its tools' if it has a slug.
type Page struct {
	ServerID, Slug string
	Changed        value.Instant
}

// Spans divides the catalogue so that each part has at most so many pages, unless one server alone has more.
func (x *Index) Spans(ctx context.Context, store *Store, maxPages int) ([]Span, error) {
	indexed, err := x.current(ctx, store)
	if err != nil {
		return nil, fmt.Errorf("reading the catalogue's index: %w", err)
	}
	var spans []Span
	room := 0
	for _, server := range indexed {
		// There is one line break for each tool and one more, which stands for the server.
		pages := strings.Count(server.SearchTools, "\n")
		if pages > room {
			spans = append(spans, Span{First: server.ID})
			room = maxPages
		}
		spans[len(spans)-1].Last = server.ID
		room -= pages
	}
	return spans, nil
}

// Pages lists the pages of a span's servers and of their tools.
func (x *Index) Pages(ctx context.Context, store *Store, span Span) ([]Page, error) {
	indexed, err := x.current(ctx, store)
	if err != nil {
		return nil, fmt.Errorf("reading the catalogue's index: %w", err)
	}
	// A database may sort ids in another order, so they are named one by one.
	var ids []string
	for _, server := range indexed {
		if server.ID >= span.First && server.ID <= span.Last {
			ids = append(ids, server.ID)
		}
	}
	pages, err := sqldb.All[Page](store.db.Reader.WithContext(ctx).Raw(`
		SELECT id AS server_id, '' AS slug, changed FROM catalog_servers WHERE id IN @ids
		UNION ALL
		SELECT server_id, slug, changed FROM catalog_tools JOIN catalog_servers ON id = server_id WHERE server_id IN @ids
		ORDER BY server_id, slug`, map[string]any{"ids": ids}))
	if err != nil {
		return nil, fmt.Errorf("listing the catalogue's pages: %w", err)
	}
	return pages, nil
}
