package web

import (
	"errors"
	"fmt"
	"net/http"

	"toolgate/models"
	"toolgate/proxy/policy/textdiff"
	"toolgate/views"
	"toolgate/web/ops/policies"
)

func (s *Site) policyHistory(r *request) error {
	editor, live, err := s.loadEditor(r)
	if err != nil {
		return err
	}
	versions, err := s.ops.Policies.PolicyHistory(r.ctx, r.actor, live, positiveNumber(r.QueryParam("before")))
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.PolicyHistoryPage(editor, versions))
}

func (s *Site) policyVersion(r *request) error {
	version, err := s.ops.Policies.PolicyVersion(r.ctx, r.actor, r.Param("policy"), positiveNumber(r.Param("version")))
	if err != nil {
		return err
	}
	var editor *views.PolicyEditor
	live, err := s.ops.Policies.PolicyByID(r.ctx, r.actor, version.PolicyID)
	if err == nil {
		editor = new(r.editorOf(live))
	} else if !errors.Is(err, models.ErrNotFound) {
		return err
	}
	before := live.Text
	if editor == nil || r.QueryParam("against") == "" || live.Version == version.Version {
		previous, err := s.ops.Policies.PolicyVersion(r.ctx, r.actor, version.PolicyID, version.Version-1)
		before = previous.Text
		if err != nil && version.Version > 1 {
			return err
		}
	} else if editor.CanEdit {
		// A version that can no longer be published is still shown, and rolling back to it says why not.
		review, err := s.ops.Policies.ComparePolicy(r.ctx, r.actor, live, []byte(version.Text))
		if err != nil && formError(err) == nil {
			return err
		}
		editor.Rollback = &views.Findings{Loosenings: review.Loosenings, Warnings: review.Warnings, Tools: review.Tools}
	}
	return r.show(http.StatusOK, views.PolicyVersionPage(version, editor, textdiff.Compare(before, version.Text)))
}

func (s *Site) rollBackPolicy(r *request) error {
	to := positiveNumber(r.FormValue("version"))
	base := positiveNumber(r.FormValue("base"))
	if r.FormValue("confirmed") == "" {
		loosens, live, err := s.rollbackLoosens(r, to)
		if err != nil {
			return r.redirectWithResult(err, "", r.policyPath("history"))
		}
		if loosens && base == live.Version {
			return redirect(r.Context, r.path("policies", live.ID, "versions", fmt.Sprint(to))+"?against=current")
		}
	}
	published, err := s.ops.Policies.RollBackPolicy(r.ctx, r.actor, r.policyRef(), to, &base)
	return r.redirectWithResult(err, fmt.Sprintf("The text of version %d is active as version %d.", to, published.Version),
		r.policyPath("history"))
}

func (s *Site) rollbackLoosens(r *request, to int64) (bool, policies.LivePolicy, error) {
	live, err := s.ops.Policies.Policy(r.ctx, r.actor, r.policyRef())
	if err != nil {
		return false, live, err
	}
	if err := r.actor.Require(live.Ref().Permission()); err != nil {
		return false, live, err
	}
	earlier, err := s.ops.Policies.PolicyVersion(r.ctx, r.actor, live.ID, to)
	if err != nil {
		return false, live, err
	}
	review, err := s.ops.Policies.ComparePolicy(r.ctx, r.actor, live, []byte(earlier.Text))
	return review.Loosens(), live, err
}
