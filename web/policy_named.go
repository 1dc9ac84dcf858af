package web

import (
	"errors"
	"slices"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/ops/policies"
)

func (s *Site) showPolicies(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		listed, err := s.ops.Policies.PoliciesWithModes(r.ctx, r.actor)
		if err != nil {
			return err
		}
		return r.show(status, views.PoliciesPage(listed, form))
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
			return r.redirectWithResult(nil, "The default policy is for everyone who has no named one.", r.policyPath())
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
		if r.actor.Can(models.ManageAgents) {
			if page.Assigning, page.Unassigning, err = s.compareWithDefault(r, live); err != nil {
				return err
			}
		}
		return r.show(status, views.PolicyHoldersPage(page))
	}
}

// compareWithDefault finds what changes for someone who gets a named policy, and for someone who loses it.
func (s *Site) compareWithDefault(r *request, named policies.LivePolicy) (assigning, unassigning views.Findings, err error) {
	ref := named.Ref()
	ref.Name = models.DefaultPolicy
	usual, err := s.ops.Policies.Policy(r.ctx, r.actor, ref)
	if err != nil {
		return assigning, unassigning, err
	}
	if assigning, err = s.findingsBetween(r, usual, named); err != nil {
		return assigning, unassigning, err
	}
	unassigning, err = s.findingsBetween(r, named, usual)
	return assigning, unassigning, err
}

func (s *Site) findingsBetween(r *request, from, to policies.LivePolicy) (views.Findings, error) {
	review, err := s.ops.Policies.ComparePolicy(r.ctx, r.actor, from, []byte(to.Text))
	if formError(err) != nil {
		review.Loosenings = []string{"Unknown, because the policy " + to.Name + " has problems. Its text lists them."}
		err = nil
	}
	return views.Findings{Loosenings: review.Loosenings, Tools: review.Tools}, err
}

// assignPolicy changes only the boxes that the user changed, so that it undoes nobody else's assignments.
func (s *Site) assignPolicy(r *request) error {
	if asked, err := s.askAboutGroups(r, "group", r.policyPath("holders"), "servers"); asked {
		return err
	}
	form := r.Request().PostForm
	ticked := models.Holders{Agents: form["agents"], Groups: slices.Concat(form["groups"], splitAtCommas(form.Get("group")))}
	seen := models.Holders{Agents: form["seen_agents"], Groups: form["seen_groups"]}
	_, err := s.ops.Policies.ChangeAssignments(r.ctx, r.actor, r.policyRef(), policies.AssignmentChange{
		Add:     ticked.Without(seen),
		Remove:  seen.Without(ticked),
		Movable: &models.Holders{Agents: form["movable_agents"], Groups: form["movable_groups"]},
	})
	if err != nil {
		return redisplayForm(r, err, s.showHolders(r))
	}
	return r.redirectWithResult(nil, "Saved. This applies to their next call.", r.policyPath("holders"))
}

func (s *Site) deletePolicy(r *request) error {
	err := s.ops.Policies.DeletePolicy(r.ctx, r.actor, r.policyRef())
	if errors.Is(err, models.ErrNotFound) {
		if _, serverErr := s.ops.Servers.Server(r.ctx, r.actor, r.Param("server")); serverErr == nil {
			return r.redirectWithResult(nil, "That policy has already been deleted.", r.path("policies"))
		}
	}
	if err != nil {
		return r.redirectWithResult(err, "", r.policyPath("holders"))
	}
	return r.redirectWithResult(nil, "The policy is deleted.", r.path("policies"))
}
