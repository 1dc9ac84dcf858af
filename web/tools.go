package web

import (
	"net/http"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/views"
	"toolgate/web/ops/policies"
)

func (s *Site) toolRoutes() {
	s.get("/tools/:tool", s.tool)
	s.post("/tools/:tool/rule", s.setToolRule)
	s.post("/tools/:tool/recommendation", s.applyRecommendation)
	s.post("/tools/:tool/category", s.overrideCategory)
	s.post("/tools/:tool/pin", s.pinTool)
	s.post("/tools/:tool/try", s.tryTool)
}

func (s *Site) loadTool(r *request) (page views.ToolDetail, err error) {
	if page.Tool, page.Server, err = s.ops.Tools.Tool(r.ctx, r.actor, r.Param("tool")); err != nil {
		return page, err
	}
	if page.Rules, page.Versions, err = s.ops.Policies.Rules(r.ctx, r.actor, page.Server.ID); err != nil {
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

func (r *request) toolRule() (rule policy.ToolRule, err error) {
	rule = policy.ToolRule{Action: r.FormValue("action"), Reason: r.FormValue("reason")}
	limited := rule.Action == views.ActionLimit
	if limited {
		rule.Action = policy.Allow.String()
	}
	if limited || (rule.Action == policy.RequireApproval.String() && strings.TrimSpace(r.FormValue("max")) != "") {
		rule.RateLimit, err = policies.NewRateLimit(positiveNumber(r.FormValue("max")), r.FormValue("window"), r.FormValue("per"))
	}
	if rule.Action != policy.Deny.String() && rule.Action != policy.RequireApproval.String() {
		rule.Reason = ""
	}
	return rule, err
}

func (s *Site) setToolRule(r *request) error {
	show := s.showTool(r, func(page *views.ToolDetail, form views.Form) { page.RuleForm = form })
	rule, err := r.toolRule()
	if err != nil {
		return redisplayForm(r, err, show)
	}
	if err := s.ops.Policies.SetToolRule(r.ctx, r.actor, r.Param("tool"), rule); err != nil {
		return redisplayForm(r, err, show)
	}
	return r.redirectWithResult(nil, "The rule is published. This applies to the next call.", r.path("tools", r.Param("tool")))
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
	err := s.ops.Policies.ApplyRecommendation(r.ctx, r.actor, r.Param("tool"))
	return r.redirectWithResult(err, "The recommended rule is published.", r.path("tools", r.Param("tool")))
}

func (s *Site) overrideCategory(r *request) error {
	category := risk.Category(r.FormValue("category"))
	if err := s.ops.Tools.OverrideCategory(r.ctx, r.actor, r.Param("tool"), category, r.FormValue("note")); err != nil {
		return redisplayForm(r, err, s.showTool(r, func(page *views.ToolDetail, form views.Form) { page.OverrideForm = form }))
	}
	return r.redirectWithResult(nil, "The category is saved. Its rules apply from the next call.",
		r.path("tools", r.Param("tool")))
}

func (s *Site) pinTool(r *request) error {
	err := s.ops.Tools.SetToolPinned(r.ctx, r.actor, r.Param("tool"), r.FormValue("pinned") != "")
	return r.redirectWithResult(err, "Saved.", r.path("tools", r.Param("tool")))
}
