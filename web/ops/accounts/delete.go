package accounts

import (
	"context"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// Departure sorts a user's teams by what deleting the account does to each.
type Departure struct {
	// Left go on without the user, and Deleted have no other member.
	Left, Deleted []models.Membership
	// Blocking have other members but no other owner.
	Blocking []models.Membership
}

// Departure says what DeleteAccount would do.
func (s *Service) Departure(ctx context.Context, userID string) (departure Departure, err error) {
	memberships, err := s.store.Memberships(ctx, userID)
	if err != nil {
		return departure, fmt.Errorf("list memberships: %w", err)
	}
	for _, membership := range memberships {
		team := s.store.Team(ctx, membership.TeamID)
		members, err := team.Members()
		if err != nil {
			return departure, fmt.Errorf("list members: %w", err)
		}
		err = core.CheckNotLastOwner(team, models.Member{Role: membership.Role, Suspended: membership.Suspended})
		switch {
		case len(members) == 1:
			departure.Deleted = append(departure.Deleted, membership)
		case err == nil:
			departure.Left = append(departure.Left, membership)
		case core.Public(err) != nil:
			departure.Blocking = append(departure.Blocking, membership)
		default:
			return departure, err
		}
	}
	return departure, nil
}

// DeleteAccount removes the user from every team, deletes the teams that had no other member, and then the account.
// agreed are the slugs of the teams that the user was told would be deleted. After a failure it can be run again.
func (s *Service) DeleteAccount(ctx context.Context, signIn models.SignIn, password, typedEmail string, agreed []string) error {
	user, err := s.confirmUser(ctx, signIn, "password", password)
	if err != nil {
		return err
	}
	if core.NormalEmail(typedEmail) != user.Email {
		return core.Invalidf("confirm", "To delete the account, type its address: %s.", user.Email)
	}
	departure, err := s.Departure(ctx, user.ID)
	if err != nil {
		return err
	}
	if err := departure.check(agreed); err != nil {
		return err
	}
	for _, membership := range departure.Deleted {
		if err := s.deleteOwnTeam(ctx, membership); err != nil {
			return err
		}
	}
	for _, membership := range departure.Left {
		if err := s.store.Write(ctx, membership.TeamID, func(tx *models.TeamTx) error { return leave(tx, membership) }); err != nil {
			return err
		}
	}
	if err := s.store.DeleteUser(ctx, user.ID); err != nil {
		return fmt.Errorf("delete account: %w", err)
	}
	s.log.Info("an account was deleted", "user", user.ID)
	if user.Verified != 0 {
		s.mail.SendLater(ctx, func(ctx context.Context) error {
			return s.mail.Send(ctx, user.Email, "Your account was deleted", "Your Toolgate account was deleted, as you asked.\n")
		})
	}
	return nil
}

var errTeamsChanged = &core.Error{
	Kind:    core.Conflict,
	Message: "Your teams have changed since this page opened. Check the list, and try again.",
}

func (d Departure) check(agreed []string) error {
	if len(d.Blocking) > 0 {
		message := "You are the last owner of " + d.Blocking[0].Name + ". Make someone else an owner first, or delete the team."
		return &core.Error{Kind: core.Conflict, Message: message}
	}
	for _, membership := range d.Deleted {
		if !slices.Contains(agreed, membership.Slug) {
			return errTeamsChanged
		}
	}
	return nil
}

func (s *Service) deleteOwnTeam(ctx context.Context, membership models.Membership) error {
	remove := func(tx *models.TeamTx) error {
		members, err := tx.Members()
		if err != nil {
			return fmt.Errorf("list members: %w", err)
		}
		if len(members) > 1 {
			return errTeamsChanged
		}
		return tx.DeleteTeam()
	}
	err := s.subscriptions.CancelThenRemove(ctx, membership.TeamID, func(ctx context.Context) error {
		return s.store.Write(ctx, membership.TeamID, remove)
	})
	if err != nil {
		return err
	}
	s.log.Info("a team was deleted", "team", membership.TeamID, "slug", membership.Slug, "via", "account deletion")
	return nil
}

func leave(tx *models.TeamTx, membership models.Membership) error {
	member, err := tx.Member(membership.MemberID)
	if err != nil {
		return core.IfMissing(err, nil)
	}
	event, err := core.RemoveMember(tx, member, "member.leave")
	if err != nil {
		return err
	}
	event.Actor = member.Email
	event.Via = "account deletion"
	return tx.LogAdminEvent(event)
}
