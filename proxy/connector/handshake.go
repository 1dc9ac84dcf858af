package connector

import (
	"context"
	"time"

	"toolgate/proxy/wire"
)

// handshakeTimeout is how long a child may take to start and answer the handshake.
const handshakeTimeout = time.Minute

// ask makes a request of the connector's own. It returns nil if the child ends first, or ctx does.
func (c *child) ask(ctx context.Context, method string, params wire.Object) *wire.Reply {
	// A write fails only if one of the two has ended, which next waits for.
	x, _ := c.sendRequest(ctx, wire.AsObject(wire.NewRequest(wire.Int(0), method, params)), false)
	return c.next(x)
}

func discoverParams() wire.Object {
	meta := wire.Fields(wire.MetaRevision, wire.String(wire.RevisionModern)).With(wire.MetaCapabilities, wire.Value("{}"))
	return wire.Fields("_meta", meta.JSON())
}

// becomeReady lets the requests that wait for a new child go on, however its handshake ends.
func (c *child) becomeReady(ctx context.Context, n need) {
	defer close(c.ready)
	if !c.guard("making the handshake", func() { c.handshake(ctx, n) }) {
		c.greeting = nil
		c.failure = notStarted(brokeConnector)
	}
}

// handshake prepares a new child for requests, or sets its failure.
func (c *child) handshake(ctx context.Context, n need) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	switch {
	case !c.key.modern:
		c.greeting = c.ask(ctx, wire.Initialize, n.initParams)
	case c.crowded.Load(), c.key.shared:
		// A call is never repeated, so whether a second copy can run has to be found out
		// before one is sent. A list needs to know whether the server is still starting.
		c.greeting = c.ask(ctx, wire.Discover, discoverParams())
	default:
		return
	}
	refused := c.greeting != nil && c.greeting.Error != nil
	if refused {
		c.mayRetry = c.pool.noteRefusal(c, n)
	} else if c.greeting != nil {
		c.pool.noteAccepted(n)
	}
	switch {
	case c.greeting == nil && c.hasEnded():
		c.failure = notStarted("%s before it had answered the MCP handshake; its connector's log may say why", c.exitReason)
		c.mayRetry = c.pool.noteConflict(c, n)
	case c.key.modern && c.greeting != nil && !c.mayRetry:
	case c.greeting == nil, refused:
		c.failure = notStarted("did not complete the MCP handshake; its connector's log may say why")
		c.pool.stopChild(c, "")
	case n.clientFinishes:
		c.awaitsInitialized.Store(true)
	default:
		_ = c.send(ctx, wire.NewRequest(nil, wire.Initialized, nil)) // if the child has ended, the next request finds out
	}
}

func (c *child) isReady() bool  { return isClosed(c.ready) }
func (c *child) hasEnded() bool { return isClosed(c.done) }

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

// refusedHandshake is a server's own error for initialize, which its client should see as it is.
type refusedHandshake struct {
	error
	response *wire.Reply
}

func (r refusedHandshake) Unwrap() error { return r.error }

// unansweredHandshake is the failure of a process that started, and ended without an answer.
type unansweredHandshake struct{ error }

func (u unansweredHandshake) Unwrap() error { return u.error }
