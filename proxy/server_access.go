package proxy

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/decide"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/upstream"
)

// serverAccess is an agent's right to keep a connection to a server open. It outlives its
// request, and so refers neither to that nor to a snapshot.
type serverAccess struct {
	proxy                  *Proxy
	identity               identity
	teamID, serverID, slug string
	targetKey              string
	// failingSince is when the store was first found not to answer, in Unix seconds, or 0.
	failingSince atomic.Int64
}

func (r *request) accessTo(server *snapshot.Server, target *upstream.Target) upstream.Access {
	access := &serverAccess{
		proxy: r.proxy, identity: r.identity, teamID: r.team.id, serverID: server.ID, slug: server.Slug, targetKey: target.Key(),
	}
	return access.holds
}

// holds reads the store, so it also learns of what was changed through another replica.
func (a *serverAccess) holds(ctx context.Context) bool {
	if !a.proxy.teams.has(a.teamID) {
		return false // it was forgotten to free memory, and no request needs it back
	}
	s, err := a.proxy.teams.get(a.teamID).poll(ctx)
	if err != nil {
		a.failingSince.CompareAndSwap(0, time.Now().Unix())
		return !errors.Is(err, models.ErrNotFound) && time.Since(time.Unix(a.failingSince.Load(), 0)) < maxUnchecked
	}
	a.failingSince.Store(0)
	agent, err := a.identity.agentIn(s, a.proxy.Store.Now())
	if err != nil {
		return false
	}
	server := s.ServerFor(agent, a.slug)
	if server == nil || server.ID != a.serverID || decide.PauseReason(s, agent, server) != "" {
		return false
	}
	target, err := server.Routes.For(agent.MemberID)
	return err == nil && target.Key() == a.targetKey
}
