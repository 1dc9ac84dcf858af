package upstream

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"time"

	"toolgate/proxy/wire"
)

const (
	// PlumbingSilence is how long a server may take over anything but a call.
	PlumbingSilence   = 30 * time.Second
	endSessionTimeout = 3 * time.Second
	maxIdleResumes    = 20
)

// Session is Toolgate's own conversation with a server, where it is the client.
// It is a plain value, so any replica can carry it on.
type Session struct {
	Revision string `json:"revision"`
	ID       string `json:"id,omitempty"`
}

func (s Session) header() http.Header {
	header := http.Header{}
	if s.Revision != "" {
		header.Set(wire.HeaderRevision, s.Revision)
	}
	if s.ID != "" {
		header.Set(wire.HeaderSession, s.ID)
	}
	return header
}

// Call is a request within a Session.
type Call struct {
	ID     wire.Value // made up if nil
	Method string
	Params wire.Object
	// Capabilities are declared with each request under a modern revision.
	Capabilities wire.Object
	Mirrored     []wire.MirroredParam
	// Header holds further headers, such as trace context.
	Header  http.Header
	Silence time.Duration
	// OnMessage gets what the server sends before its response. If it is nil,
	// notifications are dropped and requests declined.
	OnMessage func(*wire.Reply)
}

// NewID makes a request id that no other caller in a shared session has.
func NewID() wire.Value { return wire.String("tg-" + rand.Text()[:16]) }

func (c *Client) identity() wire.Value {
	return wire.Fields("name", wire.String("toolgate")).With("version", wire.String(c.config.Version)).JSON()
}

// Handshake opens a session under a legacy revision and returns the server's initialize result.
func (c *Client) Handshake(ctx context.Context, target *Target, revision string, capabilities wire.Object) (Session, wire.Object, error) {
	params := wire.Fields("protocolVersion", wire.String(revision)).
		With("capabilities", capabilities.JSON()).
		With("clientInfo", c.identity())
	reply, header, err := c.exchange(ctx, target, Session{}, Call{Method: wire.Initialize, Params: params})
	if err != nil {
		return Session{}, nil, err
	}
	if reply.Error != nil {
		return Session{}, nil, &Failure{Cause: NotMCP, What: fmt.Sprintf("refused the MCP handshake: %.200q", reply.Error.Message)}
	}
	session := Session{Revision: reply.Result.Text("protocolVersion"), ID: header.Get(wire.HeaderSession)}
	if _, err := time.Parse(time.DateOnly, session.Revision); err != nil {
		return Session{}, nil, &Failure{Cause: NotMCP, What: "answered the handshake without naming an MCP revision"}
	}
	if wire.IsModern(session.Revision) {
		session.Revision = revision // a server that answers initialize is not stateless, whatever it says
	}
	return session, reply.Result, c.Send(ctx, target, session, wire.NewRequest(nil, wire.Initialized, nil))
}

// Send posts a notification or a response.
func (c *Client) Send(ctx context.Context, target *Target, session Session, message []byte) error {
	response, err := c.Do(ctx, target, Request{Method: http.MethodPost, Header: session.header(), Body: message, Silence: PlumbingSilence})
	if err == nil {
		response.Close()
	}
	return err
}

// End tells the server that a session is over. A failure is ignored.
func (c *Client) End(ctx context.Context, target *Target, session Session) {
	if session.ID == "" {
		return
	}
	request := Request{Method: http.MethodDelete, Header: session.header(), Silence: endSessionTimeout}
	if response, err := c.Do(context.WithoutCancel(ctx), target, request); err == nil {
		response.Close()
	}
}

// Exchange makes a call and waits for its response, which may be a JSON-RPC error.
func (c *Client) Exchange(ctx context.Context, target *Target, session Session, call Call) (*wire.Reply, error) {
	reply, _, err := c.exchange(ctx, target, session, call)
	return reply, err
}

func (c *Client) exchange(ctx context.Context, target *Target, session Session, call Call) (*wire.Reply, http.Header, error) {
	if call.ID == nil {
		call.ID = NewID()
	}
	if call.Silence == 0 {
		call.Silence = PlumbingSilence
	}
	header := session.header()
	for name, values := range call.Header {
		header[name] = values
	}
	if wire.IsModern(session.Revision) {
		meta := call.Params.Object("_meta").With(wire.MetaRevision, wire.String(session.Revision)).
			With(wire.MetaCapabilities, call.Capabilities.JSON()).With(wire.MetaClient, c.identity())
		call.Params = call.Params.With("_meta", meta.JSON())
		wire.Mirror(header, call.Method, call.Params, call.Mirrored)
	}
	body := wire.NewRequest(call.ID, call.Method, call.Params)
	response, err := c.Do(ctx, target, Request{Method: http.MethodPost, Header: header, Body: body, Silence: call.Silence})
	if err != nil {
		return nil, nil, err
	}
	defer response.Close()
	if session.ID == "" {
		session.ID = response.Header.Get(wire.HeaderSession)
	}
	if call.OnMessage == nil {
		call.OnMessage = func(message *wire.Reply) { c.Decline(ctx, target, session, message) }
	}
	var reply *wire.Reply
	if response.IsStream() {
		reply, err = c.readStream(ctx, target, session, call, response)
	} else {
		reply, err = c.plainReply(ctx, target, session, call, response)
	}
	return reply, response.Header, err
}

// Decline answers a server's request that no client is there to answer.
func (c *Client) Decline(ctx context.Context, target *Target, session Session, message *wire.Reply) {
	if message.IsResponse() || message.ID == nil {
		return
	}
	nobody := "No client is there to answer " + message.Method + "."
	answer := wire.NewError(message.ID, &wire.Error{Code: wire.CodeMethodNotFound, Message: nobody})
	switch message.Method {
	case wire.CreateMessage, wire.Elicit:
		// Servers pass this error on as the call's own, where "method not found" would seem to be about tools/call.
		answer = wire.NewError(message.ID, &wire.Error{Code: wire.CodeInternal, Message: nobody})
	case wire.Ping:
		answer = wire.NewResult(message.ID, wire.Object{})
	case "roots/list":
		answer = wire.NewResult(message.ID, wire.Fields("roots", wire.Array()))
	}
	_ = c.Send(ctx, target, session, answer) // the server's own time-out covers a failure
}

func (c *Client) plainReply(ctx context.Context, target *Target, session Session, call Call, response *Response) (*wire.Reply, error) {
	body, err := response.Body()
	if err != nil {
		return nil, err
	}
	// The specification says 404, but many servers answer 400 and name the session.
	forgotten := response.Status == http.StatusNotFound ||
		(response.Status == http.StatusBadRequest && bytes.Contains(bytes.ToLower(body), []byte("session")))
	if forgotten && session.ID != "" && (call.Method == wire.Ping || c.hasForgotten(ctx, target, session)) {
		return nil, &Failure{Cause: SessionGone, Status: response.Status, What: "has forgotten the session"}
	}
	replies, _ := wire.ParseReplies(body)
	for _, reply := range replies {
		if reply.Answers(call.ID) || (reply.Error != nil && !response.OK()) {
			return reply, nil
		}
	}
	return nil, response.NotMCP()
}

// hasForgotten asks for a second sign, because a tool that has run can fail with
// the same status and words, and SessionGone lets the caller send its call again.
func (c *Client) hasForgotten(ctx context.Context, target *Target, session Session) bool {
	_, err := c.Exchange(ctx, target, session, Call{Method: wire.Ping})
	return err != nil && AsFailure(err).Cause == SessionGone
}
