package proxy

import (
	"cmp"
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
		var mismatch *wire.Error
		receipt, err := v.commit(ctx, func() *models.Entry {
			target = v.usable(c.server)
			if target == nil {
				return v.unknownName(c)
			}
			if known := target.byHubName[c.hubName]; known != nil {
				c.name = known.Name
			}
			mismatch = v.headerMismatch(target, c)
			if mismatch != nil {
				return v.refusalEntry(target, c.name, RuleMalformed, mismatch.Message, v.request.Raw)
			}
			return v.decide(target, c, held.approvalID)
		})
		switch {
		case err != nil:
			return nil, err
		case target == nil:
			return nil, refuse(http.StatusOK, wire.CodeInvalidParams, "%s", receipt.Record.Reason)
		case mismatch != nil:
			return nil, &refusal{http.StatusBadRequest, mismatch}
		case receipt.Verdict == policy.Allow:
			return &pass{visit: v, server: target, name: c.name, receipt: receipt, granted: time.Now()}, nil
		case c.kind == policy.KindTool && target.byName[c.name] == nil:
			v.refreshSoon(target, false) // it may be a tool that the server has gained
		}
		held.withdrawIfOverruled(ctx, v, receipt)
		if receipt.Verdict == policy.Deny || !held.wait(ctx, v, receipt.Record.ApprovalID) {
			return nil, &denial{receipt: receipt}
		}
		// Neither an expired token nor a cancellation at another replica raises the version.
		if err := v.reload(ctx); err != nil {
			return nil, deniedForStore(v.proxy, err)
		}
		if err := v.proxy.collectCancellations(v.team); err != nil {
			return nil, deniedForStore(v.proxy, err)
		}
	}
}

// clearCompletion stops a completion during a pause. It needs no verdict
// otherwise, but it does take the agent's text to the server and bring data back.
func (v *visit) clearCompletion(ctx context.Context, target *server) error {
	reason := v.pauseReason(target)
	if reason == "" {
		return nil
	}
	receipt, err := v.commit(ctx, func() *models.Entry { return v.refusalEntry(target, "", rulePaused, reason, nil) })
	return cmp.Or[error](err, &denial{receipt: receipt})
}

// headerMismatch leaves a hidden tool to the policy, since a complaint about its
// headers would show that it exists.
func (v *visit) headerMismatch(target *server, c call) *wire.Error {
	known := target.byName[c.name]
	if c.kind != policy.KindTool || known == nil || len(known.mirrored) == 0 {
		return nil
	}
	if rules, _ := v.snapshot.rulesFor(v.agent, target); rules.Hides(known.Tool) {
		return nil
	}
	return v.request.CheckParamHeaders(v.header, known.mirrored)
}

// usable returns the server with this slug, if the agent may use it.
func (v *visit) usable(slug string) *server {
	if target := v.snapshot.bySlug[slug]; target != nil && v.agent.MayUse(target.ID) {
		return target
	}
	return nil
}

// commit makes a decision final, deciding again whenever it proves stale.
func (v *visit) commit(ctx context.Context, decide func() *models.Entry) (models.Receipt, error) {
	err := models.ErrStale
	began := time.Now()
	for attempt := 0; attempt < maxReloads && errors.Is(err, models.ErrStale); attempt++ {
		var receipt models.Receipt
		if receipt, err = v.proxy.Ledger.Commit(ctx, decide()); err == nil {
			v.verified = true
			v.record = receipt.Record
			v.proxy.Metrics.Committed(&receipt, began)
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
	p.Metrics.CommitFailed()
	return &denial{receipt: models.Receipt{RetryAfter: 5 * time.Second, Record: models.Record{Rule: ruleStore,
		Reason: "Toolgate could not record this call in its database, and it forwards nothing without a record."}}}
}

// recordRefusal records a request that is turned away before any policy sees it.
// It fails only if the agent turns out to have no access at all.
func (v *visit) recordRefusal(ctx context.Context, rule, reason string, arguments []byte) error {
	_, err := v.commit(ctx, func() *models.Entry {
		return v.refusalEntry(v.usable(v.identity.server), v.request.Name, rule, reason, arguments)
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
		detail = p.visit.keptDetail(outcome, detail)
		record := &p.visit.record
		record.Outcome = outcome
		record.Detail = detail
		record.Latency = time.Since(p.granted)
		p.visit.proxy.Metrics.Finished(outcome, record.Latency)
		p.visit.proxy.Ledger.Finish(p.receipt, models.Result{Outcome: outcome, Detail: detail, Latency: record.Latency})
	}
}

// keptDetail drops a server's error message where values are not kept, since it may repeat them.
func (v *visit) keptDetail(outcome models.Outcome, detail string) string {
	if outcome == models.ProtocolError && v.snapshot.KeysOnly {
		return ""
	}
	return detail
}

// answered notes the server's response. It runs before the client sees the
// response, so that the client's next request finds its continuation.
func (p *pass) answered(ctx context.Context, reply *wire.Reply) {
	v := p.visit
	if reply.NeedsInput() {
		v.remember(
			ctx,
			continuationLife,
			models.Mark{Kind: models.ContinuationMark, Name: v.continuationName(p.server, p.name, reply.Result),
				AgentID: v.agent.ID, ServerID: p.server.ID, Value: p.receipt.Record.Approver},
		)
	}
	p.finish(outcomeOf(reply))
}

// remember stores a right that a server's answer gives the agent. If that fails
// the answer still passes: the call has run, and a lost mark only allows less.
func (v *visit) remember(ctx context.Context, life time.Duration, mark models.Mark) {
	if err := v.proxy.write(ctx, v.team.id, func(tx *models.TeamTx) error { return tx.PutMark(mark, life) }); err != nil {
		v.proxy.Log.Error("a mark could not be stored", "kind", mark.Kind, "error", err)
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

// failed notes why no response came.
func (p *pass) failed(ctx context.Context, err error) {
	failure := upstream.AsFailure(err)
	cause := context.Cause(ctx)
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
