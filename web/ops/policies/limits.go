package policies

import (
	"cmp"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// NewRateLimit checks the three parts of a rate limit. It counts for each agent
// unless told otherwise, since a session's count starts anew on reconnecting.
func NewRateLimit(maxCalls int64, window, per string) (*policy.RateLimit, error) {
	span, err := policy.ParseWindow(window)
	scope := cmp.Or(policy.Scope(per), policy.PerAgent)
	switch {
	case maxCalls < 1:
		return nil, core.Invalidf("max", "The limit must be a whole number of calls, at least 1.")
	case err != nil:
		return nil, core.Invalidf("window", "The window is not valid: %v.", err)
	case scope != policy.PerAgent && scope != policy.PerSession && scope != policy.PerTeam:
		return nil, core.Invalidf("per", "A limit counts per agent, session or team.")
	}
	return &policy.RateLimit{Max: maxCalls, Window: span, Per: scope}, nil
}

// AgentLimits returns a function that lists a tool's limits for an agent, and
// compiles each policy at most once.
func AgentLimits(store *models.TeamStore, tool models.Tool) (func(models.Agent) ([]policy.Limit, error), error) {
	members, err := store.Members()
	if err != nil {
		return nil, fmt.Errorf("list members: %w", err)
	}
	assignments, err := store.PolicyAssignments()
	if err != nil {
		return nil, fmt.Errorf("list policy assignments: %w", err)
	}
	fallback, err := store.Policy(tool.ServerID, models.DefaultPolicy)
	if err != nil {
		return nil, fmt.Errorf("load policy: %w", err)
	}
	assignments = slices.DeleteFunc(assignments, func(a models.PolicyAssignment) bool { return a.ServerID != tool.ServerID })
	groups := map[string][]string{}
	for _, member := range members {
		groups[member.ID] = member.Groups
	}
	known := map[string][]policy.Limit{}
	return func(agent models.Agent) ([]policy.Limit, error) {
		id := cmp.Or(models.AssignedPolicy(assignments, agent.ID, groups[agent.MemberID]), fallback.ID)
		if limits, ok := known[id]; ok {
			return limits, nil
		}
		own, err := store.PolicyByID(id)
		if err != nil {
			return nil, fmt.Errorf("load policy: %w", err)
		}
		rules, _, err := rulesOf(store, own)
		if err != nil {
			return nil, err
		}
		known[id] = rules.Standing(tool.ForPolicy()).Limits
		return known[id], nil
	}, nil
}
