package proxy

import (
	"context"
	"errors"
	"runtime"
	"time"

	"toolgate/models/ledger"
)

const (
	// smallMessage is the size up to which a message is decided and masked without a turn.
	smallMessage = 2 << 10
	// After a small call has taken slowDecision to decide, the team's small calls take turns too, for slowFor.
	slowDecision = 300 * time.Microsecond
	slowFor      = time.Second
	// fewLimits is how many a call may be charged to and still be committed without a turn.
	fewLimits = 10
)

// newTurns leaves half of the processors to other teams.
func newTurns() chan struct{} { return make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)) }

// turn is a request's share of its team's processors, for work that grows with a message, such as the search for secrets.
type turn struct {
	request *request
	held    bool
}

// pace lets the team's other requests go first, and returns an error if the client has left.
// A team that is alone on its replica does not wait.
func (t *turn) pace(ctx context.Context) error {
	r := t.request
	if t.held {
		t.end()
		runtime.Gosched()
	}
	if r.proxy.sharing.isShared() {
		select {
		case r.team.turns <- struct{}{}:
		case <-ctx.Done():
			if err := clientLeft(ctx); err != nil {
				return err
			}
			r.team.turns <- struct{}{}
		}
		t.held = true
	}
	return clientLeft(ctx)
}

// clientLeft ignores any other cause, which is Toolgate's own: the client may still be sent what has been done.
func clientLeft(ctx context.Context) error {
	if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) {
		return cause
	}
	return nil
}

// takeTurn is for work that cannot be interrupted, and that waits for nothing until it calls end.
func (r *request) takeTurn() (end func()) {
	if !r.proxy.sharing.isShared() {
		return func() {}
	}
	r.team.turns <- struct{}{}
	return func() { <-r.team.turns }
}

// inTurn runs such work on a message of some size, in a turn unless that is small.
func (r *request) inTurn(bytes int, work func()) {
	if bytes > smallMessage {
		defer r.takeTurn()()
	}
	work()
}

// noteDecision notices what a message's size does not show: many conditions, a program to parse, or text that is dense with secrets.
func (t *team) noteDecision(began time.Time) {
	if time.Since(began) > slowDecision {
		t.slowUntil.set(began.Add(slowFor))
	}
}

func (t *turn) end() {
	if t.held {
		<-t.request.team.turns
		t.held = false
	}
}

// commitInTurn keeps calls with many limits from filling SQLite's one writer, which charges each of them.
func (r *request) commitInTurn(ctx context.Context, entry *ledger.Entry) (receipt ledger.Receipt, err error) {
	if len(entry.Charges) <= fewLimits {
		return r.proxy.Ledger.Commit(ctx, entry)
	}
	if r.proxy.Store.ShareWriter(ctx, r.team.id, func() { receipt, err = r.proxy.Ledger.Commit(ctx, entry) }) != nil {
		return receipt, ledger.ErrClientGone
	}
	return receipt, err
}
