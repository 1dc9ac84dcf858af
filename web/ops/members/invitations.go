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

// Invite makes an invitation. It returns the link only if that could not be mailed.
// Inviting an address again ends its earlier link.
func (s *Service) Invite(
	ctx context.Context,
	actor core.Actor,
	spec InvitationSpec,
) (invitation models.Invitation, link string, err error) {
	token := models.NewToken(models.LinkTokenPrefix)
	err = core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		if invitation, err = spec.newInvitation(actor); err != nil {
			return event, err
		}
		if err := checkNotMember(tx, invitation.Email); err != nil {
			return event, err
		}
		if err := s.quotas.CheckInvitationQuota(tx, invitation.Email); err != nil {
			return event, err
		}
		invitation.TokenHash = token.Hash
		if err := tx.CreateInvitation(&invitation); err != nil {
			return event, fmt.Errorf("create invitation: %w", err)
		}
		after := core.DescribeMembership(invitation.Role, invitation.Groups)
		return models.AdminEvent{Action: "invitation.create", Subject: invitation.Email, After: after}, nil
	})
	if err != nil {
		return invitation, "", err
	}
	path := InvitationPath + "?token=" + token.Secret
	invitation.Mailed = s.mailInvitation(ctx, actor, invitation, path)
	if !invitation.Mailed {
		return invitation, actor.BaseURL + path, nil
	}
	err = s.store.Write(ctx, actor.Team.ID, func(tx *models.TeamTx) error { return tx.NoteInvitationMailed(invitation.ID) })
	return invitation, "", err
}

func (spec InvitationSpec) newInvitation(actor core.Actor) (invitation models.Invitation, err error) {
	invitation = models.Invitation{MemberID: actor.Member.ID, InvitedBy: actor.Member.Email, Role: cmp.Or(spec.Role, models.PlainMember)}
	if invitation.Email, err = core.CleanEmail(spec.Email); err != nil {
		return invitation, err
	}
	if err := core.CheckRole(invitation.Role); err != nil {
		return invitation, err
	}
	if err := checkMayManageRole(actor, invitation.Role); err != nil {
		return invitation, err
	}
	invitation.Groups, err = core.CleanGroups(spec.Groups)
	return invitation, err
}

func checkNotMember(tx *models.TeamTx, email string) error {
	members, err := tx.Members()
	if err != nil {
		return fmt.Errorf("list members: %w", err)
	}
	at := slices.IndexFunc(members, func(member models.Member) bool { return member.Email == email })
	if at < 0 {
		return nil
	}
	why := " is already in the team."
	if members[at].Suspended != 0 {
		why = " is in the team, but suspended. Reinstate them instead."
	}
	return &core.Error{Kind: core.Conflict, Field: "email", Message: email + why}
}

// mailInvitation reports whether the mail server took it.
func (s *Service) mailInvitation(ctx context.Context, actor core.Actor, invitation models.Invitation, path string) bool {
	if !s.mail.CanSendLinks(ctx) {
		return false
	}
	if err := s.sendInvitation(ctx, actor, invitation, s.mail.Origin(ctx)+path); err != nil {
		s.log.Warn("an invitation was not mailed", "invitation", invitation.ID, "error", err)
		return false
	}
	return true
}

func (s *Service) sendInvitation(ctx context.Context, actor core.Actor, invitation models.Invitation, link string) error {
	bySender := throttle.Allowance{Name: "invitations by " + actor.Member.UserID, Limit: 100, Span: 24 * time.Hour}
	byRecipient := throttle.Allowance{Name: "invitations to " + invitation.Email, Limit: 10, Span: 24 * time.Hour}
	if err := throttle.Attempt(ctx, s.store, bySender, byRecipient); err != nil {
		return err
	}
	text := fmt.Sprintf("%s invites you to the team %q on Toolgate, with the role %s.\n\n%s\n\n"+
		"The link works once, for 7 days. If you did not expect it, ignore this message.\n",
		invitation.InvitedBy, actor.Team.Name, invitation.Role, link)
	return s.mail.Send(ctx, invitation.Email, "You are invited to a team", text)
}

// RevokeInvitation ends an invitation's link.
func (s *Service) RevokeInvitation(ctx context.Context, actor core.Actor, id string) error {
	return core.Change(ctx, s.store, actor, models.ManageTeam, func(tx *models.TeamTx) (event models.AdminEvent, err error) {
		invitation, err := tx.Invitation(id)
		if err != nil {
			return event, fmt.Errorf("load invitation: %w", err)
		}
		if err := tx.DeleteInvitation(id); err != nil {
			return event, fmt.Errorf("delete invitation: %w", err)
		}
		return models.AdminEvent{Action: "invitation.revoke", Subject: invitation.Email, Before: string(invitation.Role)}, nil
	})
}
