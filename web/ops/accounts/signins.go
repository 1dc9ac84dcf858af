package accounts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
)

const (
	signInSpan = 15 * time.Minute
	// Failed sign-ins allowed in a span: for one account from one network, for all
	// accounts from it, and for one account from everywhere.
	failuresPerAccount = 10
	failuresPerNetwork = 100
	failuresAnywhere   = 100
	signInLife         = 14 * 24 * time.Hour
	secondStepLife     = 10 * time.Minute
)

var errWrongPassword = &core.Error{Kind: core.Unauthorized, Message: "The email address or the password is wrong."}

// CheckPassword returns the user with these credentials. Its answer and its timing
// are the same for a wrong password and an unknown address.
func (s *Service) CheckPassword(ctx context.Context, email, password, address string) (models.User, error) {
	email = models.Storable(core.NormalEmail(email), core.MaxEmailBytes)
	user, err := s.store.UserByEmail(ctx, email)
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return user, fmt.Errorf("load user: %w", err)
	}
	// Guesses count against one password, so a reset lets a locked-out user back in.
	target := email + " " + user.PasswordHash
	network := throttle.NetworkOf(address)
	allowances := []throttle.Allowance{
		{Name: "sign-ins from " + network, Limit: failuresPerNetwork, Span: signInSpan},
		{Name: "sign-ins from " + network + " as " + target, Limit: failuresPerAccount, Span: signInSpan},
		{Name: "sign-ins as " + target, Limit: failuresAnywhere, Span: signInSpan},
	}
	err = throttle.Guess(ctx, s.store, allowances, func() error {
		if !s.passwords.matches(user.PasswordHash, password) {
			return errWrongPassword
		}
		return nil
	})
	return user, err
}

// Browser is where a sign-in comes from.
type Browser struct{ Address, UserAgent string }

func (b Browser) signIn(tx *models.UserTx) (models.SignIn, error) {
	signIn := models.SignIn{Address: b.Address, Browser: b.UserAgent, Expires: models.At(tx.Now.Time().Add(signInLife))}
	if err := tx.CreateSignIn(&signIn); err != nil {
		return models.SignIn{}, fmt.Errorf("create sign-in: %w", err)
	}
	return signIn, nil
}

// StartSignIn opens a session for a user whose password or provider was checked.
// For one who has an authenticator it returns a challenge for FinishSignIn instead.
func (s *Service) StartSignIn(ctx context.Context, user models.User, from Browser) (signIn models.SignIn, challenge string, err error) {
	err = s.writeChecked(ctx, user, func(tx *models.UserTx) (err error) {
		if tx.User.TOTPEnabled != 0 {
			challenge = models.NewToken(models.LinkTokenPrefix).Secret
			return tx.AddToken(models.SecondStep, challenge, secondStepLife)
		}
		signIn, err = from.signIn(tx)
		return err
	})
	return signIn, challenge, err
}

// FinishSignIn trades a challenge, with an authenticator's code or a recovery code, for a session.
func (s *Service) FinishSignIn(ctx context.Context, challenge, code string, from Browser) (signIn models.SignIn, err error) {
	tooLate := &core.Error{Kind: core.Unauthorized, Message: "That took too long. Sign in again."}
	user, err := s.store.UserOfToken(ctx, models.SecondStep, challenge)
	if err != nil {
		return signIn, core.IfMissing(err, tooLate)
	}
	err = s.withCode(ctx, user, code, func(tx *models.UserTx) (err error) {
		if err = tx.SpendToken(models.SecondStep, challenge); err != nil {
			return core.IfMissing(err, tooLate)
		}
		signIn, err = from.signIn(tx)
		return err
	})
	return signIn, err
}

// SignIn finds a browser session that is still good, and notes its use.
func (s *Service) SignIn(ctx context.Context, id string) (models.SignIn, error) {
	signIn, err := s.store.LiveSignIn(ctx, id)
	if err != nil {
		return signIn, fmt.Errorf("load sign-in: %w", err)
	}
	if err := s.store.NoteSignInUsed(ctx, signIn); err != nil {
		return signIn, fmt.Errorf("note the sign-in's use: %w", err)
	}
	return signIn, nil
}

// RevokeSignIn ends one of a user's sessions.
func (s *Service) RevokeSignIn(ctx context.Context, userID, id string) error {
	return s.store.RevokeSignIn(ctx, userID, id)
}

// RevokeOtherSignIns ends all of a user's sessions but this one.
func (s *Service) RevokeOtherSignIns(ctx context.Context, kept models.SignIn) error {
	return s.store.WriteUser(ctx, kept.UserID, func(tx *models.UserTx) error { return tx.RevokeSignIns(kept.ID) })
}
