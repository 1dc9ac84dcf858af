// Package ledger makes decisions final. In one transaction it checks that a decision is
// current, spends approvals, charges limits and appends a record to the team's hash chain.
// It knows nothing of HTTP or of how a policy reaches its verdict.
package ledger

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"toolgate/models/internal/record"
	"toolgate/models/internal/sqldb"
	"toolgate/models/internal/value"
	"toolgate/proxy/secrets"
)

// Errors of Commit.
var (
	// ErrStale means that the configuration changed after the decision was made.
	ErrStale = errors.New("the team's configuration has changed")
	// ErrClientGone means that the client left, so nothing was spent for it.
	ErrClientGone = errors.New("the client has disconnected")
	// ErrSessionEnded means that the entry's HubSession is over. Nothing was recorded.
	ErrSessionEnded = errors.New("the session has ended")
	errClosed       = errors.New("the ledger is closed")
)

// Limits bound what one team or agent can make the ledger store.
type Limits struct {
	PendingApprovals int
	// RefusalsPerMinute is an agent's allowance, of which a sixtieth returns each minute.
	RefusalsPerMinute int
}

type sealer interface {
	Seal(plain []byte, binding string) []byte
}

// Ledger commits decisions before their calls are forwarded. Whatever is waiting
// goes into one transaction, and no call waits for a timer. SQLite has one committer
// that serves the teams in rotation; on PostgreSQL teams commit side by side.
type Ledger struct {
	db         *sqldb.DB
	keys       sealer
	limits     Limits
	log        *slog.Logger
	statements *statements
	refusals   refusalCounts
	journal    *journal
	queue      *queue
	committers sync.WaitGroup
}

// Start flushes what a crash has left in the journal, and starts the committers. Close stops them.
// Code outside models calls models.NewLedger.
func Start(ctx context.Context, db *sqldb.DB, keys sealer, limits Limits, log *slog.Logger) (*Ledger, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l := &Ledger{db: db, keys: keys, limits: limits, log: log, statements: statementsFor(db)}
	// Some connections are left for reading.
	committers := max(db.WritePool.Stats().MaxOpenConnections*2/3, 1)
	if !db.Postgres {
		committers = 1
		l.journal = new(journal)
		// No call waits for this flush, so it has no deadline of its own.
		if err := l.commit(ctx, &batch{idle: true}); err != nil {
			return nil, err
		}
	}
	l.queue = newQueue(committers)
	for range committers {
		l.committers.Go(l.runCommitter)
	}
	return l, nil
}

// Commit makes a decision final. It waits for the commit even if ctx ends, so
// that the caller always learns what was charged.
func (l *Ledger) Commit(ctx context.Context, entry *Entry) (Receipt, error) {
	record.MakeStorable(&entry.Record)
	j := &job{entry: entry, cancelled: ctx.Done(), done: make(chan struct{})}
	own, queued := l.queue.addOrTake(entry.Record.TeamID, j)
	if !queued {
		return Receipt{}, errClosed
	}
	if own != nil {
		l.runBatch(own)
	}
	<-j.done
	return j.receipt, j.err
}

// Finish fills in a call's outcome with the next commit. NotSent refunds its charges.
func (l *Ledger) Finish(receipt Receipt, result Result) {
	result.Detail, _ = secrets.MaskText(value.Storable(result.Detail, 4096))
	result.Detail = value.Storable(result.Detail, 500)
	l.queue.add(receipt.Record.TeamID, &job{receipt: receipt, result: &result})
}

// Flush waits until the tables show all that was committed or finished so far for a team.
// The store's reads of records and counters call it themselves.
func (l *Ledger) Flush(ctx context.Context, teamID string) {
	if !l.queue.hasJobs(teamID) && !journalHasEntries(ctx, l.db) {
		return
	}
	marker := &job{done: make(chan struct{})}
	if !l.queue.add(teamID, marker) {
		return
	}
	select {
	case <-marker.done:
	case <-ctx.Done():
	}
}

// Close stores what is queued and stops.
func (l *Ledger) Close() {
	l.queue.close()
	l.committers.Wait()
}

func (l *Ledger) runCommitter() {
	for work := l.queue.take(); work != nil; work = l.queue.take() {
		l.runBatch(work)
	}
}

func (l *Ledger) runBatch(work *batch) {
	ctx, cancel := context.WithTimeout(context.Background(), l.db.CallTimeout)
	err := l.commit(ctx, work)
	cancel()
	if err != nil {
		l.log.Error("the ledger could not commit", "error", err)
	}
	l.queue.release(work, batchResult{
		err:       err,
		unflushed: l.journal.hasUnflushed(),
		flushDue:  err == nil && l.journal.nextDue(false) != nil,
	})
}
