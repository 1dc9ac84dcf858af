package tools

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/risk"
	"toolgate/web/internal/core"
)

// RiskRecord describes a server as it was last seen, with the team's overrides in force.
func (s *Service) RiskRecord(ctx context.Context, actor core.Actor, server models.Server) (risk.Record, error) {
	store := core.Read(ctx, s.store, actor)
	if err := reserve(ctx, store, actor, models.ToolFilter{ServerID: server.ID}); err != nil {
		return risk.Record{}, err
	}
	tools, err := store.Tools(server.ID)
	if err != nil {
		return risk.Record{}, fmt.Errorf("list tools: %w", err)
	}
	subject := risk.Subject{
		Name:         server.Profile.Name,
		URL:          server.DisplayURL,
		Scanned:      !server.Undiscovered || len(tools) > 0,
		Reached:      true,
		Auth:         server.Profile.Auth,
		Revisions:    server.Profile.Revisions(),
		Instructions: server.Profile.Instructions,
	}
	definitions := make([]risk.Definition, len(tools))
	for i := range tools {
		subject.Tools = append(subject.Tools, tools[i].InForce())
		definitions[i] = tools[i].Parsed()
	}
	subject.Tokens = risk.Tokens(definitions)
	if server.DisplayURL != "" {
		if subject.RegistryName, err = s.store.Catalog().RegistryNameByURL(ctx, server.DisplayURL); err != nil {
			return risk.Record{}, fmt.Errorf("look up registry name: %w", err)
		}
	}
	return risk.Describe(subject), nil
}

var errUnknownCategory = core.Invalidf("category", "The category must be read, other, write, execute, destructive or financial.")

// ToolFilterKeys names the query parameters that filter and sort tools.
func ToolFilterKeys() []string {
	return []string{"q", "server", "category", "risk", "signal", "review", "sort"}
}

// SearchTools returns a page of the tools that a query matches, and how many it matches in all.
func (s *Service) SearchTools(ctx context.Context, actor core.Actor, query url.Values, offset, limit int) ([]models.Tool, int, error) {
	filter, err := parseFilter(query)
	if err != nil {
		return nil, 0, err
	}
	filter.Offset = offset
	filter.Limit = limit
	store := core.Read(ctx, s.store, actor)
	if slug := query.Get("server"); slug != "" {
		server, err := store.ServerBySlug(slug)
		if err != nil {
			return nil, 0, fmt.Errorf("load server: %w", err)
		}
		filter.ServerID = server.ID
	}
	if err := reserve(ctx, store, actor, filter); err != nil {
		return nil, 0, err
	}
	return store.SearchTools(filter)
}

// reserve counts the definitions that a request is about to read. No list shows them, so they are copied only a little.
func reserve(ctx context.Context, store *models.TeamStore, actor core.Actor, filter models.ToolFilter) error {
	bytes, err := store.ToolBytes(filter)
	if err != nil {
		return err
	}
	return core.ReserveForRequest(ctx, actor.Team.ID, bytes/4)
}

// parseFilter refuses a mistyped value, which must not read as "the team has no such tools".
func parseFilter(query url.Values) (models.ToolFilter, error) {
	filter := models.ToolFilter{
		Search:   query.Get("q"),
		Category: risk.Category(query.Get("category")),
		Risk:     risk.Level(query.Get("risk")),
		Signal:   query.Get("signal"),
		Waiting:  query.Get("review") == "waiting",
		Unsure:   query.Get("review") == "unsure",
		Sort:     query.Get("sort"),
	}
	_, knownSort := models.ToolSorts()[filter.Sort]
	switch {
	case !knownSort:
		return filter, core.Invalidf("sort", "Tools can be sorted by name, risk or changed.")
	case filter.Category != "" && !filter.Category.Valid():
		return filter, errUnknownCategory
	case filter.Risk != "" && !slices.Contains([]risk.Level{risk.Low, risk.Medium, risk.High, risk.Critical}, filter.Risk):
		return filter, core.Invalidf("risk", "The risk must be low, medium, high or critical.")
	case filter.Signal != "" && !slices.Contains(risk.SignalNames(), filter.Signal):
		return filter, core.Invalidf("signal", "The signal must be one of %s.", strings.Join(risk.SignalNames(), ", "))
	case query.Get("review") != "" && !filter.Waiting && !filter.Unsure:
		return filter, core.Invalidf("review", "The review filter is waiting or unsure.")
	}
	return filter, nil
}
