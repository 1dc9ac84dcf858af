package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/views"
	"toolgate/web/internal/core"
	"toolgate/web/ops/policies"
)

func (s *Site) toolRoutes() {
	s.get("/tools/:tool", s.tool)
	s.post("/tools/:tool/rule", s.setToolRule)
	s.post("/tools/:tool/stop", s.stopTool)
	s.post("/tools/:tool/unhide", s.unhideTool)
	s.post("/tools/:tool/recommendation", s.applyRecommendation)
	s.post("/tools/:tool/category", s.overrideCategory)
	s.post("/tools/:tool/pin", s.pinTool)
	s.post("/tools/:tool/try", s.tryTool)
}

func (s *Site) loadTool(r *request) (page views.ToolDetail, err error) {
	if page.Tool, page.Server, err = s.ops.Tools.Tool(r.ctx, r.actor, r.Param("tool")); err != nil {
		return page, err
	}
	byServer, err := s.ops.Policies.RulesByServer(r.ctx, r.actor, []models.Tool{page.Tool})
	if err != nil {
		return page, err
	}
	found := byServer[page.Server.ID]
	page.Governed = views.Governed{Rules: found.Rules, Versions: found.Versions}
	page.Policies = found.Policies
	if err := s.ops.Tools.MayCall(r.ctx, r.actor, page.Server); core.Public(err) != nil {
		page.TrialRefusal = core.Public(err).Message
	} else if err != nil {
		return page, err
	}
	if page.Uses, err = s.ops.Limits.LimitUse(r.ctx, r.actor, page.Tool, page.Server); err != nil {
		return page, err
	}
	filter := models.RecordFilter{Server: page.Server.Slug, ServerID: page.Server.ID, Tool: page.Tool.Name, Limit: recentCalls}
	page.Records, err = s.ops.Audit.LatestRecords(r.ctx, r.actor, filter)
	return page, err
}

func (s *Site) tool(r *request) error {
	page, err := s.loadTool(r)
	if err != nil {
		return err
	}
	if seq := positiveNumber(r.QueryParam("from")); seq != 0 {
		record, err := s.ops.Audit.Record(r.ctx, r.actor, seq)
		if err != nil {
			return err
		}
		page.TrialForm = views.FormWith("arguments", record.Arguments)
	}
	return r.show(http.StatusOK, views.ToolPage(page))
}

// ruleChange reads the tool's rule form, which shows the limit and the reason only for some actions.
func (r *request) ruleChange() (change policies.RuleChange, err error) {
	change = policies.RuleChange{Seen: seenRule(r.Request().PostForm), Insist: r.FormValue("insist") != ""}
	seen := cmp.Or(change.Seen, &policy.ToolRule{})
	rule := policy.ToolRule{Action: r.FormValue("action"), Reason: r.FormValue("reason")}
	switch {
	case rule.Action == views.ActionLimit, rule.Action == policy.RequireApproval.String() && strings.TrimSpace(r.FormValue("max")) != "":
		rule.RateLimit, err = policies.NewRateLimit(positiveNumber(r.FormValue("max")), r.FormValue("window"), r.FormValue("per"))
	case rule.Action != policy.Allow.String() && rule.Action != policy.RequireApproval.String():
		rule.RateLimit = seen.RateLimit
	}
	if rule.Action == views.ActionLimit {
		rule.Action = policy.Allow.String()
	}
	if rule.Action != seen.Action && (rule.Action == policy.Allow.String() || rule.Action == policy.ActionInherit) {
		rule.Reason = "" // it explained a refusal
	}
	change.Rule = rule
	return change, err
}

func (s *Site) setToolRule(r *request) error {
	show := s.showTool(r, func(page *views.ToolDetail, form views.Form) { page.RuleForm = form })
	change, err := r.ruleChange()
	if err != nil {
		return redisplayForm(r, err, show)
	}
	if err := s.ops.Policies.ChangeToolRule(r.ctx, r.actor, r.Param("tool"), change); err != nil {
		return redisplayForm(r, err, show)
	}
	return s.redirectWithOutcome(r, nil, "The rule is published.")
}

// toolPolicies returns a tool with the policies that govern it now.
func (s *Site) toolPolicies(r *request, id string) (models.Tool, models.ServerPolicies, error) {
	tool, server, err := s.ops.Tools.Tool(r.ctx, r.actor, id)
	if err != nil {
		return tool, nil, err
	}
	byServer, err := s.ops.Policies.RulesByServer(r.ctx, r.actor, []models.Tool{tool})
	return tool, byServer[server.ID].Policies, err
}

// redirectWithOutcome goes back to the tool's page. After a success it says what the policies now do with the tool.
func (s *Site) redirectWithOutcome(r *request, err error, success string) error {
	back := r.path("tools", r.Param("tool"))
	if err != nil {
		return r.redirectWithResult(err, "", back)
	}
	tool, governing, err := s.toolPolicies(r, r.Param("tool"))
	return r.redirectWithResult(err, success+" "+governing.Outcome(tool), back)
}

// publishForTool runs a one-click change, and says so if it found nothing to change.
func (s *Site) publishForTool(r *request, publish func() error, changed, unchanged string) error {
	_, before, err := s.toolPolicies(r, r.Param("tool"))
	if err != nil {
		return err
	}
	if err := publish(); err != nil {
		return s.redirectWithOutcome(r, err, "")
	}
	_, after, err := s.toolPolicies(r, r.Param("tool"))
	if slices.EqualFunc(before, after, func(a, b models.ServerPolicy) bool { return a.Versions == b.Versions }) {
		return s.redirectWithOutcome(r, err, unchanged)
	}
	return s.redirectWithOutcome(r, err, changed)
}

func (s *Site) stopTool(r *request) error {
	stop := func() error { return s.ops.Policies.StopTool(r.ctx, r.actor, r.Param("tool"), r.FormValue("action")) }
	return s.publishForTool(r, stop, "Stopped in every policy of this server, from the next call.", "It was stopped already.")
}

func (s *Site) unhideTool(r *request) error {
	unhide := func() error { return s.ops.Policies.UnhideTool(r.ctx, r.actor, r.Param("tool")) }
	return s.publishForTool(r, unhide, "Hiding is undone.", "There was nothing to undo.")
}

// showTool shows the page with one of its forms as it was sent.
func (s *Site) showTool(r *request, setForm func(*views.ToolDetail, views.Form)) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		page, err := s.loadTool(r)
		if err != nil {
			return err
		}
		setForm(&page, form)
		return r.show(status, views.ToolPage(page))
	}
}

func (s *Site) applyRecommendation(r *request) error {
	apply := func() error { return s.ops.Policies.ApplyRecommendation(r.ctx, r.actor, r.Param("tool")) }
	return s.publishForTool(r, apply, "The recommended rule is published.",
		"Nothing was changed, because the current rule is at least as strict as the recommendation.")
}

func (s *Site) overrideCategory(r *request) error {
	category := risk.Category(r.FormValue("category"))
	var seen *risk.Category
	if r.Request().PostForm.Has("seen") {
		seen = new(risk.Category(r.FormValue("seen")))
	}
	if err := s.ops.Tools.OverrideSeenCategory(r.ctx, r.actor, r.Param("tool"), category, r.FormValue("note"), seen); err != nil {
		return redisplayForm(r, err, s.showTool(r, func(page *views.ToolDetail, form views.Form) { page.OverrideForm = form }))
	}
	return s.redirectWithOutcome(r, nil, "The category is saved.")
}

func (s *Site) pinTool(r *request) error {
	pinned := r.FormValue("pinned") != ""
	message := "The tool is unpinned. Its later definitions pass without review."
	if pinned {
		message = "The tool is pinned. A change to its definition needs review."
	}
	err := s.ops.Tools.SetSeenToolPinned(r.ctx, r.actor, r.Param("tool"), pinned, r.FormValue("fingerprint"))
	return r.redirectWithResult(err, message, r.path("tools", r.Param("tool")))
}
