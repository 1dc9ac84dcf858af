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
	// connectorInterval takes its place where each discovery starts a process on someone's machine.
	connectorInterval = 2 * time.Minute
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
	return p.discover(ctx, target)
}

func (p *Proxy) discover(ctx context.Context, target *upstream.Target) (*Discovered, error) {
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
	profile := &found.Profile
	tools := models.Digest(slices.Sorted(slices.Values(found.Names()))...)
	profile.Needs = earlier.Needs
	profile.NeedsOf = earlier.NeedsOf
	if tools == earlier.NeedsOf {
		return
	}
	if needs, err := p.Upstream.FindNeeds(ctx, found.target, found.Discovery, found.maxTools); err == nil {
		profile.Needs = nil
		profile.NeedsOf = tools
		if len(needs) > 0 {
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
	if trusted && stored.Undiscovered {
		if err := tx.SetServerDiscovered(stored.ID); err != nil {
			return changes, err
		}
	}
	return tx.SyncTools(models.ToolSync{ServerID: stored.ID, Seen: d.seen, Complete: d.Complete, Trusted: trusted, MaxTools: d.maxTools})
}

// Refresh discovers a registered server again and compares its tools with their pins. A
// failure changes nothing but the server's health. A personal server is left alone: it
// is discovered whenever a member connects, or an agent lists its tools.
func (p *Proxy) Refresh(ctx context.Context, teamID, serverID string) (models.ToolChanges, error) {
	return p.refresh(ctx, teamID, way{serverID: serverID}, false)
}

// RefreshFor is Refresh at a member's wish, through their own connection if the server is personal.
func (p *Proxy) RefreshFor(ctx context.Context, server models.Server, memberID string) (models.ToolChanges, error) {
	return p.refresh(ctx, server.TeamID, way{server.ID, server.Holder(memberID)}, true)
}

// Connected is Refresh through a connection that has just been made.
func (p *Proxy) Connected(ctx context.Context, connection models.Connection) error {
	_, err := p.refresh(ctx, connection.TeamID, way{connection.ServerID, connection.MemberID}, false)
	return err
}

func (p *Proxy) refresh(ctx context.Context, teamID string, by way, wished bool) (changes models.ToolChanges, err error) {
	store := p.Store.Team(ctx, teamID)
	stored, err := store.Server(by.serverID)
	connections, connectionsErr := store.ConnectionsTo(by.serverID)
	if err := cmp.Or(err, connectionsErr); err != nil {
		return changes, err
	}
	targets, _ := p.targetsOf(stored, connections) // reachedBy words the failure
	target, err := (&server{Server: stored, targets: targets}).reachedBy(by.memberID)
	if err != nil {
		return changes, err
	}
	found, err := p.discover(ctx, target)
	if ctx.Err() != nil {
		return changes, ctx.Err()
	}
	health, detail := healthAfter(err)
	if health == "" && upstream.AsFailure(err).Cause == upstream.Disconnected {
		return changes, err
	}
	if health == "" {
		health = models.Down
		detail = err.Error()
	}
	p.noteHealth(ctx, p.team(teamID), by, health, detail)
	if err != nil {
		return changes, err
	}
	p.FindNeeds(ctx, found, stored.Profile)
	// Members can be shown different tools, so one's list does not take another's away.
	found.Complete = found.Complete && (!stored.Personal || wished || len(connections) == 1)
	err = p.Store.Write(ctx, teamID, func(tx *models.TeamTx) (err error) {
		changes, err = p.storeRefresh(tx, found, stored, by)
		return err
	})
	return changes, err
}

func (p *Proxy) storeRefresh(tx *models.TeamTx, found *Discovered, asked models.Server, by way) (changes models.ToolChanges, err error) {
	latest, err := tx.Server(asked.ID)
	// What was found belongs to the old address if the server has moved meanwhile.
	if err != nil || !bytes.Equal(latest.SealedEndpoint, asked.SealedEndpoint) {
		return changes, err
	}
	if latest.Transport != found.Transport {
		endpoint, err := p.Store.Endpoint(latest)
		latest.Transport = found.Transport
		if err == nil {
			err = tx.MoveServer(&latest, endpoint)
		}
		if err != nil {
			return changes, err
		}
	}
	found.Profile.Auth = cmp.Or(found.Profile.Auth, latest.Profile.Auth)
	reviewer := true
	if by.memberID != "" {
		member, err := tx.Member(by.memberID)
		if err != nil {
			return changes, err
		}
		reviewer = member.Can(models.EditPolicies)
	}
	if !reviewer {
		// Everyone's agents read the instructions, and nobody reviews them.
		found.Profile.Instructions = ""
		if len(latest.Profile.Revisions()) > 0 {
			found.Profile = latest.Profile
		}
	}
	return found.Store(tx, latest, latest.Undiscovered && reviewer)
}

// refreshSoon is refreshBy through the agent's own way to a server.
func (v *visit) refreshSoon(target *server, announced bool) <-chan struct{} {
	if target.Transport == models.Connector && !announced {
		v.team.mu.Lock()
		known := v.team.contact(v.wayTo(target))
		lately := known.refreshing == nil && known.health == models.Healthy && time.Since(known.refreshed) < connectorInterval
		v.team.mu.Unlock()
		if lately {
			return nil
		}
	}
	return v.proxy.refreshBy(v.team, v.wayTo(target), announced)
}

// refreshBy starts a refresh in the background unless one was made lately. It
// gives a channel that is closed when that is done or has taken longer than
// toolsPatience, or nil if there is none to wait for.
func (p *Proxy) refreshBy(t *team, by way, announced bool) <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.contact(by)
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
		_, _ = p.refresh(ctx, t.id, by, false) // a failure shows as the server's health
		t.mu.Lock()
		again := known.again
		known.refreshing = nil
		known.refreshed = time.Now()
		known.again = false
		t.mu.Unlock()
		done()
		if again {
			p.refreshBy(t, by, true)
		}
	})
	if started {
		known.refreshing = worthWaiting.Done()
	}
	return known.refreshing
}
