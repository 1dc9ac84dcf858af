package connector

import (
	"errors"
	"regexp"
	"time"

	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// conflictsToBeSure is how often a second process must fail to start before the server counts as allowing only one.
const conflictsToBeSure = 2

var (
	// errWait means that there will be room once a listing has finished.
	errWait = errors.New("the last process slot is in use for listing tools")
	// errNoRoom means that there is no process that the request may stop.
	errNoRoom = errors.New("no process may be stopped")
	// anotherCopy matches the errors that blame another copy of the server.
	anotherCopy = regexp.MustCompile(`(?i)already|another|in use|\block|\bbusy|EADDRINUSE`)
)

// limitLocked returns how many processes may run.
func (s *Stdio) limitLocked() int {
	if s.conflicts >= conflictsToBeSure && !s.coexisted {
		return 1
	}
	return s.MaxChildren
}

func (s *Stdio) busy() *upstream.Failure {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.limitLocked() < s.MaxChildren {
		return notDown("is busy: it allows only one copy of itself, and another client is using that")
	}
	return notDown("is busy: all %d processes that its connector may run (--max-children) are in use", s.MaxChildren)
}

// makeRoomLocked frees a place for a process, since many clients never end their sessions.
// Only a call may take the place of a process that holds state.
func (s *Stdio) makeRoomLocked(n need) error {
	if !s.coexisted {
		// The server may allow only one copy, and these cost nothing to stop.
		s.stopIdleListersLocked()
	}
	if len(s.children) < s.limitLocked() {
		return nil
	}
	victim := s.longestIdleLocked(false)
	if victim == nil && s.isListingLocked() {
		return errWait
	}
	if victim == nil && n.stateful {
		victim = s.longestIdleLocked(true)
	}
	if victim == nil {
		return errNoRoom
	}
	why := "was stopped to make room for another client's (--max-children)"
	if s.limitLocked() < s.MaxChildren {
		why = "was stopped for another client, as the server allows only one copy of itself"
	}
	if victim.stateful {
		s.Log.Printf("A client's process %s.", why)
	}
	s.stopChildLocked(victim, why)
	return nil
}

func (s *Stdio) longestIdleLocked(stateful bool) (longest *child) {
	for _, c := range s.children {
		if c.users == 0 && c.stateful == stateful && (longest == nil || c.lastUsed.Before(longest.lastUsed)) {
			longest = c
		}
	}
	return longest
}

// isListingLocked reports whether any process holds no state.
func (s *Stdio) isListingLocked() bool {
	for _, c := range s.children {
		if !c.stateful {
			return true
		}
	}
	return false
}

func (s *Stdio) stopIdleListersLocked() {
	for _, c := range s.children {
		if c.users == 0 && c.onlyLists() && (c.key.session == "" || c.key.shared) {
			s.stopChildLocked(c, "")
		}
	}
}

// noteStarted is called when a child responds. Two that give results side by side prove that the server allows it.
// An error proves nothing, since a second copy may stay alive only to refuse.
func (s *Stdio) noteStarted(c *child, response *wire.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !c.started {
		c.started = true
		c.startedAt = time.Now()
	}
	if c.works || response.Error != nil {
		return
	}
	c.works = true
	for _, other := range s.children {
		s.coexisted = s.coexisted || (other != c && other.works)
	}
}

// noteConflict is called when a child has ended during its handshake. It reports whether
// another process may be the cause, so that trying again makes sense.
func (s *Stdio) noteConflict(c *child, n need) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endsAlone = s.endsAlone || (!c.crowded.Load() && !c.key.modern)
	// Some servers exit on a capability that they do not know.
	if s.endsAlone && len(n.initParams.Object("capabilities")) > 0 {
		return false
	}
	// Some 2025 servers exit on any first message but initialize.
	if !c.crowded.Load() || s.coexisted || (c.key.modern && !s.speaksModernLocked()) {
		return false
	}
	s.countConflictLocked()
	return true
}

// noteRefusal is noteConflict for a child that has answered its handshake with an error.
func (s *Stdio) noteRefusal(c *child, n need) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !c.crowded.Load() || s.coexisted {
		return false
	}
	// A client whose handshake is at fault must not limit the server to one copy for all the others.
	if !s.accepted[n.handshakeKind()] && !anotherCopy.MatchString(c.greeting.Error.Message) {
		return false
	}
	s.countConflictLocked()
	return true
}

// noteAccepted is called when a child has answered its handshake with a result.
func (s *Stdio) noteAccepted(n need) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kind := n.handshakeKind(); len(s.accepted) < maxAnswers && len(kind) <= maxInitParamsBytes {
		s.accepted[kind] = true
	}
}

func (s *Stdio) countConflictLocked() {
	s.conflicts++
	if s.conflicts == conflictsToBeSure {
		s.Log.Print("The server does not start while another copy runs, so one copy is run at a time.")
	}
}
