package upstreamtest

import (
	"fmt"
	"io"
	"net/http"
)

// Exchange is one request with the means to answer it.
type Exchange struct {
	Request
	W http.ResponseWriter
	// Gone is closed when the caller hangs up.
	Gone <-chan struct{}

	server    *Server
	session   *session
	streaming bool
}

// Response builds the response to this request.
func (x *Exchange) Response(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, x.ID, result)
}

// Result sends the response: as JSON, or as an event if something went before it.
func (x *Exchange) Result(result string) {
	if x.streaming {
		x.Send(x.Response(result))
	} else {
		x.Raw(http.StatusOK, "application/json", x.Response(result))
	}
}

// Fail answers with a JSON-RPC error.
func (x *Exchange) Fail(status, code int, message string) {
	id := string(x.ID)
	if id == "" {
		id = "null"
	}
	x.Raw(status, "application/json", fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, id, code, message))
}

// Raw answers with any body.
func (x *Exchange) Raw(status int, contentType, body string) {
	x.W.Header().Set("Content-Type", contentType)
	x.W.WriteHeader(status)
	_, _ = io.WriteString(x.W, body) // the caller may have left
}

// Send sends a message as an event, on the stream that the transport has for it.
func (x *Exchange) Send(message string) {
	if x.server.kind == OldSSE {
		x.session.events <- message
	} else {
		x.Write("event: message\ndata: " + message + "\n\n")
	}
}

// Write flushes text as part of an event stream.
func (x *Exchange) Write(text string) {
	x.streaming = true
	x.W.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(x.W, text) // the caller may have left
	x.W.(http.Flusher).Flush()
}

// Cut drops the connection without ending the response.
func (x *Exchange) Cut() { panic(http.ErrAbortHandler) }
