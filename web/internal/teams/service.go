// Package teams renames, pauses and deletes a team. Creating one is in package accounts.
package teams

import (
	"context"
	"log/slog"

	"toolgate/models"
)

type subscriptions interface {
	CancelThenRemove(ctx context.Context, teamID string, remove func(context.Context) error) error
}

// Service runs the operations on a team as a whole.
type Service struct {
	store         *models.Store
	subscriptions subscriptions
	log           *slog.Logger
}

// New returns a Service.
func New(store *models.Store, subscriptions subscriptions, log *slog.Logger) *Service {
	return &Service{store: store, subscriptions: subscriptions, log: log}
}
