package proxy

import (
	"context"
	"errors"
	"time"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/secrets"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const continuationLife = 30 * time.Minute

// authorizedCall is permission to forward one call, whose record is committed.
type authorizedCall struct {
	request    *request
	server     *snapshot.Server
	name       string
	receipt    ledger.Receipt
	authorized time.Time
	finished   bool
}

// finish fills in the outcome, once.
func (c *authorizedCall) finish(ctx context.Context, outcome models.Outcome, detail string) {
	if c.finished {
		return
	}
	c.finished = true
	r := c.request
	result := ledger.Result{Outcome: outcome, Latency: time.Since(c.authorized)}
	result.Detail = r.storableDetail(ctx, outcome, detail)
	r.record.Outcome = result.Outcome
	r.record.Detail = result.Detail
	r.record.Latency = result.Latency
	r.proxy.Metrics.Finished(outcome, result.Latency)
	r.proxy.Ledger.Finish(c.receipt, result)
}

// answered records the server's response. It runs before the client sees the
// response, so that the client's next request finds its continuation.
func (c *authorizedCall) answered(ctx context.Context, reply *wire.Reply) {
	if reply.NeedsInput() {
		r := c.request
		r.putMark(ctx, continuationLife, models.Mark{
			Kind:     models.ContinuationMark,
			Name:     r.input().ContinuationName(c.server, c.name, reply.Result),
			AgentID:  r.agent.ID,
			ServerID: c.server.ID,
			Value:    c.receipt.Record.Approver,
		})
	}
	if reply.Error != nil {
		c.request.span.Failed(reply.Error.Code)
	}
	outcome, detail := outcomeOf(reply)
	c.finish(ctx, outcome, detail)
}

// failed records why no response came.
func (c *authorizedCall) failed(ctx context.Context, err error) {
	failure := upstream.AsFailure(err)
	cause := context.Cause(ctx)
	switch {
	case failure.NeverSent:
		c.finish(ctx, models.NotSent, failure.Error())
	case errors.Is(cause, errCancelled), errors.Is(cause, context.Canceled) && c.request.modern:
		c.finish(ctx, models.Cancelled, errCancelled.Error())
	case errors.Is(cause, context.Canceled):
		// A legacy client that drops its connection may come back for the response.
	case cause != nil:
		c.finish(ctx, models.Unknown, cause.Error())
	default:
		c.finish(ctx, models.UpstreamError, failure.Error())
	}
}

// outcomeOf keeps nothing of a result: even a tool's error text may be private data.
func outcomeOf(reply *wire.Reply) (outcome models.Outcome, detail string) {
	switch {
	case reply.Error != nil:
		return models.ProtocolError, reply.Error.Message
	case reply.NeedsInput():
		return models.InputRequired, ""
	case reply.Result.True("isError"):
		return models.ToolError, ""
	}
	return models.OK, ""
}

// storableDetail keeps out of a failure's text what the record keeps out of the arguments, since a server may repeat them.
func (r *request) storableDetail(ctx context.Context, outcome models.Outcome, detail string) string {
	if detail == "" || (outcome == models.ProtocolError && r.snapshot.KeysOnly) {
		return ""
	}
	if outcome == models.Cancelled && detail == errCancelled.Error() {
		return detail
	}
	params := r.message.Envelope.Get("params")
	work := turn{request: r}
	defer work.end()
	if len(params) <= smallMessage {
		ctx = context.WithoutCancel(ctx) // it soon ends by itself
	}
	masked, err := secrets.MaskEchoesPaced(detail, params, func() error { return work.pace(ctx) })
	if err != nil {
		return "The text is not kept, because the client left before it had been searched for secrets."
	}
	return masked
}
