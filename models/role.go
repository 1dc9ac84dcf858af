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

// The permissions. Every member may look at servers, tools and policies.
const (
	ManageTeam    Permission = "change the team's settings"
	ManageServers Permission = "change servers or their credentials"
	EditPolicies  Permission = "change policies or review tools"
	Approve       Permission = "settle approvals"
	ManageAgents  Permission = "manage other people's agents"
	OwnAgents     Permission = "have agents or make calls"
	SeeAllCalls   Permission = "see other people's calls"
	SeeArguments  Permission = "see the arguments of calls"
)

// permitted is the one table of who may do what, in the dashboard and the API alike.
var permitted = map[Permission][]Role{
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
func (r Role) Can(permission Permission) bool { return slices.Contains(permitted[permission], r) }
