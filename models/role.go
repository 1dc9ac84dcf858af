package models

import "slices"

// Role decides what a member may do.
type Role string

// The roles, from most to least trusted.
const (
	Owner         Role = "owner"
	Admin         Role = "admin"
	PolicyManager Role = "policy_manager"
	Approver      Role = "approver"
	PlainMember   Role = "member"
	Viewer        Role = "viewer"
)

// Permission is something that a role may do. Its text completes "You may not …".
type Permission string

// The permissions.
const (
	SeeTeam       Permission = "see the team's servers, tools, policies and members"
	OwnTeam       Permission = "delete the team or change its owners"
	ManageBilling Permission = "change the plan or how it is paid for"
	ManageTeam    Permission = "manage the team's settings or members"
	ManageServers Permission = "change servers or their credentials"
	EditPolicies  Permission = "change policies or review tools"
	Approve       Permission = "settle approvals"
	ManageAgents  Permission = "manage other people's agents"
	OwnAgents     Permission = "have agents or make calls"
	SeeAllCalls   Permission = "see other people's calls"
	SeeArguments  Permission = "see the arguments of calls"
)

// rolesByPermission is the one table of who may do what, in the dashboard and the API alike.
var rolesByPermission = map[Permission][]Role{
	SeeTeam:       Roles(),
	OwnTeam:       {Owner},
	ManageBilling: {Owner},
	ManageTeam:    {Owner, Admin},
	ManageServers: {Owner, Admin},
	ManageAgents:  {Owner, Admin},
	EditPolicies:  {Owner, Admin, PolicyManager},
	Approve:       {Owner, Admin, PolicyManager, Approver},
	OwnAgents:     {Owner, Admin, PolicyManager, Approver, PlainMember},
	SeeArguments:  {Owner, Admin, PolicyManager, Approver, PlainMember},
	SeeAllCalls:   {Owner, Admin, PolicyManager, Approver, Viewer},
}

// Can reports whether the role has a permission.
func (r Role) Can(permission Permission) bool {
	return slices.Contains(rolesByPermission[permission], r)
}

// Within reports whether someone has each of the role's permissions. The roles are
// no ladder: a viewer sees calls that a member does not.
func (r Role) Within(has func(Permission) bool) bool {
	for permission := range rolesByPermission {
		if r.Can(permission) && !has(permission) {
			return false
		}
	}
	return true
}

// Roles lists them all.
func Roles() []Role { return []Role{Owner, Admin, PolicyManager, Approver, PlainMember, Viewer} }

// Permissions lists them all, from the most widely held.
func Permissions() []Permission {
	return []Permission{
		SeeTeam,
		OwnAgents,
		SeeArguments,
		SeeAllCalls,
		Approve,
		EditPolicies,
		ManageServers,
		ManageAgents,
		ManageTeam,
		ManageBilling,
		OwnTeam,
	}
}
