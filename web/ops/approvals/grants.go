package approvals

import (
	"context"
	"fmt"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
)

func (a Answer) grants() bool { return a.GrantCalls != 0 || a.GrantMinutes != 0 }

// createGrant also approves the waiting requests that the grant covers, apart from the blocked ones, and counts them.
func createGrant(tx *models.TeamTx, actor core.Actor, like models.Approval, answer Answer, blocked []string) (released int, err error) {
	if answer.GrantCalls < 1 || answer.GrantCalls > MaxGrantCalls {
		return 0, core.Invalidf("grant_calls", "A grant covers between 1 and %d calls.", MaxGrantCalls)
	}
	if answer.GrantMinutes < 1 || answer.GrantMinutes > int(MaxGrantLife.Minutes()) {
		return 0, core.Invalidf("grant_minutes", "A grant lasts between 1 minute and 7 days.")
	}
	grant, err := tx.CreateGrant(like, answer.GrantCalls, time.Duration(answer.GrantMinutes)*time.Minute, actor.Member.Email)
	if err != nil {
		return 0, fmt.Errorf("store grant: %w", err)
	}
	return tx.ReleaseWaiting(grant, blocked)
}

func describeGrant(answer Answer, released int) string {
	text := fmt.Sprintf("and %d more calls within %d min", answer.GrantCalls, answer.GrantMinutes)
	if released > 0 {
		text += fmt.Sprintf(", %d of them already waiting", released)
	}
	return "(" + text + ")"
}

// blockedLike returns the ids of the waiting requests that a grant like this approval would cover, but that could not run.
func (s *Service) blockedLike(ctx context.Context, store *models.TeamStore, like models.Approval) (ids []string, err error) {
	waiting, err := store.Approvals(models.Pending, -1)
	if err != nil {
		return nil, fmt.Errorf("list approvals: %w", err)
	}
	for _, listed := range waiting {
		if listed.GrantKey != like.GrantKey {
			continue
		}
		approval, obstacle, err := s.obstacleOf(ctx, store, listed.ID)
		if err != nil {
			return nil, err
		}
		if obstacle != "" {
			ids = append(ids, approval.ID)
		}
	}
	return ids, nil
}

// Grants lists the grants that can still be spent.
func (s *Service) Grants(ctx context.Context, actor core.Actor) ([]models.Grant, error) {
	if err := actor.Require(models.SeeAllCalls); err != nil {
		return nil, err
	}
	return core.Read(ctx, s.store, actor).Grants()
}

// RevokeGrant ends what is left of a grant.
func (s *Service) RevokeGrant(ctx context.Context, actor core.Actor, id string) error {
	return core.Change(ctx, s.store, actor, models.Approve, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		grant, err := tx.Grant(id)
		if err != nil {
			return event, fmt.Errorf("load grant: %w", err)
		}
		if err := tx.DeleteGrant(id); err != nil {
			return event, fmt.Errorf("delete grant: %w", err)
		}
		return models.AdminEvent{
			Action:  "grant.revoke",
			Subject: fmt.Sprintf("%s %s for %s", grant.Server, grant.Tool, grant.Agent),
			Before:  fmt.Sprintf("%d of %d calls left", grant.Remaining, grant.Calls),
		}, nil
	})
}
