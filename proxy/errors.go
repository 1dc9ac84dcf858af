package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"toolgate/models/ledger"
	"toolgate/proxy/internal/decide"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// Reasons for which Toolgate itself ends a request.
var (
	errCancelled    = errors.New("The client cancelled the request.")
	errAbandoned    = errors.New("Toolgate stopped waiting for the server, after the client had left.")
	errDraining     = errors.New("Toolgate is restarting.")
	errStoreDown    = errors.New("Toolgate's database is not answering, so it cannot tell what this agent may see and do.")
	errAccessLost   = errors.New("The agent's access ended while the request was open.")
	errDisconnected = errors.New("The connection to the server has ended.")
)

// refusal is an answer of Toolgate's own that is not a verdict on a call.
type refusal struct {
	status  int
	failure *wire.Error
}

func (r *refusal) Error() string { return r.failure.Message }

// rule returns the rule under which the refusal of a request's body is recorded.
func (r *refusal) rule() string {
	if r.status == http.StatusTooManyRequests {
		return decide.RuleBusy
	}
	return RuleMalformed
}

func newRefusal(status, code int, format string, args ...any) *refusal {
	return &refusal{status, &wire.Error{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func refuse(status, code int, format string, args ...any) error {
	return newRefusal(status, code, format, args...)
}

func methodNotAllowed() error {
	return refuse(http.StatusMethodNotAllowed, wire.CodeInvalidRequest, "This is an MCP endpoint. Send JSON-RPC messages to it with POST.")
}

// serverError is a failed exchange with a named server.
type serverError struct {
	server  string
	failure *upstream.Failure
}

func (e *serverError) Error() string { return e.failure.Naming(e.server) }

// answerError turns whatever ended a request into the answer that clients expect of it.
func answerError(ctx context.Context, r *request, err error) {
	status := http.StatusServiceUnavailable
	failure := &wire.Error{Code: wire.CodeInternal}
	refused, isRefusal := errors.AsType[*refusal](err)
	denied, isDenial := errors.AsType[*denial](err)
	failed, isServerError := errors.AsType[*serverError](err)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errAccessLost):
		status = http.StatusUnauthorized
		failure.Message = cause.Error()
	case errors.Is(cause, errStoreDown):
		failure.Message = cause.Error()
	case isRefusal && refused.status == http.StatusRequestTimeout:
		// The failed read has ended ctx, but the client may be listening.
		status = refused.status
		failure = refused.failure
	case cause != nil, errors.Is(err, ledger.ErrClientGone):
		r.out.EndWithoutAnswer()
		return
	case isDenial:
		r.out.Answer(denied.explain(r))
		return
	case isRefusal:
		status = refused.status
		failure = refused.failure
		if status == http.StatusUnauthorized {
			r.proxy.Metrics.Unauthenticated()
		}
	case isServerError:
		status = failed.status(r)
		failure.Message = failed.Error()
	case r.message.Method == wire.CallTool && r.record.Seq == 0:
		answerError(ctx, r, storeDenial(r, err))
		return
	default:
		r.log().Error("a proxy request failed", "error", err)
		failure.Message = errStoreDown.Error()
	}
	r.span.Failed(failure.Code)
	if r.out.IsStreaming() && !r.message.WantsReply() {
		return
	}
	r.out.Answer(status, wire.NewError(r.replyID(), failure))
}

// status keeps a failed call at HTTP 200, where clients show the message to
// the model. A failed handshake has to look like a failed connection.
func (e *serverError) status(r *request) int {
	serversOwn := e.failure.Cause == upstream.NotMCP || e.failure.Cause == upstream.TurnedAway
	switch {
	case serversOwn && e.failure.Status/100 == 4 && r.identity.server != "":
		return e.failure.Status // clients tell the revisions apart by it
	case r.message.WantsReply() && !r.isHandshake():
		return http.StatusOK
	case e.failure.Cause == upstream.TimedOut:
		return http.StatusGatewayTimeout
	}
	return http.StatusBadGateway
}
