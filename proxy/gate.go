package proxy

import (
	"context"
	"errors"
	"net/http"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const continuationLife = 30 * time.Minute

// pass is leave to forward one call, whose record is committed.
type pass struct {
	visit    *visit
	server   *server
	name     string
	receipt  models.Receipt
	granted  time.Time
	finished bool
}

// clear takes a call through the gate: decide, commit, and wait for a person if
// need be. Without a pass, the error is a *denial or whatever else ended it.
func (v *visit) clear(ctx context.Context, c call) (*pass, error) {
	var held hold
	for {
		var target *server
		receipt, err := v.commit(ctx, func() *models.Entry {
			if target = v.usable(c.server); target == nil {
				return v.unknownName(c)
			}
			if known := target.byHubName[c.hubName]; known != nil {
				c.name = known.Name
			}
			return v.decide(target, c, held.approvalID)
		})
		switch {
		case err != nil:
			return nil, err
		case target == nil:
			return nil, refuse(http.StatusOK, wire.CodeInvalidParams, "%s", receipt.Record.Reason)
		case receipt.Verdict == policy.Allow:
			return &pass{visit: v, server: target, name: c.name, receipt: receipt, granted: time.Now()}, nil
		case c.kind == policy.KindTool && target.byName[c.name] == nil:
			v.proxy.refreshSoon(v.team, target.ID, false) // it may be a tool that the server has gained
		}
		if receipt.Verdict == policy.Deny || !held.wait(ctx, v, receipt.Record.ApprovalID) {
			return nil, &denial{receipt: receipt}
		}
		// The token may have expired meanwhile, which raises no version.
		if err := v.reload(ctx); err != nil {
			return nil, deniedForStore(v.proxy, err)
		}
	}
}

// usable gives the server with this slug, if the agent may use it.
func (v *visit) usable(slug string) *server {
	if target := v.snapshot.bySlug[slug]; target != nil && v.agent.MayUse(target.ID) {
		return target
	}
	return nil
}

// commit makes a decision final, deciding again whenever it proves stale.
func (v *visit) commit(ctx context.Context, decide func() *models.Entry) (models.Receipt, error) {
	err := models.ErrStale
	for attempt := 0; attempt < maxReloads && errors.Is(err, models.ErrStale); attempt++ {
		var receipt models.Receipt
		if receipt, err = v.proxy.Ledger.Commit(ctx, decide()); err == nil {
			v.verified, v.record = true, receipt.Record
			return receipt, nil
		}
		if errors.Is(err, models.ErrStale) {
			if reloadErr := v.reload(ctx); reloadErr != nil {
				err = reloadErr
			}
		}
	}
	return models.Receipt{}, deniedForStore(v.proxy, err)
}

func deniedForStore(p *Proxy, err error) error {
	if _, isRefusal := errors.AsType[*refusal](err); isRefusal || errors.Is(err, models.ErrGone) {
		return err
	}
	p.Log.Error("a call was denied because it could not be recorded", "error", err)
	return &denial{receipt: models.Receipt{RetryAfter: 5 * time.Second, Record: models.Record{Rule: ruleStore,
		Reason: "Toolgate could not record this call in its database, and it forwards nothing without a record."}}}
}

// recordRefusal records a request that is turned away before any policy sees it.
// It fails only if the agent turns out to have no access at all.
func (v *visit) recordRefusal(ctx context.Context, rule, reason string, arguments []byte) error {
	_, err := v.commit(ctx, func() *models.Entry {
		entry := v.newEntry(v.usable(v.identity.server), v.request.Name, arguments)
		entry.Record.Rule, entry.Record.Reason = rule, reason
		return entry
	})
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	return nil
}

// finish fills in the outcome, once.
func (p *pass) finish(outcome models.Outcome, detail string) {
	if !p.finished {
		p.finished = true
		record := &p.visit.record
		record.Outcome, record.Detail, record.Latency = outcome, detail, time.Since(p.granted)
		p.visit.proxy.Ledger.Finish(p.receipt, models.Result{Outcome: outcome, Detail: detail, Latency: record.Latency})
	}
}

// answered notes the server's response. It runs before the client sees the
// response, so that the client's next request finds its continuation.
func (p *pass) answered(ctx context.Context, reply *wire.Reply) error {
	p.finish(outcomeOf(reply))
	if !reply.NeedsInput() {
		return nil
	}
	v := p.visit
	mark := models.Mark{Kind: models.ContinuationMark, Name: v.continuationName(p.server, p.name, reply.Result),
		AgentID: v.agent.ID, ServerID: p.server.ID, Value: p.receipt.Record.Approver}
	return v.proxy.write(ctx, v.team.id, func(tx *models.TeamTx) error { return tx.PutMark(mark, continuationLife) })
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

// failed notes why no response came.
func (p *pass) failed(ctx context.Context, err error) {
	failure, cause := upstream.AsFailure(err), context.Cause(ctx)
	switch {
	case failure.NeverSent:
		p.finish(models.NotSent, failure.Error())
	case errors.Is(cause, errCancelled), errors.Is(cause, context.Canceled) && p.visit.modern:
		p.finish(models.Cancelled, errCancelled.Error())
	case errors.Is(cause, context.Canceled):
		// A legacy client that drops its connection may come back for the response.
	case cause != nil:
		p.finish(models.Unknown, cause.Error())
	default:
		p.finish(models.UpstreamError, failure.Error())
	}
}
