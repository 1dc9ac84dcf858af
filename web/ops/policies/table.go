package policies

import (
	"context"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// PolicyTable is a draft as its table view shows it.
type PolicyTable struct {
	// Policy is nil if the text cannot be read. It is set if only tests fail.
	Policy   *policy.Policy
	Problems policy.Problems
	Tools    []models.ToolStanding
}

// PolicyTable works out each tool's standing under a text. For the baseline,
// that is on top of each server's default policy.
func (s *Service) PolicyTable(ctx context.Context, actor core.Actor, live LivePolicy, text string) (table PolicyTable, err error) {
	store := core.Read(ctx, s.store, actor)
	listed := map[string][]models.Tool{}
	list := func(serverID string) (tools []models.Tool, err error) {
		if listed[serverID] == nil {
			listed[serverID], err = store.ToolSummaries(serverID)
		}
		return listed[serverID], err
	}
	switch loaded, err := s.load(live, []byte(text), list); {
	case err == nil:
		table.Policy = loaded.Policy
	case core.Public(err) == nil:
		return table, err
	default:
		table.Problems = core.Public(err).Problems
		table.Policy, _ = policy.Compile(text)
	}
	published := table.Policy
	if text != live.Text {
		published, _ = policy.Compile(live.Text)
	}
	all, err := governedBy(store, live)
	for i := 0; i < len(all) && err == nil && table.Policy != nil; i++ {
		var tools []models.Tool
		g := all[i]
		if g.name == live.Name {
			tools, err = list(g.server.ID)
		}
		for _, tool := range tools {
			table.Tools = append(table.Tools, models.ToolStanding{
				Tool:   tool,
				Server: g.server.Slug,
				Standing: g.with(live, table.Policy).
					Standing(tool.ForPolicy()),
				Was: g.with(live, published).Standing(tool.ForPolicy()).Word(),
			})
		}
	}
	return table, err
}
