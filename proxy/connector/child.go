package connector

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	// messageBuffer is how many messages may wait for a slow reader before the child has to.
	messageBuffer     = 64
	maxServerRequests = 1024
)

// child is one process of the server, with the requests that wait for it.
type child struct {
	pool *Stdio
	// key changes, under the pool's mutex, when a client adopts a shared child that nobody is using.
	key        childKey
	initParams wire.Object
	// ready is closed once it has started and been initialized, or failure is set.
	ready   chan struct{}
	failure *upstream.Failure
	// greeting is the response to the handshake, and mayRetry says that another copy may have caused the failure.
	greeting *wire.Reply
	mayRetry bool
	// crowded says that it was started beside another, before that was known to work.
	crowded           atomic.Bool
	awaitsInitialized atomic.Bool

	process *process
	writes  chan write
	// done is closed when its output has ended. exitReason then says how.
	done       chan struct{}
	exitReason string
	quit       context.CancelFunc
	// probedAt is when it was probed, until it sends any message.
	probedAt atomic.Pointer[time.Time]

	// The pool's mutex guards these.
	// started is set by its first response, works by its first result, and stateful by its first call.
	started, works, stateful bool
	users                    int
	startedAt, lastUsed      time.Time
	idle                     *time.Timer

	mu      sync.Mutex
	nextID  int64
	pending []*exchange
	// serverRequests holds the ids of the child's own requests that a client may answer.
	serverRequests map[string]bool
}

// responseStream is an open response that can take messages.
type responseStream struct {
	messages chan *wire.Reply
	gone     <-chan struct{}
}

func newResponseStream(ctx context.Context) responseStream {
	return responseStream{make(chan *wire.Reply, messageBuffer), ctx.Done()}
}

func (o responseStream) isOpen() bool {
	select {
	case <-o.gone:
		return false
	default:
		return true
	}
}

// exchange is a request that the child has not answered. The child sees an id of the
// connector's own, since an agent's clients may all use the same ones.
type exchange struct {
	responseStream
	method       string
	id, clientID wire.Value
	// token is the progress token as the child sees it.
	token, clientToken wire.Value
	streams            bool
	cursor             string
	cancelled          chan struct{}
	recovered          atomic.Bool
}

type write struct {
	line   []byte
	result chan error
}

// errUnsent means that the child had ended before a message could reach it.
var errUnsent = errors.New("the process has ended")

func (c *child) send(ctx context.Context, message []byte) error {
	// Valid JSON has line breaks only between its tokens.
	line := append(bytes.ReplaceAll(bytes.ReplaceAll(message, []byte("\n"), []byte(" ")), []byte("\r"), []byte(" ")), '\n')
	w := write{line, make(chan error, 1)}
	select {
	case c.writes <- w:
	case <-c.done:
		return errUnsent
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-w.result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *child) writeAll() {
	for {
		select {
		case w := <-c.writes:
			err := errors.New(brokeConnector) // not errUnsent, since the line may have been written
			c.guard("writing to the server", func() { err = c.writeLine(w.line) })
			w.result <- err
		case <-c.done:
			return
		}
	}
}

func (c *child) writeLine(line []byte) error {
	n, err := c.process.stdin.Write(line)
	if err != nil && n == 0 {
		return errUnsent
	}
	return err
}

// sendAsync sends a message that nobody waits for.
func (c *child) sendAsync(message []byte) {
	go c.guard("sending a message", func() { _ = c.send(context.Background(), message) }) // it fails only if the child has ended
}

// sendRequest sends a request. What belongs to it arrives in the exchange.
func (c *child) sendRequest(ctx context.Context, request wire.Object, streams bool) (*exchange, error) {
	params := request.Object("params")
	meta := params.Object("_meta")
	x := &exchange{responseStream: newResponseStream(ctx), method: request.Text("method"), clientID: request.Get("id"), streams: streams,
		token: meta.Get(wire.MetaProgress), clientToken: meta.Get(wire.MetaProgress), cancelled: make(chan struct{}),
		cursor: params.Text("cursor")}
	c.mu.Lock()
	c.nextID++
	x.id = wire.Int(c.nextID)
	c.mu.Unlock()
	if x.token != nil && c.key.session == "" {
		x.token = x.id
		request = request.With("params", params.With("_meta", meta.With(wire.MetaProgress, x.token).JSON()).JSON())
	}
	c.mu.Lock()
	c.pending = append(c.pending, x)
	c.mu.Unlock()
	return x, c.send(ctx, request.With("id", x.id).JSON())
}

// next waits for an exchange's next message. It returns nil if none will come.
func (c *child) next(x *exchange) *wire.Reply {
	select {
	case message := <-x.messages:
		return message
	case <-x.gone:
	case <-x.cancelled:
	case <-c.done:
		if len(x.messages) > 0 {
			return <-x.messages
		}
	}
	return nil
}

// find returns the newest exchange that matches, and takes it off the list if it is over.
func (c *child) find(over bool, matches func(*exchange) bool) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, x := range slices.Backward(c.pending) {
		if matches(x) {
			if over {
				c.pending = slices.Delete(c.pending, i, i+1)
			}
			return x
		}
	}
	return nil
}

func sameID(a, b wire.Value) bool { return a != nil && b != nil && wire.IDKey(a) == wire.IDKey(b) }

// cancel tells the child to drop a request.
func (c *child) cancel(params wire.Object, matches func(*exchange) bool) {
	if x := c.find(true, matches); x != nil {
		close(x.cancelled)
		c.sendAsync(wire.NewRequest(nil, wire.Cancelled, params.With("requestId", x.id)))
	}
}

// probe checks that the child still answers, after a caller has given up. Any message will do, an error too.
func (c *child) probe() {
	if !c.probedAt.CompareAndSwap(nil, new(time.Now())) {
		return
	}
	id := wire.String("toolgate-alive")
	if c.key.modern {
		c.sendAsync(wire.NewRequest(id, wire.Discover, discoverParams()))
	} else {
		c.sendAsync(wire.NewRequest(id, wire.Ping, nil))
	}
}

func (c *child) isHung(timeout time.Duration) bool {
	since := c.probedAt.Load()
	return since != nil && time.Since(*since) > timeout
}

// takeServerRequest reports, once, whether a client's response answers a request of the child's.
func (c *child) takeServerRequest(id wire.Value) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.serverRequests, wire.IDKey(id))
	return c.serverRequests[wire.IDKey(id)]
}

// route finds the response that a message of the child's belongs on.
func (c *child) route(message *wire.Reply) {
	params := message.Params()
	subscription := params.Object("_meta").Get(wire.MetaSubscription)
	var x *exchange
	switch {
	case message.IsResponse():
		x = c.find(true, func(x *exchange) bool { return sameID(x.id, message.ID) })
		if x != nil {
			c.pool.noteStarted(c, message)
			c.pool.remember(c, x, message)
		}
	case subscription != nil:
		x = c.find(false, func(x *exchange) bool { return x.streams && sameID(x.id, subscription) })
	case message.Method == wire.Progress:
		x = c.find(false, func(x *exchange) bool { return x.streams && sameID(x.token, params.Get(wire.MetaProgress)) })
	case message.ID != nil && !c.acceptServerRequest(message):
		return
	case message.ID != nil, message.Method == "notifications/message", message.Method == wire.Cancelled, !c.pool.hasSessionStream(c):
		// Over stdio nothing says which request these belong to.
		x = c.find(false, func(x *exchange) bool { return x.streams && x.isOpen() && x.method != wire.Listen })
	}
	switch {
	case x != nil:
		c.deliver(x.responseStream, message)
	case message.IsResponse(), subscription != nil:
	case !c.pool.sendOnSessionStream(c, message) && message.ID != nil:
		c.takeServerRequest(message.ID)
		c.sendAsync(
			wire.NewError(
				message.ID,
				&wire.Error{Code: wire.CodeInternal, Message: "No client is there to answer " + message.Method + "."},
			),
		)
	}
}

// acceptServerRequest notes a request of the child's for the client, or answers it here.
func (c *child) acceptServerRequest(request *wire.Reply) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case request.Method == wire.Ping:
		c.sendAsync(wire.NewResult(request.ID, wire.Object{}))
	case request.Method == "roots/list" && !c.pool.AllowRoots, len(c.serverRequests) >= maxServerRequests:
		c.sendAsync(
			wire.NewError(
				request.ID,
				&wire.Error{Code: wire.CodeMethodNotFound, Message: "The connector does not pass " + request.Method + " on."},
			),
		)
	default:
		c.serverRequests[wire.IDKey(request.ID)] = true
		return true
	}
	return false
}

func (c *child) deliver(to responseStream, message *wire.Reply) {
	select {
	case to.messages <- message:
	case <-to.gone:
	}
}

// restore returns a message as the client knows its request.
func (x *exchange) restore(message *wire.Reply) []byte {
	envelope := message.Envelope
	part := "params"
	if message.IsResponse() {
		envelope = envelope.With("id", x.clientID)
		part = "result"
	}
	if message.Method == wire.Progress {
		envelope = envelope.With(part, message.Params().With(wire.MetaProgress, x.clientToken).JSON())
	}
	if x.method == wire.Listen {
		if body := envelope.Object(part); body.Object("_meta").Has(wire.MetaSubscription) {
			envelope = envelope.With(part, body.With("_meta", body.Object("_meta").With(wire.MetaSubscription, x.clientID).JSON()).JSON())
		}
	}
	return envelope.JSON()
}
