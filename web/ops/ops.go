// Package ops holds what the dashboard, the API and background jobs all do. Each
// operation is written once, with its role check and its admin-log entry. It
// knows nothing of Echo or of how its results are shown.
package ops

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"toolgate/billing"
	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/upstream"
	"toolgate/web/ops/alerts"
	"toolgate/web/ops/catalog"
	"toolgate/web/ops/sso"
)

// Settings are the operator's choices that operations depend on.
type Settings struct {
	SignUpOpen     bool
	SignUpsPerHour int
	PolicyBytes    int
	// RefreshEvery is how often each server is compared with its pins; 0 is never.
	RefreshEvery time.Duration
	// Guard checks where alerts go. Mailer is nil without a mail server.
	Guard  *upstream.Guard
	Mailer *alerts.Mailer
	// SSO is nil without single sign-on.
	SSO *sso.Provider
	// Billing is nil where nothing is sold, and so nothing limited.
	Billing *billing.Settings
	// CatalogSync is nil unless the catalogue is to be synced daily.
	CatalogSync *catalog.Settings
}

// Service runs operations.
type Service struct {
	Settings
	store  *models.Store
	ledger *models.Ledger
	proxy  *proxy.Proxy
	log    *slog.Logger

	signUps   *throttle
	searches  *throttle
	mailing   sync.WaitGroup
	passwords *passwordHasher
	alerts    alerting
	biller    *billing.Biller

	catalogIndex models.CatalogIndex
}

// New makes a Service on the proxy's store and ledger.
func New(gateway *proxy.Proxy, settings Settings) *Service {
	s := &Service{Settings: settings, store: gateway.Store, ledger: gateway.Ledger, proxy: gateway, log: gateway.Log,
		signUps: newThrottle(signUpSpan), searches: newThrottle(time.Minute), passwords: newPasswordHasher(), alerts: newAlerting(gateway, settings)}
	if settings.Billing != nil {
		// Set together, so that plans cannot be sold without being enforced.
		s.biller, gateway.Plans = billing.New(*settings.Billing, s.store, s.log), settings.Billing.Plans
	}
	return s
}

// read gives the view of the actor's own team.
func (s *Service) read(ctx context.Context, actor Actor) *models.TeamStore {
	return s.store.Team(ctx, actor.Team.ID).Hide(actor.hiddenServers)
}

// change checks a permission, and runs apply in one transaction with the
// admin-log entry that it gives. An entry without an action means nothing changed.
func (s *Service) change(ctx context.Context, actor Actor, permission models.Permission, apply func(*models.TeamTx) (models.AdminEvent, error)) error {
	if err := actor.need(permission); err != nil {
		return err
	}
	return s.store.Write(ctx, actor.Team.ID, func(tx *models.TeamTx) error {
		// The member may have been suspended or demoted since the request came in.
		member, err := tx.Hide(actor.hiddenServers).Member(actor.Member.ID)
		if err := cmp.Or(err, Actor{Member: member}.need(permission)); err != nil {
			return err
		}
		if !actor.Member.Role.Within(member.Can) {
			return &Error{Kind: Conflict, Message: "Your role changed a moment ago, so nothing was done. Try again."}
		}
		event, err := apply(tx)
		if err != nil || event.Action == "" {
			return err
		}
		event.Actor, event.Via = actor.Member.Email, actor.Via
		return tx.LogAdminEvent(event)
	})
}
