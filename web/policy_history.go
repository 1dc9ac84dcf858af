package web

import (
	"errors"
	"fmt"
	"net/http"

	"toolgate/models"
	"toolgate/proxy/policy/textdiff"
	"toolgate/views"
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
	}
	return r.show(http.StatusOK, views.PolicyVersionPage(version, editor, textdiff.Compare(before, version.Text)))
}

func (s *Site) rollBackPolicy(r *request) error {
	to := positiveNumber(r.FormValue("version"))
	published, err := s.ops.Policies.RollBackPolicy(r.ctx, r.actor, r.policyRef(), to, new(positiveNumber(r.FormValue("base"))))
	return r.redirectWithResult(err, fmt.Sprintf("The text of version %d is published as version %d.", to, published.Version),
		r.policyPath("history"))
}
