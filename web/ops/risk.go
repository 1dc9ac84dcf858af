package ops

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
)

// RiskRecord describes a server as it was last seen, with the team's overrides in force.
func (s *Service) RiskRecord(ctx context.Context, actor Actor, server models.Server) (risk.Record, error) {
	tools, err := s.read(ctx, actor).Tools(server.ID)
	if err != nil {
		return risk.Record{}, err
	}
	subject := risk.Subject{Name: server.Profile.Name, URL: server.DisplayURL, Scanned: !server.Undiscovered || len(tools) > 0, Reached: true, Auth: server.Profile.Auth,
		Revisions: server.Profile.Revisions(), Instructions: server.Profile.Instructions}
	definitions := make([]risk.Definition, len(tools))
	for i := range tools {
		subject.Tools, definitions[i] = append(subject.Tools, tools[i].InForce()), tools[i].Parsed()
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

func errUnknownCategory() error {
	return Invalidf("category", "The category must be read, other, write, execute, destructive or financial.")
}

// SearchTools gives a page of the tools that a query picks, and how many it picks in all.
func (s *Service) SearchTools(ctx context.Context, actor Actor, query url.Values, offset, limit int) ([]models.Tool, int, error) {
	filter := models.ToolFilter{Search: query.Get("q"), Category: risk.Category(query.Get("category")), Risk: risk.Level(query.Get("risk")),
		Signal: query.Get("signal"), Waiting: query.Get("review") == "waiting", Unsure: query.Get("review") == "unsure",
		Sort: query.Get("sort"), Offset: offset, Limit: limit}
	if _, known := models.ToolSorts()[filter.Sort]; !known {
		return nil, 0, Invalidf("sort", "Tools can be sorted by name, risk or changed.")
	}
	// A mistyped filter must not read as "the team has no such tools".
	if filter.Category != "" && !filter.Category.Valid() {
		return nil, 0, errUnknownCategory()
	}
	if filter.Risk != "" && !slices.Contains([]risk.Level{risk.Low, risk.Medium, risk.High, risk.Critical}, filter.Risk) {
		return nil, 0, Invalidf("risk", "The risk must be low, medium, high or critical.")
	}
	if names := risk.SignalNames(); filter.Signal != "" && !slices.Contains(names, filter.Signal) {
		return nil, 0, Invalidf("signal", "The signal must be one of %s.", strings.Join(names, ", "))
	}
	if query.Get("review") != "" && !filter.Waiting && !filter.Unsure {
		return nil, 0, Invalidf("review", "The review filter is waiting or unsure.")
	}
	if slug := query.Get("server"); slug != "" {
		server, err := s.Server(ctx, actor, slug)
		if filter.ServerID = server.ID; err != nil {
			return nil, 0, err
		}
	}
	return s.read(ctx, actor).SearchTools(filter)
}

// Governance is a server with its default policy and the baseline, compiled.
type Governance struct {
	Server   models.Server
	Rules    policy.Rules
	Versions models.PolicyVersions
}

// GovernanceOf gives that of each server which one of the tools belongs to, by its id.
func (s *Service) GovernanceOf(ctx context.Context, actor Actor, tools []models.Tool) (map[string]Governance, error) {
	byServer := map[string]Governance{}
	for _, tool := range tools {
		if _, known := byServer[tool.ServerID]; known {
			continue
		}
		server, err := s.read(ctx, actor).Server(tool.ServerID)
		rules, versions, rulesErr := s.Rules(ctx, actor, tool.ServerID)
		if err := cmp.Or(err, rulesErr); err != nil {
			return nil, err
		}
		byServer[server.ID] = Governance{server, rules, versions}
	}
	return byServer, nil
}

// ApplyRecommendation gives a tool the rule that is recommended for it.
func (s *Service) ApplyRecommendation(ctx context.Context, actor Actor, id string) error {
	tool, _, err := s.Tool(ctx, actor, id)
	if err != nil {
		return err
	}
	advice := risk.Recommend(tool.InForce())
	rule := policy.ToolRule{Action: advice.Action}
	if advice.PerMinute > 0 {
		rule.RateLimit = &policy.RateLimit{Max: int64(advice.PerMinute), Window: time.Minute, Per: policy.PerAgent}
	}
	return s.SetToolRule(ctx, actor, id, rule)
}
