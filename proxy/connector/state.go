package connector

import (
	"strings"
	"time"

	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// maxLosses bounds the clients that the connector remembers after their processes have ended.
const maxLosses = 4096

// loss is the end of a process that may have held a client's state.
type loss struct {
	// why completes "its process". It is "" once the client has been told.
	why string
	at  time.Time
}

// usesState reports whether a request can leave something in a process, or depend on what another has left.
func usesState(method string) bool {
	switch method {
	case wire.Initialize, wire.Discover, wire.Ping, wire.Listen, wire.Complete, "logging/setLevel":
		return false
	}
	return !isList(method)
}

// noteLossLocked must be called with the mutex held.
func (s *Stdio) noteLossLocked(key childKey, why string) {
	s.losses[key] = loss{why, time.Now()}
	if len(s.losses) <= maxLosses {
		return
	}
	oldest := key
	for other, known := range s.losses {
		if known.at.Before(s.losses[oldest].at) {
			oldest = other
		}
	}
	delete(s.losses, oldest)
}

// noteTold records that a client knows that its process has ended.
func (s *Stdio) noteTold(key childKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteLossLocked(key, "")
}

// takeLossLocked returns, once, the failure that tells a client that its state is gone. The call is not sent,
// because in a new process it could act on something else, such as another repository.
func (s *Stdio) takeLossLocked(n need) *upstream.Failure {
	known, found := s.losses[n.key]
	c := s.children[n.key]
	if !found && (c == nil || !c.stateful) && s.isFromEarlierRun(n) {
		known.why = "ended when its connector was restarted"
	}
	if known.why == "" {
		return nil
	}
	s.noteLossLocked(n.key, "")
	return notDown("has lost any state that your earlier calls set up, because its process %s. "+
		"This call was not sent. Set up again what it depends on, then repeat it", known.why)
}

// isFromEarlierRun reports whether the client was last served by another run of the connector.
func (s *Stdio) isFromEarlierRun(n need) bool {
	if n.key.session != "" {
		return !strings.HasPrefix(n.key.session, s.run)
	}
	return n.lastRun != "" && n.lastRun != s.run
}
