package connector

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"time"

	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	maxGreetingBytes = 1500
	// endedMemory is how long a session that was ended still answers 404.
	endedMemory = time.Hour
	// plainGreeting is for requests that come without a handshake.
	plainGreeting = `{"protocolVersion":"` + wire.RevisionLegacy + `","capabilities":{},"clientInfo":{"name":"toolgate","version":"1"}}`
)

// newSession returns an id that holds the client's greeting, so that a session outlives its
// process, and the connector's too.
func newSession(greeting wire.Value) string {
	if len(greeting) > maxGreetingBytes {
		object := wire.AsObject(greeting)
		greeting = wire.AsObject([]byte(plainGreeting)).With("protocolVersion", wire.String(object.Text("protocolVersion"))).
			With("capabilities", object.Object("capabilities").Without("experimental", "extensions").JSON()).JSON()
	}
	if len(greeting) > maxGreetingBytes {
		greeting = wire.Value(plainGreeting)
	}
	return rand.Text() + "." + base64.RawURLEncoding.EncodeToString(greeting)
}

// greetingOf returns the handshake that a seat's new child needs, and whether the seat is valid.
func (s *Stdio) greetingOf(at seat) (wire.Object, bool) {
	if at.modern {
		return nil, true
	}
	if at.session == "" {
		return wire.AsObject([]byte(plainGreeting)), true
	}
	_, encoded, _ := strings.Cut(at.session, ".")
	greeting, err := base64.RawURLEncoding.DecodeString(encoded)
	if !s.AllowRoots {
		greeting = without(greeting, "capabilities", "roots")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return wire.AsObject(greeting), err == nil && wire.Value(greeting).IsValid() && wire.AsObject(greeting) != nil && !s.ended[at]
}

func (s *Stdio) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message wire.Object
	if r.Method == http.MethodPost {
		message = wire.AsObject(readMessage(w, r, s.AllowRoots))
		if message == nil {
			return
		}
	}
	at := seat{agent: r.Header.Get(upstream.HeaderAgent), session: r.Header.Get(wire.HeaderSession)}
	if message.Text("method") == wire.Initialize && message.Has("id") {
		at.session = newSession(message.Object("params").JSON())
		s.call(w, r, at, nil, message)
		return
	}
	if wire.IsModern(r.Header.Get(wire.HeaderRevision)) || wire.IsModern(message.Object("params").Object("_meta").Text(wire.MetaRevision)) {
		at.session = ""
		at.modern = true
	}
	switch greeting, valid := s.greetingOf(at); {
	case !valid:
		refuse(w, http.StatusNotFound, message.Get("id"), "The session has ended.")
	case message.Has("method") && message.Has("id"):
		s.call(w, r, at, greeting, message)
	case message != nil:
		s.pass(r.Context(), at, message)
		w.WriteHeader(http.StatusAccepted)
	case r.Method == http.MethodGet && at.session != "":
		s.listen(w, r, at)
	case r.Method == http.MethodDelete && at.session != "":
		s.end(at)
		w.WriteHeader(http.StatusNoContent)
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

// call sends a request to the seat's child, starting one if it has none.
func (s *Stdio) call(w http.ResponseWriter, r *http.Request, at seat, greeting, request wire.Object) {
	streams := strings.Contains(r.Header.Get("Accept"), "text/event-stream") && request.Text("method") != wire.Initialize
	for retried := false; ; retried = true {
		c, failure := s.acquire(r.Context(), at, greeting)
		if failure != nil {
			failure.Report(w)
			return
		}
		x, err := c.ask(r.Context(), request, streams)
		if errors.Is(err, errUnsent) {
			s.dismiss(c)
		}
		if !errors.Is(err, errUnsent) || retried {
			s.follow(w, c, x)
			return
		}
		s.release(c)
	}
}

// follow passes on what belongs to an exchange, up to its response, and releases the child.
func (s *Stdio) follow(w http.ResponseWriter, c *child, x *exchange) {
	if x.method == wire.Listen {
		s.release(c) // a subscription does not keep other agents from a place
	} else {
		defer s.release(c)
	}
	for message := c.next(x); message != nil; message = c.next(x) {
		if message.IsResponse() && !isStreaming(w) {
			s.respond(w, c, x, message)
			return
		}
		sendEvents(w, wire.Event{Type: "message", Data: x.restore(message)})
		if message.IsResponse() {
			return
		}
	}
	select {
	case <-x.cancelled:
		c.doubt()
		sendEvents(w)
	case <-x.gone:
		if x.method == wire.Initialize || x.method == wire.Discover {
			s.dismissIfAlone(c)
			return
		}
		if c.seat.modern { // only there does leaving mean cancelling
			c.cancel(nil, func(other *exchange) bool { return other == x })
		}
		c.doubt()
	default:
		if !isStreaming(w) {
			(&upstream.Failure{Cause: upstream.CutOff, What: c.ending + " before it had answered; the next call starts it again"}).Report(w)
		}
	}
}

// respond gives a response the status and headers that it would have had over HTTP.
func (s *Stdio) respond(w http.ResponseWriter, c *child, x *exchange, response *wire.Reply) {
	status := http.StatusOK
	switch failure := response.Error; {
	case failure == nil && x.method == wire.Initialize:
		w.Header().Set(wire.HeaderSession, c.seat.session)
	case failure == nil:
	case x.method == wire.Initialize:
		s.dismiss(c)
	case !c.seat.modern:
	case failure.Code == wire.CodeUnsupportedRevision, failure.Code == wire.CodeMissingCapability:
		status = http.StatusBadRequest
	case x.method == wire.Discover:
		// The server is of the 2025 kind, and this tells the client to shake hands.
		status = http.StatusBadRequest
		s.dismissIfAlone(c)
	case failure.Code == wire.CodeMethodNotFound:
		status = http.StatusNotFound
	}
	answer(w, status, x.restore(response))
}

// pass hands on a notification or a response. It starts no child: a new one would not know what it is about.
func (s *Stdio) pass(ctx context.Context, at seat, message wire.Object) {
	c := s.running(at)
	params := message.Object("params")
	switch {
	case c == nil:
	case message.Text("method") == wire.Cancelled:
		c.cancel(params, func(x *exchange) bool { return sameID(x.clientID, params.Get("requestId")) })
	case message.Has("method") || c.wasAsked(message.Get("id")):
		_ = c.send(ctx, message.JSON()) // a child that has ended no longer needs it
	}
}

// listen serves a session's own stream.
func (s *Stdio) listen(w http.ResponseWriter, r *http.Request, at seat) {
	stream := newOutlet(r.Context())
	s.mu.Lock()
	s.streams[at] = stream
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.streams[at] == stream {
			delete(s.streams, at)
		}
	}()
	for sendEvents(w); ; {
		select {
		case message := <-stream.messages:
			sendEvents(w, wire.Event{Type: "message", Data: message.Raw})
		case <-stream.gone:
			return
		}
	}
}

func (s *Stdio) end(at seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.children[at]; c != nil {
		s.drop(c)
	}
	s.ended[at] = true
	time.AfterFunc(endedMemory, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.ended, at)
	})
}
