package api

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/web/internal/tools"
	"toolgate/web/ops/policies"
)

func (a *api) toolRoutes() {
	route(a, endpoint{
		Route:   "GET /servers/:server/tools",
		Summary: "List a server's tools, with their risk and what its default policy does with them.",
	}, a.tools)
	route(a, endpoint{
		Route:   "PUT /tools/:tool/rule",
		Summary: "Set one tool's rule in its server's default policy, and publish that.",
	}, a.setToolRule)
	route(a, endpoint{Route: "POST /tools/:tool/stop", Summary: "Deny or hide a tool in every policy of its server."}, a.stopTool)
	route(a, endpoint{Route: "POST /tools/:tool/unhide", Summary: "Undo hiding a tool, which gets back the rule it had."}, a.unhideTool)
	route(a, endpoint{
		Route:   "POST /tools/:tool/recommendation",
		Summary: "Apply what is recommended for a tool, where that is stricter than its rule.",
	}, a.applyRecommendation)
	route(a, endpoint{
		Route:   "GET /tools",
		Summary: "Search the tools of all servers.",
		Query:   append(tools.ToolFilterKeys(), "limit", "offset"),
	}, a.searchTools)
	route(a, endpoint{Route: "GET /tools/:tool", Summary: "A tool's risk record and definition."}, a.tool)
	route(a, endpoint{Route: "PUT /tools/:tool/category", Summary: "Override a tool's category, with a note."}, a.overrideCategory)
	route(a, endpoint{Route: "PUT /tools/:tool/pin", Summary: "Say whether changes to a tool's definition need review."}, a.pinTool)
	route(a, endpoint{Route: "POST /review/accept", Summary: "Accept new, changed or reclassified tools, all or none."}, a.review(true))
	route(a, endpoint{Route: "POST /review/keep", Summary: "Decline the milder ratings that are proposed for tools."}, a.keepRatings)
	route(a, endpoint{Route: "POST /review/hide", Summary: "Hide new or changed tools, and leave them held."}, a.review(false))
	route(a, endpoint{Route: "POST /tools/:tool/try", Summary: "Call a tool through the policy, as the key's member."}, a.tryTool)
}

type toolReply struct {
	ID          string          `json:"id"`
	Server      string          `json:"server"`
	Name        string          `json:"name"`
	Summary     string          `json:"summary"`
	Category    risk.Category   `json:"category"`
	Risk        risk.Level      `json:"risk"`
	Signals     []string        `json:"signals"`
	Confidence  risk.Confidence `json:"confidence"`
	NeedsReview bool            `json:"needs_review" jsonschema:"The classifier wants a person to look."`
	Review      models.Review   `json:"review" jsonschema:"reviewed, new, changed or dismissed."`
	Fingerprint string          `json:"fingerprint"`
	Pinned      bool            `json:"pinned"`
	Verdict     string          `json:"verdict"`
	Hidden      bool            `json:"hidden"`
	Rule        string          `json:"rule"`

	Policies []toolPolicyReply     `json:"policies" jsonschema:"What each of the server's policies does with the tool, the default first."`
	Warnings []string              `json:"warnings" jsonschema:"Rules of its own that escape a dangerous category."`
	ByCall   []policy.CallStanding `json:"by_call,omitempty" jsonschema:"Set where the verdict depends on the category that a call gets."`

	Proposed *proposalReply `json:"proposed,omitempty" jsonschema:"A newer classifier's milder rating, which applies once it is accepted."`
}

type proposalReply struct {
	Category    risk.Category `json:"category"`
	Signals     []string      `json:"signals"`
	Explanation string        `json:"explanation"`
	Classifier  int           `json:"classifier"`
	Declined    bool          `json:"declined"`
}

func proposalOf(tool models.Tool) *proposalReply {
	if tool.Proposed == nil {
		return nil
	}
	return &proposalReply{
		Category:    tool.Proposed.Category,
		Signals:     tool.Proposed.SignalNames(),
		Explanation: tool.Proposed.Explanation,
		Classifier:  tool.Classifier,
		Declined:    tool.ProposalDeclined,
	}
}

type toolList struct {
	Tools []toolReply `json:"tools"`
	Total int         `json:"total"`
}

func (a *api) toolListOf(c call, found []models.Tool, total int) (toolList, error) {
	byServer, err := a.ops.Policies.RulesByServer(c.ctx, c.actor, found)
	if err != nil {
		return toolList{}, err
	}
	replies := mapSlice(found, func(tool models.Tool) toolReply { return toolOf(tool, byServer[tool.ServerID]) })
	return toolList{Tools: replies, Total: total}, nil
}

func toolOf(tool models.Tool, server policies.ServerRules) toolReply {
	assessment := tool.InForce()
	standing := server.Rules.Standing(tool.ForPolicy())
	return toolReply{
		ID:          tool.ID,
		Server:      server.Server.Slug,
		Name:        tool.Name,
		Summary:     tool.Summary,
		Category:    tool.Category,
		Risk:        tool.Risk(),
		Signals:     assessment.SignalNames(),
		Confidence:  assessment.Confidence,
		NeedsReview: assessment.NeedsReview,
		Review:      tool.Review,
		Fingerprint: tool.Fingerprint,
		Pinned:      !tool.Unpinned,
		Verdict:     standing.Verdict.String(),
		Hidden:      standing.Hidden || standing.Held,
		Rule:        standing.Rule,
		ByCall:      standing.ByCall,
		Policies:    mapSlice(server.Policies, func(p models.ServerPolicy) toolPolicyReply { return toolPolicyOf(tool, p) }),
		Warnings:    mapSlice(server.Policies.Outliving(tool), func(rule models.OutlivingRule) string { return rule.Message }),
		Proposed:    proposalOf(tool),
	}
}

func (a *api) tools(c call, _ none) (toolList, error) {
	server, err := a.ops.Servers.Server(c.ctx, c.actor, c.Param("server"))
	if err != nil {
		return toolList{}, err
	}
	return a.toolsOfServer(c, server)
}

func (a *api) toolsOfServer(c call, server models.Server) (toolList, error) {
	found, err := a.ops.Tools.Tools(c.ctx, c.actor, server.ID)
	if err != nil {
		return toolList{}, err
	}
	return a.toolListOf(c, found, len(found))
}

func (a *api) searchTools(c call, _ none) (toolList, error) {
	const (
		maxLimit  = 1000
		maxOffset = 1 << 30
	)
	limit, err := c.number("limit", defaultPageSize)
	if err != nil {
		return toolList{}, err
	}
	offset, err := c.number("offset", 0)
	if err != nil {
		return toolList{}, err
	}
	found, total, err := a.ops.Tools.SearchTools(c.ctx, c.actor, c.QueryParams(), int(min(offset, maxOffset)), int(min(limit, maxLimit)))
	if err != nil {
		return toolList{}, err
	}
	return a.toolListOf(c, found, total)
}

type toolDetail struct {
	toolReply
	Assessment       risk.Assessment     `json:"assessment" jsonschema:"The one in force, before any override."`
	OverrideNote     string              `json:"override_note,omitempty"`
	Recommendation   risk.Recommendation `json:"recommendation"`
	Patterns         []string            `json:"patterns" jsonschema:"Slugs of the pages under /patterns."`
	Definition       jsontext.Value      `json:"definition"`
	PinnedDefinition jsontext.Value      `json:"pinned_definition,omitzero" jsonschema:"The accepted definition, while it differs."`
}

func (a *api) tool(c call, _ none) (toolDetail, error) {
	tool, _, err := a.ops.Tools.Tool(c.ctx, c.actor, c.Param("tool"))
	if err != nil {
		return toolDetail{}, err
	}
	list, err := a.toolListOf(c, []models.Tool{tool}, 1)
	if err != nil {
		return toolDetail{}, err
	}
	detail := toolDetail{
		toolReply:      list.Tools[0],
		Assessment:     tool.Assessment,
		OverrideNote:   tool.OverrideNote,
		Recommendation: risk.Recommend(tool.InForce()),
		Patterns:       mapSlice(risk.PatternsFor(tool.InForce()), func(p risk.Pattern) string { return p.Slug }),
		Definition:     jsontext.Value(tool.Definition),
	}
	if tool.PinnedDefinition != "" {
		detail.PinnedDefinition = jsontext.Value(tool.PinnedDefinition)
	}
	return detail, nil
}

type reviewRequest struct {
	Tools []policies.ReviewedTool `json:"tools" jsonschema:"Each with the fingerprint of the definition that was reviewed."`
}

func (a *api) review(accept bool) func(call, reviewRequest) (none, error) {
	return func(c call, request reviewRequest) (none, error) {
		return none{}, a.ops.Policies.ReviewTools(c.ctx, c.actor, request.Tools, accept)
	}
}

func (a *api) keepRatings(c call, request reviewRequest) (none, error) {
	return none{}, a.ops.Policies.KeepRatings(c.ctx, c.actor, request.Tools)
}

type pinRequest struct {
	Pinned      *bool  `json:"pinned"`
	Fingerprint string `json:"fingerprint,omitempty" jsonschema:"If given, unpinning accepts only this definition."`
}

func (a *api) pinTool(c call, request pinRequest) (none, error) {
	pinned := request.Pinned == nil || *request.Pinned
	return none{}, a.ops.Tools.SetSeenToolPinned(c.ctx, c.actor, c.Param("tool"), pinned, request.Fingerprint)
}

type categoryRequest struct {
	Category risk.Category `json:"category" jsonschema:"Empty to go back to the classifier's."`
	Note     string        `json:"note,omitempty"`
}

func (a *api) overrideCategory(c call, request categoryRequest) (none, error) {
	return none{}, a.ops.Tools.OverrideCategory(c.ctx, c.actor, c.Param("tool"), request.Category, request.Note)
}

type tryRequest struct {
	Arguments jsontext.Value `json:"arguments,omitempty"`
	Unchecked bool           `json:"unchecked,omitempty" jsonschema:"Send the arguments even if they do not fit the tool's schema."`
}

type tryReply struct {
	Seq      int64          `json:"seq"`
	Verdict  string         `json:"verdict"`
	Response jsontext.Value `json:"response" jsonschema:"The JSON-RPC response that a client would get."`
}

func (a *api) tryTool(c call, request tryRequest) (tryReply, error) {
	try := a.ops.Tools.TryTool
	if request.Unchecked {
		try = a.ops.Tools.TryToolUnchecked
	}
	result, err := try(c.ctx, c.actor, c.Param("tool"), request.Arguments)
	if err != nil {
		return tryReply{}, err
	}
	return tryReply{Seq: result.Record.Seq, Verdict: cmp.Or(result.Record.Verdict, policy.Deny.String()), Response: result.Reply.Raw}, nil
}
