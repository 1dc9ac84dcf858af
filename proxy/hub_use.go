package proxy

import (
	"sync"
	"time"

	"toolgate/proxy/internal/snapshot"
)

const (
	// startingFor is how long after its handshake a client counts as starting.
	startingFor = 10 * time.Second
	// maxHubUses bounds what a replica remembers of one team's clients.
	maxHubUses = 10_000
)

// hubUse remembers when a team's clients began, and which servers they have called. It only chooses
// between the last known list and a fresh one, so a replica that has not seen them answers well enough.
type hubUse struct {
	mu         sync.Mutex
	handshakes map[string]time.Time // by the agent's id
	called     map[useKey]bool
}

type useKey struct{ agentID, sessionID, serverID string }

func (h hub) useKey(server *snapshot.Server) useKey {
	return useKey{h.agent.ID, h.session.ID, server.ID}
}

// isStarting is also true for a client whose handshake this replica has not seen.
func (h hub) isStarting() bool {
	use := &h.team.hubUse
	use.mu.Lock()
	defer use.mu.Unlock()
	began, seen := use.handshakes[h.agent.ID]
	return !seen || h.started.Sub(began) < startingFor
}

func (u *hubUse) noteHandshake(agentID string, now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.handshakes == nil || len(u.handshakes) > maxHubUses {
		u.handshakes = map[string]time.Time{}
	}
	u.handshakes[agentID] = now
}

func (u *hubUse) noteCall(key useKey) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.called == nil || len(u.called) > maxHubUses {
		u.called = map[useKey]bool{}
	}
	u.called[key] = true
}

func (u *hubUse) hasCalled(key useKey) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.called[key]
}
