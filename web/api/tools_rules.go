package api

import (
	"cmp"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/ops/policies"
)

type toolPolicyReply struct {
	Name     string                `json:"name"`
	Assigned bool                  `json:"assigned" jsonschema:"False for a named policy that nobody has."`
	Verdict  string                `json:"verdict" jsonschema:"allow, require_approval, deny, hidden or held."`
	Enforced string                `json:"enforced" jsonschema:"What happens to a call, which in observe mode may be looser than the verdict."`
	Baseline bool                  `json:"baseline" jsonschema:"The verdict is the baseline's, as are policy_id, version, rule and line."`
	PolicyID string                `json:"policy_id"`
	Version  int64                 `json:"version"`
	Rule     string                `json:"rule"`
	Line     int                   `json:"line"`
	ByCall   []policy.CallStanding `json:"by_call,omitempty" jsonschema:"Set where the verdict depends on the category that a call gets."`
}

func toolPolicyOf(tool models.Tool, p models.ServerPolicy) toolPolicyReply {
	standing := p.Rules.Standing(tool.ForPolicy())
	var source models.Record
	p.Versions.Attribute(&source, standing.Baseline)
	return toolPolicyReply{
		Name:     p.Name,
		Assigned: p.Assigned,
		Verdict:  standing.Word(),
		Enforced: p.Rules.Enforced(tool.ForPolicy()).String(),
		Baseline: standing.Baseline,
		PolicyID: source.PolicyID,
		Version:  source.PolicyVersion,
		Rule:     standing.Rule,
		Line:     standing.Line,
		ByCall:   standing.ByCall,
	}
}

type ruleRequest struct {
	Action    string `json:"action" jsonschema:"allow, require_approval, deny, hide, or inherit for no action of its own."`
	Reason    string `json:"reason,omitempty"`
	RateLimit *struct {
		Max    int64  `json:"max"`
		Window string `json:"window" jsonschema:"Seconds, a duration such as 10m, or minute, hour or day."`
		Per    string `json:"per,omitempty" jsonschema:"agent (the default), session or team."`
	} `json:"rate_limit,omitempty"`
}

func (a *api) setToolRule(c call, request ruleRequest) (_ none, err error) {
	rule := policy.ToolRule{Action: request.Action, Reason: request.Reason}
	if limit := request.RateLimit; limit != nil {
		if rule.RateLimit, err = policies.NewRateLimit(limit.Max, limit.Window, limit.Per); err != nil {
			return none{}, err
		}
	}
	return none{}, a.ops.Policies.SetToolRule(c.ctx, c.actor, c.Param("tool"), rule)
}

type stopRequest struct {
	Action string `json:"action,omitempty" jsonschema:"deny (the default) or hide."`
}

func (a *api) stopTool(c call, request stopRequest) (toolDetail, error) {
	return a.toolAfter(c, a.ops.Policies.StopTool(c.ctx, c.actor, c.Param("tool"), cmp.Or(request.Action, policy.Deny.String())))
}

func (a *api) unhideTool(c call, _ none) (toolDetail, error) {
	return a.toolAfter(c, a.ops.Policies.UnhideTool(c.ctx, c.actor, c.Param("tool")))
}

func (a *api) applyRecommendation(c call, _ none) (toolDetail, error) {
	return a.toolAfter(c, a.ops.Policies.ApplyRecommendation(c.ctx, c.actor, c.Param("tool")))
}

// toolAfter answers a change with the tool as it then stands.
func (a *api) toolAfter(c call, err error) (toolDetail, error) {
	if err != nil {
		return toolDetail{}, err
	}
	return a.tool(c, none{})
}
