// Package members holds a team's people: their roles, groups and invitations, and
// the actor for a signed-in user. Accepting an invitation is in package accounts.
package members

import (
	"context"
	"log/slog"

	"toolgate/models"
	"toolgate/web/internal/core"
	"toolgate/web/internal/mailing"
)

type quotas interface {
	CheckMemberQuota(tx *models.TeamTx, invited int) error
	CheckInvitationQuota(tx *models.TeamTx, email string) error
}

type policyLister interface {
	Policies(ctx context.Context, actor core.Actor) ([]models.ListedPolicy, error)
}

// Service runs the operations on members.
type Service struct {
	store    *models.Store
	mail     *mailing.Sender
	quotas   quotas
	policies policyLister
	log      *slog.Logger
}

// New returns a Service.
func New(store *models.Store, mail *mailing.Sender, quotas quotas, policies policyLister, log *slog.Logger) *Service {
	return &Service{store: store, mail: mail, quotas: quotas, policies: policies, log: log}
}
