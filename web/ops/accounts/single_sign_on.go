package accounts

import (
	"context"
	"errors"
	"fmt"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/ops/sso"
)

// ErrPasswordFirst means that the account for a provider's address has never proved
// that address. It may be a stranger's, who would keep access if it were linked.
var ErrPasswordFirst = &core.Error{
	Kind: core.Conflict,
	Message: "An account with your address exists, but the address was never confirmed. " +
		"Enter its password once to link it. If you did not create that account, reset its password.",
}

// errUnverifiedLink is ErrPasswordFirst for the opposite doubt: the account is sound, but the visitor may not be its holder.
var errUnverifiedLink = fmt.Errorf("%w: %w", &core.Error{
	Kind:    core.Conflict,
	Message: "An account with your address exists, and your provider has not verified the address. Enter its password once to link it.",
}, ErrPasswordFirst)

// UserForPerson returns the account of someone whom the provider has signed in,
// linking or making one if the provider has verified their address. An address that only the
// operator vouches for can make an account, but never enters one without its password.
func (s *Service) UserForPerson(ctx context.Context, person sso.Person, address string) (models.User, error) {
	user, err := s.store.UserOfIdentity(ctx, person.Issuer, person.Subject)
	if err == nil {
		return s.followProvider(ctx, user, person)
	}
	if !errors.Is(err, models.ErrNotFound) {
		return user, fmt.Errorf("load linked user: %w", err)
	}
	email, err := verifiedEmail(person)
	if err != nil {
		return user, err
	}
	user, err = s.store.UserByEmail(ctx, email)
	if errors.Is(err, models.ErrNotFound) {
		return s.signUpPerson(ctx, person, email, address)
	}
	if err != nil {
		return user, fmt.Errorf("load user: %w", err)
	}
	if user.Verified == 0 {
		return user, ErrPasswordFirst
	}
	if !person.EmailVerified {
		return user, errUnverifiedLink
	}
	err = s.LinkPerson(ctx, user.ID, person)
	return user, err
}

func verifiedEmail(person sso.Person) (string, error) {
	email, err := core.CleanEmail(person.Email)
	vouched := person.EmailVerified || person.TrustedDomain
	// Lower-casing must not turn another address into a member's, as it does with the Kelvin sign.
	if err != nil || !vouched || len(email) != len(person.Email) {
		return "", &core.Error{
			Kind: core.Unauthorized,
			Message: "Your provider did not return a verified email address, so you cannot be signed in through it. " +
				"With Okta, the operator can list your domain in --oidc-trusted-domains. " +
				"With Entra, the operator must add the optional claims email and xms_edov.",
		}
	}
	return email, nil
}

// LinkPerson links a signed-in user's account, if the provider or the operator vouches for that same address.
func (s *Service) LinkPerson(ctx context.Context, userID string, person sso.Person) error {
	email, err := verifiedEmail(person)
	if err != nil {
		return err
	}
	user, err := s.store.User(ctx, userID)
	if err != nil {
		return fmt.Errorf("load user: %w", err)
	}
	if user.Email != email {
		return nil
	}
	err = s.store.WriteUser(ctx, userID, func(tx *models.UserTx) error {
		if err := markVerified(tx); err != nil {
			return err
		}
		return tx.Link(person.Issuer, person.Subject)
	})
	if errors.Is(err, models.ErrTaken) {
		return &core.Error{
			Kind:    core.Conflict,
			Message: "The account with your address is linked to someone else at your provider. This Toolgate's operator can unlink it.",
		}
	}
	if err != nil {
		return fmt.Errorf("link account: %w", err)
	}
	s.notify(ctx, user, "Single sign-on was linked to your account")
	return nil
}

// signUpPerson makes an account, and a team for it unless it has been invited to one.
func (s *Service) signUpPerson(ctx context.Context, person sso.Person, email, address string) (models.User, error) {
	invitations, err := s.store.InvitationsTo(ctx, email)
	if err != nil {
		return models.User{}, fmt.Errorf("list invitations: %w", err)
	}
	invited := len(invitations) > 0
	if !invited && !s.settings.SignUpOpen() {
		return models.User{}, errSignUpClosed
	}
	if err := s.countSignUp(address); err != nil {
		return models.User{}, err
	}
	user, err := s.store.CreateLinkedUser(ctx, email, person.Issuer, person.Subject)
	if err != nil {
		return models.User{}, fmt.Errorf("create account: %w", err)
	}
	if invited {
		return user, nil
	}
	_, err = s.createTeam(ctx, user, localPart(email))
	return user, err
}
