package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/risk"
	"toolgate/proxy/upstream"
)

const (
	// refreshInterval is the least time between discoveries that agents set off.
	refreshInterval = 10 * time.Second
	// announcedInterval is the same for a server that says its tools have changed.
	announcedInterval = time.Second
)

// Discovered is a server's discovery with its tools classified.
type Discovered struct {
	*upstream.Discovery
	seen     []models.Tool
	maxTools int
	target   *upstream.Target
}

// Discover asks a server what it offers. Its error is an *upstream.Failure.
func (p *Proxy) Discover(ctx context.Context, teamID string, transport models.Transport, endpoint models.Endpoint) (*Discovered, error) {
	target, err := upstream.NewTarget(teamID, transport, endpoint)
	if err != nil {
		return nil, err
	}
	discovery, err := p.Upstream.Discover(ctx, target, p.Limits.ToolsPerServer)
	if err != nil {
		return nil, err
	}
	found := &Discovered{Discovery: discovery, maxTools: p.Limits.ToolsPerServer, target: target}
	if !target.HasCredentials() {
		found.Profile.Auth = risk.AuthNone
	}
	for _, definition := range discovery.Tools {
		if seen, err := models.SeeTool(definition); err == nil {
			found.seen = append(found.seen, seen)
		}
	}
	return found, nil
}

// ProbeAuth adds how the server answers without credentials. It is for when a
// person asks, since a server may take repeated refusals for an attack.
func (p *Proxy) ProbeAuth(ctx context.Context, found *Discovered) {
	if found.target.HasCredentials() {
		found.Profile.Auth = p.Upstream.ProbeAuth(ctx, found.target)
	}
}

// FindNeeds adds which tools depend on a client's capabilities, asking the server
// only if its tools are not those of the earlier profile. If that fails, all are
// offered as before, and the next refresh tries again.
func (p *Proxy) FindNeeds(ctx context.Context, found *Discovered, earlier models.Profile) {
	profile, tools := &found.Profile, models.Digest(slices.Sorted(slices.Values(found.Names()))...)
	if profile.Needs, profile.NeedsOf = earlier.Needs, earlier.NeedsOf; tools == earlier.NeedsOf {
		return
	}
	if needs, err := p.Upstream.FindNeeds(ctx, found.target, found.Discovery, found.maxTools); err == nil {
		if profile.Needs, profile.NeedsOf = nil, tools; len(needs) > 0 {
			profile.Needs = needs
		}
	}
}

// Store writes a discovery down. Only at registration are its tools trusted as they are.
func (d *Discovered) Store(tx *models.TeamTx, stored models.Server, trusted bool) (changes models.ToolChanges, err error) {
	if !reflect.DeepEqual(stored.Profile, d.Profile) {
		if err := tx.SetServerProfile(stored.ID, d.Profile); err != nil {
			return changes, err
		}
	}
	if err := errors.Join(tx.SetServerHealth(stored.ID, models.Healthy, ""), tx.SetServerChecked(stored.ID)); err != nil {
		return changes, err
	}
	return tx.SyncTools(models.ToolSync{ServerID: stored.ID, Seen: d.seen, Complete: d.Complete, Trusted: trusted, MaxTools: d.maxTools})
}

// Refresh discovers a registered server again and compares its tools with their
// pins. A failure changes nothing but the server's health.
func (p *Proxy) Refresh(ctx context.Context, teamID, serverID string) (changes models.ToolChanges, err error) {
	stored, err := p.Store.Team(ctx, teamID).Server(serverID)
	if err != nil {
		return changes, err
	}
	endpoint, err := p.Store.Endpoint(stored)
	if err != nil {
		return changes, errSealedEndpoint
	}
	found, err := p.Discover(ctx, teamID, stored.Transport, endpoint)
	if ctx.Err() != nil {
		return changes, ctx.Err()
	}
	health, detail := healthAfter(err)
	if health == "" {
		health, detail = models.Down, err.Error()
	}
	if p.noteHealth(ctx, p.team(teamID), serverID, health, detail); err != nil {
		return changes, err
	}
	p.FindNeeds(ctx, found, stored.Profile)
	err = p.Store.Write(ctx, teamID, func(tx *models.TeamTx) error {
		latest, err := tx.Server(serverID)
		// What was found belongs to the old address if the server has moved meanwhile.
		if err != nil || !bytes.Equal(latest.SealedEndpoint, stored.SealedEndpoint) {
			return err
		}
		if latest.Transport != found.Transport {
			latest.Transport = found.Transport
			if err := tx.MoveServer(&latest, endpoint); err != nil {
				return err
			}
		}
		found.Profile.Auth = cmp.Or(found.Profile.Auth, latest.Profile.Auth)
		changes, err = found.Store(tx, latest, false)
		return err
	})
	return changes, err
}

// refreshSoon starts a refresh in the background unless one was made lately. It
// gives a channel that is closed when that is done or has taken longer than
// toolsPatience, or nil if there is none to wait for.
func (p *Proxy) refreshSoon(t *team, serverID string, announced bool) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.contact(serverID)
	if known.refreshing != nil {
		known.again = known.again || announced
		return known.refreshing
	}
	if !announced && time.Since(known.refreshed) < refreshInterval {
		return nil
	}
	worthWaiting, done := context.WithTimeout(p.choresCtx, toolsPatience)
	pause := announcedInterval - time.Since(known.refreshed)
	started := p.chore(func(ctx context.Context) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		_, _ = p.Refresh(ctx, t.id, serverID) // a failure shows as the server's health
		t.mu.Lock()
		again := known.again
		known.refreshing, known.refreshed, known.again = nil, time.Now(), false
		t.mu.Unlock()
		if done(); again {
			p.refreshSoon(t, serverID, true)
		}
	})
	if started {
		known.refreshing = worthWaiting.Done()
	}
	return known.refreshing
}
