package proxy

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/proxy/internal/decide"
	"toolgate/proxy/metrics"
	"toolgate/proxy/wire"
)

const (
	// These balance a quiet team's latency against a busy one's throughput. On SQLite all teams' calls share each commit.
	slotsPerCore         = 12
	slotsPerCoreOnSQLite = 3
	// A slot is released after maxSlotTime, since a call that takes longer is waiting for someone.
	maxSlotTime = 6 * time.Millisecond
	// reservedStreams are those that a team can open while others have filled the replica.
	reservedStreams = 100
	// reservedCalls is the same for calls, of which a replica has callsPerReplica times as many as one team.
	reservedCalls   = 100
	callsPerReplica = 2
	// sharedFor is how long a replica counts as shared after two teams have used it.
	sharedFor = time.Minute
)

// countRequest counts a request against the team's limit of calls or of streams, until it ends.
func countRequest(ctx context.Context, r *request, stream bool) error {
	count := &r.team.calls
	limit := r.proxy.Limits.CallsInFlight
	what := "requests in flight"
	activity := metrics.Call
	if stream {
		count = &r.team.streams
		limit = r.proxy.Limits.OpenStreams
		what = "open streams"
		activity = metrics.Stream
	}
	room := limit
	if !stream && !r.message.WantsReply() {
		room *= 2 // responses and cancellations are what makes room in a full team
	}
	r.proxy.Metrics.Add(activity, 1)
	r.onEnd(func() {
		count.Add(-1)
		r.proxy.Metrics.Add(activity, -1)
	})
	open := count.Add(1)
	if open > int64(room) {
		return refuseAsBusy(ctx, r, fmt.Sprintf("The team already has its limit of %d %s. Try again when one has finished.", limit, what))
	}
	if stream {
		return countStreamOfReplica(ctx, r, open)
	}
	if !r.message.WantsReply() {
		return nil
	}
	if open > reservedCalls {
		if err := countCallOfBusyTeam(ctx, r); err != nil {
			return err
		}
	}
	return acquireSlot(ctx, r, open)
}

// countCallOfBusyTeam bounds what thousands of calls take together, although each is too small for the budget to count.
func countCallOfBusyTeam(ctx context.Context, r *request) error {
	limit := int64(callsPerReplica * r.proxy.Limits.CallsInFlight)
	r.onEnd(func() { r.proxy.busyCalls.Add(-1) })
	if r.proxy.busyCalls.Add(1) > limit {
		const full = "This Toolgate already has its limit of %d requests in flight. Try again when one has finished."
		return refuseAsBusy(ctx, r, fmt.Sprintf(full, limit))
	}
	if err := r.memory.CountWhole(); err != nil {
		return refuseAsBusy(ctx, r, fmt.Sprintf("The request was refused, because %v. Try again when one has finished.", err))
	}
	return nil
}

// countStreamOfReplica gives all teams together as many streams as one may have.
func countStreamOfReplica(ctx context.Context, r *request, ofTeam int64) error {
	limit := int64(r.proxy.Limits.OpenStreams)
	r.onEnd(func() { r.proxy.streams.Add(-1) })
	if r.proxy.streams.Add(1) <= limit || ofTeam <= reservedStreams {
		return nil
	}
	const full = "This Toolgate already has its limit of %d open streams. Try again when one has finished."
	return refuseAsBusy(ctx, r, fmt.Sprintf(full, limit))
}

func refuseAsBusy(ctx context.Context, r *request, reason string) error {
	if r.message.Method != wire.CallTool {
		return refuse(http.StatusTooManyRequests, wire.CodeInternal, "%s", reason)
	}
	if err := r.recordRefusal(ctx, decide.RuleBusy, reason, r.message.Arguments); err != nil {
		return err
	}
	return &denial{receipt: ledger.Receipt{Record: models.Record{Rule: decide.RuleBusy, Reason: reason}, RetryAfter: time.Second}}
}

// sharing detects when more than one team is using this replica.
type sharing struct {
	latest atomic.Pointer[team]
	until  deadline
}

func (s *sharing) hasOthers(t *team, now time.Time) bool {
	if s.latest.Load() != t && s.latest.Swap(t) != nil {
		s.until.set(now.Add(sharedFor))
	}
	return s.until.isAfter(now)
}

func (s *sharing) isShared() bool { return s.until.isAfter(time.Now()) }

func newSlots(store *models.Store) chan struct{} {
	perCore := slotsPerCore
	if store != nil && store.HasOneWriter() {
		perCore = slotsPerCoreOnSQLite
	}
	return make(chan struct{}, perCore*runtime.GOMAXPROCS(0))
}

// acquireSlot makes a flood wait here, behind its own team's calls, and not in Go's
// run queue, where other teams' calls would wait behind it.
func acquireSlot(ctx context.Context, r *request, inFlight int64) error {
	slots := r.team.slots
	if !r.proxy.sharing.hasOthers(r.team, r.started) || inFlight <= int64(cap(slots)) {
		return nil
	}
	select {
	case slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	release := sync.OnceFunc(func() { <-slots })
	timer := time.AfterFunc(maxSlotTime, release)
	r.onEnd(func() {
		// A denied call waits for no server, so a flood of them would otherwise turn the slots over fast enough to fill the processors.
		if r.record.Outcome == models.Blocked {
			return
		}
		timer.Stop()
		release()
	})
	return nil
}
