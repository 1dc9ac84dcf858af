package upstream

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// A server can send events without end, and so keep a processor busy for each of its streams.
const (
	eventsPerSecond = 10_000
	eventBurst      = 2000
	// bytesPerEvent of data cost about as much as one more event.
	bytesPerEvent = 4 << 10
)

// eventRates slows down the streams of a team whose servers send more than that, all together. None loses an event.
type eventRates struct {
	byTeam sync.Map // team id → *rate.Limiter
}

// wait returns when the team has paid for an event that it has read, or ctx has ended.
func (e *eventRates) wait(ctx context.Context, teamID string, bytes int) {
	known, ok := e.byTeam.Load(teamID)
	if !ok {
		known, _ = e.byTeam.LoadOrStore(teamID, rate.NewLimiter(eventsPerSecond, eventBurst))
	}
	delay := known.(*rate.Limiter).ReserveN(time.Now(), min(1+bytes/bytesPerEvent, eventBurst)).Delay()
	if delay == 0 {
		return
	}
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
}
