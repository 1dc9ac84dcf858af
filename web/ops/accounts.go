package ops

import (
	"cmp"
	"context"
	"errors"
	"net/mail"
	"slices"
	"strings"
	"time"

	"toolgate/models"
)

const (
	signUpSpan = time.Hour
	signInSpan = 15 * time.Minute
	// Failed sign-ins allowed in a span, for one account from one network, and
	// for all accounts from it.
	failuresPerAccount = 10
	failuresPerNetwork = 100
	signInLife         = 14 * 24 * time.Hour
	maxEmailBytes      = 254

	// ViaDashboard is how the admin log names changes made in a browser.
	ViaDashboard = "dashboard"
)

// NewAccount is what signing up takes. The team's name may be left out.
type NewAccount struct {
	Email    string `json:"email"`
	Password string `json:"password"`
	Team     string `json:"team,omitempty"`
}

func normalEmail(email string) string { return strings.ToLower(strings.TrimSpace(email)) }

// SignUp makes an account with a team of its own.
func (s *Service) SignUp(ctx context.Context, account NewAccount, address string) (Actor, error) {
	if !s.SignUpOpen {
		return Actor{}, &Error{Kind: Forbidden, Message: "Sign-up is closed on this Toolgate. Ask its operator for an account."}
	}
	email := normalEmail(account.Email)
	if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email || len(email) > maxEmailBytes {
		return Actor{}, Invalidf("email", "Enter an email address, such as you@example.com.")
	}
	localPart, _, _ := strings.Cut(email, "@")
	name, err := cleanLine("team", "The team's name", account.Team, 80)
	if err := cmp.Or(checkNewPassword(account.Password), err); err != nil {
		return Actor{}, err
	}
	if err := s.signUps.take(networkOf(address), s.SignUpsPerHour, s.store.Now()); err != nil {
		return Actor{}, err
	}
	name = cmp.Or(name, localPart)
	team, member, err := s.store.CreateAccount(ctx, email, s.passwords.hash(account.Password), name, slugOf(name, "team"))
	if errors.Is(err, models.ErrTaken) {
		return Actor{}, &Error{Kind: Conflict, Field: "email", Message: "There is already an account with this email address. Sign in instead."}
	}
	return Actor{Team: team, Member: member, Via: "sign-up", Address: address}, err
}

// CheckPassword gives the id of the user with these credentials. Its answer and
// its timing are the same for a wrong password and an unknown address.
func (s *Service) CheckPassword(ctx context.Context, email, password, address string) (string, error) {
	email = models.Storable(normalEmail(email), maxEmailBytes)
	network, now := networkOf(address), s.store.Now()
	if err := s.signIns.take(network, failuresPerNetwork, now); err != nil {
		return "", err
	}
	if err := s.signIns.take(network+" "+email, failuresPerAccount, now); err != nil {
		return "", err
	}
	user, err := s.store.UserByEmail(ctx, email)
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return "", err
	}
	if !s.passwords.matches(user.PasswordHash, password) {
		return "", &Error{Kind: Unauthorized, Message: "The email address or the password is wrong."}
	}
	s.signIns.giveBack(network)
	s.signIns.giveBack(network + " " + email)
	return user.ID, nil
}

// StartSignIn opens a browser session for a user whose credentials were checked.
func (s *Service) StartSignIn(ctx context.Context, userID, address, browser string) (models.SignIn, error) {
	signIn := models.SignIn{UserID: userID, Address: address, Browser: browser, Expires: models.At(s.store.Now().Add(signInLife))}
	return signIn, s.store.CreateSignIn(ctx, &signIn)
}

// SignIn finds a browser session that is still good.
func (s *Service) SignIn(ctx context.Context, id string) (models.SignIn, error) {
	return s.store.LiveSignIn(ctx, id)
}

// SignOut revokes a browser session.
func (s *Service) SignOut(ctx context.Context, id string) error { return s.store.RevokeSignIn(ctx, id) }

// Teams lists the teams that a user belongs to.
func (s *Service) Teams(ctx context.Context, userID string) ([]models.Team, error) {
	return s.store.TeamsOf(ctx, userID)
}

// ActorForUser gives a user's place in a team. A team that is not theirs is not found.
func (s *Service) ActorForUser(ctx context.Context, userID, teamSlug string) (Actor, error) {
	teams, err := s.store.TeamsOf(ctx, userID)
	at := slices.IndexFunc(teams, func(team models.Team) bool { return team.Slug == teamSlug })
	if err != nil || at < 0 {
		return Actor{}, cmp.Or(err, models.ErrNotFound)
	}
	member, err := s.store.Team(ctx, teams[at].ID).MemberByUser(userID)
	return Actor{Team: teams[at], Member: member, Via: ViaDashboard}, err
}
