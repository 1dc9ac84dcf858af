package upstream

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/wire"
)

const (
	sseIdleTimeout = 30 * time.Minute
	// backlogSize bounds what waits for a reader, such as a request that a
	// server sends before the client has opened its stream.
	backlogSize = 32
	// maxQueuedBytes is the largest event that waits in a queue, where the team's budget does not count it.
	maxQueuedBytes = 8 << 10
	// maxBacklogBytes bounds what waits while there is no reader at all.
	maxBacklogBytes = 256 << 10
)

// sseConn is one connection of the old transport: messages go out as POSTs, and
// all that comes back shares one stream, which is sorted here.
type sseConn struct {
	client   *Client
	target   *Target
	endpoint *url.URL
	cookies  string
	ready    chan struct{}
	ctx      context.Context
	close    context.CancelFunc
	idle     *time.Timer

	mu      sync.Mutex
	readers []*sseReader
	backlog wire.Pieces
	allowed Access
	// unused is when the last reader left, or zero before the first has.
	unused time.Time
	// closedIdle says that the connection was closed for being idle, so its session may open another.
	closedIdle bool
}

func newSSEConn(client *Client, target *Target) *sseConn {
	direct := *target
	direct.transport = models.Streamable
	conn := &sseConn{client: client, target: &direct, ready: make(chan struct{}), allowed: target.allowed}
	conn.ctx, conn.close = context.WithCancel(context.Background())
	conn.idle = time.AfterFunc(sseIdleTimeout, func() {
		defer background.Recover(slog.Default(), "close an idle SSE connection")
		conn.closeIfIdle()
	})
	conn.watchAccess()
	return conn
}

// inUse reports whether a request or a client's stream is reading. The mutex must be held.
func (c *sseConn) inUse() bool {
	return slices.ContainsFunc(c.readers, func(r *sseReader) bool { return !r.standby })
}

func (c *sseConn) idleSince() (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unused, !c.inUse() && !c.unused.IsZero() && c.ctx.Err() == nil
}

// closeIfIdle closes a connection that is not in use, and reports whether it did.
func (c *sseConn) closeIfIdle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.inUse() && c.ctx.Err() == nil {
		c.closedIdle = true
		c.close()
	}
	return c.closedIdle
}

// touch postpones the idle timeout, and returns false if that has closed the connection already.
func (c *sseConn) touch(allowed Access) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.allowed = allowed
	if !c.unused.IsZero() && c.ctx.Err() == nil {
		c.unused = time.Now()
		c.idle.Reset(sseIdleTimeout)
	}
	return !c.closedIdle
}

// connect opens the stream, sends the initialize request and returns its response.
func (c *sseConn) connect(ctx context.Context, initialize wire.Object, raw []byte) ([]byte, error) {
	// The connection outlives this request, but not a request that gives up on it.
	defer context.AfterFunc(ctx, c.close)()
	giveUp := time.AfterFunc(probeTimeout, c.close)
	stream, err := c.client.openStream(c.ctx, c.target, Session{}, "", 0)
	if err == nil {
		err = c.readEndpoint(stream)
	}
	if !giveUp.Stop() {
		err = &Failure{Cause: TimedOut, What: "did not open its event stream in time"}
	}
	if err != nil {
		return nil, err
	}
	go c.dispatch(stream)
	reader := c.subscribe(ctx, initialize, false)
	defer reader.stop()
	if err := c.post(ctx, http.Header{}, raw); err != nil {
		return nil, err
	}
	for {
		if message, err := reader.next(); err != nil || message.last {
			return message.data, err
		}
	}
}

func (c *sseConn) readEndpoint(stream *Response) error {
	c.cookies = Cookies(stream.Header)
	// Redaction would damage an endpoint that repeats the key in the server's URL.
	stream.redact = secrets(nil).redact
	defer func() { stream.redact = c.target.redact }()
	for {
		event, err := stream.Next()
		if err == nil && event.Type == "" && event.Data == nil {
			continue
		}
		if err == nil && event.Type == "endpoint" {
			c.endpoint, err = c.target.url.Parse(strings.TrimSpace(string(event.Data)))
		}
		if err != nil || c.endpoint == nil || !SameOrigin(c.endpoint, c.target.url) {
			stream.Close()
			return &Failure{Cause: NotMCP, What: "opened an event stream but named no endpoint within its own origin"}
		}
		return nil
	}
}

func (c *sseConn) post(ctx context.Context, header http.Header, body []byte) error {
	header.Del(wire.HeaderSession) // it is the bridge's own
	if c.cookies != "" {
		header.Set("Cookie", c.cookies)
	}
	response, err := c.client.roundTrip(ctx, c.target, c.endpoint, Request{Method: http.MethodPost, Header: header, Body: body})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		_, _ = io.CopyN(io.Discard, response.Body, 1024) // frees the connection
		return nil
	}
	if response.StatusCode == http.StatusNotFound {
		c.close()
	}
	return &Failure{Cause: CutOff, What: fmt.Sprintf("refused the message with HTTP %d", response.StatusCode)}
}

func (c *sseConn) dispatch(stream *Response) {
	defer background.Recover(slog.Default(), "read an SSE server's stream")
	defer c.close()
	defer stream.Close()
	for {
		event, err := stream.Next()
		if err != nil {
			return
		}
		messages, _ := wire.ParseReplies(event.Data) // what cannot be read is not passed on
		for _, message := range messages {
			if reader := c.readerFor(message); reader != nil {
				reader.offer(message, len(event.Data) > maxQueuedBytes)
			}
		}
	}
}

// readerFor sends a response or progress to its request, and the rest to the
// session's own stream or, failing that, to the newest request.
func (c *sseConn) readerFor(message *wire.Reply) *sseReader {
	c.mu.Lock()
	defer c.mu.Unlock()
	matches := func(r *sseReader) bool { return r.id == nil }
	if message.IsResponse() {
		matches = func(r *sseReader) bool { return message.Answers(r.id) }
	} else if message.Method == wire.Progress {
		token := wire.IDKey(message.Params().Get(wire.MetaProgress))
		matches = func(r *sseReader) bool { return r.progress == token && token != "" }
	}
	for _, reader := range slices.Backward(c.readers) {
		if matches(reader) {
			return reader
		}
	}
	switch {
	case message.IsResponse() || message.Method == wire.Progress:
	case len(c.readers) > 0:
		return c.readers[len(c.readers)-1]
	case len(c.backlog) < backlogSize && c.backlog.Len()+len(message.Raw) <= maxBacklogBytes:
		c.backlog = append(c.backlog, slices.Clone(message.Raw))
	}
	return nil
}

// subscribe starts listening for what belongs to a request, or, for nil, to the session.
func (c *sseConn) subscribe(ctx context.Context, request wire.Object, standby bool) *sseReader {
	reader := &sseReader{conn: c, standby: standby, id: request.Get("id"), messages: make(chan sseMessage, backlogSize),
		progress: wire.IDKey(request.Object("params").Object("_meta").Get(wire.MetaProgress))}
	reader.ctx, reader.stop = context.WithCancel(ctx)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !standby {
		c.idle.Stop()
	}
	c.readers = append(c.readers, reader)
	for _, waiting := range c.backlog {
		reader.messages <- sseMessage{data: waiting}
	}
	c.backlog = nil
	context.AfterFunc(reader.ctx, func() { c.unsubscribe(reader) })
	return reader
}

func (c *sseConn) unsubscribe(reader *sseReader) {
	defer background.Recover(slog.Default(), "remove an SSE reader")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.readers = slices.DeleteFunc(c.readers, func(r *sseReader) bool { return r == reader })
	if !c.inUse() && c.ctx.Err() == nil {
		c.unused = time.Now()
		c.idle.Reset(sseIdleTimeout)
	}
}
