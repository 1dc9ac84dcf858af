package policies

import (
	"context"
	"fmt"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// PolicyTable is a draft as its table view shows it.
type PolicyTable struct {
	// Policy is nil if the text cannot be read. It is set if only tests fail.
	Policy   *policy.Policy
	Problems policy.Problems
	Notices  []policy.Problem
	Tools    []models.ToolStanding
}

// PolicyTable works out what a text does with each tool. For the baseline,
// that is on top of each server's default policy.
func (s *Service) PolicyTable(ctx context.Context, actor core.Actor, live LivePolicy, text string) (table PolicyTable, err error) {
	store := core.Read(ctx, s.store, actor)
	loaded, err := s.CheckPolicy(ctx, actor, live, []byte(text))
	switch refusal := core.Public(err); {
	case err == nil:
		table.Policy = loaded.Policy
		table.Notices = loaded.Notices
	case refusal == nil:
		return table, err
	default:
		table.Problems = refusal.Problems
		table.Policy, _ = policy.Compile(text)
	}
	if table.Policy == nil {
		return table, nil
	}
	published := table.Policy
	if text != live.Text {
		published, _ = policy.Compile(live.Text)
	}
	all, err := affectedPolicies(store, live)
	if err != nil {
		return table, err
	}
	for _, affected := range all {
		if affected.name != live.Name {
			continue
		}
		tools, err := store.ToolSummaries(affected.server.ID)
		if err != nil {
			return table, fmt.Errorf("list tools: %w", err)
		}
		for _, tool := range tools {
			table.Tools = append(table.Tools, models.ToolStanding{
				Tool:     tool,
				Server:   affected.server.Slug,
				Standing: affected.with(live, table.Policy).Standing(tool.ForPolicy()),
				Was:      affected.with(live, published).Standing(tool.ForPolicy()).Summary(),
			})
		}
	}
	return table, nil
}
