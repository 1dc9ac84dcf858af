package members

import (
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// ActorForUser returns the actor for a user in a team. A team that is not theirs is not found.
func (s *Service) ActorForUser(ctx context.Context, userID, teamSlug string) (core.Actor, error) {
	teams, err := s.store.TeamsOf(ctx, userID)
	if err != nil {
		return core.Actor{}, fmt.Errorf("list teams: %w", err)
	}
	at := slices.IndexFunc(teams, func(team models.Team) bool { return team.Slug == teamSlug })
	if at < 0 {
		return core.Actor{}, s.explainNoAccess(ctx, userID, teamSlug)
	}
	member, err := s.store.Team(ctx, teams[at].ID).MemberByUser(userID)
	if err != nil {
		return core.Actor{}, fmt.Errorf("load member: %w", err)
	}
	return core.HideClosedServers(ctx, s.store, core.Actor{Team: teams[at], Member: member, Teams: teams, Via: core.ViaDashboard})
}

// ActorForSignIn is ActorForUser for a browser, whose sign-in the team may have ended.
func (s *Service) ActorForSignIn(ctx context.Context, signIn models.SignIn, teamSlug string) (core.Actor, error) {
	actor, err := s.ActorForUser(ctx, signIn.UserID, teamSlug)
	if err != nil {
		return core.Actor{}, err
	}
	if signIn.Created < actor.Member.SignedOut {
		return core.Actor{}, core.ErrSignInEnded
	}
	return actor, nil
}

// explainNoAccess tells a suspended member from someone who is no member at all.
func (s *Service) explainNoAccess(ctx context.Context, userID, teamSlug string) error {
	memberships, err := s.store.Memberships(ctx, userID)
	if err != nil {
		return fmt.Errorf("list memberships: %w", err)
	}
	if slices.ContainsFunc(memberships, func(membership models.Membership) bool { return membership.Slug == teamSlug }) {
		return core.ErrSuspended
	}
	return models.ErrNotFound
}

// NoteVisit makes the actor's team the one that they come back to.
func (s *Service) NoteVisit(ctx context.Context, actor core.Actor) error {
	if len(actor.Teams) < 2 || actor.Teams[0].ID == actor.Team.ID {
		return nil
	}
	return s.store.NoteVisit(ctx, actor.Member)
}
