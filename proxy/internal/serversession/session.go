package serversession

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// listenWait is how long a call waits for the server's own stream to open.
const listenWait = 500 * time.Millisecond

// Handler passes a server's message on to a client, and reports whether it did.
type Handler func(*wire.Reply) bool

// Session is the hub's session with one server, on one owner's behalf.
type Session struct {
	pool         *Pool
	name, teamID string
	opening      chan struct{} // a lock that a request can give up on
	current      upstream.Session
	// streamEnded is set when the server closes its own stream, which the next call reopens.
	streamEnded atomic.Bool
	// checkOnce and alwaysCheck say that the server should be asked whether it still knows the session.
	checkOnce, alwaysCheck atomic.Bool

	// The pool's mutex guards these.
	review   *time.Timer
	users    int
	lastUsed time.Time
	allowed  upstream.Access

	mu            sync.Mutex
	forgotten     bool
	handlers      []*Handler
	stopListening context.CancelFunc
	// listing is set while the session's tools are being listed, and listAgain if they have changed since that began.
	listing     chan struct{}
	stopListing context.CancelFunc
	listAgain   bool
	listed      time.Time
}

// Open returns the session in memory, else the stored one, else a new one, but never
// the expired one.
func (s *Session) Open(ctx context.Context, owner *Owner, expired upstream.Session) (upstream.Session, error) {
	select {
	case s.opening <- struct{}{}:
		defer func() { <-s.opening }()
	case <-ctx.Done():
		return upstream.Session{}, &upstream.Failure{Cause: upstream.TimedOut, What: "did not answer in time"}
	}
	if s.current.Revision != "" && s.current != expired {
		if s.streamEnded.Swap(false) {
			s.checkOnce.Store(true)
			s.listen(owner)
		}
		return s.current, nil
	}
	session, err := s.Stored(ctx)
	if err != nil {
		return session, err
	}
	reused := session.Revision != "" && session != expired
	s.checkOnce.Store(reused)
	if !reused {
		session, err = s.pool.create(ctx, owner, s.name, expired)
		if err != nil {
			return session, err
		}
	}
	s.current = session
	if session.ID != "" {
		s.listen(owner)
	}
	return session, nil
}

// NeedsCheck reports whether the server should be asked about the session before a call: once after
// it was read from the store or its stream ended, and every time after AlwaysCheck.
func (s *Session) NeedsCheck() bool { return s.checkOnce.Swap(false) || s.alwaysCheck.Load() }

// AlwaysCheck is for a server that reports a lost session in a way that leaves open whether the call has run.
func (s *Session) AlwaysCheck() { s.alwaysCheck.Store(true) }

// Stored returns the session as the store has it, or the zero value.
func (s *Session) Stored(ctx context.Context) (upstream.Session, error) {
	stored, err := load(s.pool.store.Team(ctx, s.teamID), s.name)
	return stored.Session, err
}

// listen opens the server's own stream, on which it announces changed tools, and
// on which some servers put the requests that belong to a call.
func (s *Session) listen(owner *Owner) {
	client := s.pool.upstream
	target := owner.Target
	session := s.current
	ctx := s.replaceListener()
	onMessage := func(message *wire.Reply) {
		if message.Method == wire.ToolsChanged {
			s.ToolsChanged(owner, session)
		} else if message.Method == wire.Progress || !s.deliver(message) {
			client.Decline(ctx, target, session, message)
		}
	}
	s.streamEnded.Store(false)
	onEnd := func() {
		if ctx.Err() == nil {
			s.streamEnded.Store(true)
		}
	}
	opened := make(chan struct{})
	s.pool.jobs.Go("open a server's stream", func(context.Context) {
		defer close(opened)
		_ = client.Listen(ctx, target, session, onMessage, onEnd) // many servers have no such stream
	})
	if len(owner.Capabilities) > 0 {
		select {
		case <-opened:
		case <-time.After(listenWait):
		}
	}
}

// replaceListener ends the stream that is open, and returns the context of the next.
func (s *Session) replaceListener() context.Context {
	ctx, stop := context.WithCancel(s.pool.jobs.Context())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopListening != nil {
		s.stopListening()
	}
	s.stopListening = stop
	if s.forgotten {
		stop() // nothing would end it later
	}
	return ctx
}

// Subscribe hands messages from the server's own stream to a call, until unsubscribe is called. The newest call gets them.
func (s *Session) Subscribe(handler Handler) (unsubscribe func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers = append(s.handlers, &handler)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.handlers = slices.DeleteFunc(s.handlers, func(other *Handler) bool { return other == &handler })
	}
}

func (s *Session) deliver(message *wire.Reply) bool {
	s.mu.Lock()
	var newest Handler
	if len(s.handlers) > 0 {
		newest = *s.handlers[len(s.handlers)-1]
	}
	s.mu.Unlock()
	return newest != nil && newest(message)
}
