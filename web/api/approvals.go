package api

import (
	"math"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/models"
	"toolgate/proxy/risk"
	"toolgate/web/ops/approvals"
)

const (
	maxApprovals = 200
	// maxListedBytes bounds the whole arguments in one list. Those of up to minListedBytes are always whole.
	maxListedBytes = 4 << 20
	minListedBytes = 16 << 10
)

func (a *api) approvalRoutes() {
	route(a, endpoint{
		Route:   "GET /approvals",
		Summary: "List the newest requests for approval. The role member gets its own.",
		Query:   []string{"status", "limit"},
	}, a.approvals)
	route(a, endpoint{Route: "GET /approvals/:approval", Summary: "A request for approval."}, a.approval)
	route(a, endpoint{Route: "POST /approvals/:approval/approve", Summary: "Let the call run once."}, a.settle(true))
	route(a, endpoint{Route: "POST /approvals/:approval/reject", Summary: "Refuse the call."}, a.settle(false))
	route(a, endpoint{Route: "GET /grants", Summary: "List the grants that can still be used."}, a.grants)
	route(a, endpoint{Route: "DELETE /grants/:grant", Summary: "Revoke a grant."}, a.revokeGrant)
}

type approvalReply struct {
	ID        string                `json:"id"`
	Status    models.ApprovalStatus `json:"status"`
	Agent     string                `json:"agent"`
	Server    string                `json:"server"`
	Method    string                `json:"method"`
	Tool      string                `json:"tool"`
	Category  risk.Category         `json:"category,omitempty"`
	Arguments jsontext.Value        `json:"arguments" jsonschema:"Complete while pending; after that, as stored in the audit record."`
	Partial   bool                  `json:"arguments_partial,omitzero" jsonschema:"Too large for a list; get the request by its id."`
	Rule      string                `json:"rule"`
	Reason    string                `json:"reason"`
	Approvers []string              `json:"approvers"`
	Seq       int64                 `json:"seq"`
	Flow      []int64               `json:"flow" jsonschema:"The seqs of the earlier calls that triggered the data flow guard."`
	DecidedBy string                `json:"decided_by,omitempty"`
	Via       string                `json:"decided_via,omitempty" jsonschema:"dashboard, Slack, or the API key that was used."`
	Confirmed bool                  `json:"confirmed,omitzero" jsonschema:"The requester approved it, as its rule allows."`
	Note      string                `json:"note,omitempty"`
	Obstacle  string                `json:"obstacle,omitempty" jsonschema:"Why the call would not run now even if approved."`
	Released  int                   `json:"released,omitzero" jsonschema:"In the reply to a grant: how many other waiting requests it approved."`
	Created   time.Time             `json:"created"`
	Expires   time.Time             `json:"expires"`
}

func (a *api) approvalByID(c call, id string, maxBytes int64) (approvalReply, error) {
	d, err := a.ops.Approvals.ApprovalUpTo(c.ctx, c.actor, id, maxBytes)
	return approvalReply{ID: d.ID, Status: d.Status, Agent: d.Agent, Server: d.Server, Method: d.Method, Tool: d.Tool,
		Category: d.Record.Category, Arguments: argumentsOf(d.Arguments), Rule: d.Record.Rule, Reason: d.Record.Reason,
		Approvers: d.Approvers, Seq: d.RecordSeq, Flow: mapSlice(d.Flow, func(r models.Record) int64 { return r.Seq }),
		DecidedBy: d.DecidedBy, Via: d.DecidedVia, Confirmed: d.Confirmed, Note: d.Note,
		Created: d.Created.Time(), Expires: d.Expires.Time(), Obstacle: d.Obstacle, Partial: d.UnreadBytes > 0}, err
}

type approvalList struct {
	Approvals []approvalReply `json:"approvals"`
}

func (a *api) approvals(c call, _ none) (list approvalList, err error) {
	limit, err := c.number("limit", maxApprovals)
	if err != nil {
		return list, err
	}
	status := models.ApprovalStatus(c.QueryParam("status"))
	found, err := a.ops.Approvals.Approvals(c.ctx, c.actor, status, int(min(limit, maxApprovals)))
	if err != nil {
		return list, err
	}
	room := int64(maxListedBytes)
	for _, approval := range found {
		reply, err := a.approvalByID(c, approval.ID, max(room, minListedBytes))
		if err != nil {
			return list, err
		}
		room -= int64(len(reply.Arguments))
		list.Approvals = append(list.Approvals, reply)
	}
	return list, nil
}

func (a *api) approval(c call, _ none) (approvalReply, error) {
	return a.approvalByID(c, c.Param("approval"), math.MaxInt64)
}

func (a *api) settle(approve bool) func(call, approvals.Answer) (approvalReply, error) {
	return func(c call, answer approvals.Answer) (approvalReply, error) {
		result, err := a.ops.Approvals.Decide(c.ctx, c.actor, c.Param("approval"), approve, answer)
		if err != nil {
			return approvalReply{}, err
		}
		reply, err := a.approval(c, none{})
		reply.Obstacle = result.Obstacle
		reply.Released = result.Released
		return reply, err
	}
}

type grantReply struct {
	ID        string    `json:"id"`
	Agent     string    `json:"agent"`
	Server    string    `json:"server"`
	Tool      string    `json:"tool"`
	Calls     int       `json:"calls"`
	Remaining int       `json:"remaining"`
	GrantedBy string    `json:"granted_by"`
	Expires   time.Time `json:"expires"`
}

type grantList struct {
	Grants []grantReply `json:"grants"`
}

func (a *api) grants(c call, _ none) (grantList, error) {
	grants, err := a.ops.Approvals.Grants(c.ctx, c.actor)
	return grantList{mapSlice(grants, func(g models.Grant) grantReply {
		return grantReply{g.ID, g.Agent, g.Server, g.Tool, g.Calls, g.Remaining, g.GrantedBy, g.Expires.Time()}
	})}, err
}

func (a *api) revokeGrant(c call, _ none) (none, error) {
	return none{}, a.ops.Approvals.RevokeGrant(c.ctx, c.actor, c.Param("grant"))
}
