package members

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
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
func (s *Service) Invitations(ctx context.Context, actor core.Actor) ([]models.Invitation, error) {
	if err := actor.Require(models.ManageTeam); err != nil {
		return nil, err
	}
	return core.Read(ctx, s.store, actor).Invitations()
}

// Invite is the one way in which an invitation is made. It returns the link only if
// that could not be mailed. Inviting an address again ends its earlier link.
func (s *Service) Invite(
	ctx context.Context,
	actor core.Actor,
	spec InvitationSpec,
) (invitation models.Invitation, link string, err error) {
	token := models.NewToken(models.LinkTokenPrefix)
	invitation = models.Invitation{
		MemberID:  actor.Member.ID,
		InvitedBy: actor.Member.Email,
		Role:      cmp.Or(spec.Role, models.PlainMember),
		TokenHash: token.Hash,
	}
	err = core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		var badEmail, badGroups error
		invitation.Email, badEmail = core.CleanEmail(spec.Email)
		invitation.Groups, badGroups = core.CleanGroups(spec.Groups)
		members, err := tx.Members()
		if err := cmp.Or(badEmail, core.CheckRole(invitation.Role), mayHandle(actor, invitation.Role), badGroups, err); err != nil {
			return event, err
		}
		if at := slices.IndexFunc(members, func(member models.Member) bool { return member.Email == invitation.Email }); at >= 0 {
			why := " is already in the team."
			if members[at].Suspended != 0 {
				why = " is in the team, but suspended. Reinstate them instead."
			}
			return event, &core.Error{Kind: core.Conflict, Field: "email", Message: invitation.Email + why}
		}
		if err := s.quotas.CheckInvitationQuota(tx, invitation.Email); err != nil {
			return event, err
		}
		return models.AdminEvent{
				Action:  "invitation.create",
				Subject: invitation.Email,
				After:   core.DescribeMembership(invitation.Role, invitation.Groups),
			}, tx.CreateInvitation(
				&invitation,
			)
	})
	if err != nil {
		return invitation, "", err
	}
	path := InvitationPath + "?token=" + token.Secret
	invitation.Mailed = s.mailInvitation(ctx, actor, invitation, path)
	if !invitation.Mailed {
		return invitation, actor.BaseURL + path, nil
	}
	return invitation, "", s.store.Write(
		ctx,
		actor.Team.ID,
		func(tx *models.TeamTx) error { return tx.NoteInvitationMailed(invitation.ID) },
	)
}

// mailInvitation reports whether the mail server took it.
func (s *Service) mailInvitation(ctx context.Context, actor core.Actor, invitation models.Invitation, path string) bool {
	if !s.mail.CanSendLinks(ctx) {
		return false
	}
	err := throttle.Attempt(
		ctx,
		s.store,
		throttle.Allowance{Name: "invitations by " + actor.Member.UserID, Limit: 100, Span: 24 * time.Hour},
		throttle.Allowance{Name: "invitations to " + invitation.Email, Limit: 10, Span: 24 * time.Hour},
	)
	if err == nil {
		err = s.mail.Send(ctx, invitation.Email, "You are invited to a team", fmt.Sprintf(
			"%s invites you to the team %q on Toolgate, with the role %s.\n\n%s\n\n"+
				"The link works once, for 7 days. If you did not expect it, ignore this message.\n",
			invitation.InvitedBy,
			actor.Team.Name,
			invitation.Role,
			s.mail.Origin(ctx)+path,
		))
	}
	if err != nil {
		s.log.Warn("an invitation was not mailed", "invitation", invitation.ID, "error", err)
	}
	return err == nil
}

// RevokeInvitation ends an invitation's link.
func (s *Service) RevokeInvitation(ctx context.Context, actor core.Actor, id string) error {
	return core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		invitation, err := tx.Invitation(id)
		if err != nil {
			return event, err
		}
		return models.AdminEvent{
				Action:  "invitation.revoke",
				Subject: invitation.Email,
				Before:  string(invitation.Role),
			}, tx.DeleteInvitation(
				id,
			)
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
