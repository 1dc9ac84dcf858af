package upstream

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"toolgate/models"
	"toolgate/proxy/wire"
)

const (
	lineIdleTime = 30 * time.Minute
	// backlogSize bounds what waits for a reader, such as a request that a
	// server sends before the client has opened its stream.
	backlogSize = 32
)

// sseLine is one connection of the old transport: messages go out as POSTs, and
// all that comes back shares one stream, which is sorted here.
type sseLine struct {
	client   *Client
	target   *Target
	endpoint *url.URL
	ready    chan struct{}
	ctx      context.Context
	close    context.CancelFunc
	idle     *time.Timer

	mu      sync.Mutex
	readers []*lineReader
	backlog [][]byte
	// unused is when the last reader left, or zero before the first has.
	unused time.Time
	// resting says that the line was closed for being idle, so its session may open another.
	resting bool
}

func newSSELine(client *Client, target *Target) *sseLine {
	direct := *target
	direct.transport = models.Streamable
	line := &sseLine{client: client, target: &direct, ready: make(chan struct{})}
	line.ctx, line.close = context.WithCancel(context.Background())
	line.idle = time.AfterFunc(lineIdleTime, func() { line.rest() })
	return line
}

func (l *sseLine) idleSince() (time.Time, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.unused, len(l.readers) == 0 && !l.unused.IsZero() && l.ctx.Err() == nil
}

// rest closes a line that nobody reads, and reports whether it did.
func (l *sseLine) rest() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.readers) == 0 && l.ctx.Err() == nil {
		l.resting = true
		l.close()
	}
	return l.resting
}

// wake keeps the line from resting for now, and returns false if it already does.
func (l *sseLine) wake() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.unused.IsZero() && l.ctx.Err() == nil {
		l.unused = time.Now()
		l.idle.Reset(lineIdleTime)
	}
	return !l.resting
}

// connect opens the stream, sends the initialize request and returns its response.
func (l *sseLine) connect(ctx context.Context, initialize wire.Object, raw []byte) ([]byte, error) {
	// The line outlives this request, but not a request that gives up on it.
	defer context.AfterFunc(ctx, l.close)()
	giveUp := time.AfterFunc(probeSilence, l.close)
	stream, err := l.client.openStream(l.ctx, l.target, Session{}, "", 0)
	if err == nil {
		err = l.readEndpoint(stream)
	}
	if !giveUp.Stop() {
		err = &Failure{Cause: TimedOut, What: "did not open its event stream in time"}
	}
	if err != nil {
		return nil, err
	}
	go l.sort(stream)
	reader := l.expect(ctx, initialize)
	defer reader.stop()
	if err := l.post(ctx, http.Header{}, raw); err != nil {
		return nil, err
	}
	for {
		if message, err := reader.next(); err != nil || message.last {
			return message.data, err
		}
	}
}

func (l *sseLine) readEndpoint(stream *Response) error {
	// Redaction would damage an endpoint that repeats the key in the server's URL.
	stream.redact = secrets(nil).redact
	defer func() { stream.redact = l.target.redact }()
	for {
		event, err := stream.Next()
		if err == nil && event.Type == "" && event.Data == nil {
			continue
		}
		if err == nil && event.Type == "endpoint" {
			l.endpoint, err = l.target.url.Parse(strings.TrimSpace(string(event.Data)))
		}
		if err != nil || l.endpoint == nil || !SameOrigin(l.endpoint, l.target.url) {
			stream.Close()
			return &Failure{Cause: NotMCP, What: "opened an event stream but named no endpoint within its own origin"}
		}
		return nil
	}
}

func (l *sseLine) post(ctx context.Context, header http.Header, body []byte) error {
	header.Del(wire.HeaderSession) // it is the bridge's own
	response, err := l.client.roundTrip(ctx, l.target, l.endpoint, Request{Method: http.MethodPost, Header: header, Body: body})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		_, _ = io.CopyN(io.Discard, response.Body, 1024) // frees the connection
		return nil
	}
	if response.StatusCode == http.StatusNotFound {
		l.close()
	}
	return &Failure{Cause: CutOff, What: fmt.Sprintf("refused the message with HTTP %d", response.StatusCode)}
}

func (l *sseLine) sort(stream *Response) {
	defer l.close()
	defer stream.Close()
	for {
		event, err := stream.Next()
		if err != nil {
			return
		}
		messages, _ := wire.ParseReplies(event.Data) // what cannot be read is not passed on
		for _, message := range messages {
			if reader := l.readerFor(message); reader != nil {
				select {
				case reader.messages <- lineMessage{data: message.Raw, last: message.IsResponse()}:
				case <-reader.ctx.Done():
				case <-l.ctx.Done():
				}
			}
		}
	}
}

// readerFor sends a response or progress to its request, and the rest to the
// session's own stream or, failing that, to the newest request.
func (l *sseLine) readerFor(message *wire.Reply) *lineReader {
	l.mu.Lock()
	defer l.mu.Unlock()
	matches := func(r *lineReader) bool { return r.id == nil }
	if message.IsResponse() {
		matches = func(r *lineReader) bool { return message.Answers(r.id) }
	} else if message.Method == wire.Progress {
		token := wire.IDKey(message.Params().Get(wire.MetaProgress))
		matches = func(r *lineReader) bool { return r.progress == token && token != "" }
	}
	for _, reader := range slices.Backward(l.readers) {
		if matches(reader) {
			return reader
		}
	}
	switch {
	case message.IsResponse() || message.Method == wire.Progress:
	case len(l.readers) > 0:
		return l.readers[len(l.readers)-1]
	case len(l.backlog) < backlogSize:
		l.backlog = append(l.backlog, message.Raw)
	}
	return nil
}

// expect starts listening for what belongs to a request, or, for nil, to the session.
func (l *sseLine) expect(ctx context.Context, request wire.Object) *lineReader {
	reader := &lineReader{line: l, id: request.Get("id"), messages: make(chan lineMessage, backlogSize),
		progress: wire.IDKey(request.Object("params").Object("_meta").Get(wire.MetaProgress))}
	reader.ctx, reader.stop = context.WithCancel(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle.Stop()
	l.readers = append(l.readers, reader)
	for _, waiting := range l.backlog {
		reader.messages <- lineMessage{data: waiting}
	}
	l.backlog = nil
	context.AfterFunc(reader.ctx, func() { l.forget(reader) })
	return reader
}

func (l *sseLine) forget(reader *lineReader) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.readers = slices.DeleteFunc(l.readers, func(r *lineReader) bool { return r == reader })
	if len(l.readers) == 0 && l.ctx.Err() == nil {
		l.unused = time.Now()
		l.idle.Reset(lineIdleTime)
	}
}
