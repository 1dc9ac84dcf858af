package web

import (
	"net/url"
	"slices"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/views"
	"toolgate/web/internal/core"
)

// seenRule reads the rule that a form showed when it was loaded, or returns nil if it does not say.
func seenRule(form url.Values) *policy.ToolRule {
	if !form.Has("seen_action") {
		return nil
	}
	seen := &policy.ToolRule{Action: form.Get("seen_action"), Reason: form.Get("seen_reason")}
	if window, err := policy.ParseWindow(form.Get("seen_window")); err == nil && form.Get("seen_max") != "" {
		per := policy.Scope(form.Get("seen_per"))
		seen.RateLimit = &policy.RateLimit{Max: positiveNumber(form.Get("seen_max")), Window: window, Per: per}
	}
	return seen
}

func (s *Site) showRule(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		table, err := s.loadPolicyTable(r)
		if err != nil {
			return err
		}
		page := views.PolicyRule{PolicyEditor: table.PolicyEditor, Category: risk.Category(r.QueryParam("category")), Form: form}
		page.Compiled = table.Compiled
		at := slices.IndexFunc(table.Tools, func(row models.ToolStanding) bool { return row.Tool.ID == r.QueryParam("tool") })
		switch {
		case table.Compiled == nil || len(r.QueryParams()) == 0:
			return redirect(r.Context, r.policyPath())
		case at >= 0:
			row := table.Tools[at]
			page.Own = table.Compiled.OwnRule(row.Tool.ForPolicy())
			page.Standing = row.Standing
			page.ToolServer = row.Server
			if page.Tool, _, err = s.ops.Tools.Tool(r.ctx, r.actor, row.Tool.ID); err != nil {
				return err
			}
		case page.Category.Valid():
			page.Own = table.Compiled.CategoryRule(page.Category)
			page.Standing = table.Compiled.CategoryStanding(page.Category)
		default:
			gone := core.Invalidf("",
				"That tool or category is not here. The server may no longer list it; any rule for it stays in the text.")
			return r.redirectWithResult(gone, "", r.policyPath())
		}
		page.Notices = page.Standing.NoticesOf(table.Draft.Text, table.Notices)
		return r.show(status, views.PolicyRulePage(page))
	}
}

func (s *Site) editRule(r *request) error {
	if err := s.editDraft(r); err != nil {
		return redisplayForm(r, err, s.showRule(r))
	}
	return r.redirectWithResult(nil, "Saved to your draft. It takes effect when you publish.", r.withSameQuery(r.policyPath("rule")))
}
