package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"toolgate/models"
	"toolgate/proxy/internal/serversession"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// hubClient is the hub as a client of one server, on behalf of one request.
type hubClient struct {
	request *request
	server  *snapshot.Server
}

// serverConn is an open connection to a server.
type serverConn struct {
	target  *upstream.Target
	session upstream.Session
	// shared is nil under a modern revision, which has no sessions.
	shared *serversession.Session
}

// speaksModern reports whether the hub talks to the server under a modern revision for this request.
func (c hubClient) speaksModern() bool {
	profile := c.server.Profile
	return profile.Modern && (c.request.modern || profile.LegacyRevision == "")
}

// capabilities returns those of the client that the hub passes on. Between a legacy and a modern revision that is only MCP Apps.
func (c hubClient) capabilities() wire.Object {
	r := c.request
	declared := wire.AsObject(r.session.Capabilities)
	if r.modern {
		declared = r.message.Meta.Object(wire.MetaCapabilities)
	}
	if r.modern != c.speaksModern() {
		return passedOn(declared)
	}
	return passedOn(declared, "sampling", "elicitation", "roots")
}

func (c hubClient) sessionOwner(target *upstream.Target) *serversession.Owner {
	r := c.request
	// The session outlives this request, so its callback must not refer to it.
	discovery := r.proxy.discovery
	route := r.routeTo(c.server)
	return &serversession.Owner{
		MaxTools: r.proxy.Limits.ToolsPerServer, OnToolsChanged: func() { discovery.ToolsChanged(route) },
		TeamID: r.team.id, AgentID: r.agent.ID, ServerID: c.server.ID, ClientSession: r.session.ID, Target: target,
		Revision: cmp.Or(r.session.Revision, wire.RevisionLegacy), Capabilities: c.capabilities(),
		Allowed: r.accessTo(c.server, target),
	}
}

// legacyOwner returns nil unless the hub would have a session with the server for this request.
func (c hubClient) legacyOwner() *serversession.Owner {
	target, err := c.request.targetOf(c.server)
	if err != nil || c.speaksModern() {
		return nil
	}
	return c.sessionOwner(target)
}

// withConn runs use in a session with the server, in the client's own revision if the server has it.
func (c hubClient) withConn(ctx context.Context, use func(serverConn) error) error {
	target, err := c.request.targetOf(c.server)
	if err != nil {
		return err
	}
	if c.speaksModern() {
		return use(serverConn{target: target, session: upstream.Session{Revision: wire.RevisionModern}})
	}
	owner := c.sessionOwner(target)
	shared := c.request.proxy.sessions.Get(owner)
	defer shared.Release()
	session, err := shared.Open(ctx, owner, upstream.Session{})
	if err != nil {
		return c.openFailure(err)
	}
	err = c.useIfLive(ctx, serverConn{target, session, shared}, use)
	if err == nil {
		return nil
	}
	lost := upstream.AsFailure(err)
	if lost.Cause != upstream.SessionGone && lost.Cause != upstream.SessionFailed {
		return err
	}
	session, err = shared.Open(ctx, owner, session)
	if lost.Cause == upstream.SessionFailed && wire.ListKey(c.request.message.Method) == "" {
		shared.AlwaysCheck()
		return &upstream.Failure{Cause: lost.Cause, What: lost.What + ". Make it again if it had no effect"}
	}
	if err != nil {
		return c.openFailure(err)
	}
	return use(serverConn{target, session, shared})
}

// useIfLive first asks the server about a session that it may well have lost. A call that
// finds this out itself cannot always be sent again.
func (c hubClient) useIfLive(ctx context.Context, conn serverConn, use func(serverConn) error) error {
	if conn.session.ID != "" && c.server.Transport == models.Streamable && conn.shared.NeedsCheck() {
		// The request itself reports credentials that are refused.
		if lost, _ := c.request.proxy.Upstream.HasLost(ctx, conn.target, conn.session); lost {
			return &upstream.Failure{Cause: upstream.SessionGone, What: "has forgotten the session", NeverSent: true}
		}
	}
	return use(conn)
}

// openFailure says that the call itself was never sent.
func (c hubClient) openFailure(err error) error {
	if failure, ok := errors.AsType[*upstream.Failure](err); ok {
		c.request.refreshSoon(c.server) // it may have moved on to another revision
		return &upstream.Failure{Cause: failure.Cause, What: failure.What, NeverSent: true, Reconnect: failure.Reconnect}
	}
	c.request.log().Error("the hub's session with a server could not be read or stored", "server_id", c.server.ID, "error", err)
	return &upstream.Failure{
		Cause:     upstream.Abandoned,
		What:      "was not called, because Toolgate's database is not answering",
		NeverSent: true,
	}
}

// send sends the request's message to the server under the hub's own id, and passes
// on what the server sends ahead of its response.
func (c hubClient) send(ctx context.Context, params wire.Object, mirrored []wire.MirroredParam) (reply *wire.Reply, err error) {
	p := c.request.proxy
	outgoing := c.outgoingCall(params, mirrored)
	err = c.withConn(ctx, func(conn serverConn) (err error) {
		outgoing.OnMessage = func(message *wire.Reply) {
			if message.Method == wire.ToolsChanged && conn.shared != nil {
				conn.shared.ToolsChanged(c.sessionOwner(conn.target), conn.session)
			} else if !c.passToClient(ctx, message) {
				p.Upstream.Decline(ctx, conn.target, conn.session, message)
			}
		}
		if conn.shared != nil {
			unsubscribe := conn.shared.Subscribe(func(message *wire.Reply) bool { return c.passToClient(ctx, message) })
			defer unsubscribe()
		}
		reply, err = p.Upstream.Exchange(ctx, conn.target, conn.session, outgoing)
		if err != nil && conn.shared != nil && (ctx.Err() != nil || upstream.AsFailure(err).Cause == upstream.TimedOut) {
			// Closing the connection tells a modern server. A legacy one has to be told.
			cancellation := wire.NewRequest(nil, wire.Cancelled, wire.Fields("requestId", outgoing.ID))
			p.jobs.Go("cancel a call at its server", func(ctx context.Context) {
				_ = p.Upstream.Send(ctx, conn.target, conn.session, cancellation)
			})
		}
		return err
	})
	return reply, err
}

func (c hubClient) outgoingCall(params wire.Object, mirrored []wire.MirroredParam) upstream.Call {
	r := c.request
	id := upstream.NewID()
	meta := r.message.Meta.Without(wire.MetaRevision, wire.MetaCapabilities, wire.MetaClient, wire.MetaLogLevel, wire.MetaProgress)
	if r.message.Meta.Has(wire.MetaProgress) {
		meta = meta.With(wire.MetaProgress, id) // a client's own may not be unique in a shared session
	}
	meta = r.span.IntoMeta(meta)
	params = params.Without("task", "_meta")
	if len(meta) > 0 {
		params = params.With("_meta", meta.JSON())
	}
	header := http.Header{}
	for _, name := range traceHeaders {
		if values := r.header[name]; values != nil {
			header[name] = values
		}
	}
	r.span.IntoHeader(header)
	return upstream.Call{
		ID: id, Method: r.message.Method, Params: params, Mirrored: mirrored, Header: header,
		Silence: r.proxy.Limits.ServerSilence, Capabilities: c.capabilities(),
	}
}

// passToClient sends the client a server's progress or request, and reports whether it did.
func (c hubClient) passToClient(ctx context.Context, message *wire.Reply) bool {
	r := c.request
	message = maskSecrets(ctx, r, c.server, message)
	params := message.Params()
	out := message.Envelope
	switch {
	case message.Method == wire.ToolsChanged:
		r.proxy.discovery.ToolsChanged(r.routeTo(c.server))
		return true
	case message.Method == wire.Progress && r.message.Meta.Has(wire.MetaProgress) && !r.behindHeldProgress(message):
		out = out.With("params", params.With(wire.MetaProgress, r.message.Meta.Get(wire.MetaProgress)).JSON())
	case r.session.ID == "":
		return false
	case message.Method == wire.Cancelled:
		out = out.With("params", params.With("requestId", c.routableID(params.Get("requestId"))).JSON())
	case message.Method == "notifications/elicitation/complete":
	case message.ID != nil && (message.Method == wire.CreateMessage || message.Method == wire.Elicit):
		out = out.With("id", c.routableID(message.ID))
	default:
		return false
	}
	return r.out.Notify(out.JSON())
}

// routableID names the server in the id of its request, so that any replica can route the client's response.
func (c hubClient) routableID(id wire.Value) wire.Value {
	return wire.String(c.server.Slug + " " + string(id))
}

// passResponseToServer routes a client's response by the id that routableID made.
func passResponseToServer(ctx context.Context, r *request) error {
	routable, _ := wire.AsString(r.message.ID)
	slug, rest, _ := strings.Cut(routable, " ")
	id := wire.Value(rest)
	server := r.serverBySlug(slug)
	if server == nil || r.session.ID == "" || !id.IsValid() || (id.Kind() != '"' && id.Kind() != '0') {
		return refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "This response does not match any request from the hub.")
	}
	err := hubClient{r, server}.withConn(ctx, func(conn serverConn) error {
		// The replica that holds the call may have renewed the session that this one remembers.
		if conn.shared != nil {
			if stored, err := conn.shared.Stored(ctx); err == nil && stored.ID != "" {
				conn.session = stored
			}
		}
		return r.proxy.Upstream.Send(ctx, conn.target, conn.session, r.message.Envelope.With("id", id).JSON())
	})
	return r.reportExchange(ctx, server, err)
}
