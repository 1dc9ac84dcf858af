package accounts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
	"toolgate/web/ops/sso"
)

// NewEmailPath is the page that confirms a change of address.
const NewEmailPath = "/account/email/confirm"

var errAddressTaken = &core.Error{Kind: core.Conflict, Field: "email", Message: "Another account has that address."}

// ChangeEmail starts a change of address, and reports whether it waits for a mailed link.
// Where Toolgate sends no mail it applies at once, and the new address counts as unconfirmed.
func (s *Service) ChangeEmail(ctx context.Context, signIn models.SignIn, password, typed string) (waiting bool, err error) {
	email, err := core.CleanEmail(typed)
	if err != nil {
		return false, err
	}
	user, err := s.confirmUser(ctx, signIn, "email_password", password)
	if err != nil {
		return false, err
	}
	if email == user.Email {
		return false, core.Invalidf("email", "That is your address already.")
	}
	allowance := throttle.Allowance{Name: "address changes of " + user.ID, Limit: 5, Span: 24 * time.Hour}
	if err := throttle.Attempt(ctx, s.store, allowance); err != nil {
		return false, err
	}
	if _, err := s.store.UserByEmail(ctx, email); !errors.Is(err, models.ErrNotFound) {
		return false, orElse(err, errAddressTaken)
	}
	if s.mail.CanSendLinks(ctx) {
		return true, s.mailNewEmailLink(ctx, user, email)
	}
	if err := s.checkAddressUnused(ctx, user); err != nil {
		return false, err
	}
	return false, s.writeChecked(ctx, user, func(tx *models.UserTx) error {
		tx.User.Verified = 0
		return moveTo(tx, email, "account, with the new address unconfirmed")
	})
}

func orElse(err, otherwise error) error {
	if err != nil {
		return err
	}
	return otherwise
}

// checkAddressUnused keeps a member from claiming, with no proof, an address that a policy's condition may trust.
func (s *Service) checkAddressUnused(ctx context.Context, user models.User) error {
	memberships, err := s.store.Memberships(ctx, user.ID)
	if err != nil {
		return fmt.Errorf("list memberships: %w", err)
	}
	for _, membership := range memberships {
		if membership.Suspended == 0 && membership.Role.Can(models.ManageTeam) {
			continue
		}
		policies, err := s.store.Team(ctx, membership.TeamID).Policies()
		if err != nil {
			return fmt.Errorf("list policies: %w", err)
		}
		if slices.ContainsFunc(policies, mayReadAddress) {
			return core.Invalidf("email", "A policy of %s may depend on members' addresses, and this Toolgate sends no mail to confirm "+
				"a new one. Ask an admin of the team to invite the new address instead.", membership.Name)
		}
	}
	return nil
}

// mayReadAddress errs towards yes, since a condition can spell member.email in several ways.
func mayReadAddress(policy models.Policy) bool {
	return strings.Contains(policy.Text, "member") && strings.Contains(policy.Text, "email")
}

func (s *Service) mailNewEmailLink(ctx context.Context, user models.User, email string) error {
	secret := models.NewToken(models.LinkTokenPrefix).Secret
	err := s.writeChecked(ctx, user, func(tx *models.UserTx) error {
		// A link that went to another address must not confirm this one.
		if err := tx.DropTokens(models.ConfirmNewEmail); err != nil {
			return fmt.Errorf("end earlier links: %w", err)
		}
		tx.User.PendingEmail = email
		return tx.AddToken(models.ConfirmNewEmail, secret, verifyLife)
	})
	if err != nil {
		return err
	}
	link := s.mail.Origin(ctx) + NewEmailPath + "?token=" + secret
	text := "Open this link to make this the address of your Toolgate account:\n\n" + link +
		"\n\nIt works once, for 24 hours, while you are signed in. If you did not ask for it, ignore this message.\n"
	if err := s.sendNow(ctx, user.ID, email, "Confirm your new address", text); err != nil {
		return errors.Join(err, s.CancelEmailChange(ctx, user.ID))
	}
	return nil
}

// CancelEmailChange ends the link of a change that is waiting.
func (s *Service) CancelEmailChange(ctx context.Context, userID string) error {
	return s.store.WriteUser(ctx, userID, cancelEmailChange)
}

func cancelEmailChange(tx *models.UserTx) error {
	tx.User.PendingEmail = ""
	return tx.DropTokens(models.ConfirmNewEmail)
}

// ConfirmNewEmail completes a change of address. Like VerifyEmail, it needs the sign-in as well as the link.
func (s *Service) ConfirmNewEmail(ctx context.Context, userID, secret string) (email string, err error) {
	var before models.User
	err = s.store.WriteUser(ctx, userID, func(tx *models.UserTx) error {
		if err := tx.SpendToken(models.ConfirmNewEmail, secret); err != nil {
			return core.IfMissing(err, &core.Error{Kind: core.Conflict, Message: errInvalidLink.Message})
		}
		before = tx.User
		tx.User.Verified = tx.Now
		return moveTo(tx, before.PendingEmail, "account")
	})
	if err != nil {
		return "", err
	}
	s.notifyOldAddress(ctx, before, before.PendingEmail)
	return before.PendingEmail, nil
}

// followProvider takes over an address that has changed at the provider since the last sign-in, unless another account has it.
// An address that the user chose here stays for as long as the provider's does not change.
func (s *Service) followProvider(ctx context.Context, user models.User, person sso.Person) (models.User, error) {
	email, unvouched := verifiedEmail(person)
	if unvouched != nil {
		return user, nil //nolint:nilerr // the subject identifies the person, so the sign-in does not need the address
	}
	updated := user
	err := s.store.WriteUser(ctx, user.ID, func(tx *models.UserTx) error {
		renamed, err := tx.NoteProviderEmail(person.Issuer, email)
		if err != nil || !renamed || email == tx.User.Email {
			return err
		}
		tx.User.Verified = tx.Now
		if err := moveTo(tx, email, "single sign-on"); err != nil {
			return err
		}
		updated = tx.User
		return nil
	})
	if errors.Is(err, errAddressTaken) {
		s.log.Warn("an account keeps its address, since another has the one that the provider now gives", "user", user.ID)
		return user, nil
	}
	if err != nil {
		return user, fmt.Errorf("follow the provider's address: %w", err)
	}
	if updated.Email != user.Email {
		s.notifyOldAddress(ctx, user, email)
	}
	return updated, nil
}

func moveTo(tx *models.UserTx, email, via string) error {
	old := tx.User.Email
	err := tx.ChangeEmail(email, models.AdminEvent{Actor: old, Via: via, Action: "member.email", Subject: email, Before: old, After: email})
	if errors.Is(err, models.ErrTaken) {
		return errAddressTaken
	}
	return err
}

func (s *Service) notifyOldAddress(ctx context.Context, before models.User, email string) {
	if before.Verified == 0 {
		return
	}
	s.mail.SendLater(ctx, func(ctx context.Context) error {
		text := "The address of your Toolgate account is now " + email + ".\n\nIf that was not you, tell your team's admins at once.\n"
		return s.mail.Send(ctx, before.Email, "Your address was changed", text)
	})
}
