package policies

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/web/internal/core"
)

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

// ApplyRecommendation publishes the rule that is recommended for a tool.
func (s *Service) ApplyRecommendation(ctx context.Context, actor core.Actor, id string) error {
	tool, _, err := core.ToolAndServer(core.Read(ctx, s.store, actor), id)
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

// SetToolRule writes a tool's own entry in its server's default policy, and publishes that.
func (s *Service) SetToolRule(ctx context.Context, actor core.Actor, id string, rule policy.ToolRule) error {
	if err := actor.Require(models.EditPolicies); err != nil {
		return err
	}
	store := core.Read(ctx, s.store, actor)
	return s.retryEdit(ctx, actor.Team.ID, func() error {
		tool, server, err := core.ToolAndServer(store, id)
		if err != nil {
			return err
		}
		clean, err := cleanToolRule(rule)
		if err != nil {
			return err
		}
		note := fmt.Sprintf("Set %s to %s", tool.Name, clean.Action)
		edit, err := s.compileEdit(store, server.Slug, note, func(text string) (string, error) {
			return policy.SetToolRule(text, tool.Name, clean)
		})
		if err != nil {
			return err
		}
		if edit.base.ServerID != server.ID {
			return errConcurrentChange // the slug belongs to a new server now
		}
		return core.Change(ctx, s.store, actor, models.EditPolicies, func(tx *models.TeamTx) (models.AdminEvent, error) {
			return edit.publish(tx, actor)
		})
	})
}

func cleanToolRule(rule policy.ToolRule) (_ policy.ToolRule, err error) {
	actions := []string{policy.Allow.String(), policy.RequireApproval.String(), policy.Deny.String(), policy.ActionHide, policy.ActionInherit}
	if !slices.Contains(actions, rule.Action) {
		return rule, core.Invalidf("action", "The action must be allow, require_approval, deny, hide or inherit.")
	}
	rule.Reason, err = core.CleanLine("reason", "The reason", rule.Reason, 300)
	return rule, err
}

// NewRateLimit checks the three parts of a rate limit. It counts for each agent
// unless told otherwise, since a session's count starts anew on reconnecting.
func NewRateLimit(maxCalls int64, window, per string) (*policy.RateLimit, error) {
	span, err := policy.ParseWindow(window)
	scope := cmp.Or(policy.Scope(per), policy.PerAgent)
	switch {
	case maxCalls < 1:
		return nil, core.Invalidf("max", "The limit must be a whole number of calls, at least 1.")
	case err != nil:
		return nil, core.Invalidf("window", "The window is refused: %v.", err)
	case scope != policy.PerAgent && scope != policy.PerSession && scope != policy.PerTeam:
		return nil, core.Invalidf("per", "A limit counts per agent, session or team.")
	}
	return &policy.RateLimit{Max: maxCalls, Window: span, Per: scope}, nil
}
