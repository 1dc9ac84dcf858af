package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// maxRounds bounds how often the hub carries on a call for a legacy client.
const maxRounds = 16

func (v *visit) hubCall(ctx context.Context) error {
	c := call{kind: policy.KindTool, hubName: v.request.Name}
	switch v.request.Method {
	case wire.GetPrompt:
		c = call{kind: policy.KindPrompt}
		c.server, c.name = v.splitPromptName(ctx, v.request.Name)
	case wire.ReadResource:
		// Which server a URI belongs to depends on the current list of servers.
		if err := v.verify(ctx); err != nil {
			return deniedForStore(v.proxy, err)
		}
		c = call{kind: policy.KindResource}
		c.server, c.name = v.splitURI(v.request.Name)
	default:
		c.server, c.name, _ = strings.Cut(v.request.Name, nameSeparator)
	}
	if c.name == "" {
		c.server = ""
	}
	if !v.modern {
		// To a legacy client a dropped connection is no cancellation, so the call
		// runs on and its outcome is recorded.
		running, stopRunning := context.WithCancelCause(context.WithoutCancel(ctx))
		defer stopRunning(nil)
		stopAttending := v.cancel
		v.cancel = func(cause error) { stopAttending(cause); stopRunning(cause) }
		return v.carry(ctx, running, c)
	}
	return v.carry(ctx, ctx, c)
}

// carry judges a call while its client attends, and runs it for as long as running lasts.
func (v *visit) carry(attended, running context.Context, c call) error {
	v.watch(running)
	v.allowCancel()
	for range maxRounds {
		reply, err := v.clearAndAsk(attended, running, c)
		if err != nil {
			return err
		}
		if !reply.NeedsInput() || v.modern {
			result := withHubURIs(c.server, reply.Result)
			if v.request.Method == wire.ReadResource && !reply.NeedsInput() {
				result = v.uncached(result)
			}
			v.out.answer(http.StatusOK, v.hubResult(result)...)
			return nil
		}
		if len(reply.Result.Object("inputRequests")) > 0 || !reply.Result.Has("requestState") {
			return &serverError{c.server, &upstream.Failure{Cause: upstream.NotMCP,
				What: "asks for input in a way that only clients of MCP " + wire.RevisionModern + " can answer"}}
		}
		// The server only wants to be asked again, which the hub can do for the client.
		v.request.Params = v.request.Params.With("requestState", reply.Result.Get("requestState"))
	}
	return &serverError{
		c.server,
		&upstream.Failure{Cause: upstream.CutOff, What: fmt.Sprintf("had not finished after %d rounds", maxRounds)},
	}
}

func (v *visit) clearAndAsk(attended, running context.Context, c call) (*wire.Reply, error) {
	granted, err := v.clear(attended, c)
	if err != nil {
		return nil, err
	}
	key := "name"
	target := granted.server
	var mirrored []wire.MirroredParam
	if c.kind == policy.KindResource {
		key = "uri"
	} else if known := target.byName[granted.name]; c.kind == policy.KindTool && known != nil {
		mirrored = known.mirrored
	}
	reply, err := v.ask(running, target, v.request.Params.With(key, wire.String(granted.name)), mirrored)
	if err != nil {
		granted.failed(running, err)
		return nil, v.blame(running, target, err)
	}
	reply = v.maskSecrets(target, reply)
	granted.answered(running, reply)
	return reply, cmp.Or(v.blame(running, target, nil), v.errorOf(target, reply))
}

func (v *visit) unknownName(c call) *models.Entry {
	form := "Names on this URL have the form server__name"
	if c.kind == policy.KindResource {
		form = "Resources on this URL have the form server+uri"
	}
	reason := fmt.Sprintf("No server of this agent offers %.200q. %s, as they are listed.", v.request.Name, form)
	return v.refusalEntry(nil, v.request.Name, ruleUnknown, reason, v.arguments())
}

// errorOf puts a server's JSON-RPC error into the client's revision.
func (v *visit) errorOf(target *server, reply *wire.Reply) error {
	if reply.Error == nil {
		return nil
	}
	failure := *reply.Error
	status := http.StatusOK
	switch {
	case failure.Code == wire.CodeHeaderMismatch, failure.Code == wire.CodeUnsupportedRevision:
		// These are about the hub's own request, and would mislead the client about its own.
		v.refreshSoon(target, false)
		return &serverError{
			target.Slug,
			&upstream.Failure{Cause: upstream.NotMCP, What: fmt.Sprintf("refused the hub's request: %.200q", failure.Message)},
		}
	case failure.Code == wire.CodeMissingCapability && v.modern:
		status = http.StatusBadRequest
	case failure.Code == wire.CodeLegacyNotFound && v.modern:
		failure.Code = wire.CodeInvalidParams
	}
	return &refusal{status, &failure}
}

// ask sends the visit's request to a server under the hub's own id, and passes
// on what the server sends ahead of its response.
func (v *visit) ask(ctx context.Context, target *server, params wire.Object, mirrored []wire.MirroredParam) (reply *wire.Reply, err error) {
	id := upstream.NewID()
	meta := v.request.Meta.Without(wire.MetaRevision, wire.MetaCapabilities, wire.MetaClient, wire.MetaLogLevel, wire.MetaProgress)
	if v.request.Meta.Has(wire.MetaProgress) {
		meta = meta.With(wire.MetaProgress, id) // a client's own may not be unique in a shared session
	}
	params = params.Without("task", "_meta")
	if len(meta) > 0 {
		params = params.With("_meta", meta.JSON())
	}
	request := upstream.Call{ID: id, Method: v.request.Method, Params: params, Mirrored: mirrored, Header: http.Header{},
		Silence: v.proxy.Limits.ServerSilence, Capabilities: v.declaredTo(target)}
	for _, name := range traceHeaders {
		if values := v.header[name]; values != nil {
			request.Header[name] = values
		}
	}
	err = v.converse(ctx, target, func(reached *upstream.Target, via *link, session upstream.Session) (err error) {
		request.OnMessage = func(message *wire.Reply) {
			if !v.passMessage(target, message) {
				v.proxy.Upstream.Decline(ctx, reached, session, message)
			}
		}
		defer via.attend(v)()
		reply, err = v.proxy.Upstream.Exchange(ctx, reached, session, request)
		if err != nil && via != nil && (ctx.Err() != nil || upstream.AsFailure(err).Cause == upstream.TimedOut) {
			// Closing the connection tells a modern server. A legacy one has to be told.
			v.proxy.chore(func(ctx context.Context) {
				_ = v.proxy.Upstream.Send(ctx, reached, session, wire.NewRequest(nil, wire.Cancelled, wire.Fields("requestId", id)))
			})
		}
		return err
	})
	return reply, err
}

// passMessage returns the client a server's progress or request, and reports whether it did.
func (v *visit) passMessage(target *server, message *wire.Reply) bool {
	message = v.maskSecrets(target, message)
	params := message.Params()
	out := message.Envelope
	switch {
	case message.Method == wire.ToolsChanged:
		v.refreshSoon(target, true)
		return true
	case message.Method == wire.Progress && v.request.Meta.Has(wire.MetaProgress) && !v.behindHeldProgress(message):
		out = out.With("params", params.With(wire.MetaProgress, v.request.Meta.Get(wire.MetaProgress)).JSON())
	case v.session.ID == "":
		return false
	case message.Method == wire.Cancelled:
		out = out.With("params", params.With("requestId", hubRequestID(target, params.Get("requestId"))).JSON())
	case message.Method == "notifications/elicitation/complete":
	case message.ID != nil && (message.Method == wire.CreateMessage || message.Method == wire.Elicit):
		out = out.With("id", hubRequestID(target, message.ID))
	default:
		return false
	}
	return v.out.notify(out.JSON())
}

// hubRequestID names the server in the id of its request, so that any replica
// can route the client's response.
func hubRequestID(target *server, id wire.Value) wire.Value {
	return wire.String(target.Slug + " " + string(id))
}

func (v *visit) passResponse(ctx context.Context) error {
	routed, _ := wire.AsString(v.request.ID)
	slug, id, _ := strings.Cut(routed, " ")
	target := v.usable(slug)
	kind := wire.Value(id).Kind()
	if target == nil || v.session.ID == "" || !wire.Value(id).IsValid() || (kind != '"' && kind != '0') {
		return refuse(http.StatusBadRequest, wire.CodeInvalidRequest, "This response answers no request of the hub's.")
	}
	return v.blame(ctx, target, v.converse(ctx, target, func(reached *upstream.Target, via *link, session upstream.Session) error {
		// The replica that holds the call may have renewed the session that this one remembers.
		if via != nil {
			if stored, err := v.storedLink(v.store(ctx), via.name); err == nil && stored.ID != "" {
				session = stored
			}
		}
		return v.proxy.Upstream.Send(ctx, reached, session, v.request.Envelope.With("id", wire.Value(id)).JSON())
	}))
}
