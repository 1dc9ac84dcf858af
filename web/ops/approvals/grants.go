package approvals

import (
	"context"
	"fmt"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
)

func createGrant(tx *models.TeamTx, actor core.Actor, approval models.Approval, answer Answer) error {
	if answer.GrantCalls < 1 || answer.GrantCalls > MaxGrantCalls {
		return core.Invalidf("grant_calls", "A grant covers between 1 and %d calls.", MaxGrantCalls)
	}
	if answer.GrantMinutes < 1 || answer.GrantMinutes > int(MaxGrantLife.Minutes()) {
		return core.Invalidf("grant_minutes", "A grant lasts between 1 minute and 7 days.")
	}
	_, err := tx.CreateGrant(approval, answer.GrantCalls, time.Duration(answer.GrantMinutes)*time.Minute, actor.Member.Email)
	return err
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
