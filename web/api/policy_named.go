package api

import (
	"net/http"
	"time"

	"toolgate/models"
	"toolgate/web/ops/policies"
)

func (a *api) namedPolicyRoutes() {
	route(a, endpoint{Route: "GET /policies", Summary: "List the baseline and every server's policies."}, a.policies)
	route(a, endpoint{Route: "POST /servers/:server/policies", Summary: "Create a named policy.", Status: http.StatusCreated},
		a.createPolicy)
	route(a, endpoint{
		Route:   "PUT " + namedPolicyPath + "/assignments",
		Summary: "Set the agents, by id, and the groups that have a named policy.",
	}, a.assignPolicy)
	route(a, endpoint{
		Route:   "PATCH " + namedPolicyPath + "/assignments",
		Summary: "Add or remove some agents and groups, and leave the others as they are.",
	}, a.changeAssignments)
	route(a, endpoint{Route: "DELETE " + namedPolicyPath, Summary: "Delete an unassigned named policy."}, a.deletePolicy)
}

type policyReply struct {
	ID        string     `json:"id"`
	Server    string     `json:"server" jsonschema:"Empty for the baseline."`
	Name      string     `json:"name"`
	Version   int64      `json:"version"`
	Author    string     `json:"author,omitempty"`
	Published *time.Time `json:"published,omitempty"`
	models.Holders
}

type policyList struct {
	Policies []policyReply `json:"policies"`
}

func (a *api) policies(c call, _ none) (policyList, error) {
	listed, err := a.ops.Policies.Policies(c.ctx, c.actor)
	return policyList{mapSlice(listed, func(p models.ListedPolicy) policyReply {
		return policyReply{p.ID, p.Server.Slug, p.Name, p.Version, p.Author, timeOf(p.Created), p.Holders}
	})}, err
}

type createPolicyRequest struct {
	Name string `json:"name"`
	Text string `json:"text,omitempty" jsonschema:"The document; if omitted, a copy of the server's default."`
}

func (a *api) createPolicy(c call, request createPolicyRequest) (policyReply, error) {
	created, err := a.ops.Policies.CreatePolicy(c.ctx, c.actor, c.Param("server"), request.Name, []byte(request.Text))
	return policyReply{ID: created.ID, Server: created.Server.Slug, Name: created.Name, Version: created.Version}, err
}

func (a *api) assignPolicy(c call, holders models.Holders) (models.Holders, error) {
	return a.ops.Policies.AssignPolicy(c.ctx, c.actor, c.policyRef(), holders)
}

func (a *api) changeAssignments(c call, change policies.AssignmentChange) (models.Holders, error) {
	return a.ops.Policies.ChangeAssignments(c.ctx, c.actor, c.policyRef(), change)
}

func (a *api) deletePolicy(c call, _ none) (none, error) {
	return none{}, a.ops.Policies.DeletePolicy(c.ctx, c.actor, c.policyRef())
}
