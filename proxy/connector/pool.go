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
	// greetingTimeout is how long a restarted child may take over the handshake.
	greetingTimeout = time.Minute
	// hangPatience is how long a child may owe a sign of life before a request replaces it.
	hangPatience = 45 * time.Second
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

// seat is whom a child serves. No two agents share one, and no two sessions.
type seat struct {
	agent string
	// session is "" for an agent's requests that have none.
	session string
	modern  bool
}

// Stdio serves a command over Streamable HTTP, with a process for each seat.
type Stdio struct {
	StdioConfig
	ctx  context.Context
	stop context.CancelFunc
	// places holds a token for each process, until it has really ended.
	places     chan struct{}
	lives      sync.WaitGroup
	strayLines atomic.Int64
	patience   time.Duration

	mu       sync.Mutex
	children map[seat]*child
	// streams are the sessions' own. They outlive their children, and start none.
	streams map[seat]outlet
	ended   map[seat]bool
}

// NewStdio starts no process until a request needs one. Close ends them all.
func NewStdio(config StdioConfig) *Stdio {
	s := &Stdio{StdioConfig: config, places: make(chan struct{}, config.MaxChildren), patience: hangPatience,
		children: map[seat]*child{}, streams: map[seat]outlet{}, ended: map[seat]bool{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Close returns when no process is left.
func (s *Stdio) Close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.lives.Wait()
}

func notStarted(format string, args ...any) *upstream.Failure {
	return &upstream.Failure{Cause: upstream.Unreachable, NeverSent: true, What: fmt.Sprintf(format, args...)}
}

// acquire returns the seat's child, until release. A new one is greeted first, unless greeting is nil.
func (s *Stdio) acquire(ctx context.Context, at seat, greeting wire.Object) (*child, *upstream.Failure) {
	c, failure := s.claim(at, greeting)
	if failure != nil {
		return nil, failure
	}
	select {
	case <-c.ready:
		failure = c.failure
	case <-ctx.Done():
		failure = notStarted("was still starting when the caller left")
	}
	if failure != nil {
		s.release(c)
		return nil, failure
	}
	return c, nil
}

func (s *Stdio) claim(at seat, greeting wire.Object) (*child, *upstream.Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.children[at]
	// Each request counts as use, so a child that hangs would otherwise never be reaped.
	if c != nil && c.users == 0 && c.hangs(s.patience) {
		s.Log.Print("The server has stopped answering, so it is started again.")
		s.drop(c)
		c = nil
	}
	switch {
	case s.ctx.Err() != nil:
		return nil, notStarted("is away: its connector is stopping")
	case c != nil:
	case len(s.children) >= s.MaxChildren && !s.dropLongestIdle():
		failure := notStarted("is busy: all %d processes that its connector may run (--max-children) are in a call", s.MaxChildren)
		failure.Cause = upstream.TimedOut // it is not down
		return nil, failure
	default:
		ctx, quit := context.WithCancel(s.ctx)
		c = &child{
			pool:   s,
			seat:   at,
			quit:   quit,
			ready:  make(chan struct{}),
			done:   make(chan struct{}),
			writes: make(chan write),
			asked:  map[string]bool{},
		}
		c.nextID = rand.Int64N(1 << 30) // so that no id in a log line is taken for one of ours
		c.idle = time.AfterFunc(s.Idle, func() { s.reap(c) })
		s.children[at] = c
		s.lives.Go(func() { s.live(ctx, c, greeting) })
	}
	c.users++
	return c, nil
}

func (s *Stdio) release(c *child) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.users--
	c.lastUsed = time.Now()
	if s.children[c.seat] == c {
		c.idle.Reset(s.Idle)
	}
}

// running returns the seat's child if it has one that has started.
func (s *Stdio) running(at seat) *child {
	s.mu.Lock()
	c := s.children[at]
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

// drop must be called with the mutex held.
func (s *Stdio) drop(c *child) {
	if s.children[c.seat] == c {
		delete(s.children, c.seat)
	}
	c.idle.Stop()
	c.quit()
}

func (s *Stdio) dismiss(c *child) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop(c)
}

// dismissIfAlone is dismiss, unless another request than the caller's is using the child.
func (s *Stdio) dismissIfAlone(c *child) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.users == 1 {
		s.drop(c)
	}
}

// dropLongestIdle makes room, since many clients never end their sessions.
func (s *Stdio) dropLongestIdle() bool {
	var longest *child
	for _, c := range s.children {
		if c.users == 0 && (longest == nil || c.lastUsed.Before(longest.lastUsed)) {
			longest = c
		}
	}
	if longest != nil {
		s.drop(longest)
	}
	return longest != nil
}

func (s *Stdio) reap(c *child) {
	// Its client would only subscribe again, and so start another.
	subscribed := c.find(false, func(x *exchange) bool { return x.method == wire.Listen && x.isOpen() }) != nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if subscribed && s.children[c.seat] == c {
		c.idle.Reset(s.Idle)
	} else if c.users == 0 {
		s.drop(c)
	}
}

// live is a child's whole life, from waiting for a place to giving it back.
func (s *Stdio) live(ctx context.Context, c *child, greeting wire.Object) {
	defer close(c.done)
	defer s.dismiss(c)
	var err error
	select {
	case s.places <- struct{}{}:
		defer func() { <-s.places }()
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
	go c.greet(ctx, greeting)
	trouble := c.readAll()
	expected := ctx.Err() != nil
	s.dismiss(c)
	c.process.stop()
	c.ending = cmp.Or(trouble, fmt.Sprintf("ended (%s)", c.process.state))
	if !expected {
		s.Log.Printf("The server %s. The next request starts it again.", c.ending)
	}
}

// greet repeats a session's handshake, so that its client need not know of a restart.
func (c *child) greet(ctx context.Context, greeting wire.Object) {
	defer close(c.ready)
	if greeting == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	x, err := c.ask(ctx, wire.AsObject(wire.NewRequest(wire.Int(0), wire.Initialize, greeting)), false)
	if err == nil {
		if reply := c.next(x); reply != nil && reply.Error == nil && c.send(ctx, wire.NewRequest(nil, wire.Initialized, nil)) == nil {
			return
		}
	}
	c.failure = notStarted("did not get through the MCP handshake; its connector's log may say why")
	c.pool.dismiss(c)
}

func (s *Stdio) isListenedTo(at seat) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streams[at].messages != nil
}

// announce puts a message on its session's own stream, and reports whether there is one.
func (s *Stdio) announce(c *child, message *wire.Reply) bool {
	s.mu.Lock()
	stream, open := s.streams[c.seat]
	s.mu.Unlock()
	if open {
		c.deliver(stream, message)
	}
	return open
}
