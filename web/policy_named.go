package web

import (
	"slices"

	"toolgate/models"
	"toolgate/views"
)

func (s *Site) showPolicies(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		policies, err := s.ops.Policies.Policies(r.ctx, r.actor)
		if err != nil {
			return err
		}
		return r.show(status, views.PoliciesPage(policies, form))
	}
}

func (s *Site) createPolicy(r *request) error {
	created, err := s.ops.Policies.CreatePolicy(r.ctx, r.actor, r.FormValue("server"), r.FormValue("name"), nil)
	if err != nil {
		return redisplayForm(r, err, s.showPolicies(r))
	}
	message := "The policy " + created.Name + " is a copy of the default. Change it, then choose who gets it under Assigned."
	return r.redirectWithResult(nil, message, r.path(views.PolicyPath(created.Server.Slug, created.Name)...))
}

func (s *Site) showHolders(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		editor, live, err := s.loadEditor(r)
		if err != nil {
			return err
		}
		if live.Name == models.DefaultPolicy {
			return models.ErrNotFound
		}
		page := views.PolicyHolders{PolicyEditor: editor, Form: form}
		if page.Policies, err = s.serverPolicies(r, live); err != nil {
			return err
		}
		if page.Agents, err = s.ops.Agents.Agents(r.ctx, r.actor); err != nil {
			return err
		}
		members, err := s.ops.Members.Members(r.ctx, r.actor)
		if err != nil {
			return err
		}
		var groups []string
		for _, member := range members {
			groups = append(groups, member.Groups...)
		}
		for _, listed := range page.Policies {
			groups = append(groups, listed.Groups...)
		}
		slices.Sort(groups)
		page.Groups = slices.Compact(groups)
		return r.show(status, views.PolicyHoldersPage(page))
	}
}

func (s *Site) assignPolicy(r *request) error {
	form := r.Request().PostForm
	_, err := s.ops.Policies.AssignPolicy(r.ctx, r.actor, r.policyRef(),
		models.Holders{Agents: form["agents"], Groups: slices.Concat(form["groups"], form["group"])})
	if err != nil {
		return redisplayForm(r, err, s.showHolders(r))
	}
	return r.redirectWithResult(nil, "Saved. This applies to their next call.", r.policyPath("holders"))
}

func (s *Site) deletePolicy(r *request) error {
	if err := s.ops.Policies.DeletePolicy(r.ctx, r.actor, r.policyRef()); err != nil {
		return r.redirectWithResult(err, "", r.policyPath("holders"))
	}
	return r.redirectWithResult(nil, "The policy is deleted.", r.path("policies"))
}
