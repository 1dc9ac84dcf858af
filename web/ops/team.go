package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"toolgate/models"
)

// TeamSpec changes a team. What is left out stays as it is.
type TeamSpec struct {
	Name         *string `json:"name,omitempty" jsonschema:"The slug, and so every URL, stays as it is."`
	SelfApproval *bool   `json:"self_approval,omitempty" jsonschema:"Let members approve their own agents' calls even though the team has two approvers."`
}

// Teams lists the teams that are open to a user, the one that they last switched to first.
func (s *Service) Teams(ctx context.Context, userID string) ([]models.Team, error) {
	return s.store.TeamsOf(ctx, userID)
}

// NoteVisit makes the actor's team the one that they come back to.
func (s *Service) NoteVisit(ctx context.Context, actor Actor) error {
	if len(actor.Teams) < 2 || actor.Teams[0].ID == actor.Team.ID {
		return nil
	}
	return s.store.NoteVisit(ctx, actor.Member)
}

// mayCreateTeam keeps an invitation from opening a closed Toolgate to teams of the guest's own.
func (s *Service) mayCreateTeam(places []models.Membership) bool {
	return s.SignUpOpen || slices.ContainsFunc(places, func(place models.Membership) bool { return place.Role == models.Owner && place.Suspended == 0 })
}

// CreateTeam makes a further team, which the user owns. It counts as a sign-up.
func (s *Service) CreateTeam(ctx context.Context, userID, name, address string) (models.Team, error) {
	user, userErr := s.store.User(ctx, userID)
	places, placesErr := s.store.Memberships(ctx, userID)
	name, badName := cleanName("The team's name", name)
	if err := cmp.Or(userErr, placesErr, badName); err != nil {
		return models.Team{}, err
	}
	if !s.mayCreateTeam(places) {
		return models.Team{}, &Error{Kind: Forbidden, Message: "Sign-up is closed on this Toolgate, so only the owner of a team can create another."}
	}
	if err := s.signUps.take(networkOf(address), s.SignUpsPerHour, s.store.Now()); err != nil {
		return models.Team{}, err
	}
	return s.foundTeam(ctx, user, name)
}

func (s *Service) foundTeam(ctx context.Context, user models.User, name string) (models.Team, error) {
	team, err := s.store.CreateTeam(ctx, user, name, slugOf(name, "team"))
	if err == nil {
		s.startPlan(ctx, team.ID)
	}
	return team, err
}

// UpdateTeam changes what the spec gives.
func (s *Service) UpdateTeam(ctx context.Context, actor Actor, spec TeamSpec) (team models.Team, err error) {
	describe := func() string { return fmt.Sprintf("%s, self-approval %t", team.Name, team.SelfApproval) }
	err = s.change(ctx, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if team, err = tx.Info(); err != nil {
			return event, err
		}
		before := describe()
		if spec.Name != nil {
			team.Name, err = cleanName("The team's name", *spec.Name)
		}
		if spec.SelfApproval != nil {
			team.SelfApproval = *spec.SelfApproval
		}
		if err != nil || describe() == before {
			return event, err
		}
		return models.AdminEvent{Action: "team.update", Subject: team.Slug, Before: before, After: describe()}, tx.UpdateTeam(team)
	})
	return team, err
}

// DeleteTeam is the one way in which a team ends. confirm must be its slug.
func (s *Service) DeleteTeam(ctx context.Context, actor Actor, confirm string) error {
	if err := actor.need(models.OwnTeam); err != nil {
		return err
	}
	if strings.TrimSpace(confirm) != actor.Team.Slug {
		return Invalidf("confirm", "To delete the team, confirm with its slug: %s.", actor.Team.Slug)
	}
	err := s.afterLastCharge(ctx, actor.Team.ID, func(ctx context.Context) error {
		return s.change(ctx, actor, models.OwnTeam, func(tx *models.TeamTx) (models.AdminEvent, error) { return models.AdminEvent{}, tx.DeleteTeam() })
	})
	if err == nil {
		// The admin log has gone with the team.
		s.log.Info("a team was deleted", "team", actor.Team.ID, "slug", actor.Team.Slug, "by", actor.Member.UserID, "via", actor.Via)
	}
	return err
}

// AdminLog lists changes to the team, newest first, from below a seq if it is set.
func (s *Service) AdminLog(ctx context.Context, actor Actor, before int64, limit int) ([]models.AdminEvent, error) {
	if err := actor.need(models.ManageTeam); err != nil {
		return nil, err
	}
	return s.read(ctx, actor).AdminEvents(before, limit)
}
