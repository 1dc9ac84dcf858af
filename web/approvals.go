package web

import (
	"net/http"
	"slices"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/ops/approvals"
)

const (
	cardsShown   = 25
	settledShown = 20
)

func (s *Site) approvalRoutes() {
	s.get("/approvals", s.inbox)
	s.get("/approvals/count", func(r *request) error { return r.show(http.StatusOK, views.PendingBadge()) })
	s.get("/approvals/:approval", func(r *request) error { return s.showApproval(r)(http.StatusOK, views.Form{}) })
	s.post("/approvals/:approval/approve", s.settle(true))
	s.post("/approvals/:approval/reject", s.settle(false))
	s.post("/grants/:grant/revoke", s.revokeGrant)
}

func (s *Site) inbox(r *request) error {
	pending, err := s.ops.Approvals.Approvals(r.ctx, r.actor, models.Pending, -1)
	if err != nil {
		return err
	}
	latest, err := s.ops.Approvals.Approvals(r.ctx, r.actor, "", len(pending)+settledShown)
	if err != nil {
		return err
	}
	inbox := views.Inbox{Waiting: len(pending)}
	inbox.Settled = slices.DeleteFunc(latest, func(a models.Approval) bool { return a.Status == models.Pending })
	if r.actor.Can(models.SeeAllCalls) {
		if inbox.Grants, err = s.ops.Approvals.Grants(r.ctx, r.actor); err != nil {
			return err
		}
	}
	// Oldest first, so that a new request never moves a button that someone is about to press.
	slices.Reverse(pending)
	pending = pending[:min(len(pending), cardsShown)]
	inbox.State = inbox.Digest(pending)
	if r.htmx() && r.QueryParam("seen") == inbox.State {
		return r.NoContent(http.StatusNoContent)
	}
	for _, approval := range pending {
		detail, err := s.ops.Approvals.Approval(r.ctx, r.actor, approval.ID)
		if err != nil {
			return err
		}
		inbox.Pending = append(inbox.Pending, detail)
	}
	return r.show(http.StatusOK, views.InboxPage(inbox))
}

func (s *Site) showApproval(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		detail, err := s.ops.Approvals.Approval(r.ctx, r.actor, r.Param("approval"))
		if err != nil {
			return err
		}
		if r.htmx() && r.QueryParam("seen") == string(detail.Status) {
			return r.NoContent(http.StatusNoContent)
		}
		return r.show(status, views.ApprovalPage(detail, form))
	}
}

func (s *Site) settle(approve bool) func(*request) error {
	return func(r *request) error {
		id := r.Param("approval")
		answer := approvals.Answer{Note: r.FormValue("note")}
		if r.FormValue("grant") != "" {
			answer.GrantCalls = int(positiveNumber(r.FormValue("grant_calls")))
			answer.GrantMinutes = int(positiveNumber(r.FormValue("grant_minutes")))
		}
		if err := s.ops.Approvals.Settle(r.ctx, r.actor, id, approve, answer); err != nil {
			return redisplayForm(r, err, s.showApproval(r))
		}
		if !approve {
			return r.redirectWithResult(nil, "Rejected. The call will not run.", r.path("approvals"))
		}
		detail, err := s.ops.Approvals.Approval(r.ctx, r.actor, id)
		if detail.OwnTrial {
			return r.redirectWithResult(err, "Approved.", r.path("approvals", id))
		}
		return r.redirectWithResult(err, "Approved. The call runs now if the agent is still waiting, or when it sends it again.",
			r.path("approvals"))
	}
}

func (s *Site) revokeGrant(r *request) error {
	err := s.ops.Approvals.RevokeGrant(r.ctx, r.actor, r.Param("grant"))
	return r.redirectWithResult(err, "The grant is revoked.", r.path("approvals"))
}
