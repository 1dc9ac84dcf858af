package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// Tools lists a server's tools without their definitions.
func (s *Service) Tools(ctx context.Context, actor Actor, serverID string) ([]models.Tool, error) {
	return s.read(ctx, actor).ToolSummaries(serverID)
}

// ToolCounts sums up the tools of all the team's servers.
func (s *Service) ToolCounts(ctx context.Context, actor Actor) ([]models.ToolCount, error) {
	return s.read(ctx, actor).ToolCounts()
}

// Tool finds a tool with its server.
func (s *Service) Tool(ctx context.Context, actor Actor, id string) (models.Tool, models.Server, error) {
	return toolAndServer(s.read(ctx, actor), id)
}

// ToolByName finds a tool of a server.
func (s *Service) ToolByName(ctx context.Context, actor Actor, serverID, name string) (models.Tool, error) {
	return s.read(ctx, actor).ToolByName(serverID, name)
}

func toolAndServer(store *models.TeamStore, id string) (models.Tool, models.Server, error) {
	tool, err := store.Tool(id)
	if err != nil {
		return tool, models.Server{}, err
	}
	server, err := store.Server(tool.ServerID)
	return tool, server, err
}

func (s *Service) changeTool(ctx context.Context, actor Actor, permission models.Permission, id string,
	apply func(*models.TeamTx, *models.Tool, models.Server) (models.AdminEvent, error)) error {
	return s.change(ctx, actor, permission, func(tx *models.TeamTx) (models.AdminEvent, error) {
		tool, server, err := toolAndServer(&tx.TeamStore, id)
		if err != nil {
			return models.AdminEvent{}, err
		}
		return apply(tx, &tool, server)
	})
}

// SetToolRule writes a tool's own entry in its server's default policy, and publishes that.
func (s *Service) SetToolRule(ctx context.Context, actor Actor, id string, rule policy.ToolRule) error {
	return s.changeTool(ctx, actor, models.EditPolicies, id, func(tx *models.TeamTx, tool *models.Tool, server models.Server) (event models.AdminEvent, err error) {
		actions := []string{policy.Allow.String(), policy.RequireApproval.String(), policy.Deny.String(), policy.ActionHide, policy.ActionInherit}
		if !slices.Contains(actions, rule.Action) {
			return event, Invalidf("action", "The action must be allow, require_approval, deny, hide or inherit.")
		}
		if rule.Reason, err = cleanLine("reason", "The reason", rule.Reason, 300); err != nil {
			return event, err
		}
		note := fmt.Sprintf("Set %s to %s", tool.Name, rule.Action)
		return s.editPolicy(tx, actor, server, note, func(text string) (string, error) { return policy.SetToolRule(text, tool.Name, rule) })
	})
}

// NewRateLimit checks the three parts of a rate limit. It counts for each agent
// unless told otherwise, since a session's count starts anew on reconnecting.
func NewRateLimit(maxCalls int64, window, per string) (*policy.RateLimit, error) {
	span, err := policy.ParseWindow(window)
	scope := cmp.Or(policy.Scope(per), policy.PerAgent)
	switch {
	case maxCalls < 1:
		return nil, Invalidf("max", "The limit must be a whole number of calls, at least 1.")
	case err != nil:
		return nil, Invalidf("window", "The window is refused: %v.", err)
	case scope != policy.PerAgent && scope != policy.PerSession && scope != policy.PerTeam:
		return nil, Invalidf("per", "A limit counts per agent, session or team.")
	}
	return &policy.RateLimit{Max: maxCalls, Window: span, Per: scope}, nil
}
