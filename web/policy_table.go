package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/risk"
	"toolgate/views"
	"toolgate/web/ops/policies"
)

func (s *Site) loadPolicyTable(r *request) (views.PolicyTable, error) {
	editor, live, err := s.loadEditor(r)
	if err != nil {
		return views.PolicyTable{}, err
	}
	table, err := s.ops.Policies.PolicyTable(r.ctx, r.actor, live, editor.Draft.Text)
	return views.PolicyTable{PolicyEditor: editor, Compiled: table.Policy, Problems: table.Problems, Tools: table.Tools}, err
}

func (s *Site) policyTable(r *request) error {
	table, err := s.loadPolicyTable(r)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.PolicyTablePage(table))
}

// editDraft reads only the posted form, since the query holds the table's filters.
func (s *Site) editDraft(r *request) error {
	form := r.Request().PostForm
	edit := policies.PolicyEdit{
		Op:        form.Get("op"),
		Tool:      form.Get("tool"),
		Category:  risk.Category(form.Get("category")),
		Action:    form.Get("action"),
		Override:  form.Get("override") != "",
		Reason:    form.Get("reason"),
		Max:       positiveNumber(form.Get("max")),
		Window:    form.Get("window"),
		Per:       form.Get("per"),
		If:        form.Get("if"),
		Argument:  form.Get("argument"),
		Operator:  form.Get("operator"),
		Value:     form.Get("value"),
		Approvers: strings.Split(form.Get("approvers"), ","),
		Rule:      form.Get("rule"),
		Recipe:    form.Get("recipe"),
		Guard:     form.Get("guard"),
	}
	if edit.Max == 0 && strings.TrimSpace(form.Get("max")) != "" {
		edit.Max = -1 // which is refused, where 0 would remove the limit
	}
	_, err := s.ops.Policies.EditDraft(r.ctx, r.actor, r.policyRef(), positiveNumber(form.Get("base")), form.Get("digest"), edit)
	return err
}

func (r *request) withSameQuery(path string) string {
	return strings.TrimSuffix(path+"?"+r.QueryParams().Encode(), "?")
}

func (s *Site) editFromTable(r *request) error {
	err := s.editDraft(r)
	back := r.withSameQuery(r.policyPath())
	switch {
	case !r.htmx():
		return r.redirectWithResult(err, "", back+"#"+url.PathEscape(r.FormValue("row")))
	case err != nil:
		return err
	}
	// htmx follows a plain redirect, and swaps the table in place.
	return r.Redirect(http.StatusSeeOther, back)
}

func (s *Site) showRule(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		table, err := s.loadPolicyTable(r)
		if err != nil {
			return err
		}
		page := views.PolicyRule{PolicyEditor: table.PolicyEditor, Category: risk.Category(r.QueryParam("category")), Form: form}
		at := slices.IndexFunc(table.Tools, func(row models.ToolStanding) bool { return row.Tool.ID == r.QueryParam("tool") })
		switch {
		case table.Compiled == nil || len(r.QueryParams()) == 0:
			return redirect(r.Context, r.policyPath())
		case at >= 0:
			row := table.Tools[at]
			page.Own = table.Compiled.ToolRule(row.Tool.Name)
			page.Standing = row.Standing
			page.ToolServer = row.Server
			if page.Tool, _, err = s.ops.Tools.Tool(r.ctx, r.actor, row.Tool.ID); err != nil {
				return err
			}
		case page.Category.Valid():
			page.Own = table.Compiled.CategoryRule(page.Category)
			page.Standing = table.Compiled.CategoryStanding(page.Category)
		default:
			return models.ErrNotFound
		}
		return r.show(status, views.PolicyRulePage(page))
	}
}

func (s *Site) editRule(r *request) error {
	if err := s.editDraft(r); err != nil {
		return redisplayForm(r, err, s.showRule(r))
	}
	return r.redirectWithResult(nil, "Saved to your draft. It takes effect when you publish.", r.withSameQuery(r.policyPath("rule")))
}

func (s *Site) policyRecipes(r *request) error {
	editor, _, err := s.loadEditor(r)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.PolicyRecipesPage(editor))
}

func (s *Site) useRecipe(r *request) error {
	if err := s.editDraft(r); err != nil {
		return r.redirectWithResult(err, "", r.policyPath("recipes"))
	}
	return r.redirectWithResult(nil, "This is your draft now. Adapt it to your needs, then review and publish it.", r.policyPath("text"))
}
