package proxy

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/proxy/metrics"
	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

const (
	// firstProgressAfter passes before the client hears that it waits. A quick approval
	// then leaves the answer exactly as the server sent it.
	firstProgressAfter = time.Second
	progressEvery      = 5 * time.Second
	// progressStep is tiny because progress must rise, and the server's own follows.
	progressStep  = 0.001
	spreadPerCall = time.Millisecond
)

// hold is one request's wait for a person, across changes of configuration.
type hold struct {
	approvalID   string
	deadline     time.Time
	nextProgress time.Time
}

// await takes a call that was not allowed. It returns nil when the call is worth
// deciding again, and otherwise the error that ends it.
func (h *hold) await(ctx context.Context, r *request, receipt ledger.Receipt) error {
	if receipt.Verdict == policy.Deny {
		h.withdrawIfOverruled(ctx, r, receipt)
		return &denial{receipt: receipt}
	}
	if !h.wait(ctx, r, receipt.Record.ApprovalID) {
		return &denial{receipt: receipt}
	}
	// Neither an expired token nor a cancellation at another replica raises the version.
	if err := r.reload(ctx); err != nil {
		return storeDenial(r, err)
	}
	if err := r.team.collectCancellations(ctx); err != nil {
		return storeDenial(r, err)
	}
	return nil
}

// wait blocks until the approval or the configuration changes, or returns false
// when the time is up and the agent is to be told to retry.
func (h *hold) wait(ctx context.Context, r *request, approvalID string) bool {
	if h.deadline.IsZero() {
		longest := r.proxy.Limits.ApprovalHold
		if r.maxHold != nil {
			longest = min(longest, *r.maxHold)
		}
		h.deadline = time.Now().Add(longest)
		h.nextProgress = time.Now().Add(firstProgressAfter)
	}
	h.approvalID = approvalID
	if r.identity.dashboardAgent != "" || !r.message.WantsReply() {
		return false
	}
	r.proxy.Metrics.Add(metrics.Hold, 1)
	defer r.proxy.Metrics.Add(metrics.Hold, -1)
	for time.Now().Before(h.deadline) {
		written := r.team.nextWrite()
		status, err := r.store(ctx).ApprovalStatus(approvalID)
		latest := r.team.snapshot.Load()
		if (err == nil && status != models.Pending) || latest.ConfigVersion != r.snapshot.ConfigVersion {
			return true
		}
		r.snapshot = latest // it has at most more agents, and the earlier one can be freed
		if !time.Now().Before(h.nextProgress) {
			h.nextProgress = time.Now().Add(progressEvery)
			h.reportProgress(r)
		}
		select {
		case <-written:
			// Each write wakes all the team's held calls, so they spread their reads out.
			time.Sleep(rand.N(min(time.Duration(r.team.calls.Load()+1)*spreadPerCall, time.Second))) //nolint:gosec // it is no secret
		case <-time.After(min(time.Second, time.Until(h.deadline))):
		case <-ctx.Done():
			return false
		case <-r.proxy.draining.Done():
			return false
		}
	}
	return false
}

// withdrawIfOverruled takes a request out of the inbox once the policy has come to deny
// its call, so that nobody approves what cannot run. A limit that is full will free up.
func (h *hold) withdrawIfOverruled(ctx context.Context, r *request, denied ledger.Receipt) {
	if h.deadline.IsZero() || denied.Record.ApprovalID != "" || denied.RetryAfter > 0 {
		return
	}
	err := r.write(ctx, func(tx *models.TeamTx) error {
		return tx.VoidApproval(h.approvalID, "The policy now denies this call.")
	})
	if err != nil {
		r.log().Warn("an approval request that the policy now denies could not be cancelled", "error", err)
	}
}

func (h *hold) reportProgress(r *request) {
	if !r.out.CanStream() {
		return
	}
	// A listen stream must open with the server's acknowledgement.
	if !r.message.Meta.Has(wire.MetaProgress) || r.message.Method == wire.Listen {
		r.out.Send(wire.Event{})
		return
	}
	r.heldProgress += progressStep
	params := wire.Fields(wire.MetaProgress, r.message.Meta.Get(wire.MetaProgress)).
		With("progress", strconv.AppendFloat(nil, r.heldProgress, 'f', 3, 64)).
		With("message", wire.String("Waiting for a person to approve this call: "+r.approvalURL(h.approvalID)))
	r.out.Notify(wire.NewRequest(nil, wire.Progress, params))
}

// behindHeldProgress reports whether a server's progress would seem to go back.
func (r *request) behindHeldProgress(message *wire.Reply) bool {
	if r.heldProgress == 0 || message.Method != wire.Progress {
		return false
	}
	progress, err := strconv.ParseFloat(string(message.Params().Get("progress")), 64)
	return err == nil && progress <= r.heldProgress
}
