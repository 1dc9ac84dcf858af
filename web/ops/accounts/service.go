// Package accounts holds what people do as themselves and not as members of a team:
// sign up, sign in, manage passwords and authenticators, and create or join teams.
package accounts

import (
	"context"
	"log/slog"

	"toolgate/models"
	"toolgate/web/internal/mailing"
	"toolgate/web/internal/throttle"
	"toolgate/web/ops/jobs"
	"toolgate/web/ops/sso"
)

// Settings are the operator's choices. They are read at each use.
type Settings struct {
	SignUpOpen     func() bool
	SignUpsPerHour func() int
	// SSO returns nil without single sign-on.
	SSO func() *sso.Provider
}

type quotas interface {
	StartPlan(ctx context.Context, teamID string)
	CheckMemberQuota(tx *models.TeamTx, invited int) error
}

type subscriptions interface {
	CancelThenRemove(ctx context.Context, teamID string, remove func(context.Context) error) error
}

// Service runs the operations on accounts.
type Service struct {
	store         *models.Store
	mail          *mailing.Sender
	quotas        quotas
	subscriptions subscriptions
	log           *slog.Logger
	settings      Settings
	signUps       *throttle.Local
	passwords     *passwordHasher
}

// New returns a Service.
func New(
	store *models.Store,
	mail *mailing.Sender,
	quotas quotas,
	subscriptions subscriptions,
	log *slog.Logger,
	settings Settings,
) *Service {
	return &Service{
		store:         store,
		mail:          mail,
		quotas:        quotas,
		subscriptions: subscriptions,
		log:           log,
		settings:      settings,
		signUps:       throttle.NewLocal(signUpSpan),
		passwords:     newPasswordHasher(),
	}
}

// Jobs lists the scheduled work.
func (s *Service) Jobs() []jobs.Job {
	return []jobs.Job{s.signUps.SweepJob("sweep the sign-up throttle", s.store.Now)}
}
