package accounts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
)

const (
	signUpSpan = time.Hour
	// freshSignIn is how long a sign-in confirms a change to an account that has no password.
	freshSignIn = 10 * time.Minute
)

var (
	errSignUpClosed = &core.Error{
		Kind:    core.Forbidden,
		Message: "Sign-up is closed on this Toolgate. Ask a team's admin for an invitation.",
	}
	errAccountExists = &core.Error{
		Kind:    core.Conflict,
		Field:   "email",
		Message: "There is already an account with this email address. Sign in instead.",
	}
)

// NewAccount is what signing up takes. The team's name may be left out.
type NewAccount struct {
	Email    string `json:"email"`
	Password string `json:"password"`
	Team     string `json:"team,omitempty"`
}

func localPart(email string) string {
	part, _, _ := strings.Cut(email, "@")
	return part
}

// SignUp makes an account with a team of its own.
func (s *Service) SignUp(ctx context.Context, account NewAccount, address string) (core.Actor, error) {
	if !s.settings.SignUpOpen() {
		return core.Actor{}, errSignUpClosed
	}
	email, err := core.CleanEmail(account.Email)
	if err != nil {
		return core.Actor{}, err
	}
	if err := checkNewPassword(account.Password); err != nil {
		return core.Actor{}, err
	}
	name, err := core.CleanLine("team", "The team's name", account.Team, 80)
	if err != nil {
		return core.Actor{}, err
	}
	if err := s.countSignUp(address); err != nil {
		return core.Actor{}, err
	}
	name = cmp.Or(name, localPart(email))
	hash := s.passwords.hash(account.Password)
	team, member, err := s.store.CreateAccount(ctx, email, hash, name, core.SlugOf(name, "team"))
	if errors.Is(err, models.ErrTaken) {
		return core.Actor{}, errAccountExists
	}
	if err != nil {
		return core.Actor{}, fmt.Errorf("create account: %w", err)
	}
	s.quotas.StartPlan(ctx, team.ID)
	s.mail.SendLater(ctx, func(ctx context.Context) error { return s.SendVerification(ctx, member.UserID) })
	return core.Actor{Team: team, Member: member, Via: "sign-up", Address: address}, nil
}

// countSignUp refuses a network that has had its sign-ups for the hour.
func (s *Service) countSignUp(address string) error {
	return s.signUps.Take(throttle.NetworkOf(address), s.settings.SignUpsPerHour(), s.store.Now())
}

// User finds an account.
func (s *Service) User(ctx context.Context, userID string) (models.User, error) {
	return s.store.User(ctx, userID)
}

// Account returns all that a user's own page shows.
func (s *Service) Account(ctx context.Context, userID string) (account models.Account, err error) {
	if account.User, err = s.store.User(ctx, userID); err != nil {
		return account, fmt.Errorf("load user: %w", err)
	}
	if account.Teams, err = s.store.Memberships(ctx, userID); err != nil {
		return account, fmt.Errorf("list memberships: %w", err)
	}
	if account.SignIns, err = s.store.SignIns(ctx, userID); err != nil {
		return account, fmt.Errorf("list sign-ins: %w", err)
	}
	if account.RecoveryCodes, err = s.store.RecoveryCodesLeft(ctx, userID); err != nil {
		return account, fmt.Errorf("count recovery codes: %w", err)
	}
	if provider := s.settings.SSO(); provider != nil {
		if account.Linked, err = s.store.HasIdentity(ctx, userID, provider.Issuer); err != nil {
			return account, fmt.Errorf("look up linked identity: %w", err)
		}
	}
	waiting, err := s.WaitingInvitations(ctx, account.Email, account.Verified)
	if err != nil {
		return account, err
	}
	account.Invitations = waiting.Own
	account.UnconfirmedInvitations = waiting.Unconfirmed
	account.MayCreateTeam = s.mayCreateTeam(account.Teams)
	return account, nil
}

// confirmUser checks that the person at a signed-in browser is the account's owner.
// field names the input that took the password.
func (s *Service) confirmUser(ctx context.Context, signIn models.SignIn, field, password string) (models.User, error) {
	user, err := s.store.User(ctx, signIn.UserID)
	if err != nil {
		return user, fmt.Errorf("load user: %w", err)
	}
	if user.PasswordHash == "" {
		if s.store.Now().Sub(signIn.Created.Time()) > freshSignIn {
			return user, core.Invalidf(field,
				"Your account has no password to confirm this with. Sign out and in again, then do it within 10 minutes.")
		}
		return user, nil
	}
	allowances := []throttle.Allowance{{Name: "confirmations by " + user.ID, Limit: failuresPerAccount, Span: signInSpan}}
	err = throttle.Guess(ctx, s.store, allowances, func() error {
		if !s.passwords.matches(user.PasswordHash, password) {
			return core.Invalidf(field, "That is not your current password.")
		}
		return nil
	})
	return user, err
}

// ChangePassword ends the user's other sign-ins.
func (s *Service) ChangePassword(ctx context.Context, signIn models.SignIn, current, password string) error {
	user, err := s.confirmUser(ctx, signIn, "current", current)
	if err != nil {
		return err
	}
	if err := checkNewPassword(password); err != nil {
		return err
	}
	hash := s.passwords.hash(password)
	err = s.writeChecked(ctx, user, func(tx *models.UserTx) error { return replacePassword(tx, hash, signIn.ID) })
	if err != nil {
		return err
	}
	s.notify(ctx, user, "Your password was changed")
	return nil
}

// writeChecked changes an account whose password was checked, unless a reset came in between.
func (s *Service) writeChecked(ctx context.Context, checked models.User, change func(*models.UserTx) error) error {
	return s.store.WriteUser(ctx, checked.ID, func(tx *models.UserTx) error {
		if tx.User.PasswordHash != checked.PasswordHash {
			return errWrongPassword
		}
		return change(tx)
	})
}

func replacePassword(tx *models.UserTx, hash, keptSignIn string) error {
	tx.User.PasswordHash = hash
	if err := tx.DropTokens(models.ResetPassword); err != nil {
		return fmt.Errorf("delete tokens: %w", err)
	}
	// Whoever knew the old password may have started it.
	if err := cancelEmailChange(tx); err != nil {
		return fmt.Errorf("cancel the change of address: %w", err)
	}
	return tx.RevokeSignIns(keptSignIn)
}

// OperatorReset is a reset from the command line.
type OperatorReset struct {
	Email, Password       string
	RemoveTOTP, UnlinkSSO bool
}

// Apply sets the password and ends the account's sign-ins. It needs only the
// store, so it works whether or not Toolgate is running.
func (r OperatorReset) Apply(ctx context.Context, store *models.Store) (models.User, error) {
	user, err := store.UserByEmail(ctx, core.NormalEmail(r.Email))
	if err != nil {
		return user, core.IfMissing(err, core.Invalidf("email", "No account has the address %q.", r.Email))
	}
	if err := checkNewPassword(r.Password); err != nil {
		return user, err
	}
	hash := newPasswordHasher().hash(r.Password)
	err = store.WriteUser(ctx, user.ID, func(tx *models.UserTx) error {
		if err := replacePassword(tx, hash, ""); err != nil {
			return err
		}
		if r.RemoveTOTP {
			if err := tx.RemoveTOTP(); err != nil {
				return fmt.Errorf("remove authenticator: %w", err)
			}
		}
		if r.UnlinkSSO {
			return tx.Unlink()
		}
		return nil
	})
	return user, err
}
