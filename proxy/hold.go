package proxy

import (
	"context"
	"strconv"
	"time"

	"toolgate/models"
	"toolgate/proxy/metrics"
	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

const (
	// quietHold passes before the client hears that it waits. A quick approval
	// then leaves the answer exactly as the server gave it.
	quietHold     = time.Second
	progressEvery = 5 * time.Second
	// progressStep is tiny because progress must rise, and the server's own follows.
	progressStep = 0.001
)

// hold is one request's wait for a person, across changes of configuration.
type hold struct {
	approvalID   string
	deadline     time.Time
	nextProgress time.Time
}

// wait blocks until the call is worth deciding again, or returns false when the
// time is up and the agent is to be told to retry.
func (h *hold) wait(ctx context.Context, v *visit, approvalID string) bool {
	if h.approvalID == "" {
		h.deadline = time.Now().Add(v.proxy.Limits.ApprovalHold)
		h.nextProgress = time.Now().Add(quietHold)
	}
	h.approvalID = approvalID
	if v.identity.dashboardAgent != "" || !v.request.WantsReply() {
		return false
	}
	v.proxy.Metrics.Add(metrics.Hold, 1)
	defer v.proxy.Metrics.Add(metrics.Hold, -1)
	for time.Now().Before(h.deadline) {
		written := v.team.nextWrite()
		status, err := v.store(ctx).ApprovalStatus(approvalID)
		if (err == nil && status != models.Pending) || v.team.snapshot.Load().ConfigVersion != v.snapshot.ConfigVersion {
			return true
		}
		if !time.Now().Before(h.nextProgress) {
			h.nextProgress = time.Now().Add(progressEvery)
			v.reportWaiting(approvalID)
		}
		select {
		case <-written:
		case <-time.After(min(time.Second, time.Until(h.deadline))):
		case <-ctx.Done():
			return false
		case <-v.proxy.draining.Done():
			return false
		}
	}
	return false
}

// withdrawIfOverruled takes a request out of the inbox once the policy has come to
// deny its call, so that nobody approves what cannot run. A full limit will pass.
func (h *hold) withdrawIfOverruled(ctx context.Context, v *visit, receipt models.Receipt) {
	if h.approvalID == "" || receipt.Verdict != policy.Deny || receipt.Record.ApprovalID != "" || receipt.RetryAfter > 0 {
		return
	}
	if err := v.proxy.write(ctx, v.team.id, func(tx *models.TeamTx) error {
		return tx.VoidApproval(h.approvalID, "The policy now denies this call.")
	}); err != nil {
		v.proxy.Log.Warn("an overruled request stays in the inbox", "error", err)
	}
}

func (v *visit) reportWaiting(approvalID string) {
	token := v.request.Meta.Get(wire.MetaProgress)
	if !v.out.canStream {
		return
	}
	// A listen stream must open with the server's acknowledgement.
	if !v.request.Meta.Has(wire.MetaProgress) || v.request.Method == wire.Listen {
		v.out.send(wire.Event{})
		return
	}
	v.heldProgress += progressStep
	v.out.notify(wire.NewRequest(nil, wire.Progress, wire.Fields(wire.MetaProgress, token).
		With("progress", strconv.AppendFloat(nil, v.heldProgress, 'f', 3, 64)).
		With("message", wire.String("Waiting for a person to approve this call: "+v.approvalURL(approvalID)))))
}

// behindHeldProgress reports whether a server's progress would seem to go back.
func (v *visit) behindHeldProgress(message *wire.Reply) bool {
	if v.heldProgress == 0 || message.Method != wire.Progress {
		return false
	}
	progress, err := strconv.ParseFloat(string(message.Params().Get("progress")), 64)
	return err == nil && progress <= v.heldProgress
}

func (v *visit) approvalURL(approvalID string) string {
	return v.baseURL + ApprovalPath(v.snapshot.Slug, approvalID)
}
