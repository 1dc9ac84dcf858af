package replay

import (
	"maps"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// Usage sums up the calls that ran among those that a policy governs.
func Usage(store *models.TeamStore, target Target) (policy.Usage, Scope, error) {
	var usage policy.Usage
	team, err := loadTeam(store, target)
	if err != nil {
		return usage, Scope{}, err
	}
	calls, err := openHistory(store, target, false)
	if err != nil {
		return usage, Scope{}, err
	}
	type agentTool struct{ agentID, tool string }
	type tally struct {
		minute time.Time
		calls  int64
	}
	scope := Scope{Partial: calls.span.After > 0, Unassigned: team.unassigned}
	tools := map[string]policy.ToolUse{}
	tallies := map[agentTool]tally{}
	err = calls.each(func(past *models.PastCall) error {
		from, call, err := team.resolve(past)
		if err != nil || from == nil || !from.underTarget || !ran(past) {
			return err
		}
		scope.count(past)
		switch call.Kind {
		case policy.KindResource:
			usage.Resources = true
		case policy.KindPrompt:
			usage.Prompts = true
		case policy.KindTool:
			key := agentTool{past.AgentID, past.Tool}
			minute := past.Time.Time().Truncate(time.Minute)
			current := tally{minute: minute, calls: 1}
			if tallies[key].minute.Equal(minute) {
				current.calls += tallies[key].calls
			}
			use := tools[past.Tool]
			tallies[key] = current
			if call.Tool.Arguments != nil && from.rules.Policy.ClassifiesByArguments() && past.Category.Exceeds(use.Worst) {
				use.Worst = past.Category
			}
			tools[past.Tool] = policy.ToolUse{Name: past.Tool, PeakPerMinute: max(use.PeakPerMinute, current.calls), Worst: use.Worst,
				Approved: use.Approved || OriginalVerdict(past) == policy.RequireApproval}
		}
		return nil
	})
	usage.Tools = slices.Collect(maps.Values(tools))
	return usage, scope, err
}
