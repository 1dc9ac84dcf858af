package accounts

import (
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// Teams lists the teams that are open to a user, the one that they last switched to first.
func (s *Service) Teams(ctx context.Context, userID string) ([]models.Team, error) {
	return s.store.TeamsOf(ctx, userID)
}

// mayCreateTeam keeps someone who was invited to a closed Toolgate from creating teams there.
func (s *Service) mayCreateTeam(memberships []models.Membership) bool {
	return s.settings.SignUpOpen() || slices.ContainsFunc(memberships, func(membership models.Membership) bool {
		return membership.Role == models.Owner && membership.Suspended == 0
	})
}

// CreateTeam makes a further team, which the user owns. It counts as a sign-up.
func (s *Service) CreateTeam(ctx context.Context, userID, name, address string) (models.Team, error) {
	user, err := s.store.User(ctx, userID)
	if err != nil {
		return models.Team{}, fmt.Errorf("load user: %w", err)
	}
	memberships, err := s.store.Memberships(ctx, userID)
	if err != nil {
		return models.Team{}, fmt.Errorf("list memberships: %w", err)
	}
	if name, err = core.CleanName("The team's name", name); err != nil {
		return models.Team{}, err
	}
	if !s.mayCreateTeam(memberships) {
		return models.Team{}, &core.Error{
			Kind:    core.Forbidden,
			Message: "Sign-up is closed on this Toolgate, so only the owner of a team can create another.",
		}
	}
	if err := s.countSignUp(address); err != nil {
		return models.Team{}, err
	}
	return s.createTeam(ctx, user, name)
}

func (s *Service) createTeam(ctx context.Context, user models.User, name string) (models.Team, error) {
	team, err := s.store.CreateTeam(ctx, user, name, core.SlugOf(name, "team"))
	if err != nil {
		return models.Team{}, fmt.Errorf("create team: %w", err)
	}
	s.quotas.StartPlan(ctx, team.ID)
	return team, nil
}
