package proxy

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	turnsPerCore = 12
	// A turn is given up after longestTurn, since a call that takes longer is waiting for someone.
	longestTurn = 8 * time.Millisecond
	// companyLasts is how long a replica counts as shared after two teams have used it.
	companyLasts = time.Minute
)

// company notices when more than one team is using this replica.
type company struct {
	latest atomic.Pointer[team]
	until  atomic.Int64
}

func (c *company) hasOthers(t *team, now time.Time) bool {
	if c.latest.Load() != t && c.latest.Swap(t) != nil {
		c.until.Store(now.Add(companyLasts).Unix())
	}
	return now.Unix() < c.until.Load()
}

func newTurns() chan struct{} { return make(chan struct{}, turnsPerCore*runtime.GOMAXPROCS(0)) }

// awaitTurn makes a flood wait here, behind its own team's calls, and not in Go's
// run queue, where other teams' calls would wait behind it.
func (v *visit) awaitTurn(ctx context.Context, inFlight int64) error {
	turns := v.team.turns
	if !v.proxy.company.hasOthers(v.team, v.started) || inFlight <= int64(cap(turns)) {
		return nil
	}
	select {
	case turns <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	release := sync.OnceFunc(func() { <-turns })
	timer := time.AfterFunc(longestTurn, release)
	v.onEnd(func() {
		timer.Stop()
		release()
	})
	return nil
}
