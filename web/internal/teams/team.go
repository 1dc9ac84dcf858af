package teams

import (
	"context"
	"fmt"
	"strings"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// TeamSpec changes a team. What is left out stays as it is.
type TeamSpec struct {
	Name         *string `json:"name,omitempty" jsonschema:"The slug, and so every URL, stays as it is."`
	SelfApproval *bool   `json:"self_approval,omitempty" jsonschema:"Let members approve their own agents' calls even though the team has two approvers."`
}

// UpdateTeam changes the fields that the spec sets.
func (s *Service) UpdateTeam(ctx context.Context, actor core.Actor, spec TeamSpec) (team models.Team, err error) {
	err = core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if team, err = tx.Info(); err != nil {
			return event, fmt.Errorf("load team: %w", err)
		}
		before := describeTeam(team)
		if spec.Name != nil {
			if team.Name, err = core.CleanName("The team's name", *spec.Name); err != nil {
				return event, err
			}
		}
		if spec.SelfApproval != nil {
			team.SelfApproval = *spec.SelfApproval
		}
		after := describeTeam(team)
		if after == before {
			return event, nil
		}
		if err := tx.UpdateTeam(team); err != nil {
			return event, fmt.Errorf("update team: %w", err)
		}
		return models.AdminEvent{Action: "team.update", Subject: team.Slug, Before: before, After: after}, nil
	})
	return team, err
}

func describeTeam(team models.Team) string {
	return fmt.Sprintf("%s, self-approval %t", team.Name, team.SelfApproval)
}

// DeleteTeam deletes a team with all its data, once its subscription is cancelled. confirm must be its slug.
func (s *Service) DeleteTeam(ctx context.Context, actor core.Actor, confirm string) error {
	if err := actor.Require(models.OwnTeam); err != nil {
		return err
	}
	if strings.TrimSpace(confirm) != actor.Team.Slug {
		return core.Invalidf("confirm", "To delete the team, confirm with its slug: %s.", actor.Team.Slug)
	}
	err := s.subscriptions.CancelThenRemove(ctx, actor.Team.ID, func(ctx context.Context) error {
		return core.Change(ctx, s.store, actor, models.OwnTeam, func(tx *models.TeamTx) (models.AdminEvent, error) {
			return models.AdminEvent{}, tx.DeleteTeam()
		})
	})
	if err != nil {
		return err
	}
	// The admin log has gone with the team.
	s.log.Info("a team was deleted", "team", actor.Team.ID, "slug", actor.Team.Slug, "by", actor.Member.UserID, "via", actor.Via)
	return nil
}

// SetTeamMode pauses the whole team, makes it read-only, or resumes it.
func (s *Service) SetTeamMode(ctx context.Context, actor core.Actor, mode models.Mode) error {
	return core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		team, err := tx.Info()
		if err != nil {
			return event, fmt.Errorf("load team: %w", err)
		}
		target := core.ModeTarget{Kind: "team", Name: team.Name, Was: team.Mode}
		return core.ChangeMode(tx, target, mode, func() error { return tx.SetTeamMode(mode) })
	})
}
