package proxy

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

// responder writes a visit's answer: one JSON body, or an event stream once
// something has to go out ahead of the answer. Timers write to it too.
type responder struct {
	w         http.ResponseWriter
	control   *http.ResponseController
	canStream bool

	mu        sync.Mutex
	streaming bool
	closed    bool
	lastWrite time.Time
}

func newResponder(w http.ResponseWriter, request http.Header) *responder {
	accepted := strings.ToLower(strings.Join(request.Values("Accept"), ","))
	return &responder{w: w, control: http.NewResponseController(w), canStream: strings.Contains(accepted, "text/event-stream")}
}

func (o *responder) setHeader(name, value string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.streaming && !o.closed {
		o.w.Header().Set(name, value)
	}
}

// answer sends the last message, if its pieces hold anything. On a stream the status is long gone.
func (o *responder) answer(status int, pieces ...[]byte) {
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

func (o *responder) writeHeader(status int) {
	o.w.Header().Set("Cache-Control", "no-store")
	o.w.Header().Set("X-Content-Type-Options", "nosniff")
	o.w.WriteHeader(status)
}

// write ignores errors: a client that has left ends the request's context, and
// that is where the visit learns of it.
func (o *responder) write(pieces ...[]byte) {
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

// send passes events on at once, starting the stream if need be.
func (o *responder) send(events ...wire.Event) {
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

// notify sends a message ahead of the answer, and reports whether the client can take one.
func (o *responder) notify(message []byte) bool {
	if o.canStream {
		o.send(wire.Event{Type: "message", Data: message})
	}
	return o.canStream
}

// keepAlive sends a comment on a stream that has been quiet for the given time.
func (o *responder) keepAlive(quiet time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.streaming && !o.closed && time.Since(o.lastWrite) >= quiet {
		o.write(wire.Event{}.Append(nil))
	}
}

func (o *responder) isStreaming() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.streaming
}

// endWithoutAnswer is for a cancelled request, which must get no response.
func (o *responder) endWithoutAnswer() {
	if o.canStream {
		o.send()
	}
	o.answer(http.StatusAccepted, nil)
}

// close keeps late timers away from a finished response.
func (o *responder) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
}
