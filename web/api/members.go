package api

import (
	"net/http"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/ops/members"
)

func (a *api) memberRoutes() {
	route(a, endpoint{Route: "GET /roles", Summary: "What each role may do."}, roles)
	route(a, endpoint{Route: "GET /members", Summary: "List the team's members."}, a.members)
	route(a, endpoint{
		Route:   "GET /members/:member",
		Summary: "A member, with all that would stop if they were suspended or removed.",
	}, a.member)
	route(a, endpoint{
		Route:   "PUT /members/:member/role",
		Summary: "Set a member's role.",
	}, func(c call, request roleRequest) (none, error) {
		return none{}, a.ops.Members.SetMemberRole(c.ctx, c.actor, c.Param("member"), request.Role)
	})
	route(a, endpoint{
		Route:   "PUT /members/:member/groups",
		Summary: "Set a member's groups.",
	}, func(c call, request groupsRequest) (none, error) {
		return none{}, a.ops.Members.SetMemberGroups(c.ctx, c.actor, c.Param("member"), request.Groups)
	})
	route(a, endpoint{
		Route:   "POST /members/:member/suspend",
		Summary: "Suspend a member, revoking their access but keeping their role and groups.",
	}, func(c call, _ none) (none, error) {
		return none{}, a.ops.Members.SuspendMember(c.ctx, c.actor, c.Param("member"))
	})
	route(a, endpoint{
		Route:   "POST /members/:member/reinstate",
		Summary: "Let a suspended member sign in again.",
	}, func(c call, _ none) (none, error) {
		return none{}, a.ops.Members.ReinstateMember(c.ctx, c.actor, c.Param("member"))
	})
	route(a, endpoint{
		Route:   "DELETE /members/:member",
		Summary: "Remove a member, and revoke their access.",
	}, func(c call, _ none) (none, error) {
		return none{}, a.ops.Members.RemoveMember(c.ctx, c.actor, c.Param("member"))
	})
	route(a, endpoint{Route: "POST /team/leave", Summary: "Remove the key's creator from the team."}, func(c call, _ none) (none, error) {
		return none{}, a.ops.Members.LeaveTeam(c.ctx, c.actor)
	})
	route(a, endpoint{Route: "GET /invitations", Summary: "List the invitations that can still be accepted."}, a.invitations)
	route(a, endpoint{
		Route:   "POST /invitations",
		Summary: "Invite someone, by mail or else by a link.",
		Status:  http.StatusCreated,
	}, a.invite)
	route(a, endpoint{Route: "DELETE /invitations/:invitation", Summary: "Revoke an invitation."}, func(c call, _ none) (none, error) {
		return none{}, a.ops.Members.RevokeInvitation(c.ctx, c.actor, c.Param("invitation"))
	})
	route(a, endpoint{Route: "GET /groups", Summary: "List the groups, with their members, servers and named policies."}, a.groups)
	route(a, endpoint{
		Route:   "PUT /servers/:server/groups",
		Summary: "Restrict a server to some groups, or open it to every member with an empty list.",
	}, a.setServerGroups)
}

type roleReply struct {
	Role models.Role         `json:"role"`
	May  []models.Permission `json:"may"`
}

type roleList struct {
	Roles []roleReply `json:"roles"`
}

func roles(call, none) (roleList, error) {
	return roleList{mapSlice(models.Roles(), func(role models.Role) roleReply {
		return roleReply{role, slices.DeleteFunc(models.Permissions(), func(p models.Permission) bool { return !role.Can(p) })}
	})}, nil
}

type roleRequest struct {
	Role models.Role `json:"role" jsonschema:"owner, admin, policy_manager, approver, member or viewer."`
}

type groupsRequest struct {
	Groups []string `json:"groups"`
}

type memberReply struct {
	ID        string      `json:"id"`
	Email     string      `json:"email"`
	Verified  bool        `json:"email_verified"`
	Role      models.Role `json:"role"`
	Groups    []string    `json:"groups"`
	Suspended *time.Time  `json:"suspended"`
	Joined    time.Time   `json:"joined"`
}

func memberOf(m models.Member) memberReply {
	return memberReply{m.ID, m.Email, m.Verified != 0, m.Role, m.Groups, timeOf(m.Suspended), m.Created.Time()}
}

type memberList struct {
	Members []memberReply `json:"members"`
}

func (a *api) members(c call, _ none) (memberList, error) {
	members, err := a.ops.Members.Members(c.ctx, c.actor)
	return memberList{mapSlice(members, memberOf)}, err
}

type memberDetail struct {
	memberReply
	Access struct {
		SignIns     int64    `json:"sign_ins"`
		APIKeys     []string `json:"api_keys"`
		Agents      []string `json:"agents"`
		Connections []string `json:"connections" jsonschema:"Slugs of the servers."`
		Invitations []string `json:"invitations" jsonschema:"Addresses that the member invited."`
		Grants      []string `json:"grants" jsonschema:"Ids of the grants that the member gave."`
	} `json:"access"`
	Shared []string `json:"shared_connections" jsonschema:"Slugs of the servers that the member connected for the whole team. These keep working."`
}

func (a *api) member(c call, _ none) (memberDetail, error) {
	member, access, err := a.ops.Members.MemberAccess(c.ctx, c.actor, c.Param("member"))
	if err != nil {
		return memberDetail{}, err
	}
	servers, err := a.ops.Servers.Servers(c.ctx, c.actor)
	if err != nil {
		return memberDetail{}, err
	}
	detail := memberDetail{memberReply: memberOf(member)}
	detail.Access.SignIns = access.SignIns
	detail.Access.APIKeys = mapSlice(access.Keys, func(key models.APIKey) string { return key.Name })
	detail.Access.Agents = mapSlice(access.Agents, func(agent models.Agent) string { return agent.Name })
	detail.Access.Connections = models.ServersOf(access.Connections, servers)
	detail.Shared = models.ServersOf(access.Shared, servers)
	detail.Access.Invitations = mapSlice(access.Invitations, func(invitation models.Invitation) string { return invitation.Email })
	detail.Access.Grants = mapSlice(access.Grants, func(grant models.Grant) string { return grant.ID })
	return detail, nil
}

type invitationReply struct {
	ID        string      `json:"id"`
	Email     string      `json:"email"`
	Role      models.Role `json:"role"`
	Groups    []string    `json:"groups"`
	InvitedBy string      `json:"invited_by"`
	Mailed    bool        `json:"mailed"`
	Expires   time.Time   `json:"expires"`
	Link      string      `json:"link,omitempty" jsonschema:"Returned once, and only if it was not emailed."`
}

func invitationOf(i models.Invitation) invitationReply {
	return invitationReply{
		ID:        i.ID,
		Email:     i.Email,
		Role:      i.Role,
		Groups:    i.Groups,
		InvitedBy: i.InvitedBy,
		Mailed:    i.Mailed,
		Expires:   i.Expires.Time(),
	}
}

type invitationList struct {
	Invitations []invitationReply `json:"invitations"`
}

func (a *api) invitations(c call, _ none) (invitationList, error) {
	invitations, err := a.ops.Members.Invitations(c.ctx, c.actor)
	return invitationList{mapSlice(invitations, invitationOf)}, err
}

func (a *api) invite(c call, spec members.InvitationSpec) (invitationReply, error) {
	invitation, link, err := a.ops.Members.Invite(c.ctx, c.actor, spec)
	reply := invitationOf(invitation)
	reply.Link = link
	return reply, err
}

type groupList struct {
	Groups []models.Group `json:"groups"`
}

func (a *api) groups(c call, _ none) (groupList, error) {
	groups, err := a.ops.Members.Groups(c.ctx, c.actor)
	return groupList{groups}, err
}

func (a *api) setServerGroups(c call, request groupsRequest) (none, error) {
	// A forgotten field must not open the server to everyone.
	_, err := a.ops.Servers.Server(c.ctx, c.actor, c.Param("server"))
	if err == nil && request.Groups == nil && c.actor.Can(models.ManageTeam) {
		return none{}, core.Invalidf("groups", "Give groups as a list. An empty one opens the server to every member.")
	}
	return none{}, a.ops.Servers.SetServerGroups(c.ctx, c.actor, c.Param("server"), request.Groups)
}
