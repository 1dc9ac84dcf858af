package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"toolgate/models"
)

// InvitationPath is the page that an invitation's link opens. The token goes in
// the query, which is never logged.
const InvitationPath = "/invitations/accept"

// InvitationSpec says who is to join, and as what.
type InvitationSpec struct {
	Email  string      `json:"email"`
	Role   models.Role `json:"role,omitempty" jsonschema:"owner, admin, policy_manager, approver, member (the default) or viewer."`
	Groups []string    `json:"groups,omitempty"`
}

// Invitations lists those that can still be accepted.
func (s *Service) Invitations(ctx context.Context, actor Actor) ([]models.Invitation, error) {
	if err := actor.need(models.ManageTeam); err != nil {
		return nil, err
	}
	return s.read(ctx, actor).Invitations()
}

// Invite is the one way in which an invitation is made. It gives the link only if
// that could not be mailed. Inviting an address again ends its earlier link.
func (s *Service) Invite(ctx context.Context, actor Actor, spec InvitationSpec) (invitation models.Invitation, link string, err error) {
	token := models.NewToken(models.LinkTokenPrefix)
	invitation = models.Invitation{MemberID: actor.Member.ID, InvitedBy: actor.Member.Email, Role: cmp.Or(spec.Role, models.PlainMember), TokenHash: token.Hash}
	err = s.change(ctx, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		var badEmail, badGroups error
		invitation.Email, badEmail = cleanEmail(spec.Email)
		invitation.Groups, badGroups = cleanGroups(spec.Groups)
		members, err := tx.Members()
		if err := cmp.Or(badEmail, checkRole(invitation.Role), actor.mayHandle(invitation.Role), badGroups, err); err != nil {
			return event, err
		}
		if at := slices.IndexFunc(members, func(member models.Member) bool { return member.Email == invitation.Email }); at >= 0 {
			why := " is already in the team."
			if members[at].Suspended != 0 {
				why = " is in the team, but suspended. Reinstate them instead."
			}
			return event, &Error{Kind: Conflict, Field: "email", Message: invitation.Email + why}
		}
		if err := s.roomForInvitation(tx, invitation.Email); err != nil {
			return event, err
		}
		return models.AdminEvent{Action: "invitation.create", Subject: invitation.Email, After: describePlace(invitation.Role, invitation.Groups)}, tx.CreateInvitation(&invitation)
	})
	if err != nil {
		return invitation, "", err
	}
	path := InvitationPath + "?token=" + token.Secret
	if invitation.Mailed = s.mailInvitation(ctx, actor, invitation, path); !invitation.Mailed {
		return invitation, actor.BaseURL + path, nil
	}
	return invitation, "", s.store.Write(ctx, actor.Team.ID, func(tx *models.TeamTx) error { return tx.NoteInvitationMailed(invitation.ID) })
}

// mailInvitation reports whether the mail server took it.
func (s *Service) mailInvitation(ctx context.Context, actor Actor, invitation models.Invitation, path string) bool {
	if !s.MailsLinks(ctx) {
		return false
	}
	err := s.attempt(ctx, allowance{"invitations by " + actor.Member.UserID, 100, 24 * time.Hour}, allowance{"invitations to " + invitation.Email, 10, 24 * time.Hour})
	if err == nil {
		err = s.Mailer.Send(ctx, invitation.Email, "You are invited to a team", fmt.Sprintf(
			"%s invites you to the team %q on Toolgate, with the role %s.\n\n%s\n\nThe link works once, for 7 days. If you did not expect it, ignore this message.\n",
			invitation.InvitedBy, actor.Team.Name, invitation.Role, s.mailOrigin(ctx)+path))
	}
	if err != nil {
		s.log.Warn("an invitation was not mailed", "invitation", invitation.ID, "error", err)
	}
	return err == nil
}

// RevokeInvitation ends an invitation's link.
func (s *Service) RevokeInvitation(ctx context.Context, actor Actor, id string) error {
	return s.change(ctx, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		invitation, err := tx.Invitation(id)
		if err != nil {
			return event, err
		}
		return models.AdminEvent{Action: "invitation.revoke", Subject: invitation.Email, Before: string(invitation.Role)}, tx.DeleteInvitation(id)
	})
}

// withdrawOverreachingInvitations ends those that a member could no longer make,
// since they may have kept the links.
func withdrawOverreachingInvitations(tx *models.TeamTx, member models.Member) error {
	invitations, err := tx.Invitations()
	for _, invitation := range invitations {
		if invitation.MemberID == member.ID && (!member.Can(models.ManageTeam) || !invitation.Role.Within(member.Can)) {
			err = cmp.Or(err, tx.DeleteInvitation(invitation.ID))
		}
	}
	return err
}

var errNoInvitation = &Error{Kind: NotFound, Message: "This invitation has expired, was withdrawn or has been used. If you have joined, sign in; if not, ask for a new one."}

// InvitationByToken gives an invitation, with its team, to whoever has its link.
func (s *Service) InvitationByToken(ctx context.Context, secret string) (models.Invitation, models.Team, error) {
	invitation, err := s.store.InvitationByHash(ctx, models.HashToken(secret))
	if err != nil {
		return invitation, models.Team{}, ifMissing(err, errNoInvitation)
	}
	team, err := s.store.Team(ctx, invitation.TeamID).Info()
	return invitation, team, err
}

// AcceptInvitation adds a signed-in user to the team, if the invitation is for their address.
func (s *Service) AcceptInvitation(ctx context.Context, userID, secret string) (models.Team, error) {
	invitation, team, err := s.InvitationByToken(ctx, secret)
	user, userErr := s.store.User(ctx, userID)
	if err := cmp.Or(err, userErr); err != nil {
		return team, err
	}
	if user.Email != invitation.Email {
		return team, &Error{Kind: Forbidden, Message: fmt.Sprintf("This invitation is for %s, and you are signed in as %s.", invitation.Email, user.Email)}
	}
	if err := s.join(ctx, invitation, &user); err != nil || !invitation.Mailed {
		return team, err
	}
	return team, s.store.WriteUser(ctx, userID, markVerified)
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
	user, userErr := s.store.User(ctx, userID)
	invitations, err := s.ownInvitations(ctx, user)
	at := slices.IndexFunc(invitations, func(invitation models.Invitation) bool { return invitation.ID == id })
	if at < 0 {
		return models.Team{}, cmp.Or[error](userErr, err, errNoInvitation)
	}
	if err := s.join(ctx, invitations[at], &user); err != nil {
		return models.Team{}, err
	}
	return s.store.Team(ctx, invitations[at].TeamID).Info()
}

// SignUpInvited makes the account that an invitation is for, even where sign-up is closed.
func (s *Service) SignUpInvited(ctx context.Context, secret, password, address string) (models.User, models.Team, error) {
	invitation, team, err := s.InvitationByToken(ctx, secret)
	if err := cmp.Or(err, checkNewPassword(password)); err != nil {
		return models.User{}, team, err
	}
	if err := s.signUps.take(networkOf(address), s.SignUpsPerHour, s.store.Now()); err != nil {
		return models.User{}, team, err
	}
	user := models.User{Email: invitation.Email, PasswordHash: s.passwords.hash(password)}
	// A link that an admin copied proves nothing: they could have opened it themselves.
	if invitation.Mailed {
		user.Verified = models.At(s.store.Now())
	}
	if err = s.join(ctx, invitation, &user); errors.Is(err, models.ErrTaken) {
		err = errAccountExists
	}
	return user, team, err
}

// join spends the invitation, and stores the user first if they are new.
func (s *Service) join(ctx context.Context, invitation models.Invitation, user *models.User) error {
	return s.store.Write(ctx, invitation.TeamID, func(tx *models.TeamTx) error {
		err := ifMissing(tx.DeleteInvitation(invitation.ID), errNoInvitation)
		if err == nil && user.ID == "" {
			err = tx.CreateUser(user)
		}
		if err != nil {
			return err
		}
		return s.addMember(tx, *user, invitation)
	})
}
