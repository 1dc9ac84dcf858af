// Package subscriptions shows a team its plan, sends its owners to Stripe, and enforces
// the plan's quotas on servers and members. Talking to Stripe is in package billing.
package subscriptions

import (
	"log/slog"

	"toolgate/billing"
	"toolgate/models"
	"toolgate/web/internal/mailing"
)

// Service runs the operations on subscriptions.
type Service struct {
	store  *models.Store
	biller *billing.Biller
	mail   *mailing.Sender
	log    *slog.Logger
}

// New returns a Service. biller is nil where nothing is sold.
func New(store *models.Store, biller *billing.Biller, mail *mailing.Sender, log *slog.Logger) *Service {
	return &Service{store: store, biller: biller, mail: mail, log: log}
}
