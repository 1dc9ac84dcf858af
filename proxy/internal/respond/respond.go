// Package respond writes the answer to one MCP request.
package respond

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"toolgate/proxy/wire"
)

// writeTimeout is how long a client may take to accept one message.
const writeTimeout = time.Minute

// Writer writes an answer: one JSON body, or an event stream once
// something has to go out ahead of the answer. Timers write to it too.
type Writer struct {
	w         http.ResponseWriter
	control   *http.ResponseController
	canStream bool

	mu        sync.Mutex
	streaming bool
	closed    bool
	lastWrite time.Time
}

// New returns a Writer for a request with these headers.
func New(w http.ResponseWriter, request http.Header) *Writer {
	accepted := strings.ToLower(strings.Join(request.Values("Accept"), ","))
	return &Writer{w: w, control: http.NewResponseController(w), canStream: strings.Contains(accepted, "text/event-stream")}
}

// CanStream reports whether the client accepts an event stream.
func (o *Writer) CanStream() bool { return o.canStream }

// SetHeader sets a header, unless the headers have been sent.
func (o *Writer) SetHeader(name, value string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.streaming && !o.closed {
		o.w.Header().Set(name, value)
	}
}

// Answer sends the last message, if its pieces hold anything. On a stream the status is long gone.
func (o *Writer) Answer(status int, pieces ...[]byte) {
	size := wire.Pieces(pieces).Len()
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.closed:
	case o.streaming && size > 0:
		o.write(wire.Event{Type: "message", Data: wire.Pieces(pieces).Join()}.Append(nil))
	case !o.streaming:
		header := o.w.Header()
		if size > 0 {
			header.Set("Content-Type", "application/json")
			header.Set("Content-Length", strconv.Itoa(size))
		}
		if status == http.StatusMethodNotAllowed {
			header.Set("Allow", "POST")
		}
		o.writeHeader(status)
		o.write(pieces...)
	}
	o.closed = true
}

func (o *Writer) writeHeader(status int) {
	o.w.Header().Set("Cache-Control", "no-store")
	o.w.Header().Set("X-Content-Type-Options", "nosniff")
	o.w.WriteHeader(status)
}

// write ignores errors: a client that has left ends the request's context, and
// that is where the handler learns of it.
func (o *Writer) write(pieces ...[]byte) {
	o.lastWrite = time.Now()
	// What fits the server's buffer cannot block.
	if o.streaming || wire.Pieces(pieces).Len() >= 2048 {
		_ = o.control.SetWriteDeadline(o.lastWrite.Add(writeTimeout))
		defer func() {
			_ = o.control.Flush()
			_ = o.control.SetWriteDeadline(time.Time{})
		}()
	}
	for _, piece := range pieces {
		_, _ = o.w.Write(piece)
	}
}

// Send passes events on at once, starting the stream if need be.
func (o *Writer) Send(events ...wire.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return
	}
	if !o.streaming {
		o.streaming = true
		o.w.Header().Set("Content-Type", "text/event-stream")
		o.w.Header().Set("X-Accel-Buffering", "no")
		o.writeHeader(http.StatusOK)
	}
	var data []byte
	for _, event := range events {
		data = event.Append(data)
	}
	o.write(data)
}

// Notify sends a message ahead of the answer, and reports whether the client can take one.
func (o *Writer) Notify(message []byte) bool {
	if o.canStream {
		o.Send(wire.Event{Type: "message", Data: message})
	}
	return o.canStream
}

// KeepAlive sends a comment on a stream that has been quiet for the given time.
func (o *Writer) KeepAlive(quiet time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.streaming && !o.closed && time.Since(o.lastWrite) >= quiet {
		o.write(wire.Event{}.Append(nil))
	}
}

// IsStreaming reports whether the event stream has begun.
func (o *Writer) IsStreaming() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.streaming
}

// EndWithoutAnswer is for a cancelled request, which must get no response.
func (o *Writer) EndWithoutAnswer() {
	if o.canStream {
		o.Send()
	}
	o.Answer(http.StatusAccepted, nil)
}

// Close keeps late timers away from a finished response.
func (o *Writer) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
}
