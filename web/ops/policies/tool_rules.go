package policies

import (
	"context"
	"fmt"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/web/internal/core"
)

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
	actions := []string{
		policy.Allow.String(),
		policy.RequireApproval.String(),
		policy.Deny.String(),
		policy.ActionHide,
		policy.ActionInherit,
	}
	if !slices.Contains(actions, rule.Action) {
		return rule, core.Invalidf("action", "The action must be allow, require_approval, deny, hide or inherit.")
	}
	rule.Reason, err = core.CleanLine("reason", "The reason", rule.Reason, 300)
	return rule, err
}
