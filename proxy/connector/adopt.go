package connector

import (
	"bytes"
	"time"
)

// adoptLocked makes the shared child that has listed for a client its own, which saves a start. It returns
// nil if there is none to take, and errWait if waiting for it is quicker than starting another.
func (s *Stdio) adoptLocked(n need) (*child, error) {
	if n.key.agent == "" || n.clientFinishes {
		return nil, nil
	}
	c := s.children[n.listerKey()]
	// The server may act on any part of the handshake, such as the client's name.
	if c == nil || !bytes.Equal(c.initParams.JSON(), n.initParams.JSON()) {
		return nil, nil
	}
	// Another client's list must not see what this one's call sets up.
	busy := c.users > 0 || !c.isReady()
	if busy && !s.coexisted && (!c.started || time.Since(c.startedAt) < startPatience) {
		return nil, errWait
	}
	usable := !busy && c.failure == nil && c.works && c.probedAt.Load() == nil
	if !usable {
		return nil, nil
	}
	delete(s.children, c.key)
	// The key's revision stays as it is, and is read without the mutex.
	c.key.agent = n.key.agent
	c.key.session = n.key.session
	c.key.shared = false
	s.children[c.key] = c
	return c, nil
}

// goesAheadOf reports whether a new process need not wait for another to start. A call
// goes ahead of any listing, and a client's listing ahead of discovery. The pool's mutex must be held.
func (n need) goesAheadOf(other *child) bool {
	return other.onlyLists() && (n.stateful || (n.key.shared && !other.key.shared))
}
