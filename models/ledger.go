package models

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"toolgate/proxy/secrets"
)

const postgresCommitters = 16

// Errors of Commit.
var (
	// ErrStale means that the configuration changed after the decision was made.
	ErrStale = errors.New("the team's configuration has changed")
	// ErrGone means that the client left, so nothing was spent for it.
	ErrGone   = errors.New("the client has left")
	errClosed = errors.New("the ledger is closed")
)

// LedgerLimits bound what one team or agent can make the ledger store.
type LedgerLimits struct {
	PendingApprovals int
	// RefusalsPerMinute is an agent's allowance, of which a sixtieth returns each minute.
	RefusalsPerMinute int
}

// Ledger commits decisions before their calls are forwarded. Whatever is waiting
// goes into one transaction, and no call waits for a timer. SQLite has one committer
// that takes turns across teams; on PostgreSQL teams commit side by side.
type Ledger struct {
	store      *Store
	limits     LedgerLimits
	log        *slog.Logger
	statements *statements
	floods     floods
	journal    *journal
	queue      *ledgerQueue
	committers sync.WaitGroup
}

// NewLedger posts what a crash has left in the journal, and starts the committers. Close stops them.
func NewLedger(ctx context.Context, store *Store, limits LedgerLimits, log *slog.Logger) (*Ledger, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l := &Ledger{store: store, limits: limits, log: log, statements: statementsFor(store)}
	committers := postgresCommitters
	if !store.postgres {
		committers = 1
		l.journal = new(journal)
		if err := l.commit(&turn{idle: true}); err != nil {
			return nil, err
		}
	}
	l.queue = newLedgerQueue(committers)
	for range committers {
		l.committers.Go(l.run)
	}
	store.ledgers.add(l)
	return l, nil
}

// Commit makes a decision final. It waits for the commit even if ctx ends, so
// that the caller always learns what was charged.
func (l *Ledger) Commit(ctx context.Context, entry *Entry) (Receipt, error) {
	entry.Record.makeStorable()
	j := &job{entry: entry, left: ctx.Done(), done: make(chan struct{})}
	work, queued := l.queue.addOrLead(entry.Record.TeamID, j)
	if !queued {
		return Receipt{}, errClosed
	}
	if work != nil {
		l.settle(work)
	}
	<-j.done
	return j.receipt, j.err
}

// Finish fills in a call's outcome with the next commit. NotSent returns its charges.
func (l *Ledger) Finish(receipt Receipt, result Result) {
	result.Detail, _ = secrets.MaskText(Storable(result.Detail, 4096))
	result.Detail = Storable(result.Detail, 500)
	l.queue.add(receipt.Record.TeamID, &job{receipt: receipt, result: &result})
}

// Flush waits until the tables show all that was committed or finished so far for a team.
// The store's reads of records and counters call it themselves.
func (l *Ledger) Flush(ctx context.Context, teamID string) {
	if j := (&job{done: make(chan struct{})}); (l.queue.holds(teamID) || l.store.journalHolds(ctx)) && l.queue.add(teamID, j) {
		select {
		case <-j.done:
		case <-ctx.Done():
		}
	}
}

// Close stores what is queued and stops.
func (l *Ledger) Close() {
	l.queue.close()
	l.committers.Wait()
}

func (l *Ledger) run() {
	for work := l.queue.take(); work != nil; work = l.queue.take() {
		l.settle(work)
	}
}

func (l *Ledger) settle(work *turn) {
	err := l.commit(work)
	if err != nil {
		l.log.Error("the ledger could not commit", "error", err)
	}
	l.queue.release(work, l.journal.behind(), err == nil && l.journal.due(false) != nil, err)
}
