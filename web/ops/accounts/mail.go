package accounts

import (
	"cmp"
	"context"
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
	return s.sendNow(ctx, userID, user.Email, "Confirm your address", text)
}

// sendNow tells the user if the mail server refuses a message that they have asked for.
func (s *Service) sendNow(ctx context.Context, userID, to, subject, text string) error {
	if err := s.mail.Send(ctx, to, subject, text); err != nil {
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
