package upstream

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"toolgate/proxy/budget"
	"toolgate/proxy/wire"
)

// drainTime is how long a finished stream may take to end, so that its
// connection can be used again.
const drainTime = 100 * time.Millisecond

// Response is a server's answer, read as one body or event by event. All that
// comes out of it is bounded in size and free of the server's credentials.
type Response struct {
	Status int
	Header http.Header

	ctx      context.Context
	cancel   context.CancelCauseFunc
	silence  time.Duration
	watchdog *time.Timer
	redact   func([]byte) []byte
	maxBytes int
	length   int64
	body     io.Closer
	source   io.Reader
	events   *wire.EventReader
	// memory is what the last message holds of the team's budget.
	memory budget.Lease
	teamID string
	rates  *eventRates
	// lastBytes is the size of the last event, which is paid for only when another is wanted.
	lastBytes int
}

func newResponse(ctx context.Context, target *Target, silence time.Duration, maxBytes int, rates *eventRates) *Response {
	r := &Response{silence: silence, redact: target.redact, maxBytes: maxBytes, teamID: target.teamID, rates: rates}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	if silence > 0 {
		r.watchdog = time.AfterFunc(silence, func() {
			r.cancel(&Failure{Cause: TimedOut, What: fmt.Sprintf("sent nothing for %s", silence)})
		})
	}
	return r
}

func (r *Response) open(answer *http.Response) (err error) {
	r.Status = answer.StatusCode
	r.Header = answer.Header
	r.length = answer.ContentLength
	r.body = answer.Body
	r.source = answer.Body
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); {
	case encoding == "" || encoding == "identity" || r.length == 0:
	case encoding == "gzip":
		r.source, err = gzip.NewReader(answer.Body)
		r.length = -1
	default:
		err = &Failure{
			Cause:  NotMCP,
			Status: r.Status,
			What:   fmt.Sprintf("answered in the encoding %.20q, which was not asked for", encoding),
		}
	}
	return err
}

// Read feeds the event reader and tells the watchdog that the server is alive.
func (r *Response) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	if r.watchdog != nil && err == nil {
		r.watchdog.Reset(r.silence)
	}
	return n, err
}

func (r *Response) hasType(mediaType string) bool {
	given, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return strings.EqualFold(strings.TrimSpace(given), mediaType)
}

// OK reports whether the status is a success.
func (r *Response) OK() bool { return r.Status/100 == 2 }

// IsStream reports whether the answer is to be read with Next.
func (r *Response) IsStream() bool { return r.OK() && r.hasType("text/event-stream") }

// Body reads an answer that is not a stream.
func (r *Response) Body() ([]byte, error) {
	var body []byte
	var err error
	if r.length <= int64(r.maxBytes) {
		body, err = wire.ReadCounted(r, r.length, int64(r.maxBytes)+1, r.memory.AddAnswer)
	}
	if len(body) > r.maxBytes || r.length > int64(r.maxBytes) {
		err = wire.ErrEventTooLarge
	}
	if err != nil {
		return nil, describe(r.ctx, err, r.maxBytes)
	}
	return r.redact(bytes.TrimPrefix(body, []byte("\ufeff"))), nil
}

// Next reads a stream's next event. It returns io.EOF at a clean end, and a
// *Failure for any other.
func (r *Response) Next() (wire.Event, error) {
	r.memory.Release()
	if r.events == nil {
		r.events = wire.NewEventReader(wire.CountingReader{Source: r, Count: r.memory.AddAnswer}, r.maxBytes)
	} else {
		r.rates.wait(r.ctx, r.teamID, r.lastBytes)
	}
	event, err := r.events.Next()
	r.lastBytes = len(event.Data)
	if err != nil && !errors.Is(err, io.EOF) {
		return event, describe(r.ctx, err, r.maxBytes)
	}
	event.Data = r.redact(event.Data)
	return event, err
}

// NotMCP describes an answer that holds no JSON-RPC message.
func (r *Response) NotMCP() *Failure {
	if failure := turnedAway(r.Status, r.Header); failure != nil {
		return failure
	}
	what := "something that is not JSON-RPC"
	if r.hasType("text/html") {
		what = "a web page"
	}
	if r.Status/100 == 5 {
		return &Failure{Cause: Unreachable, Status: r.Status, What: fmt.Sprintf("failed with HTTP %d", r.Status)}
	}
	return &Failure{Cause: NotMCP, Status: r.Status, What: fmt.Sprintf("answered with %s (HTTP %d)", what, r.Status)}
}

// Drain gives a stream whose last message has been read a moment to end.
func (r *Response) Drain() {
	giveUp := time.AfterFunc(drainTime, func() { r.cancel(nil) })
	defer giveUp.Stop()
	_, _ = io.CopyN(io.Discard, r.source, 4096) // an error only costs the connection
}

// Close ends the request.
func (r *Response) Close() {
	if r.watchdog != nil {
		r.watchdog.Stop()
	}
	if r.body != nil {
		r.body.Close()
	}
	r.memory.ReleaseWith(r.ctx)
	r.cancel(nil)
}
