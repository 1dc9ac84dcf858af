package ops

import (
	"cmp"
	"context"
	"slices"

	"toolgate/models"
)

// ViaDashboard is how the admin log names changes made in a browser.
const ViaDashboard = "dashboard"

// Actor is the member on whose behalf an operation runs.
type Actor struct {
	Team   models.Team
	Member models.Member
	// Key is the API key that acts for the member, or nil.
	Key *models.APIKey
	// Teams are all that are open to a member who acts in person.
	Teams []models.Team
	// Via is "dashboard", or names the API key.
	Via string
	// Address and BaseURL are where the request came from and went to.
	Address, BaseURL string

	hiddenServers []string
}

// Can reports whether the actor has a permission: the member must, and so must the key.
func (a Actor) Can(permission models.Permission) bool {
	return a.Member.Can(permission) && (a.Key == nil || a.Key.Role.Can(permission))
}

// Covers reports whether the actor may do all that a role may.
func (a Actor) Covers(role models.Role) bool { return role.Within(a.Can) }

// MayAddServers gives the refusal that adding a server would meet for the actor's role, if any.
func (a Actor) MayAddServers() error { return a.need(models.ManageServers) }

func (a Actor) need(permission models.Permission) error {
	switch {
	case a.Can(permission):
		return nil
	case a.Member.Suspended != 0:
		return errSuspended
	case a.Member.Can(permission):
		return &Error{Kind: Forbidden, Message: "This API key's role may not " + string(permission) + "."}
	}
	return &Error{Kind: Forbidden, Message: "Your role may not " + string(permission) + "."}
}

var errSuspended = &Error{Kind: Forbidden, Message: "Your membership of this team is suspended. One of its admins can reinstate it."}

// ErrSignInEnded means that a team has ended a sign-in that is still good for others.
var ErrSignInEnded = &Error{Kind: Unauthorized, Message: "This team has ended your sign-in. Sign in again."}

// ActorForUser gives a user's place in a team. A team that is not theirs is not found.
func (s *Service) ActorForUser(ctx context.Context, userID, teamSlug string) (Actor, error) {
	teams, err := s.store.TeamsOf(ctx, userID)
	at := slices.IndexFunc(teams, func(team models.Team) bool { return team.Slug == teamSlug })
	if err != nil || at < 0 {
		return Actor{}, cmp.Or(err, s.whyNotIn(ctx, userID, teamSlug))
	}
	member, err := s.store.Team(ctx, teams[at].ID).MemberByUser(userID)
	if err != nil {
		return Actor{}, err
	}
	return s.withView(ctx, Actor{Team: teams[at], Member: member, Teams: teams, Via: ViaDashboard})
}

// ActorForSignIn is ActorForUser for a browser, whose sign-in the team may have ended.
func (s *Service) ActorForSignIn(ctx context.Context, signIn models.SignIn, teamSlug string) (Actor, error) {
	actor, err := s.ActorForUser(ctx, signIn.UserID, teamSlug)
	if err == nil && signIn.Created < actor.Member.SignedOut {
		return Actor{}, ErrSignInEnded
	}
	return actor, err
}

func (s *Service) whyNotIn(ctx context.Context, userID, teamSlug string) error {
	places, err := s.store.Memberships(ctx, userID)
	if slices.ContainsFunc(places, func(place models.Membership) bool { return place.Slug == teamSlug }) {
		return errSuspended
	}
	return cmp.Or(err, models.ErrNotFound)
}

// withView hides the servers that the member's groups do not get, unless the
// actor's role is to oversee the whole team.
func (s *Service) withView(ctx context.Context, actor Actor) (Actor, error) {
	if actor.Can(models.SeeAllCalls) {
		return actor, nil
	}
	kept, err := s.store.Team(ctx, actor.Team.ID).ServerGroups()
	actor.hiddenServers = kept.ClosedTo(actor.Member.Groups)
	return actor, err
}
