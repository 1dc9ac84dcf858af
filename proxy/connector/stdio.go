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
	maxInitParamsBytes = 1500
	// endedSessionTTL is how long a session that was ended still answers 404.
	endedSessionTTL = time.Hour
	// defaultInitParams is for requests that come without a handshake.
	defaultInitParams = `{"protocolVersion":"` + wire.RevisionLegacy + `","capabilities":{},"clientInfo":{"name":"toolgate","version":"1"}}`
)

// newSession returns an id that holds the client's initialize params, so that a session outlives its
// process, and the connector's too. It starts with the connector's run.
func (s *Stdio) newSession(initParams wire.Value) string {
	if len(initParams) > maxInitParamsBytes {
		object := wire.AsObject(initParams)
		initParams = wire.AsObject([]byte(defaultInitParams)).With("protocolVersion", wire.String(object.Text("protocolVersion"))).
			With("capabilities", object.Object("capabilities").Without("experimental", "extensions").JSON()).JSON()
	}
	if len(initParams) > maxInitParamsBytes {
		initParams = wire.Value(defaultInitParams)
	}
	return s.run + rand.Text() + "." + base64.RawURLEncoding.EncodeToString(initParams)
}

// initParamsOf returns the handshake that a new child needs, and whether the key is valid.
func (s *Stdio) initParamsOf(key childKey) (wire.Object, bool) {
	if key.modern {
		return nil, true
	}
	if key.session == "" {
		return wire.AsObject([]byte(defaultInitParams)), true
	}
	_, encoded, _ := strings.Cut(key.session, ".")
	initParams, err := base64.RawURLEncoding.DecodeString(encoded)
	if !s.AllowRoots {
		initParams = without(initParams, "capabilities", "roots")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return wire.AsObject(initParams), err == nil && wire.Value(initParams).IsValid() && wire.AsObject(initParams) != nil && !s.ended[key]
}

func (s *Stdio) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var message wire.Object
	if r.Method == http.MethodPost {
		message = wire.AsObject(readMessage(w, r, s.AllowRoots))
		if message == nil {
			return
		}
	}
	key := childKey{agent: r.Header.Get(upstream.HeaderAgent), session: r.Header.Get(wire.HeaderSession)}
	if message.Text("method") == wire.Initialize && message.Has("id") {
		key.session = s.newSession(message.Object("params").JSON())
		s.list(w, r, need{key: key, initParams: message.Object("params"), clientFinishes: true}, message)
		return
	}
	if wire.IsModern(r.Header.Get(wire.HeaderRevision)) || wire.IsModern(message.Object("params").Object("_meta").Text(wire.MetaRevision)) {
		key.session = ""
		key.modern = true
	}
	switch initParams, valid := s.initParamsOf(key); {
	case !valid:
		refuse(w, http.StatusNotFound, message.Get("id"), "The session has ended.")
	case message.Has("method") && message.Has("id"):
		s.serveRequest(w, r, need{key: key, initParams: initParams}, message)
	case message != nil:
		s.forwardMessage(r.Context(), key, message)
		w.WriteHeader(http.StatusAccepted)
	case r.Method == http.MethodGet && key.session != "":
		s.listen(w, r, key)
	case r.Method == http.MethodDelete && key.session != "":
		s.end(key)
		w.WriteHeader(http.StatusNoContent)
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

func (s *Stdio) serveRequest(w http.ResponseWriter, r *http.Request, n need, request wire.Object) {
	switch method := request.Text("method"); {
	case isList(method), method == wire.Discover && n.key.modern:
		s.list(w, r, n, request)
	case method == wire.Ping && !n.key.modern && s.running(n.key) == nil:
		answer(w, http.StatusOK, wire.NewResult(request.Get("id"), wire.Object{}))
	default:
		n.stateful = usesState(method)
		if n.stateful {
			n.lastRun = r.Header.Get(upstream.HeaderLastRun)
			w.Header().Set(upstream.HeaderLastRun, s.run)
		}
		s.call(w, r, n, request)
	}
}

func acceptsStream(r *http.Request) bool {
	return strings.Contains(r.Header.Get("Accept"), "text/event-stream")
}

// call sends a request to the client's own child, starting one if it has none.
func (s *Stdio) call(w http.ResponseWriter, r *http.Request, n need, request wire.Object) {
	for retried := false; ; retried = true {
		c, err := s.acquire(r.Context(), n)
		if err != nil {
			s.report(w, err)
			return
		}
		x, err := c.sendRequest(r.Context(), request, acceptsStream(r))
		if errors.Is(err, errUnsent) {
			s.stopChild(c, endedByItself)
		}
		if !errors.Is(err, errUnsent) || retried {
			s.relayReplies(w, c, x)
			return
		}
		s.release(c)
	}
}

// relayReplies passes on what belongs to an exchange, up to its response, and releases the child.
func (s *Stdio) relayReplies(w http.ResponseWriter, c *child, x *exchange) {
	if x.method == wire.Listen {
		s.release(c) // a subscription does not keep other agents from a slot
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
		c.probe()
		sendEvents(w)
	case <-x.gone:
		if x.method == wire.Discover {
			s.stopChildIfUnused(c)
			return
		}
		if c.key.modern { // only there does leaving mean cancelling
			c.cancel(nil, func(other *exchange) bool { return other == x })
		}
		c.probe()
	default:
		if isStreaming(w) {
			return
		}
		what := c.exitReason + " before it had answered; the next call starts it again"
		if usesState(x.method) {
			what += ", without any state that your earlier calls set up"
			s.noteTold(c.key)
		}
		failure := &upstream.Failure{Cause: upstream.CutOff, What: what}
		failure.Report(w)
	}
}

func (s *Stdio) respond(w http.ResponseWriter, c *child, x *exchange, response *wire.Reply) {
	if x.method == wire.Discover && response.Error != nil {
		s.stopChildIfUnused(c)
	}
	writeResponse(w, c.key, x.method, response, x.restore(response))
}

// writeResponse gives a response the status and headers that it would have had over HTTP.
func writeResponse(w http.ResponseWriter, key childKey, method string, response *wire.Reply, body []byte) {
	status := http.StatusOK
	switch failure := response.Error; {
	case failure == nil && method == wire.Initialize:
		w.Header().Set(wire.HeaderSession, key.session)
	case failure == nil, !key.modern:
	case failure.Code == wire.CodeUnsupportedRevision, failure.Code == wire.CodeMissingCapability:
		status = http.StatusBadRequest
	case method == wire.Discover:
		// The server is of the 2025 kind, and this tells the client to send initialize.
		status = http.StatusBadRequest
	case failure.Code == wire.CodeMethodNotFound:
		status = http.StatusNotFound
	}
	answer(w, status, body)
}

// forwardMessage hands on a notification or a response. It starts no child: a new one would not know what it is about.
func (s *Stdio) forwardMessage(ctx context.Context, key childKey, message wire.Object) {
	c := s.running(key)
	params := message.Object("params")
	switch {
	case c == nil:
	case message.Text("method") == wire.Initialized && !c.awaitsInitialized.Swap(false): // the connector has sent it
	case message.Text("method") == wire.Cancelled:
		c.cancel(params, func(x *exchange) bool { return sameID(x.clientID, params.Get("requestId")) })
	case message.Has("method") || c.takeServerRequest(message.Get("id")):
		_ = c.send(ctx, message.JSON()) // a child that has ended no longer needs it
	}
}

// listen serves a session's own stream.
func (s *Stdio) listen(w http.ResponseWriter, r *http.Request, key childKey) {
	stream := newResponseStream(r.Context())
	s.mu.Lock()
	s.streams[key] = stream
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.streams[key] == stream {
			delete(s.streams, key)
		}
	}()
	sendEvents(w)
	for {
		select {
		case message := <-stream.messages:
			sendEvents(w, wire.Event{Type: "message", Data: message.Raw})
		case <-stream.gone:
			return
		}
	}
}

func (s *Stdio) end(key childKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.children[key]; c != nil {
		s.stopChildLocked(c, "")
	}
	delete(s.losses, key)
	s.ended[key] = true
	time.AfterFunc(endedSessionTTL, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.ended, key)
	})
}
