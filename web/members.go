package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/ops/members"
	"toolgate/web/signin"
)

func (s *Site) memberRoutes() {
	s.get("/settings/members", func(r *request) error { return s.showMembers(r)(http.StatusOK, views.Form{}) })
	s.post("/settings/invitations", s.invite)
	s.post("/settings/invitations/:invitation/revoke", func(r *request) error {
		err := s.ops.Members.RevokeInvitation(r.ctx, r.actor, r.Param("invitation"))
		return r.redirectWithResult(err, "The invitation is revoked.", r.membersPath())
	})
	s.get("/settings/members/:member", s.showMember)
	s.post("/settings/members/:member/role", s.setRole)
	s.post("/settings/members/:member/groups", s.setMemberGroups)
	s.post("/settings/members/:member/suspend", func(r *request) error {
		err := s.ops.Members.SuspendMember(r.ctx, r.actor, r.Param("member"))
		return r.redirectToMember(err, "The member is suspended.")
	})
	s.post("/settings/members/:member/reinstate", func(r *request) error {
		err := s.ops.Members.ReinstateMember(r.ctx, r.actor, r.Param("member"))
		return r.redirectToMember(err, "The member can sign in to the team again.")
	})
	s.post("/settings/members/:member/remove", s.removeMember)
	s.post("/settings/leave", s.leaveTeam)
	s.get("/settings/groups", s.showGroups)
	s.post("/servers/:server/groups", s.setServerGroups)
}

func (s *Site) setMemberGroups(r *request) error {
	if asked, err := s.askAboutGroups(r, "groups", r.memberPath(), "settings"); asked {
		return err
	}
	before, err := s.policiesByGroups(r)
	if err != nil {
		return err
	}
	if err := s.ops.Members.EditMemberGroups(r.ctx, r.actor, r.Param("member"), r.formEdit().commaList("groups")); err != nil {
		return r.redirectToMember(err, "")
	}
	after, err := s.policiesByGroups(r)
	return r.redirectToMember(err, "The groups are saved."+describePolicyChanges(before, after))
}

// policiesByGroups returns the named policies that the member's groups give their agents, by the server's slug.
func (s *Site) policiesByGroups(r *request) (map[string]string, error) {
	member, _, err := s.ops.Members.MemberAccess(r.ctx, r.actor, r.Param("member"))
	if err != nil {
		return nil, err
	}
	groups, err := s.ops.Members.Groups(r.ctx, r.actor)
	if err != nil {
		return nil, err
	}
	given := map[string]string{}
	// The first group by name decides, so it is copied last.
	for _, group := range slices.Backward(groups) {
		if slices.Contains(member.Groups, group.Name) {
			maps.Copy(given, group.Policies)
		}
	}
	return given, nil
}

func describePolicyChanges(before, after map[string]string) string {
	const mostNamed = 5
	either := maps.Clone(before)
	maps.Copy(either, after)
	var changes []string
	for _, server := range slices.Sorted(maps.Keys(either)) {
		was := cmp.Or(before[server], models.DefaultPolicy)
		now := cmp.Or(after[server], models.DefaultPolicy)
		if was != now {
			changes = append(changes, fmt.Sprintf("%s in place of %s on %s", now, was, server))
		}
	}
	if len(changes) == 0 {
		return ""
	}
	if len(changes) > mostNamed {
		changes = append(changes[:mostNamed], fmt.Sprintf("and %d more", len(changes)-mostNamed))
	}
	return " Their agents that have no policy of their own now get the policy " + strings.Join(changes, ", ") + "."
}

// setServerGroups points out a group with no member, since a misspelt one shuts everyone out.
func (s *Site) setServerGroups(r *request) error {
	slug := r.Param("server")
	page := r.path("settings", "groups")
	if asked, err := s.askAboutGroups(r, "groups", page, "settings"); asked {
		return err
	}
	if err := s.ops.Servers.EditServerGroups(r.ctx, r.actor, slug, r.formEdit().commaList("groups")); err != nil {
		return r.redirectWithResult(err, "", page)
	}
	groups, err := s.ops.Members.Groups(r.ctx, r.actor)
	saved := "Saved. This applies to the next call."
	for _, group := range groups {
		if len(group.Members) == 0 && slices.Contains(group.Servers, slug) {
			saved += " Nobody is in the group “" + group.Name + "”. Check its spelling, or add a member to it."
			break
		}
	}
	return r.redirectWithResult(err, saved, page)
}

func (r *request) membersPath() string { return r.path("settings", "members") }

func (r *request) groups() []string { return strings.Split(r.FormValue("groups"), ",") }

func (r *request) memberPath() string { return r.path("settings", "members", r.Param("member")) }

func (r *request) redirectToMember(err error, success string) error {
	return r.redirectWithResult(err, success, r.memberPath())
}

func (s *Site) showMembers(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) (err error) {
		roster := views.Roster{Link: r.flash.Secret, Mail: s.ops.Mail.CanSendLinks(r.ctx), Form: form}
		if roster.Members, err = s.ops.Members.Members(r.ctx, r.actor); err != nil {
			return err
		}
		if r.actor.Can(models.ManageTeam) {
			if roster.Invitations, err = s.ops.Members.Invitations(r.ctx, r.actor); err != nil {
				return err
			}
		}
		return r.show(status, views.MembersPage(roster))
	}
}

func (s *Site) invite(r *request) error {
	if asked, err := s.askAboutGroups(r, "groups", r.membersPath(), "settings"); asked {
		return err
	}
	invitation, link, err := s.ops.Members.Invite(r.ctx, r.actor,
		members.InvitationSpec{Email: r.FormValue("email"), Role: models.Role(r.FormValue("role")), Groups: r.groups()})
	if err != nil {
		return redisplayForm(r, err, s.showMembers(r))
	}
	flash := signin.Flash{Message: "The invitation was emailed to " + invitation.Email + ".", Secret: link}
	if link != "" {
		flash.Message = "Send " + invitation.Email + " the link below."
		flash.Failed = s.ops.Mail.CanSendLinks(r.ctx)
		if flash.Failed {
			flash.Message = "The invitation could not be emailed. " + flash.Message
		}
	}
	return r.redirectWith(flash, r.membersPath())
}

func (s *Site) showMember(r *request) error {
	member, access, err := s.ops.Members.MemberAccess(r.ctx, r.actor, r.Param("member"))
	if err != nil {
		return err
	}
	servers, err := s.ops.Servers.Servers(r.ctx, r.actor)
	if err != nil {
		return err
	}
	agents, err := s.ops.Agents.Agents(r.ctx, r.actor)
	if err != nil {
		return err
	}
	teamAgents := slices.DeleteFunc(agents, func(agent models.Agent) bool { return agent.MemberID != "" || agent.Kind == models.DemoAgent })
	return r.show(http.StatusOK, views.MemberPage(member, access, servers, teamAgents))
}

func (s *Site) setRole(r *request) error {
	if !r.formEdit().changed("role") {
		return r.redirectToMember(nil, "You did not change the role, so nothing was saved.")
	}
	role := models.Role(r.FormValue("role"))
	lost, err := s.ops.Members.LostWithRole(r.ctx, r.actor, r.Param("member"), role)
	if err != nil {
		return r.redirectToMember(err, "")
	}
	if len(lost) > 0 && !r.answered() {
		confirm := r.answer("Change the role")
		confirm.Danger = true
		return r.ask(views.Question{
			Title:   "Change the role, and end what it does not allow?",
			Text:    "Revoked invitations and grants do not come back with the old role. This change:",
			Items:   lost,
			Cancel:  r.memberPath(),
			Answers: []views.Answer{confirm},
		}, "settings")
	}
	err = s.ops.Members.SetMemberRole(r.ctx, r.actor, r.Param("member"), role)
	return r.redirectToMember(err, "The role is saved.")
}

func (s *Site) removeMember(r *request) error {
	if r.Param("member") == r.actor.Member.ID {
		return s.leaveTeam(r)
	}
	err := s.ops.Members.RemoveMember(r.ctx, r.actor, r.Param("member"))
	return r.redirectWithResult(err, "The member is removed.", r.membersPath())
}

func (s *Site) leaveTeam(r *request) error {
	if err := s.ops.Members.LeaveTeam(r.ctx, r.actor); err != nil {
		return r.redirectWithResult(err, "", r.membersPath())
	}
	return r.redirectWithResult(nil, "You have left "+r.actor.Team.Name+".", accountPath)
}

func (s *Site) showGroups(r *request) error {
	groups, err := s.ops.Members.Groups(r.ctx, r.actor)
	if err != nil {
		return err
	}
	servers, err := s.ops.Servers.Servers(r.ctx, r.actor)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.GroupsPage(groups, servers))
}
