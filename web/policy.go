package web

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/policy/textdiff"
	"toolgate/views"
	"toolgate/web/ops/policies"
)

const namedPolicyPath = "/servers/:server/policies/:name"

func (s *Site) policyRoutes() {
	s.router.GET(views.PolicySchemaPath, policySchema)
	s.get("/policies", func(r *request) error { return s.showPolicies(r)(http.StatusOK, views.Form{}) })
	s.post("/policies", s.createPolicy)
	s.get("/policies/:policy/versions/:version", s.policyVersion)
	s.post("/audit/:seq/test", s.recordAsTest)
	for _, home := range []string{"/servers/:server/policy", namedPolicyPath, "/baseline"} {
		s.get(home, s.policyTable)
		s.post(home, s.publishDraft)
		s.post(home+"/edit", s.editFromTable)
		s.get(home+"/rule", func(r *request) error { return s.showRule(r)(http.StatusOK, views.Form{}) })
		s.post(home+"/rule", s.editRule)
		s.get(home+"/text", s.policyText)
		s.post(home+"/text", s.saveText)
		s.post(home+"/check", s.checkText)
		s.post(home+"/discard", s.discardDraft)
		s.post(home+"/catch-up", s.catchUpDraft)
		s.get(home+"/review", func(r *request) error { return s.showReview(r)(http.StatusOK, views.Form{}) })
		s.get(home+"/history", s.policyHistory)
		s.post(home+"/rollback", s.rollBackPolicy)
		if home != "/baseline" {
			s.get(home+"/recipes", s.policyRecipes)
			s.post(home+"/recipes", s.useRecipe)
		}
	}
	s.get(namedPolicyPath+"/holders", func(r *request) error { return s.showHolders(r)(http.StatusOK, views.Form{}) })
	s.post(namedPolicyPath+"/holders", s.assignPolicy)
	s.post(namedPolicyPath+"/delete", s.deletePolicy)
}

// policySchema is public, and open to editors that run in a browser.
func policySchema(c echo.Context) error {
	c.Response().Header().Set("Access-Control-Allow-Origin", "*")
	c.Response().Header().Set("Cache-Control", "public, max-age=3600")
	return c.JSONBlob(http.StatusOK, policy.Schema())
}

func (r *request) policyRef() policies.PolicyRef {
	return policies.PolicyRef{Server: r.Param("server"), Name: r.Param("name")}
}

// policyPath returns a page of the policy that the request is about.
func (r *request) policyPath(more ...string) string {
	return r.path(views.PolicyPath(r.Param("server"), r.Param("name"), more...)...)
}

func (r *request) editorOf(live policies.LivePolicy) views.PolicyEditor {
	return views.PolicyEditor{Server: live.Server, Policy: live.Policy, CanEdit: r.actor.Can(live.Ref().Permission())}
}

// loadEditor returns what each of a policy's pages shows.
func (s *Site) loadEditor(r *request) (editor views.PolicyEditor, live policies.LivePolicy, err error) {
	draft, err := s.ops.Policies.Draft(r.ctx, r.actor, r.policyRef())
	if err != nil {
		return editor, live, err
	}
	live = draft.Live
	editor = r.editorOf(live)
	editor.Draft = draft.PolicyDraft
	editor.Digest = draft.Digest()
	siblings, err := s.serverPolicies(r, live)
	if err != nil {
		return editor, live, err
	}
	for _, sibling := range siblings {
		editor.Siblings = append(editor.Siblings, sibling.Name)
	}
	if !draft.Outdated() {
		return editor, live, nil
	}
	started, err := s.ops.Policies.PolicyText(r.ctx, r.actor, live, draft.Base)
	if err != nil {
		return editor, live, err
	}
	history, err := s.ops.Policies.PolicyHistory(r.ctx, r.actor, live, live.Version+1)
	if err != nil {
		return editor, live, err
	}
	editor.Newer = slices.DeleteFunc(history, func(version models.PolicyVersion) bool { return version.Version <= draft.Base })
	editor.Theirs = textdiff.Compare(started, live.Text)
	return editor, live, nil
}

func (s *Site) serverPolicies(r *request, live policies.LivePolicy) ([]models.ListedPolicy, error) {
	all, err := s.ops.Policies.Policies(r.ctx, r.actor)
	return slices.DeleteFunc(all, func(p models.ListedPolicy) bool { return p.ServerID != live.ServerID }), err
}
