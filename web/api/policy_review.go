package api

import (
	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/policy/textdiff"
	"toolgate/proxy/risk"
	"toolgate/web/ops/policies"
)

type reviewReply struct {
	policies.Review
	Diff string `json:"diff"`
}

// reviewPolicy pages each effect's calls by limit and offset. Counts are always whole.
func (a *api) reviewPolicy(c call, source document) (reply reviewReply, err error) {
	live, err := a.ops.Policies.Policy(c.ctx, c.actor, c.policyRef())
	if err != nil {
		return reply, err
	}
	limit, err := c.number("limit", 100)
	if err != nil {
		return reply, err
	}
	offset, err := c.number("offset", 0)
	if err != nil {
		return reply, err
	}
	if reply.Review, err = a.ops.Policies.ReviewPolicy(c.ctx, c.actor, live, source); err != nil {
		return reply, err
	}
	reply.Diff = textdiff.Unified("published", "draft", live.Text, reply.Text)
	for i := range reply.Replay.Groups {
		group := &reply.Replay.Groups[i]
		rest := group.Calls[min(offset, int64(group.Count)):]
		group.Calls = rest[:min(limit, int64(len(rest)))]
	}
	return reply, nil
}

type editRequest struct {
	Text  string                `json:"text,omitempty" jsonschema:"The text to edit; if omitted, the current version."`
	Edits []policies.PolicyEdit `json:"edits"`
}

func (a *api) editPolicy(c call, request editRequest) (models.PolicyDraft, error) {
	return a.ops.Policies.EditPolicyText(c.ctx, c.actor, c.policyRef(), request.Text, request.Edits)
}

func (a *api) suggestPolicy(c call, _ none) (policies.Suggestion, error) {
	return a.ops.Policies.SuggestPolicy(c.ctx, c.actor, c.policyRef())
}

type standingReply struct {
	Server     string                `json:"server"`
	Tool       string                `json:"tool"`
	Category   risk.Category         `json:"category"`
	Verdict    string                `json:"verdict" jsonschema:"allow, require_approval, deny, hidden or held."`
	Source     string                `json:"source"`
	Rule       string                `json:"rule"`
	Line       int                   `json:"line"`
	Conditions []string              `json:"conditions"`
	Limits     []string              `json:"limits"`
	ByCall     []policy.CallStanding `json:"by_call,omitempty" jsonschema:"Set where the verdict depends on the category that a call gets."`
}

type standingList struct {
	Tools []standingReply `json:"tools"`
}

func (a *api) policyTools(c call, _ none) (standingList, error) {
	live, err := a.ops.Policies.Policy(c.ctx, c.actor, c.policyRef())
	if err != nil {
		return standingList{}, err
	}
	table, err := a.ops.Policies.PolicyTable(c.ctx, c.actor, live, live.Text)
	return standingList{mapSlice(table.Tools, func(row models.ToolStanding) standingReply {
		s := row.Standing
		return standingReply{row.Server, row.Tool.Name, row.Tool.Category, s.Word(), s.Source, s.Rule, s.Line,
			mapSlice(s.Conditions, policy.Condition.String), mapSlice(s.Limits, policy.Limit.String), s.ByCall}
	})}, err
}
