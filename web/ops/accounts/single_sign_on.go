package accounts

import (
	"cmp"
	"context"
	"errors"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/throttle"
	"toolgate/web/ops/sso"
)

// ErrPasswordFirst means that the account for a provider's address has never proved
// that address. It may be a stranger's, who would keep a way in if it were linked.
var ErrPasswordFirst = &core.Error{
	Kind: core.Conflict,
	Message: "An account with your address exists, but the address was never confirmed. " +
		"Enter its password once to link it. If you did not make that account, reset its password.",
}

// UserForPerson returns the account of someone whom the provider has signed in,
// linking or making one if the provider has verified their address.
func (s *Service) UserForPerson(ctx context.Context, person sso.Person, address string) (models.User, error) {
	user, err := s.store.UserOfIdentity(ctx, person.Issuer, person.Subject)
	if !errors.Is(err, models.ErrNotFound) {
		return user, err
	}
	email, err := verifiedEmail(person)
	if err != nil {
		return user, err
	}
	user, err = s.store.UserByEmail(ctx, email)
	switch {
	case errors.Is(err, models.ErrNotFound):
		return s.signUpPerson(ctx, person, email, address)
	case err != nil:
		return user, err
	case user.Verified == 0:
		return user, ErrPasswordFirst
	}
	return user, s.LinkPerson(ctx, user.ID, person)
}

func verifiedEmail(person sso.Person) (string, error) {
	email, err := core.CleanEmail(person.Email)
	// Lower-casing must not turn another address into a member's, as it does with the Kelvin sign.
	if err != nil || !person.EmailVerified || len(email) != len(person.Email) {
		return "", &core.Error{
			Kind: core.Unauthorized,
			Message: "Your provider did not give a verified email address, so you cannot be signed in through it. " +
				"With Entra, the operator must add the optional claims email and xms_edov.",
		}
	}
	return email, nil
}

// LinkPerson links an account whose holder is known, if the provider has verified that same address.
func (s *Service) LinkPerson(ctx context.Context, userID string, person sso.Person) error {
	email, err := verifiedEmail(person)
	user, userErr := s.store.User(ctx, userID)
	if err := cmp.Or(err, userErr); err != nil || user.Email != email {
		return err
	}
	err = s.store.WriteUser(
		ctx,
		userID,
		func(tx *models.UserTx) error { return cmp.Or(markVerified(tx), tx.Link(person.Issuer, person.Subject)) },
	)
	if errors.Is(err, models.ErrTaken) {
		return &core.Error{
			Kind:    core.Conflict,
			Message: "The account with your address is linked to someone else at your provider. This Toolgate's operator can unlink it.",
		}
	}
	if err == nil {
		s.tell(ctx, user, "Single sign-on was linked to your account")
	}
	return err
}

// signUpPerson returns a team of their own only to someone whom no team waits for.
func (s *Service) signUpPerson(ctx context.Context, person sso.Person, email, address string) (models.User, error) {
	invitations, err := s.store.InvitationsTo(ctx, email)
	invited := len(invitations) > 0
	if err == nil && !invited && !s.settings.SignUpOpen() {
		err = errSignUpClosed
	}
	if err != nil {
		return models.User{}, err
	}
	if err := s.signUps.Take(throttle.NetworkOf(address), s.settings.SignUpsPerHour(), s.store.Now()); err != nil {
		return models.User{}, err
	}
	user, err := s.store.CreateLinkedUser(ctx, email, person.Issuer, person.Subject)
	if err == nil && !invited {
		_, err = s.foundTeam(ctx, user, localPart(email))
	}
	return user, err
}
