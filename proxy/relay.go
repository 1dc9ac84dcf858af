package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// maxListenResources bounds the records that one request can cause.
const maxListenResources = 256

var (
	traceHeaders = []string{"Traceparent", "Tracestate", "Baggage"}
	// relayedHeaders, trace context and Mcp-Param-* are all that a server gets of a client's headers.
	relayedHeaders = append(
		[]string{"Accept", wire.HeaderRevision, wire.HeaderMethod, wire.HeaderName, wire.HeaderLastEvent},
		traceHeaders...)
	returnedHeaders = []string{wire.HeaderRevision, "Retry-After"}
)

// relayed is a request on its way through a server's own URL. Client and server
// negotiate with each other, so features newer than Toolgate pass.
type relayed struct {
	*visit
	server  *server
	passes  []*pass
	watcher *watcher
	// settled is set once the response to the request has passed.
	settled bool
}

func (v *visit) relay(ctx context.Context, httpMethod, slug string) error {
	r := &relayed{visit: v, watcher: v.watch(ctx)}
	if err := r.check(ctx, slug); err != nil {
		for _, granted := range r.passes {
			granted.finish(models.NotSent, "Another part of the same request was refused.")
		}
		return err
	}
	if httpMethod == http.MethodDelete && v.session.ID != "" && v.session.Upstream == "" {
		return methodNotAllowed() // the server keeps no session, and would take this for an error
	}
	r.server = v.usable(slug)
	err := r.forward(ctx, httpMethod)
	if httpMethod == http.MethodGet && r.server.Transport == models.Connector && r.session.Upstream != "" &&
		r.header.Get(wire.HeaderLastEvent) == "" {
		err = r.outlastConnector(ctx, err)
	}
	if err != nil {
		for _, granted := range r.passes {
			granted.failed(ctx, err)
		}
	}
	return v.blame(ctx, r.server, err)
}

// check does all that must be done before the request may leave.
func (r *relayed) check(ctx context.Context, slug string) error {
	if len(r.request.Resources)+len(r.request.Tasks) > maxListenResources {
		return refuse(
			http.StatusBadRequest,
			wire.CodeInvalidParams,
			"One request can subscribe to at most %d resources and tasks.",
			maxListenResources,
		)
	}
	calls := callsOf(r.request, slug)
	if len(calls) > 0 {
		r.allowCancel()
	}
	for _, c := range calls {
		granted, err := r.clear(ctx, c)
		if err != nil {
			return err
		}
		r.passes = append(r.passes, granted)
	}
	if err := r.verify(ctx); err != nil {
		return err
	}
	switch r.request.Method {
	case wire.Cancelled:
		return r.passCancel(ctx)
	case wire.Complete:
		return r.clearCompletion(ctx, r.usable(slug))
	}
	return r.checkTasks(ctx, r.usable(slug))
}

func (r *relayed) forward(ctx context.Context, httpMethod string) error {
	target, err := r.reach(r.server)
	if err != nil {
		return err
	}
	request := upstream.Request{Method: httpMethod, Header: r.outgoingHeader(), Body: r.request.Raw, Silence: r.proxy.Limits.ServerSilence}
	standing := httpMethod == http.MethodGet || r.request.Method == wire.Listen
	if standing {
		request.Silence = 0
		r.watcher.endWith(r.server, target)
	} else if len(r.passes) == 0 && r.request.Method != wire.TaskResult {
		request.Silence = min(request.Silence, upstream.PlumbingSilence)
	}
	response, err := r.proxy.Upstream.Do(ctx, target, request)
	if err != nil {
		return err
	}
	defer response.Close()
	for _, name := range returnedHeaders {
		if value := response.Header.Get(name); value != "" {
			r.out.setHeader(name, value)
		}
	}
	if !response.IsStream() {
		return r.returnBody(ctx, response)
	}
	if httpMethod == http.MethodGet {
		r.watcher.announceChanges(!r.modern)
	}
	return r.returnStream(ctx, response)
}

// outlastConnector keeps a session's own stream open while its connector is away, since
// clients that cannot reopen that stream give up the whole session.
func (r *relayed) outlastConnector(ctx context.Context, err error) error {
	for {
		failure, failed := errors.AsType[*upstream.Failure](err)
		_, noConnection := r.reach(r.server)
		if !failed || noConnection != nil ||
			!slices.Contains([]upstream.Cause{upstream.Unreachable, upstream.CutOff, upstream.Disconnected}, failure.Cause) {
			return err
		}
		r.out.send()
		r.watcher.announceChanges(true)
		select {
		case <-time.After(watchEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
		err = r.forward(ctx, http.MethodGet)
	}
}

func (r *relayed) outgoingHeader() http.Header {
	header := http.Header{}
	for name, values := range r.header {
		if slices.Contains(relayedHeaders, name) || strings.HasPrefix(name, wire.HeaderParamPrefix) {
			header[name] = values
		}
	}
	if r.session.Upstream != "" {
		header.Set(wire.HeaderSession, r.session.Upstream)
	}
	return header
}

// handOutSession gives every legacy client a session, even where the server keeps
// none, so that limits and records can tell an agent's sessions apart.
func (r *relayed) handOutSession(response *upstream.Response) error {
	if r.request.Method != wire.Initialize || r.modern || !response.OK() {
		return nil
	}
	return r.startSession(session{Upstream: response.Header.Get(wire.HeaderSession)})
}

func (r *relayed) returnBody(ctx context.Context, response *upstream.Response) error {
	body, err := response.Body()
	if err != nil {
		return err
	}
	messages, unreadable := wire.ParseReplies(body)
	if !r.request.WantsReply() && unreadable != nil && response.OK() {
		r.finishAll(models.OK, "")
		r.out.answer(response.Status, nil)
		return nil
	}
	if unreadable != nil {
		return response.NotMCP()
	}
	if body, err = r.inspectAll(ctx, body, messages); err != nil {
		return err
	}
	if failure := messages[0].Error; !r.settled && failure != nil {
		r.finishAll(models.ProtocolError, failure.Message)
		// A held call's stream is open by now, and only an id can end the client's wait.
		if r.out.isStreaming() {
			body = wire.NewError(r.replyID(), failure)
		}
	} else if !r.settled && r.request.WantsReply() {
		return &upstream.Failure{Cause: upstream.NotMCP, What: "answered with a message that is not the response to this request"}
	}
	r.finishAll(models.OK, "")
	if err := r.handOutSession(response); err != nil {
		return err
	}
	r.out.answer(response.Status, body)
	return nil
}

func (r *relayed) returnStream(ctx context.Context, response *upstream.Response) error {
	// A handshake's status is held back until the server proves alive.
	var waiting []wire.Event
	if !r.isHandshake() {
		r.out.send()
	}
	resumable := false
	for !r.settled {
		event, err := response.Next()
		if errors.Is(err, io.EOF) && r.request.WantsReply() && !resumable && r.request.Method != wire.Listen {
			return &upstream.Failure{Cause: upstream.CutOff, What: "closed its stream before it had answered"}
		}
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return err
		}
		resumable = resumable || (event.ID != "" && !r.modern)
		if event.Data, err = r.inspectEvent(ctx, event); err != nil {
			return err
		}
		if !ended {
			waiting = append(waiting, event)
		}
		if r.isHandshake() && !event.IsMessage() && !ended && len(waiting) < 16 {
			continue
		}
		if err := r.handOutSession(response); err != nil {
			return err
		}
		r.out.send(waiting...)
		if ended {
			return nil
		}
		waiting = nil
	}
	response.Drain()
	return nil
}

func (r *relayed) finishAll(outcome models.Outcome, detail string) {
	for _, granted := range r.passes {
		granted.finish(outcome, detail)
	}
}
