package tools

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/risk"
	"toolgate/web/internal/core"
)

// RiskRecord describes a server as it was last seen, with the team's overrides in force.
func (s *Service) RiskRecord(ctx context.Context, actor core.Actor, server models.Server) (risk.Record, error) {
	tools, err := core.Read(ctx, s.store, actor).Tools(server.ID)
	if err != nil {
		return risk.Record{}, err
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
		subject.RegistryName, err = s.store.RegistryNameByURL(ctx, server.DisplayURL)
	}
	return risk.Describe(subject), err
}

// ToolFilterKeys names the query parameters that filter and sort tools.
func ToolFilterKeys() []string {
	return []string{"q", "server", "category", "risk", "signal", "review", "sort"}
}

// SearchTools returns a page of the tools that a query picks, and how many it picks in all.
func (s *Service) SearchTools(ctx context.Context, actor core.Actor, query url.Values, offset, limit int) ([]models.Tool, int, error) {
	filter := models.ToolFilter{Search: query.Get("q"), Category: risk.Category(query.Get("category")), Risk: risk.Level(query.Get("risk")),
		Signal: query.Get("signal"), Waiting: query.Get("review") == "waiting", Unsure: query.Get("review") == "unsure",
		Sort: query.Get("sort"), Offset: offset, Limit: limit}
	if _, known := models.ToolSorts()[filter.Sort]; !known {
		return nil, 0, core.Invalidf("sort", "Tools can be sorted by name, risk or changed.")
	}
	// A mistyped filter must not read as "the team has no such tools".
	if filter.Category != "" && !filter.Category.Valid() {
		return nil, 0, core.UnknownCategory()
	}
	if filter.Risk != "" && !slices.Contains([]risk.Level{risk.Low, risk.Medium, risk.High, risk.Critical}, filter.Risk) {
		return nil, 0, core.Invalidf("risk", "The risk must be low, medium, high or critical.")
	}
	if names := risk.SignalNames(); filter.Signal != "" && !slices.Contains(names, filter.Signal) {
		return nil, 0, core.Invalidf("signal", "The signal must be one of %s.", strings.Join(names, ", "))
	}
	if query.Get("review") != "" && !filter.Waiting && !filter.Unsure {
		return nil, 0, core.Invalidf("review", "The review filter is waiting or unsure.")
	}
	if slug := query.Get("server"); slug != "" {
		server, err := core.Read(ctx, s.store, actor).ServerBySlug(slug)
		filter.ServerID = server.ID
		if err != nil {
			return nil, 0, err
		}
	}
	return core.Read(ctx, s.store, actor).SearchTools(filter)
}
