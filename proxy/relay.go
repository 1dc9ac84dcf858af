package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/policy"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// maxListenResources bounds the records that one request can cause.
const maxListenResources = 256

var (
	traceHeaders = []string{"Traceparent", "Tracestate", "Baggage"}
	// relayedHeaders, trace context and Mcp-Param-* are all that a server gets of a client's headers.
	relayedHeaders = slices.Concat(
		[]string{"Accept", wire.HeaderRevision, wire.HeaderMethod, wire.HeaderName, wire.HeaderLastEvent},
		traceHeaders,
	)
	returnedHeaders = []string{wire.HeaderRevision, "Retry-After"}
)

// relay is a request on its way through a server's own URL. Client and server
// negotiate with each other, so features newer than Toolgate pass.
type relay struct {
	*request
	server  *snapshot.Server
	calls   []*authorizedCall
	watcher *watcher
	// answered is set once the response to the request has passed.
	answered bool
}

func (r *relay) serve(ctx context.Context, httpMethod string) error {
	if err := r.openTicket(ctx); err != nil {
		return err
	}
	r.watcher = watch(ctx, r.request)
	if err := r.check(ctx); err != nil {
		r.finishAll(ctx, models.NotSent, "Another part of the same request was refused.")
		return err
	}
	if httpMethod == http.MethodDelete && r.session.ID != "" && r.session.Upstream == "" {
		return methodNotAllowed() // the server keeps no session, and would take this for an error
	}
	if r.isLongLived(httpMethod) {
		r.watcher.noteVisibleTools()
	}
	r.server = r.releaseSnapshot(r.server)
	for _, authorized := range r.calls {
		authorized.server = r.server
	}
	err := r.forward(ctx, httpMethod)
	isSessionStream := httpMethod == http.MethodGet && r.session.Upstream != "" && r.header.Get(wire.HeaderLastEvent) == ""
	if isSessionStream && r.server.Transport == models.Connector && r.local == nil {
		err = r.waitForConnector(ctx, err)
	}
	if err == nil {
		return r.reportExchange(ctx, r.server, nil)
	}
	err = r.explainRefusal(ctx, err)
	for _, authorized := range r.calls {
		authorized.failed(ctx, err)
	}
	// A 404 tells a client to start a new session. It may then send its request again, so a call does not get one.
	if upstream.AsFailure(err).Cause == upstream.SessionFailed && len(r.calls) == 0 {
		return sessionEnded()
	}
	return r.reportExchange(ctx, r.server, err)
}

// explainRefusal finds out whether a 401 or 403 is about the credentials, or about a session that the server has lost.
func (r *relay) explainRefusal(ctx context.Context, err error) error {
	failure := upstream.AsFailure(err)
	refused := failure.Cause == upstream.Unauthorized || failure.Cause == upstream.Forbidden
	if !refused || r.session.Upstream == "" || failure.Reconnect || failure.NeverSent {
		return err
	}
	target, targetErr := r.targetOf(r.server)
	if targetErr != nil {
		return err
	}
	revision := cmp.Or(r.header.Get(wire.HeaderRevision), wire.RevisionLegacy)
	session := upstream.Session{Revision: revision, ID: r.session.Upstream, Cookies: r.session.Cookies}
	lost, credentialErr := r.proxy.Upstream.HasLost(ctx, target, session)
	if credentialErr != nil {
		return credentialErr
	}
	if lost {
		return &upstream.Failure{Cause: upstream.SessionFailed, What: "has lost its session with this client. Reconnect the client to it"}
	}
	return err
}

// callsOf lists what in a relayed message needs a verdict. The protocol's own methods need none.
func callsOf(message *wire.Request, slug string) (calls []call) {
	switch message.Method {
	case wire.CallTool:
		return []call{{server: slug, kind: policy.KindTool, name: message.Name}}
	case wire.GetPrompt:
		return []call{{server: slug, kind: policy.KindPrompt, name: message.Name}}
	case wire.ReadResource, wire.Subscribe:
		return []call{{server: slug, kind: policy.KindResource, name: message.Name}}
	case wire.Listen:
		for _, uri := range message.Resources {
			calls = append(calls, call{server: slug, kind: policy.KindResource, name: uri})
		}
		return calls
	}
	if message.Known || message.Method == "" {
		return nil
	}
	return []call{{server: slug, kind: policy.KindMethod, name: message.Method}}
}

// check does all that must be done before the request may leave, and sets r.server.
func (r *relay) check(ctx context.Context) error {
	if len(r.message.Resources)+len(r.message.Tasks) > maxListenResources {
		const tooMany = "One request can subscribe to at most %d resources and tasks."
		return refuse(http.StatusBadRequest, wire.CodeInvalidParams, tooMany, maxListenResources)
	}
	calls := callsOf(r.message, r.identity.server)
	if len(calls) > 0 {
		allowCancel(r.request)
	}
	for _, c := range calls {
		authorized, err := r.authorize(ctx, c)
		if err != nil {
			return err
		}
		r.calls = append(r.calls, authorized)
	}
	if err := r.verify(ctx); err != nil {
		return err
	}
	r.server = r.serverBySlug(r.identity.server)
	switch r.message.Method {
	case wire.Cancelled:
		return cancelNamed(ctx, r.request)
	case wire.Complete:
		return r.authorizeCompletion(ctx, r.server)
	}
	return r.checkTasks(ctx)
}

func (r *relay) forward(ctx context.Context, httpMethod string) error {
	target, err := r.targetOf(r.server)
	if err != nil {
		return err
	}
	outgoing := upstream.Request{Method: httpMethod, Header: r.outgoingHeader(), Body: r.outgoingBody()}
	outgoing.Silence = r.proxy.Limits.ServerSilence
	longLived := r.isLongLived(httpMethod)
	if longLived {
		outgoing.Silence = 0
		r.watcher.endOnDisconnect(r.server, target)
	} else if len(r.calls) == 0 && r.message.Method != wire.TaskResult {
		outgoing.Silence = min(outgoing.Silence, upstream.PlumbingSilence)
	}
	response, err := r.proxy.Upstream.Do(ctx, target, outgoing)
	if err != nil {
		return err
	}
	defer response.Close()
	for _, name := range returnedHeaders {
		if value := response.Header.Get(name); value != "" {
			r.out.SetHeader(name, value)
		}
	}
	if !response.IsStream() {
		return r.returnBody(ctx, response)
	}
	if httpMethod == http.MethodGet {
		r.watcher.makeLongLived(!r.modern)
	}
	return r.returnStream(ctx, response)
}

// waitForConnector keeps a session's own stream open while its connector is away, since
// clients that cannot reopen that stream give up the whole session.
func (r *relay) waitForConnector(ctx context.Context, err error) error {
	for r.connectorMayReturn(err) {
		r.out.Send()
		r.watcher.makeLongLived(true)
		select {
		case <-time.After(watchEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
		err = r.forward(ctx, http.MethodGet)
	}
	return err
}

func (r *relay) connectorMayReturn(err error) bool {
	failure, failed := errors.AsType[*upstream.Failure](err)
	if !failed || !slices.Contains([]upstream.Cause{upstream.Unreachable, upstream.CutOff, upstream.Disconnected}, failure.Cause) {
		return false
	}
	_, err = r.targetOf(r.server)
	return err == nil
}

func (r *relay) outgoingHeader() http.Header {
	header := http.Header{}
	for name, values := range r.header {
		if slices.Contains(relayedHeaders, name) || strings.HasPrefix(name, wire.HeaderParamPrefix) {
			header[name] = values
		}
	}
	r.span.IntoHeader(header)
	if r.session.Upstream != "" {
		header.Set(wire.HeaderSession, r.session.Upstream)
	}
	if r.session.Cookies != "" {
		header.Set("Cookie", r.session.Cookies)
	}
	return header
}

func (r *relay) finishAll(ctx context.Context, outcome models.Outcome, detail string) {
	for _, authorized := range r.calls {
		authorized.finish(ctx, outcome, detail)
	}
}
