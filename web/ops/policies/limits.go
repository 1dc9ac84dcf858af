package policies

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/policy/condition"
	"toolgate/web/internal/core"
)

// NewRateLimit checks the three parts of a rate limit. It counts for each agent
// unless told otherwise, since a session's count starts anew on reconnecting.
func NewRateLimit(maxCalls int64, window, per string) (*policy.RateLimit, error) {
	if maxCalls < 1 {
		return nil, core.Invalidf("max", "The limit must be a whole number of calls, at least 1.")
	}
	span, scope, err := parseLimitScope(window, cmp.Or(per, string(policy.PerAgent)))
	if err != nil {
		return nil, err
	}
	return &policy.RateLimit{Max: maxCalls, Window: span, Per: scope}, nil
}

func parseLimitScope(window, per string) (time.Duration, policy.Scope, error) {
	span, err := policy.ParseWindow(window)
	if err != nil {
		return 0, "", core.Invalidf("window", "The window is not valid: %v.", err)
	}
	scope := policy.Scope(per)
	if !slices.Contains([]policy.Scope{policy.PerSession, policy.PerAgent, policy.PerMember, policy.PerTeam}, scope) {
		return 0, "", core.Invalidf("per", "A limit counts per member, agent, session or team.")
	}
	return span, scope, nil
}

func parseAmount(field, typed string) (decimal.Decimal, error) {
	amount, err := condition.ParseDecimal(strings.TrimSpace(typed))
	if err != nil || amount.IsNegative() {
		return amount, core.Invalidf(field,
			"The amount must be 0 or more, in plain digits with a point before any decimals, such as 2500.50.")
	}
	return amount, nil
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
			return limitsFor(agent, limits), nil
		}
		own, err := store.PolicyByID(id)
		if err != nil {
			return nil, fmt.Errorf("load policy: %w", err)
		}
		rules, _, err := rulesOf(store, own)
		if err != nil {
			return nil, err
		}
		known[id] = rules.UsualLimits(tool.ForPolicy())
		return limitsFor(agent, known[id]), nil
	}, nil
}

func limitsFor(agent models.Agent, shared []policy.Limit) []policy.Limit {
	own := make([]policy.Limit, len(shared))
	for i, limit := range shared {
		own[i] = limit.For(agent.MemberID)
	}
	return own
}
