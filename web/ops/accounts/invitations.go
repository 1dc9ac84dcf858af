package accounts

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"toolgate/models"
	"toolgate/web/internal/core"
)

var errNoInvitation = &core.Error{
	Kind:    core.NotFound,
	Message: "This invitation has expired, was revoked or has been used. If you have joined, sign in; if not, ask for a new one.",
}

// InvitationByToken returns an invitation, with its team, to whoever has its link.
func (s *Service) InvitationByToken(ctx context.Context, secret string) (models.Invitation, models.Team, error) {
	invitation, err := s.store.InvitationByHash(ctx, models.HashToken(secret))
	if err != nil {
		return invitation, models.Team{}, core.IfMissing(err, errNoInvitation)
	}
	team, err := s.store.Team(ctx, invitation.TeamID).Info()
	if err != nil {
		return invitation, models.Team{}, fmt.Errorf("load team: %w", err)
	}
	return invitation, team, nil
}

// AcceptInvitation adds a signed-in user to the team, if the invitation is for their address.
func (s *Service) AcceptInvitation(ctx context.Context, userID, secret string) (models.Team, error) {
	invitation, team, err := s.InvitationByToken(ctx, secret)
	if err != nil {
		return team, err
	}
	user, err := s.store.User(ctx, userID)
	if err != nil {
		return team, fmt.Errorf("load user: %w", err)
	}
	if user.Email != invitation.Email {
		message := fmt.Sprintf("This invitation is for %s, and you are signed in as %s.", invitation.Email, user.Email)
		return team, &core.Error{Kind: core.Forbidden, Message: message}
	}
	if err := s.join(ctx, invitation, &user); err != nil {
		return team, err
	}
	if !invitation.Mailed {
		return team, nil
	}
	err = s.store.WriteUser(ctx, userID, markVerified)
	return team, err
}

// ownInvitations lists those that a user can accept without their links. That takes a
// confirmed address, since anyone can sign up under one that a team waits for.
func (s *Service) ownInvitations(ctx context.Context, user models.User) ([]models.Invitation, error) {
	if user.Verified == 0 {
		return nil, nil
	}
	return s.store.InvitationsTo(ctx, user.Email)
}

// AcceptOwnInvitation is AcceptInvitation for one that the user's own page lists.
func (s *Service) AcceptOwnInvitation(ctx context.Context, userID, id string) (models.Team, error) {
	user, err := s.store.User(ctx, userID)
	if err != nil {
		return models.Team{}, fmt.Errorf("load user: %w", err)
	}
	invitations, err := s.ownInvitations(ctx, user)
	if err != nil {
		return models.Team{}, err
	}
	at := slices.IndexFunc(invitations, func(invitation models.Invitation) bool { return invitation.ID == id })
	if at < 0 {
		return models.Team{}, errNoInvitation
	}
	if err := s.join(ctx, invitations[at], &user); err != nil {
		return models.Team{}, err
	}
	return s.store.Team(ctx, invitations[at].TeamID).Info()
}

// SignUpInvited makes the account that an invitation is for, even where sign-up is closed.
func (s *Service) SignUpInvited(ctx context.Context, secret, password, address string) (models.User, models.Team, error) {
	invitation, team, err := s.InvitationByToken(ctx, secret)
	if err != nil {
		return models.User{}, team, err
	}
	if err := checkNewPassword(password); err != nil {
		return models.User{}, team, err
	}
	if err := s.countSignUp(address); err != nil {
		return models.User{}, team, err
	}
	user := models.User{Email: invitation.Email, PasswordHash: s.passwords.hash(password)}
	// A link that an admin copied proves nothing: they could have opened it themselves.
	if invitation.Mailed {
		user.Verified = models.At(s.store.Now())
	}
	err = s.join(ctx, invitation, &user)
	if errors.Is(err, models.ErrTaken) {
		return user, team, errAccountExists
	}
	return user, team, err
}

// join spends the invitation, and stores the user first if they are new.
func (s *Service) join(ctx context.Context, invitation models.Invitation, user *models.User) error {
	return s.store.Write(ctx, invitation.TeamID, func(tx *models.TeamTx) error {
		if err := tx.DeleteInvitation(invitation.ID); err != nil {
			return core.IfMissing(err, errNoInvitation)
		}
		if user.ID == "" {
			if err := tx.CreateUser(user); err != nil {
				return fmt.Errorf("create user: %w", err)
			}
		}
		return s.addMember(tx, *user, invitation)
	})
}

// addMember adds an invited user to a team, and logs that.
func (s *Service) addMember(tx *models.TeamTx, user models.User, invitation models.Invitation) error {
	member := models.Member{UserID: user.ID, Role: invitation.Role, Groups: invitation.Groups}
	if err := s.quotas.CheckMemberQuota(tx, 0); err != nil {
		return err
	}
	if err := tx.CreateMember(&member); err != nil {
		return fmt.Errorf("create member: %w", err)
	}
	return tx.LogAdminEvent(models.AdminEvent{Actor: user.Email, Via: "invitation from " + invitation.InvitedBy,
		Action: "member.join", Subject: user.Email, After: core.DescribeMembership(member.Role, member.Groups)})
}
