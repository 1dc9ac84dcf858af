package api

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/web/ops"
)

func (a *api) toolRoutes() {
	route(a, endpoint{Route: "GET /servers/:server/tools", Summary: "List a server's tools, with their risk and what its default policy does with them."}, a.tools)
	route(a, endpoint{Route: "PUT /tools/:tool/rule", Summary: "Set one tool's rule in its server's default policy, and publish that."}, a.setToolRule)
	route(a, endpoint{Route: "POST /tools/:tool/accept", Summary: "Accept a new or changed tool."}, a.acceptTool)
	route(a, endpoint{Route: "POST /tools/:tool/try", Summary: "Call a tool through the policy, as the key's member."}, a.tryTool)
}

type toolReply struct {
	ID          string        `json:"id"`
	Name        string        `json:"name"`
	Summary     string        `json:"summary"`
	Category    risk.Category `json:"category"`
	Risk        risk.Level    `json:"risk"`
	Signals     []string      `json:"signals"`
	Review      models.Review `json:"review"`
	Fingerprint string        `json:"fingerprint"`
	Verdict     string        `json:"verdict"`
	Hidden      bool          `json:"hidden"`
	Rule        string        `json:"rule"`
}

type toolList struct {
	Tools []toolReply `json:"tools"`
}

func (a *api) tools(c call, _ none) (toolList, error) {
	server, err := a.ops.Server(c.ctx, c.actor, c.Param("server"))
	if err != nil {
		return toolList{}, err
	}
	rules, _, rulesErr := a.ops.Rules(c.ctx, c.actor, server.ID)
	tools, err := a.ops.Tools(c.ctx, c.actor, server.ID)
	return toolList{each(tools, func(tool models.Tool) toolReply {
		standing := rules.Standing(tool.ForPolicy())
		return toolReply{ID: tool.ID, Name: tool.Name, Summary: tool.Summary, Category: tool.Category, Risk: tool.Risk(),
			Signals: tool.Assessment.SignalNames(), Review: tool.Review, Fingerprint: tool.Fingerprint,
			Verdict: standing.Verdict.String(), Hidden: standing.Hidden || standing.Held, Rule: standing.Rule}
	})}, cmp.Or(rulesErr, err)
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
		if rule.RateLimit, err = ops.NewRateLimit(limit.Max, limit.Window, limit.Per); err != nil {
			return none{}, err
		}
	}
	return none{}, a.ops.SetToolRule(c.ctx, c.actor, c.Param("tool"), rule)
}

type acceptRequest struct {
	Fingerprint string `json:"fingerprint" jsonschema:"That of the definition which was reviewed."`
}

func (a *api) acceptTool(c call, request acceptRequest) (none, error) {
	return none{}, a.ops.AcceptTool(c.ctx, c.actor, c.Param("tool"), request.Fingerprint)
}

type tryRequest struct {
	Arguments jsontext.Value `json:"arguments,omitempty"`
}

type tryReply struct {
	Seq      int64          `json:"seq"`
	Verdict  string         `json:"verdict"`
	Response jsontext.Value `json:"response" jsonschema:"The JSON-RPC response that a client would get."`
}

func (a *api) tryTool(c call, request tryRequest) (tryReply, error) {
	result, err := a.ops.TryTool(c.ctx, c.actor, c.Param("tool"), request.Arguments)
	if err != nil {
		return tryReply{}, err
	}
	return tryReply{Seq: result.Record.Seq, Verdict: cmp.Or(result.Record.Verdict, policy.Deny.String()), Response: result.Reply.Raw}, nil
}
