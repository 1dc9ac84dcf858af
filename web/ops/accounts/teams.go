package accounts

import (
	"cmp"
	"context"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
)

// Teams lists the teams that are open to a user, the one that they last switched to first.
func (s *Service) Teams(ctx context.Context, userID string) ([]models.Team, error) {
	return s.store.TeamsOf(ctx, userID)
}

// mayCreateTeam keeps an invitation from opening a closed Toolgate to teams of the guest's own.
func (s *Service) mayCreateTeam(places []models.Membership) bool {
	return s.settings.SignUpOpen() ||
		slices.ContainsFunc(places, func(place models.Membership) bool { return place.Role == models.Owner && place.Suspended == 0 })
}

// CreateTeam makes a further team, which the user owns. It counts as a sign-up.
func (s *Service) CreateTeam(ctx context.Context, userID, name, address string) (models.Team, error) {
	user, userErr := s.store.User(ctx, userID)
	places, placesErr := s.store.Memberships(ctx, userID)
	name, badName := core.CleanName("The team's name", name)
	if err := cmp.Or(userErr, placesErr, badName); err != nil {
		return models.Team{}, err
	}
	if !s.mayCreateTeam(places) {
		return models.Team{}, &core.Error{
			Kind:    core.Forbidden,
			Message: "Sign-up is closed on this Toolgate, so only the owner of a team can create another.",
		}
	}
	if err := s.signUps.Take(throttle.NetworkOf(address), s.settings.SignUpsPerHour(), s.store.Now()); err != nil {
		return models.Team{}, err
	}
	return s.foundTeam(ctx, user, name)
}

func (s *Service) foundTeam(ctx context.Context, user models.User, name string) (models.Team, error) {
	team, err := s.store.CreateTeam(ctx, user, name, core.SlugOf(name, "team"))
	if err == nil {
		s.quotas.StartPlan(ctx, team.ID)
	}
	return team, err
}
