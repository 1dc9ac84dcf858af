package connector

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	// handshakeTimeout is how long a restarted child may take over the handshake.
	handshakeTimeout = time.Minute
	// defaultHangTimeout is how long a child may leave a probe unanswered before a request replaces it.
	defaultHangTimeout = 45 * time.Second
)

// StdioConfig says what to run, and how much of it.
type StdioConfig struct {
	Command     Command
	MaxChildren int
	// Idle is how long a child may go unused.
	Idle       time.Duration
	AllowRoots bool
	Log        *log.Logger
}

// childKey says whom a child serves. No two agents share one, and no two sessions.
type childKey struct {
	agent string
	// session is "" for an agent's requests that have none.
	session string
	modern  bool
}

// Stdio serves a command over Streamable HTTP, with a process for each childKey.
type Stdio struct {
	StdioConfig
	ctx  context.Context
	stop context.CancelFunc
	// slots holds a token for each process, until it has really ended.
	slots       chan struct{}
	supervisors sync.WaitGroup
	strayLines  atomic.Int64
	hangTimeout time.Duration

	mu       sync.Mutex
	children map[childKey]*child
	// streams are the sessions' own. They outlive their children, and start none.
	streams map[childKey]responseStream
	ended   map[childKey]bool
}

// NewStdio starts no process until a request needs one. Close ends them all.
func NewStdio(config StdioConfig) *Stdio {
	s := &Stdio{StdioConfig: config, slots: make(chan struct{}, config.MaxChildren), hangTimeout: defaultHangTimeout,
		children: map[childKey]*child{}, streams: map[childKey]responseStream{}, ended: map[childKey]bool{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Close returns when no process is left.
func (s *Stdio) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.supervisors.Wait()
}

func notStarted(format string, args ...any) *upstream.Failure {
	return &upstream.Failure{Cause: upstream.Unreachable, NeverSent: true, What: fmt.Sprintf(format, args...)}
}

// acquire returns the key's child, until release. A new one is initialized first, unless initParams is nil.
func (s *Stdio) acquire(ctx context.Context, key childKey, initParams wire.Object) (*child, *upstream.Failure) {
	c, failure := s.getOrStart(key, initParams)
	if failure != nil {
		return nil, failure
	}
	select {
	case <-c.ready:
		failure = c.failure
	case <-ctx.Done():
		failure = notStarted("was still starting when the caller disconnected")
	}
	if failure != nil {
		s.release(c)
		return nil, failure
	}
	return c, nil
}

func (s *Stdio) getOrStart(key childKey, initParams wire.Object) (*child, *upstream.Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.children[key]
	// Each request counts as use, so a child that hangs would otherwise never be reaped.
	if c != nil && c.users == 0 && c.isHung(s.hangTimeout) {
		s.Log.Print("The server has stopped answering, so it is started again.")
		s.stopChildLocked(c)
		c = nil
	}
	switch {
	case s.ctx.Err() != nil:
		return nil, notStarted("is offline: its connector is stopping")
	case c != nil:
	case len(s.children) >= s.MaxChildren && !s.stopLongestIdle():
		failure := notStarted("is busy: all %d processes that its connector may run (--max-children) are in a call", s.MaxChildren)
		failure.Cause = upstream.TimedOut // it is not down
		return nil, failure
	default:
		ctx, quit := context.WithCancel(s.ctx)
		c = &child{
			pool:           s,
			key:            key,
			quit:           quit,
			ready:          make(chan struct{}),
			done:           make(chan struct{}),
			writes:         make(chan write),
			serverRequests: map[string]bool{},
		}
		c.nextID = rand.Int64N(1 << 30) // so that no id in a log line is taken for one of ours
		c.idle = time.AfterFunc(s.Idle, func() { s.reap(c) })
		s.children[key] = c
		s.supervisors.Go(func() { s.supervise(ctx, c, initParams) })
	}
	c.users++
	return c, nil
}

func (s *Stdio) release(c *child) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.users--
	c.lastUsed = time.Now()
	if s.children[c.key] == c {
		c.idle.Reset(s.Idle)
	}
}

// running returns the key's child if it has one that has started.
func (s *Stdio) running(key childKey) *child {
	s.mu.Lock()
	c := s.children[key]
	s.mu.Unlock()
	if c == nil {
		return nil
	}
	<-c.ready
	if c.failure != nil {
		return nil
	}
	return c
}

// stopChildLocked must be called with the mutex held.
func (s *Stdio) stopChildLocked(c *child) {
	if s.children[c.key] == c {
		delete(s.children, c.key)
	}
	c.idle.Stop()
	c.quit()
}

func (s *Stdio) stopChild(c *child) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopChildLocked(c)
}

// stopChildIfUnshared is dismiss, unless another request than the caller's is using the child.
func (s *Stdio) stopChildIfUnshared(c *child) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.users == 1 {
		s.stopChildLocked(c)
	}
}

// stopLongestIdle makes room, since many clients never end their sessions.
func (s *Stdio) stopLongestIdle() bool {
	var longest *child
	for _, c := range s.children {
		if c.users == 0 && (longest == nil || c.lastUsed.Before(longest.lastUsed)) {
			longest = c
		}
	}
	if longest != nil {
		s.stopChildLocked(longest)
	}
	return longest != nil
}

func (s *Stdio) reap(c *child) {
	// Its client would only subscribe again, and so start another.
	subscribed := c.find(false, func(x *exchange) bool { return x.method == wire.Listen && x.isOpen() }) != nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if subscribed && s.children[c.key] == c {
		c.idle.Reset(s.Idle)
	} else if c.users == 0 {
		s.stopChildLocked(c)
	}
}

// supervise waits for a slot, runs the child until it ends, and frees the slot.
func (s *Stdio) supervise(ctx context.Context, c *child, initParams wire.Object) {
	defer close(c.done)
	defer s.stopChild(c)
	var err error
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
		c.process, err = s.Command.start()
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		if ctx.Err() == nil {
			s.Log.Printf("The server could not be started: %v", err)
		}
		c.failure = notStarted("could not be started; its connector's log says why")
		close(c.ready)
		return
	}
	context.AfterFunc(ctx, c.process.stop)
	go c.writeAll()
	go c.replayHandshake(ctx, initParams)
	trouble := c.readAll()
	expected := ctx.Err() != nil
	s.stopChild(c)
	c.process.stop()
	c.exitReason = cmp.Or(trouble, fmt.Sprintf("ended (%s)", c.process.state))
	if !expected {
		s.Log.Printf("The server %s. The next request starts it again.", c.exitReason)
	}
}

// replayHandshake repeats a session's handshake, so that its client need not know of a restart.
func (c *child) replayHandshake(ctx context.Context, initParams wire.Object) {
	defer close(c.ready)
	if initParams == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	x, err := c.sendRequest(ctx, wire.AsObject(wire.NewRequest(wire.Int(0), wire.Initialize, initParams)), false)
	if err == nil {
		if reply := c.next(x); reply != nil && reply.Error == nil && c.send(ctx, wire.NewRequest(nil, wire.Initialized, nil)) == nil {
			return
		}
	}
	c.failure = notStarted("did not complete the MCP handshake; its connector's log may say why")
	c.pool.stopChild(c)
}

func (s *Stdio) hasSessionStream(key childKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streams[key].messages != nil
}

// sendOnSessionStream puts a message on its session's own stream, and reports whether there is one.
func (s *Stdio) sendOnSessionStream(c *child, message *wire.Reply) bool {
	s.mu.Lock()
	stream, open := s.streams[c.key]
	s.mu.Unlock()
	if open {
		c.deliver(stream, message)
	}
	return open
}
