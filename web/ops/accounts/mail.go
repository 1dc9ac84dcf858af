package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
)

// The pages that links in mail open.
const (
	VerifyPath = "/account/verify"
	ResetPath  = "/reset"
)

const (
	verifyLife = 24 * time.Hour
	resetLife  = time.Hour
)

var (
	errNoMail = &core.Error{
		Kind:    core.Conflict,
		Message: "This Toolgate sends no mail. Its operator can set that up with --smtp-url, --mail-from and --public-url.",
	}
	errInvalidLink = &core.Error{
		Kind:    core.NotFound,
		Message: "This link has expired, has been used, or is for another account. Ask for a new one.",
	}
)

func (s *Service) newLink(
	ctx context.Context,
	userID string,
	purpose models.TokenPurpose,
	path string,
	life time.Duration,
) (string, error) {
	secret := models.NewToken(models.LinkTokenPrefix).Secret
	err := s.store.WriteUser(ctx, userID, func(tx *models.UserTx) error { return tx.AddToken(purpose, secret, life) })
	if err != nil {
		return "", fmt.Errorf("store a link's token: %w", err)
	}
	return s.mail.Origin(ctx) + path + "?token=" + secret, nil
}

// notify lets a user know of a change to how they sign in, in case it was not theirs.
func (s *Service) notify(ctx context.Context, user models.User, notice string) {
	if user.Verified == 0 {
		return
	}
	s.mail.SendLater(ctx, func(ctx context.Context) error {
		return s.mail.Send(ctx, user.Email, notice, fmt.Sprintf(
			"%s.\n\nIf that was not you, reset your password at %s/forgot and tell your team's admins.\n", notice, s.mail.Origin(ctx)))
	})
}

// SendVerification mails the link that confirms a user's address.
func (s *Service) SendVerification(ctx context.Context, userID string) error {
	user, err := s.store.User(ctx, userID)
	if err != nil {
		return fmt.Errorf("load user: %w", err)
	}
	if user.Verified != 0 {
		return &core.Error{Kind: core.Conflict, Message: "Your address is already confirmed."}
	}
	if !s.mail.CanSendLinks(ctx) {
		return errNoMail
	}
	allowance := throttle.Allowance{Name: "verifications of " + userID, Limit: 5, Span: 24 * time.Hour}
	if err := throttle.Attempt(ctx, s.store, allowance); err != nil {
		return err
	}
	link, err := s.newLink(ctx, userID, models.VerifyEmail, VerifyPath, verifyLife)
	if err != nil {
		return err
	}
	text := "Open this link to confirm the address of your Toolgate account:\n\n" + link +
		"\n\nIt works once, for 24 hours. If you did not sign up, ignore this message.\n"
	if err := s.mail.Send(ctx, user.Email, "Confirm your address", text); err != nil {
		s.log.Warn("the mail server did not accept a message", "user", userID, "error", err)
		return &core.Error{
			Kind:    core.Conflict,
			Message: "The mail server did not accept the message. Try again later; the cause is in Toolgate's log.",
		}
	}
	return nil
}

func markVerified(tx *models.UserTx) error {
	tx.User.Verified = cmp.Or(tx.User.Verified, tx.Now)
	return tx.DropTokens(models.VerifyEmail)
}

// VerifyEmail needs the sign-in as well as the link. Otherwise one click by an address's
// real owner would verify an account that a stranger had made in their name.
func (s *Service) VerifyEmail(ctx context.Context, userID, secret string) error {
	return s.store.WriteUser(ctx, userID, func(tx *models.UserTx) error {
		if err := tx.SpendToken(models.VerifyEmail, secret); err != nil {
			return core.IfMissing(err, errInvalidLink)
		}
		return markVerified(tx)
	})
}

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
	return s.mail.Send(ctx, email, "Reset your password", text)
}

// UserToReset returns the account that a reset link is for.
func (s *Service) UserToReset(ctx context.Context, secret string) (models.User, error) {
	user, err := s.store.UserOfToken(ctx, models.ResetPassword, secret)
	return user, core.IfMissing(err, errInvalidLink)
}

// ResetPassword spends a link and ends every sign-in. An authenticator is still needed afterwards.
func (s *Service) ResetPassword(ctx context.Context, secret, password string) (models.User, error) {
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
	// The account counts as verified only once whoever created it has no access left.
	if err := s.revokeTeamAccess(ctx, user); err != nil {
		return user, err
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
