package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/ops/approvals"
	"toolgate/web/signin"
)

const (
	cardsShown   = 25
	settledShown = 20
	// maxCards also counts the cards that were settled while the page was open.
	maxCards = 100
	// maxCardBytes is more than a card shows. Larger arguments are read only for a request's own page.
	maxCardBytes = 64 << 10
	recheckEvery = 30 * time.Second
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
	ids := inboxOrder(strings.FieldsFunc(r.QueryParam("shown"), func(r rune) bool { return r == ',' }), pending)
	inbox.State = models.Digest(inbox.Digest(pending), r.decisionState())[:16]
	if r.htmx() && r.QueryParam("seen") == inbox.State {
		return r.NoContent(http.StatusNoContent)
	}
	for _, id := range ids {
		detail, err := s.ops.Approvals.ApprovalUpTo(r.ctx, r.actor, id, maxCardBytes)
		if errors.Is(err, models.ErrNotFound) {
			continue
		}
		if err != nil {
			return err
		}
		inbox.Pending = append(inbox.Pending, detail)
	}
	return r.show(http.StatusOK, views.InboxPage(inbox))
}

// inboxOrder keeps the cards that a page already shows in their places, settled or not, and adds
// new ones after them, oldest first. So no update moves a button that someone is about to press.
func inboxOrder(shown []string, newestFirst []models.Approval) []string {
	ids := shown[:min(len(shown), maxCards)]
	for i, approval := range slices.Backward(newestFirst) {
		if len(newestFirst)-i <= cardsShown && len(ids) < maxCards && !slices.Contains(ids, approval.ID) {
			ids = append(ids, approval.ID)
		}
	}
	return ids
}

// decisionState changes when a card may have to: with the configuration, and now and then for
// the limits and conditions that depend on time.
func (r *request) decisionState() string {
	return fmt.Sprint(r.actor.Team.ConfigVersion, r.site.now().Truncate(recheckEvery).Unix())
}

func (s *Site) showApproval(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		unchanged, err := s.approvalUnchanged(r)
		if err != nil {
			return err
		}
		if unchanged {
			return r.NoContent(http.StatusNoContent)
		}
		detail, err := s.ops.Approvals.Approval(r.ctx, r.actor, r.Param("approval"))
		if err != nil {
			return err
		}
		return r.show(status, views.ApprovalPage(detail, form))
	}
}

// approvalUnchanged reports whether this is a poll from a page that is up to date.
func (s *Site) approvalUnchanged(r *request) (bool, error) {
	if !r.htmx() || r.QueryParam("seen") == "" {
		return false, nil
	}
	detail, err := s.ops.Approvals.ApprovalUpTo(r.ctx, r.actor, r.Param("approval"), maxCardBytes)
	if err != nil {
		return false, err
	}
	// Large arguments are read and judged again only when the configuration has changed.
	if detail.UnreadBytes > 0 {
		return r.QueryParam("config") == fmt.Sprint(r.actor.Team.ConfigVersion), nil
	}
	return r.QueryParam("seen") == views.ApprovalState(detail), nil
}

func (s *Site) settle(approve bool) func(*request) error {
	return func(r *request) error {
		id := r.Param("approval")
		answer := approvals.Answer{Note: r.FormValue("note")}
		if r.FormValue("grant") != "" {
			answer.GrantCalls = int(positiveNumber(r.FormValue("grant_calls")))
			answer.GrantMinutes = int(positiveNumber(r.FormValue("grant_minutes")))
		}
		result, err := s.ops.Approvals.Decide(r.ctx, r.actor, id, approve, answer)
		if err != nil {
			return redisplayForm(r, err, s.showApproval(r))
		}
		if !approve {
			return r.redirectWithResult(nil, "Rejected. The call will not run.", r.path("approvals"))
		}
		detail, err := s.ops.Approvals.Approval(r.ctx, r.actor, id)
		if err != nil {
			return err
		}
		message := views.ApprovedMessage(result.Obstacle, result.Released, detail.OwnTrial)
		flash := signin.Flash{Message: message, Failed: result.Obstacle != ""}
		if detail.OwnTrial {
			return r.redirectWith(flash, r.path("approvals", id))
		}
		return r.redirectWith(flash, r.path("approvals"))
	}
}

func (s *Site) revokeGrant(r *request) error {
	err := s.ops.Approvals.RevokeGrant(r.ctx, r.actor, r.Param("grant"))
	return r.redirectWithResult(err, "The grant is revoked.", r.path("approvals"))
}
