package accounts

import (
	"context"
	"crypto/rand"
	"encoding/base32"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/pquerna/otp/hotp"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
)

const (
	totpPeriodSeconds = 30
	totpSecretBytes   = 20
	recoveryCodes     = 10
)

var errTOTPOn = &core.Error{
	Kind:    core.Conflict,
	Message: "Two-step sign-in is already on. Turn it off first to move to another authenticator.",
}

// BeginTOTP makes the secret for an authenticator. It counts once EnableTOTP has seen a code.
func (s *Service) BeginTOTP(ctx context.Context, signIn models.SignIn, password string) error {
	user, err := s.confirmUser(ctx, signIn, "confirm", password)
	if err != nil {
		return err
	}
	// Otherwise a stranger could sign up under someone's address and lock it for good.
	if user.Verified == 0 && s.mail.CanSendLinks(ctx) {
		return core.Invalidf("confirm", "Confirm your email address first.")
	}
	secret := make([]byte, totpSecretBytes)
	_, _ = rand.Read(secret) // never fails
	return s.writeChecked(ctx, user, func(tx *models.UserTx) error {
		if tx.User.TOTPEnabled != 0 {
			return errTOTPOn
		}
		tx.SetTOTPSecret(base32.StdEncoding.EncodeToString(secret))
		if err := tx.DropTokens(models.TOTPSetup); err != nil {
			return fmt.Errorf("delete tokens: %w", err)
		}
		return tx.AddToken(models.TOTPSetup, signIn.ID, time.Hour)
	})
}

var errNoTOTPSetup = &core.Error{Kind: core.Conflict, Message: "No authenticator is being set up in this browser. Start again."}

// PendingTOTP returns the secret, and the otpauth URI that carries it, to the sign-in that began setting up.
func (s *Service) PendingTOTP(ctx context.Context, signIn models.SignIn) (secret, uri string, err error) {
	user, err := s.store.UserOfToken(ctx, models.TOTPSetup, signIn.ID)
	if err != nil {
		return "", "", core.IfMissing(err, errNoTOTPSetup)
	}
	if secret, err = s.store.TOTPSecret(user); err != nil {
		return "", "", fmt.Errorf("unseal TOTP secret: %w", err)
	}
	query := url.Values{"secret": {secret}, "issuer": {"Toolgate"}}
	address := url.URL{Scheme: "otpauth", Host: "totp", Path: "/Toolgate:" + user.Email, RawQuery: query.Encode()}
	return secret, address.String(), nil
}

// EnableTOTP ends the user's other sign-ins. The recovery codes are returned only here.
func (s *Service) EnableTOTP(ctx context.Context, signIn models.SignIn, code string) (codes []string, err error) {
	user, err := s.store.UserOfToken(ctx, models.TOTPSetup, signIn.ID)
	if err != nil {
		return nil, core.IfMissing(err, errNoTOTPSetup)
	}
	err = s.withCode(ctx, user, code, func(tx *models.UserTx) (err error) {
		tx.User.TOTPEnabled = tx.Now
		if codes, err = renewRecoveryCodes(tx); err != nil {
			return err
		}
		if err := tx.SpendToken(models.TOTPSetup, signIn.ID); err != nil {
			return core.IfMissing(err, errNoTOTPSetup)
		}
		return tx.RevokeSignIns(signIn.ID)
	})
	if err != nil {
		return nil, err
	}
	s.notify(ctx, user, "Two-step sign-in was turned on")
	return codes, nil
}

// DisableTOTP takes both the password and a code.
func (s *Service) DisableTOTP(ctx context.Context, signIn models.SignIn, password, code string) error {
	return s.changeTOTP(ctx, signIn, password, code, "Two-step sign-in was turned off", (*models.UserTx).RemoveTOTP)
}

// RenewRecoveryCodes ends the old codes, and returns the new ones only here.
func (s *Service) RenewRecoveryCodes(ctx context.Context, signIn models.SignIn, password, code string) (codes []string, err error) {
	err = s.changeTOTP(ctx, signIn, password, code, "Your recovery codes were replaced", func(tx *models.UserTx) (err error) {
		codes, err = renewRecoveryCodes(tx)
		return err
	})
	return codes, err
}

func (s *Service) changeTOTP(
	ctx context.Context,
	signIn models.SignIn,
	password, code, notice string,
	change func(*models.UserTx) error,
) error {
	user, err := s.confirmUser(ctx, signIn, "confirm", password)
	if err != nil {
		return err
	}
	if user.TOTPEnabled == 0 {
		return &core.Error{Kind: core.Conflict, Message: "Two-step sign-in is off."}
	}
	if err := s.withCode(ctx, user, code, change); err != nil {
		return err
	}
	s.notify(ctx, user, notice)
	return nil
}

// withCode spends a code and makes a change, both or neither.
func (s *Service) withCode(ctx context.Context, user models.User, code string, change func(*models.UserTx) error) error {
	// Six digits would fall in weeks to a short span's allowance alone.
	allowances := []throttle.Allowance{
		{Name: "codes of " + user.ID, Limit: 5, Span: 5 * time.Minute},
		{Name: "a day's codes of " + user.ID, Limit: 30, Span: 24 * time.Hour},
	}
	return throttle.Guess(ctx, s.store, allowances, func() error {
		return s.writeChecked(ctx, user, func(tx *models.UserTx) error {
			if err := s.spendCode(tx, normalizeCode(code)); err != nil {
				return core.IfMissing(err,
					core.Invalidf("code", "That code is wrong, or has been used. Try your authenticator's next one."))
			}
			return change(tx)
		})
	})
}

func (s *Service) spendCode(tx *models.UserTx, code string) error {
	if tx.User.SealedTOTP == nil {
		return models.ErrNotFound
	}
	secret, err := s.store.TOTPSecret(tx.User)
	if err != nil {
		return fmt.Errorf("unseal TOTP secret: %w", err)
	}
	// One step either way allows for a phone's clock and for slow typing.
	now := tx.Now.Time().Unix() / totpPeriodSeconds
	for step := max(now-1, tx.User.TOTPStep+1); step <= now+1; step++ {
		if hotp.Validate(code, uint64(step), secret) {
			tx.User.TOTPStep = step
			return nil
		}
	}
	return tx.SpendToken(models.RecoveryCode, code)
}

func normalizeCode(typed string) string {
	return strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(typed, "-", " ")), ""))
}

// renewRecoveryCodes makes codes of 80 random bits, for which a fast hash is enough.
func renewRecoveryCodes(tx *models.UserTx) ([]string, error) {
	if err := tx.DropTokens(models.RecoveryCode); err != nil {
		return nil, fmt.Errorf("delete tokens: %w", err)
	}
	var codes []string
	for range recoveryCodes {
		code := strings.ToLower(rand.Text()[:16])
		if err := tx.AddToken(models.RecoveryCode, code, 0); err != nil {
			return nil, fmt.Errorf("store token: %w", err)
		}
		codes = append(codes, code[:4]+"-"+code[4:8]+"-"+code[8:12]+"-"+code[12:])
	}
	return codes, nil
}
