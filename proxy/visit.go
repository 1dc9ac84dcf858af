package proxy

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"toolgate/models"
	"toolgate/proxy/metrics"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// visit is one HTTP request from an agent, from its token to its last byte.
type visit struct {
	proxy   *Proxy
	out     *responder
	cancel  context.CancelCauseFunc
	header  http.Header
	address string
	baseURL string
	started time.Time

	team     *team
	identity identity
	snapshot *snapshot
	agent    *agent
	// verified says that the snapshot has been checked against the store in this visit.
	verified bool

	request *wire.Request // empty for GET and DELETE
	modern  bool
	session session
	client  string
	// heldProgress is the last progress that was reported while the call was held.
	heldProgress float64
	// record is the last one committed for this visit, with its outcome so far.
	record models.Record

	cleanups []func()
}

// refusal is an answer of Toolgate's own that is not a verdict on a call.
type refusal struct {
	status  int
	failure *wire.Error
}

func (r *refusal) Error() string { return r.failure.Message }

func refuse(status, code int, format string, args ...any) error {
	return &refusal{status, &wire.Error{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// serverError is a failed exchange with a named server.
type serverError struct {
	server  string
	failure *upstream.Failure
}

func (e *serverError) Error() string { return e.failure.Naming(e.server) }

// Reasons for which Toolgate itself ends a request.
var (
	errCancelled  = errors.New("The client cancelled the request.")
	errDraining   = errors.New("Toolgate is restarting.")
	errStoreDown  = errors.New("Toolgate's database is not answering, so it cannot tell what this agent may see and do.")
	errAccessLost = errors.New("The agent's access ended while the request was open.")
)

func (v *visit) store(ctx context.Context) *models.TeamStore {
	return v.proxy.Store.Team(ctx, v.team.id)
}

func (v *visit) onEnd(cleanup func()) { v.cleanups = append(v.cleanups, cleanup) }

func (v *visit) end() {
	v.out.close()
	for _, cleanup := range v.cleanups {
		cleanup()
	}
}

// replyID is the id that an answer must carry, or nil.
func (v *visit) replyID() wire.Value {
	if v.request.WantsReply() {
		return v.request.ID
	}
	return nil
}

func (v *visit) isHandshake() bool {
	return v.request.Method == wire.Initialize || v.request.Method == wire.Discover
}

// fail turns whatever ended a visit into the answer that clients expect of it.
func (v *visit) fail(ctx context.Context, err error) {
	status := http.StatusServiceUnavailable
	failure := &wire.Error{Code: wire.CodeInternal}
	refused, isRefusal := errors.AsType[*refusal](err)
	denied, isDenial := errors.AsType[*denial](err)
	broken, isServer := errors.AsType[*serverError](err)
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errAccessLost):
		status = http.StatusUnauthorized
		failure.Message = cause.Error()
	case errors.Is(cause, errStoreDown):
		failure.Message = cause.Error()
	case isRefusal && refused.status == http.StatusRequestTimeout:
		status = refused.status
		failure = refused.failure // the failed read has ended ctx, but the client may be listening
	case cause != nil, errors.Is(err, models.ErrGone):
		v.out.endWithoutAnswer()
		return
	case isDenial:
		v.out.answer(v.explain(denied))
		return
	case isRefusal:
		status = refused.status
		failure = refused.failure
		if status == http.StatusUnauthorized {
			v.proxy.Metrics.Unauthenticated()
		}
	case isServer:
		status = v.statusOf(broken.failure)
		failure.Message = broken.Error()
	case v.request.Method == wire.CallTool && v.record.Seq == 0:
		v.fail(ctx, deniedForStore(v.proxy, err))
		return
	default:
		v.proxy.Log.Error("a proxy request failed", "error", err)
		failure.Message = errStoreDown.Error()
	}
	if v.out.isStreaming() && !v.request.WantsReply() {
		return
	}
	v.out.answer(status, wire.NewError(v.replyID(), failure))
}

// statusOf keeps a failed call at HTTP 200, where clients show the message to
// the model. A failed handshake has to look like a failed connection.
func (v *visit) statusOf(failure *upstream.Failure) int {
	switch {
	case failure.Cause == upstream.NotMCP && failure.Status/100 == 4 && v.identity.server != "":
		return failure.Status // clients tell the revisions apart by it
	case v.request.WantsReply() && !v.isHandshake():
		return http.StatusOK
	case failure.Cause == upstream.TimedOut:
		return http.StatusGatewayTimeout
	}
	return http.StatusBadGateway
}

// occupy takes one of the team's places for calls or for streams until the visit ends.
func (v *visit) occupy(ctx context.Context, stream bool) error {
	count := &v.team.calls
	limit := v.proxy.Limits.CallsInFlight
	what := "requests in flight"
	activity := metrics.Call
	if stream {
		count = &v.team.streams
		limit = v.proxy.Limits.OpenStreams
		what = "open streams"
		activity = metrics.Stream
	}
	room := limit
	if !stream && !v.request.WantsReply() {
		room *= 2 // responses and cancellations are what frees a full team's places
	}
	v.proxy.Metrics.Add(activity, 1)
	v.onEnd(func() {
		count.Add(-1)
		v.proxy.Metrics.Add(activity, -1)
	})
	switch open := count.Add(1); {
	case open > int64(room):
	case stream || !v.request.WantsReply():
		return nil
	default:
		return v.awaitTurn(ctx, open)
	}
	reason := fmt.Sprintf("The team already has its limit of %d %s. Try again when one has ended.", limit, what)
	if v.request.Method != wire.CallTool {
		return refuse(http.StatusTooManyRequests, wire.CodeInternal, "%s", reason)
	}
	if err := v.recordRefusal(ctx, ruleBusy, reason, v.request.Arguments); err != nil {
		return err
	}
	return &denial{receipt: models.Receipt{Record: models.Record{Rule: ruleBusy, Reason: reason}, RetryAfter: time.Second}}
}
