package serversession

import (
	"context"
	"time"

	"toolgate/proxy/upstream"
)

// Each session in memory can have a stream open. One that gives way loses only that: its next call opens it again.
const (
	maxPerTeam    = 1000
	maxPerReplica = 3000
)

// Get returns an owner's session, which may not be open yet. It stays in memory at least until Release.
func (p *Pool) Get(owner *Owner) *Session {
	name := owner.markName()
	p.mu.Lock()
	defer p.mu.Unlock()
	session := p.byTeam[owner.TeamID][name]
	if session == nil {
		session = &Session{pool: p, name: name, teamID: owner.TeamID, opening: make(chan struct{}, 1)}
		session.review = time.AfterFunc(upstream.AccessInterval, func() {
			p.jobs.Go("review a session with a server", func(ctx context.Context) { p.review(ctx, session) })
		})
		if p.byTeam[owner.TeamID] == nil {
			p.byTeam[owner.TeamID] = map[string]*Session{}
		}
		p.byTeam[owner.TeamID][name] = session
		p.count++
	}
	session.users++
	session.allowed = owner.Allowed
	p.trim(owner.TeamID)
	return session
}

// Release ends the use that Get began.
func (s *Session) Release() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users--
	s.lastUsed = time.Now()
	p.trim(s.teamID)
}

// trim keeps to the limits, at the cost of the team that has the most. It must be called with the mutex held.
func (p *Pool) trim(teamID string) {
	if len(p.byTeam[teamID]) > p.maxPerTeam {
		p.forgetLongestUnused(p.byTeam[teamID])
	}
	if p.count <= p.maxPerReplica {
		return
	}
	var most map[string]*Session
	for _, sessions := range p.byTeam {
		if len(sessions) > len(most) {
			most = sessions
		}
	}
	p.forgetLongestUnused(most)
}

func (p *Pool) forgetLongestUnused(sessions map[string]*Session) {
	var longest *Session
	for _, session := range sessions {
		if session.users == 0 && (longest == nil || session.lastUsed.Before(longest.lastUsed)) {
			longest = session
		}
	}
	p.forget(longest)
}

// review forgets a session that is idle, or whose owner may no longer use the server, once no call is using it.
func (p *Pool) review(ctx context.Context, session *Session) {
	p.mu.Lock()
	allowed := session.allowed
	p.mu.Unlock()
	// Without a stream there is nothing to end, and so no reason to read the store.
	lostAccess := session.hasListened() && !allowed(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.byTeam[session.teamID][session.name] != session:
	case session.users == 0 && (lostAccess || time.Since(session.lastUsed) > idleLife):
		p.forget(session)
	default:
		session.review.Reset(upstream.AccessInterval)
	}
}

// forget drops a session, if it is not nil, and ends its stream. It must be called with the mutex held.
func (p *Pool) forget(session *Session) {
	if session == nil {
		return
	}
	session.review.Stop()
	delete(p.byTeam[session.teamID], session.name)
	if len(p.byTeam[session.teamID]) == 0 {
		delete(p.byTeam, session.teamID)
	}
	p.count--
	session.mu.Lock()
	defer session.mu.Unlock()
	session.forgotten = true
	if session.stopListening != nil {
		session.stopListening()
	}
	if session.stopListing != nil {
		session.stopListing()
	}
}

func (s *Session) hasListened() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopListening != nil
}
