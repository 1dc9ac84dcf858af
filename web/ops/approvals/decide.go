package approvals

import (
	"context"
	"fmt"
	"strings"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// Result is what an approval will lead to.
type Result struct {
	// Obstacle says why the call would not run now, although it is approved.
	Obstacle string
	// Released counts the other waiting requests that a grant approved.
	Released int
}

// Settle is Decide without its result.
func (s *Service) Settle(ctx context.Context, actor core.Actor, id string, approve bool, answer Answer) error {
	_, err := s.Decide(ctx, actor, id, approve, answer)
	return err
}

// Decide approves or rejects a pending request. Any approver may reject, and so may a requester who is asked to confirm.
func (s *Service) Decide(ctx context.Context, actor core.Actor, id string, approve bool, answer Answer) (result Result, err error) {
	confirming, err := isAskedToConfirm(actor, core.Read(ctx, s.store, actor), id)
	if err != nil {
		return result, err
	}
	// A grant covers calls that nobody has seen, so it takes an approver.
	confirming = confirming && !answer.grants()
	needed := models.Approve
	if confirming {
		needed = models.OwnAgents
	}
	if err := actor.Require(needed); err != nil {
		return result, err
	}
	word := models.ApprovalAnswer{Approve: approve, Confirms: confirming, By: actor.Member.Email, Via: actor.Via, Note: answer.Note}
	var blocked []string
	if approve {
		// This comes first, because it reads counters, and because an answer erases the arguments.
		if result.Obstacle, blocked, err = s.foresee(ctx, actor, id, answer); err != nil {
			return result, err
		}
	}
	err = core.Change(ctx, s.store, actor, needed, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		approval, event, err := storeAnswer(tx, actor, id, word)
		if err != nil || !approve || !answer.grants() {
			return event, err
		}
		if result.Released, err = createGrant(tx, actor, approval, answer, blocked); err != nil {
			return event, err
		}
		event.After = strings.TrimSpace(event.After + " " + describeGrant(answer, result.Released))
		return event, nil
	})
	return result, err
}

// foresee returns a request's obstacle and, for a grant, the ids of the like requests that it would spend a call on in vain.
func (s *Service) foresee(ctx context.Context, actor core.Actor, id string, answer Answer) (obstacle string, blocked []string, err error) {
	store := core.Read(ctx, s.store, actor)
	approval, obstacle, err := s.obstacleOf(ctx, store, id)
	if err != nil || !answer.grants() {
		return obstacle, nil, err
	}
	blocked, err = s.blockedLike(ctx, store, approval)
	return obstacle, blocked, err
}

func storeAnswer(
	tx *models.TeamTx,
	actor core.Actor,
	id string,
	word models.ApprovalAnswer,
) (approval models.Approval, event models.AdminEvent, err error) {
	if approval, _, err = tx.ApprovalWithoutArguments(id); err != nil {
		return approval, event, fmt.Errorf("load approval: %w", err)
	}
	if status := approval.StatusAt(tx.Now); status != models.Pending {
		return approval, event, alreadySettled(approval, status)
	}
	word.Note, err = core.CleanLine("note", "The note", strings.Join(strings.Fields(word.Note), " "), 500)
	if err != nil {
		return approval, event, err
	}
	subject := fmt.Sprintf("%s %s for %s", approval.Server, approval.Tool, approval.Agent)
	event = models.AdminEvent{Action: "approval.reject", Subject: subject, After: word.Note}
	if word.Approve && word.Confirms {
		event.Action = "approval.confirm"
	} else if word.Approve {
		agent, err := tx.Agent(approval.AgentID)
		if err != nil {
			return approval, event, fmt.Errorf("load agent: %w", err)
		}
		if err := refuseOwnKey(actor, approval, agent); err != nil {
			return approval, event, err
		}
		if err := mayApprove(actor, &tx.TeamStore, approval, agent); err != nil {
			return approval, event, err
		}
		event.Action = "approval.approve"
	}
	if err := tx.AnswerApproval(id, word); err != nil {
		return approval, event, fmt.Errorf("store the answer: %w", err)
	}
	return approval, event, nil
}

func alreadySettled(approval models.Approval, status models.ApprovalStatus) error {
	what := "was approved by " + approval.DecidedBy
	switch status {
	case models.Rejected:
		what = "was rejected by " + approval.DecidedBy
	case models.Expired:
		what = "has expired"
	case models.Voided:
		what = "was cancelled by a settings change"
	}
	return &core.Error{Kind: core.Conflict, Message: "This request is no longer waiting: it " + what + "."}
}
