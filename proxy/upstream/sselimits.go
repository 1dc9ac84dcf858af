package upstream

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"toolgate/models"
	"toolgate/models/background"
)

const (
	maxSSEConnsPerServer  = 512
	maxSSEConnsPerTeam    = 1000
	maxSSEConnsPerReplica = 3000
	// AccessInterval is how often a connection that outlives its request asks whether it may stay open.
	AccessInterval = 2 * time.Second
)

// Access reports whether the agent for which a connection was opened may still use the server.
type Access func(context.Context) bool

// HoldsConnections reports whether the server's sessions are connections, which While can end.
func (t *Target) HoldsConnections() bool { return t.transport == models.LegacySSE }

// While returns the target with connections that are closed once allowed reports false and no request is using them.
func (t *Target) While(allowed Access) *Target {
	watched := *t
	watched.allowed = allowed
	return &watched
}

// makeRoom closes the longest idle connection where a limit is reached, since many clients never
// end their sessions. On a full replica the team with the most gives way. The mutex must be held.
func (b *sseBridge) makeRoom(target *Target) error {
	limit := maxSSEConnsPerServer
	whose := "already has"
	mayGiveWay := func(other *Target) bool { return other.key == target.key }
	switch {
	case b.open[target.key] >= maxSSEConnsPerServer:
	case b.byTeam[target.teamID] >= maxSSEConnsPerTeam:
		limit = maxSSEConnsPerTeam
		whose = "uses the old SSE transport, on which the team already has"
		mayGiveWay = func(other *Target) bool { return other.teamID == target.teamID }
	case b.total >= maxSSEConnsPerReplica:
		limit = maxSSEConnsPerReplica
		whose = "uses the old SSE transport, on which this Toolgate already has"
		mayGiveWay = func(other *Target) bool { return b.byTeam[other.teamID] >= b.byTeam[target.teamID] }
	default:
		return nil
	}
	if conn := b.firstToGiveWay(mayGiveWay); conn != nil && conn.closeIfIdle() {
		return nil
	}
	return &Failure{Cause: Unreachable, NeverSent: true, What: fmt.Sprintf("%s the limit of %d open sessions", whose, limit)}
}

func (b *sseBridge) firstToGiveWay(mayGiveWay func(*Target) bool) (first *sseConn) {
	var earliest time.Time
	most := 0
	for _, conn := range b.conns {
		since, idle := conn.idleSince()
		held := b.byTeam[conn.target.teamID]
		if idle && mayGiveWay(conn.target) && (held > most || (held == most && since.Before(earliest))) {
			first = conn
			earliest = since
			most = held
		}
	}
	return first
}

// count must be called with the mutex held.
func (b *sseBridge) count(target *Target, change int) {
	b.total += change
	b.open[target.key] += change
	b.byTeam[target.teamID] += change
	if b.open[target.key] == 0 {
		delete(b.open, target.key)
	}
	if b.byTeam[target.teamID] == 0 {
		delete(b.byTeam, target.teamID)
	}
}

// watchAccess checks, for as long as the connection lasts, that its latest user may still have it.
func (c *sseConn) watchAccess() {
	time.AfterFunc(AccessInterval, func() {
		defer background.Recover(slog.Default(), "check an SSE connection's access")
		c.mu.Lock()
		allowed := c.allowed
		c.mu.Unlock()
		if c.ctx.Err() != nil || (allowed != nil && !allowed(c.ctx) && c.closeIfIdle()) {
			return
		}
		c.watchAccess()
	})
}
