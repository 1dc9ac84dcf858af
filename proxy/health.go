package proxy

import (
	"context"
	"errors"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream"
)

var errSealedEndpoint = &upstream.Failure{Cause: upstream.Unreachable, NeverSent: true,
	What: "has stored credentials that cannot be read; enter its URL and headers again"}

// contact is this replica's recent experience of a server.
type contact struct {
	health models.Health
	noted  time.Time
	// refreshing is set while a discovery is under way.
	refreshing <-chan struct{}
	refreshed  time.Time
	again      bool
}

// contact must be called with the team's mutex held.
func (t *team) contact(by way) *contact {
	if t.contacts[by] == nil {
		t.contacts[by] = new(contact)
	}
	return t.contacts[by]
}

// healthAfter says what an exchange shows of a server's health, or "" for nothing.
func healthAfter(err error) (health models.Health, detail string) {
	failure, isFailure := errors.AsType[*upstream.Failure](err)
	switch {
	case err == nil:
		return models.Healthy, ""
	case !isFailure:
	case failure.Cause == upstream.Unauthorized:
		return models.NeedsCredentials, failure.Error()
	case failure.Cause == upstream.Unreachable, failure.Cause == upstream.Refused:
		return models.Down, failure.Error()
	}
	return "", ""
}

// blame notes how an exchange with a server went, and names the server in its failure.
func (v *visit) blame(ctx context.Context, target *server, err error) error {
	if health, detail := healthAfter(err); health != "" {
		v.proxy.noteHealth(ctx, v.team, v.wayTo(target), health, detail)
	}
	if failure, ok := errors.AsType[*upstream.Failure](err); ok {
		return &serverError{server: target.Slug, failure: v.withDirections(target, failure)}
	}
	return err
}

// noteHealth stores a change of health. It looks at the stored value once a
// minute too, since another replica may have seen otherwise. How one member's own
// connection fares is not the server's health.
func (p *Proxy) noteHealth(ctx context.Context, t *team, by way, health models.Health, detail string) {
	t.mu.Lock()
	known := t.contact(by)
	news := known.health != health || time.Since(known.noted) > time.Minute
	if news {
		known.health = health
		known.noted = time.Now()
	}
	t.mu.Unlock()
	if !news || by.memberID != "" {
		return
	}
	ctx = context.WithoutCancel(ctx)
	stored, err := p.Store.Team(ctx, t.id).Server(by.serverID)
	// A server counts as healthy only once its tools are known.
	if err == nil && stored.Health != health && (health != models.Healthy || !stored.Undiscovered) {
		err = p.write(ctx, t.id, func(tx *models.TeamTx) error { return tx.SetServerHealth(by.serverID, health, detail) })
	}
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		p.Log.Warn("a server's health could not be stored", "server", by.serverID, "error", err)
	}
}

// ailing reports whether a server failed so lately that it is not worth waiting for.
func (t *team) ailing(by way) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.contact(by)
	return known.health != "" && known.health != models.Healthy && time.Since(known.noted) < refreshInterval
}
