package web

import (
	"net/http"
	"net/url"
	"strings"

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
	return views.PolicyTable{
		PolicyEditor: editor, Compiled: table.Policy, Problems: table.Problems, Notices: table.Notices, Tools: table.Tools,
	}, err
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
		Signal:    form.Get("signal"),
		Unhide:    form.Get("unhide") != "",
		Sum:       form.Get("sum"),
		Amount:    form.Get("amount"),
		IfMissing: form.Get("if_missing"),
		ToolID:    form.Get("tool_id"),
		Seen:      seenRule(form),
		Insist:    form.Get("insist") != "",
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
	case err == nil && r.FormValue("op") == "use_call_rules":
		return r.Redirect(http.StatusSeeOther, r.policyPath()+"/review")
	case !r.htmx():
		return r.redirectWithResult(err, "", back+"#"+url.PathEscape(r.FormValue("row")))
	case err != nil:
		return err
	}
	// htmx follows a plain redirect, and swaps the table in place.
	return r.Redirect(http.StatusSeeOther, back)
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
