package accounts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
)

// RequestReset mails a link if the address has an account. Its answer, its timing
// and its throttle are the same if not.
func (s *Service) RequestReset(ctx context.Context, email, address string) error {
	email, err := core.CleanEmail(email)
	if err != nil {
		return err
	}
	if !s.mail.CanSendLinks(ctx) {
		return errNoMail
	}
	byNetwork := throttle.Allowance{Name: "resets from " + throttle.NetworkOf(address), Limit: 20, Span: time.Hour}
	byEmail := throttle.Allowance{Name: "resets of " + email, Limit: 3, Span: resetLife}
	if err := throttle.Attempt(ctx, s.store, byNetwork, byEmail); err != nil {
		return err
	}
	s.mail.SendLater(ctx, func(ctx context.Context) error { return s.sendResetLink(ctx, email) })
	return nil
}

func (s *Service) sendResetLink(ctx context.Context, email string) error {
	user, err := s.store.UserByEmail(ctx, email)
	if err != nil {
		return core.IfMissing(err, nil)
	}
	link, err := s.newLink(ctx, user.ID, models.ResetPassword, ResetPath, resetLife)
	if err != nil {
		return err
	}
	text := "Open this link to choose a new password for your Toolgate account:\n\n" + link +
		"\n\nIt works once, for an hour. If you did not ask for it, ignore this message: nothing has changed.\n"
	if user.Verified == 0 {
		text += "\nThis address was never confirmed, so the page will ask whether to keep the account's API keys and agents.\n"
	}
	return s.mail.Send(ctx, email, "Reset your password", text)
}

// UserToReset returns the account that a reset link is for.
func (s *Service) UserToReset(ctx context.Context, secret string) (models.User, error) {
	user, err := s.store.UserOfToken(ctx, models.ResetPassword, secret)
	return user, core.IfMissing(err, errInvalidLink)
}

// ResetPassword spends a link and ends every sign-in. An authenticator is still needed afterwards.
// It also revokes what AtRiskInReset lists.
func (s *Service) ResetPassword(ctx context.Context, secret, password string) (models.User, error) {
	return s.resetPassword(ctx, secret, password, false)
}

// ResetOwnPassword is ResetPassword for someone who says that they created the account, so it revokes nothing in their teams.
func (s *Service) ResetOwnPassword(ctx context.Context, secret, password string) (models.User, error) {
	return s.resetPassword(ctx, secret, password, true)
}

// AtRiskInReset lists the teams in which an unconfirmed account holds anything, with what it holds.
func (s *Service) AtRiskInReset(ctx context.Context, user models.User) ([]string, error) {
	if user.Verified != 0 {
		return nil, nil
	}
	memberships, err := s.store.Memberships(ctx, user.ID)
	if err != nil {
		return nil, fmt.Errorf("list memberships: %w", err)
	}
	var atRisk []string
	for _, membership := range memberships {
		access, err := s.store.Team(ctx, membership.TeamID).AccessOf(models.Member{ID: membership.MemberID, Email: user.Email})
		if err != nil {
			return nil, fmt.Errorf("list the member's access: %w", err)
		}
		if held := describeAccess(access); len(held) > 0 {
			atRisk = append(atRisk, membership.Name+": "+core.WithCommas(held))
		}
	}
	return atRisk, nil
}

func describeAccess(access models.Access) (held []string) {
	agents := slices.DeleteFunc(access.Agents, func(agent models.Agent) bool { return agent.Kind == models.DashboardAgent })
	count := func(n int, noun string) {
		if n > 0 {
			held = append(held, english.Plural(n, noun, ""))
		}
	}
	count(len(access.Keys), "API key")
	count(len(agents), "agent")
	count(len(access.Connections), "connection")
	count(len(access.Invitations), "invitation")
	count(len(access.Grants), "grant")
	return held
}

func (s *Service) resetPassword(ctx context.Context, secret, password string, keepAccess bool) (models.User, error) {
	user, err := s.UserToReset(ctx, secret)
	if err != nil {
		return user, err
	}
	if err := checkNewPassword(password); err != nil {
		return user, err
	}
	hash := s.passwords.hash(password)
	err = s.store.WriteUser(ctx, user.ID, func(tx *models.UserTx) error {
		if err := tx.SpendToken(models.ResetPassword, secret); err != nil {
			return core.IfMissing(err, errInvalidLink)
		}
		return replacePassword(tx, hash, "")
	})
	if err != nil {
		return user, err
	}
	s.notify(ctx, user, "Your password was reset")
	if user.Verified != 0 {
		return user, nil
	}
	// Otherwise the account counts as verified only once whoever created it has no access left.
	if !keepAccess {
		if err := s.revokeTeamAccess(ctx, user); err != nil {
			return user, err
		}
	}
	err = s.store.WriteUser(ctx, user.ID, markVerified)
	return user, err
}

// revokeTeamAccess ends all that an account holds in its teams. Until its address is first
// verified, it may belong to a stranger who signed up with someone else's address.
func (s *Service) revokeTeamAccess(ctx context.Context, user models.User) error {
	memberships, err := s.store.Memberships(ctx, user.ID)
	if err != nil {
		return fmt.Errorf("list memberships: %w", err)
	}
	var failures []error
	for _, membership := range memberships {
		err := s.store.Write(ctx, membership.TeamID, func(tx *models.TeamTx) error {
			member, err := tx.Member(membership.MemberID)
			if err != nil {
				return fmt.Errorf("load member: %w", err)
			}
			ended, err := core.EndAccess(tx, member, "The agent's account was reset.")
			if err != nil {
				return err
			}
			event := models.AdminEvent{
				Actor:   user.Email,
				Via:     "password reset",
				Action:  "member.reclaim",
				Subject: user.Email,
				Before:  ended,
			}
			return tx.LogAdminEvent(event)
		})
		failures = append(failures, core.IfMissing(err, nil))
	}
	return errors.Join(failures...)
}
