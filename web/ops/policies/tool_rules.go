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
	assignments, assignmentsErr := store.PolicyAssignments()
	fallback, policyErr := store.Policy(tool.ServerID, models.DefaultPolicy)
	assignments = slices.DeleteFunc(assignments, func(a models.PolicyAssignment) bool { return a.ServerID != tool.ServerID })
	groups := map[string][]string{}
	known := map[string][]policy.Limit{}
	for _, member := range members {
		groups[member.ID] = member.Groups
	}
	return func(agent models.Agent) ([]policy.Limit, error) {
		id := cmp.Or(models.AssignedPolicy(assignments, agent.ID, groups[agent.MemberID]), fallback.ID)
		if limits, ok := known[id]; ok {
			return limits, nil
		}
		own, err := store.PolicyByID(id)
		if err != nil {
			return nil, err
		}
		rules, _, err := rulesOf(store, own)
		known[id] = rules.Standing(tool.ForPolicy()).Limits
		return known[id], err
	}, cmp.Or(err, assignmentsErr, policyErr)
}

// editPolicy publishes a small change to a server's default policy, made under
// the team's lock so that it cannot undo anyone else's.
func (s *Service) editPolicy(
	tx *models.TeamTx,
	actor core.Actor,
	server models.Server,
	note string,
	edit func(text string) (string, error),
) (event models.AdminEvent, err error) {
	live, err := livePolicy(&tx.TeamStore, PolicyRef{Server: server.Slug})
	if err != nil {
		return event, err
	}
	text, err := edit(live.Text)
	if err != nil {
		return event, invalidPolicy(err)
	}
	loaded, err := s.load(live, []byte(text), tx.ToolSummaries)
	if err == nil {
		_, event, err = storeVersion(tx, actor, live, loaded, note)
	}
	return event, err
}

// ApplyRecommendation gives a tool the rule that is recommended for it.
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
	return core.ChangeTool(
		ctx,
		s.store,
		actor,
		models.EditPolicies,
		id,
		func(tx *models.TeamTx, tool *models.Tool, server models.Server) (event models.AdminEvent, err error) {
			actions := []string{
				policy.Allow.String(),
				policy.RequireApproval.String(),
				policy.Deny.String(),
				policy.ActionHide,
				policy.ActionInherit,
			}
			if !slices.Contains(actions, rule.Action) {
				return event, core.Invalidf("action", "The action must be allow, require_approval, deny, hide or inherit.")
			}
			if rule.Reason, err = core.CleanLine("reason", "The reason", rule.Reason, 300); err != nil {
				return event, err
			}
			note := fmt.Sprintf("Set %s to %s", tool.Name, rule.Action)
			return s.editPolicy(
				tx,
				actor,
				server,
				note,
				func(text string) (string, error) { return policy.SetToolRule(text, tool.Name, rule) },
			)
		},
	)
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
