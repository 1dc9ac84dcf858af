package oauth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"toolgate/models"
	"toolgate/models/background"
)

const (
	// refreshTimeout is long because a server that rotates refresh tokens has spent the old one
	// by the time that it answers. Giving up on the answer would end the connection.
	refreshTimeout = time.Minute
	extendEvery    = leaseDuration / 3
)

var errStillRenewing = errors.New("the renewal is still under way")

// refresh leases the refresh token and renews the connection, which goes on after its caller has stopped waiting.
// It holds no lock and no database connection while it waits for the network.
func (b *bearer) refresh(ctx context.Context, h connectionState) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*refreshTimeout+leaseDuration)
	done := make(chan error, 1)
	go func() {
		defer cancel()
		done <- background.Catch(func() error { return b.refreshUnderLease(ctx, h) })
	}()
	select {
	case err := <-done:
		return err
	case <-time.After(requestTimeout):
		return errStillRenewing
	}
}

func (b *bearer) refreshUnderLease(ctx context.Context, h connectionState) error {
	store := b.store.Team(ctx, b.teamID)
	server, err := store.Server(h.ServerID)
	if err != nil {
		return fmt.Errorf("load the server: %w", err)
	}
	// An admin may have entered a new secret for the same client.
	if latest, err := b.store.OAuthApp(server); err == nil && latest.Issuer == h.Client.Issuer && latest.ID == h.Client.ID {
		h.Client = latest
	}
	if err := store.LeaseConnection(&h.Connection, leaseDuration); err != nil {
		return fmt.Errorf("lease the connection: %w", err)
	}
	stop := keepLease(store, h.Connection)
	grant, err := b.requestRefresh(ctx, h.Tokens)
	h.Connection = stop()
	if refusal, final := errors.AsType[*refusedError](err); final {
		return b.kill(ctx, h, "the authorization server refused to renew its token ("+refusal.why+")")
	}
	if err != nil {
		return store.BackOffConnection(h.Connection, err.Error(), retryDelay)
	}
	return store.RenewConnection(h.Connection, grant.Tokens, grant.Expires)
}

// requestRefresh asks again at once if the answer is lost, since a server takes a spent token for a short time at most.
func (b *bearer) requestRefresh(ctx context.Context, tokens models.Tokens) (Grant, error) {
	patient := b.withTimeout(refreshTimeout)
	form := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {tokens.Refresh}, "resource": {tokens.Client.Resource}}
	grant, err := patient.token(ctx, tokens.Client, form)
	if _, lost := errors.AsType[unansweredError](err); lost {
		return patient.token(ctx, tokens.Client, form)
	}
	return grant, err
}

// keepLease extends a lease until stop is called, which returns the connection as it is then stored.
func keepLease(store *models.TeamStore, connection models.Connection) (stop func() models.Connection) {
	extender := background.NewGroup(slog.Default())
	extender.Go("extend a connection's lease", func(ctx context.Context) {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(extendEvery):
				extended := connection
				if store.LeaseConnection(&extended, leaseDuration) == nil {
					connection = extended
				}
			}
		}
	})
	return func() models.Connection {
		extender.Close()
		return connection
	}
}
