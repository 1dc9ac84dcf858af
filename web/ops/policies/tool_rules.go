package policies

import (
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/web/internal/core"
)

// ApplyRecommendation publishes what is recommended for a tool, as far as that is stricter than the rule that it has.
// Advice to hide goes into every policy of the server, and any other into the default.
func (s *Service) ApplyRecommendation(ctx context.Context, actor core.Actor, id string) error {
	return s.editServerPolicies(ctx, actor, id, func(store *models.TeamStore, live LivePolicy, tool models.Tool) (*compiledEdit, error) {
		advice := risk.Recommend(tool.InForce())
		if advice.Action == policy.ActionHide {
			return s.stopIn(live, []models.Tool{tool}, true, hiddenNote)
		}
		if live.Name != models.DefaultPolicy {
			return nil, nil
		}
		edit, err := s.compileEdit(store, live, "Applied the recommendation for "+tool.Name, func(text string) (string, error) {
			var verdict policy.Verdict
			if err := verdict.UnmarshalText([]byte(advice.Action)); err != nil {
				return "", err
			}
			return policy.Tighten(text, tool.ForPolicy(), verdict, int64(advice.PerMinute))
		})
		return &edit, err
	})
}

// RuleChange is an entry as a form sends it.
type RuleChange struct {
	Rule policy.ToolRule
	// Seen is what the form showed. With it, only what differs from that is changed.
	Seen *policy.ToolRule
	// Insist applies the change even to a part that someone else has changed meanwhile.
	Insist bool
}

// ClashField is the Field of the error for a form that changes what someone else has just changed.
const ClashField = "clash"

func (c RuleChange) onto(current policy.ToolRule) (policy.ToolRule, error) {
	if c.Seen == nil {
		return c.Rule, nil
	}
	merged, clash := c.Rule.Onto(current, *c.Seen)
	if clash && !c.Insist {
		message := fmt.Sprintf("Nothing was saved, because this rule was changed after the page was loaded. It is now: %s. "+
			"Send the form again to apply your change all the same.", current)
		return merged, &core.Error{Kind: core.Conflict, Field: ClashField, Message: message}
	}
	return merged, nil
}

// SetToolRule writes a tool's own entry in its server's default policy, and publishes that.
func (s *Service) SetToolRule(ctx context.Context, actor core.Actor, id string, rule policy.ToolRule) error {
	return s.ChangeToolRule(ctx, actor, id, RuleChange{Rule: rule})
}

// ChangeToolRule is SetToolRule for a form, which may be out of date.
func (s *Service) ChangeToolRule(ctx context.Context, actor core.Actor, id string, change RuleChange) error {
	return s.editServerPolicies(ctx, actor, id, func(store *models.TeamStore, live LivePolicy, tool models.Tool) (*compiledEdit, error) {
		if live.Name != models.DefaultPolicy {
			return nil, nil
		}
		compiled, _ := policy.Compile(live.Text) // the edit reports why one cannot be read
		current := compiled.OwnRule(tool.ForPolicy())
		rule, err := change.onto(current)
		if err != nil {
			return nil, err
		}
		if rule, err = cleanToolRule(rule, current); err != nil {
			return nil, err
		}
		edit, err := s.compileEdit(store, live, fmt.Sprintf("Set %s to %s", tool.Name, rule.Action), func(text string) (string, error) {
			return policy.SetOwnRule(text, tool.ForPolicy(), rule)
		})
		return &edit, err
	})
}

// cleanToolRule lets the current reason pass, since the text allows longer ones than a form.
func cleanToolRule(rule, current policy.ToolRule) (_ policy.ToolRule, err error) {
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
	if rule.Reason != current.Reason {
		rule.Reason, err = cleanReason(rule.Reason)
	}
	return rule, err
}

func cleanReason(reason string) (string, error) {
	return core.CleanLine("reason", "The reason", reason, 300)
}
