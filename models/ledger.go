package models

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"toolgate/proxy/policy"
	"toolgate/proxy/secrets"
)

// Bounds on one transaction, which keep one team's flood from delaying the rest.
const (
	jobsPerTeam         = 64
	jobsPerCommit       = 256
	postgresCommitters  = 16
	commitTimeout       = 15 * time.Second
	outcomeAttempts     = 5
	outcomeRetryBackoff = 500 * time.Millisecond
)

// Errors of Commit.
var (
	// ErrStale means that the configuration changed after the decision was made.
	ErrStale = errors.New("the team's configuration has changed")
	// ErrGone means that the client left, so nothing was spent for it.
	ErrGone   = errors.New("the client has left")
	errClosed = errors.New("the ledger is closed")
)

// Entry is a decision that waits to be made final.
type Entry struct {
	// Record holds the decision. The ledger fills in its place in the chain, and
	// changes its verdict where a limit or an approval decides.
	Record        Record
	Verdict       policy.Verdict
	ConfigVersion int64
	Charges       []policy.Charge
	Policies      PolicyVersions
	// Continuation names the mark that would make this request part of an earlier call.
	Continuation string
	// KeysOnly says that the team keeps no argument values.
	KeysOnly bool
	Flow     FlowCheck
	// Ask is set when the verdict is RequireApproval, or Flow could make it so.
	Ask *Ask
}

// Receipt is the final decision. The call may be forwarded only on Allow.
type Receipt struct {
	Record     Record
	Verdict    policy.Verdict
	RetryAfter time.Duration
	// Charged is what a refund would return.
	Charged []policy.Charge
	// raised says that this call made a new request for approval.
	raised bool
	// flow is the agent's before this call.
	flow        policy.Flow
	flowTripped bool
	keysOnly    bool
}

// PolicyVersions names the two documents that a call is judged by.
type PolicyVersions struct {
	OwnID, BaselineID           string
	OwnVersion, BaselineVersion int64
}

// Blame points a record at the document that its rule stands in.
func (v PolicyVersions) Blame(record *Record, baseline bool) {
	record.PolicyID, record.PolicyVersion = v.OwnID, v.OwnVersion
	if baseline {
		record.PolicyID, record.PolicyVersion = v.BaselineID, v.BaselineVersion
	}
}

// Result is what became of a forwarded call.
type Result struct {
	Outcome Outcome
	Detail  string
	Latency time.Duration
}

// job is an entry to commit, an outcome to fill in, or, with neither, a marker
// that tells when all before it is done.
type job struct {
	entry   *Entry
	left    <-chan struct{}
	receipt Receipt

	result   *Result
	attempts int

	err  error
	done chan struct{}
}

// lane is one team's queue. At most one committer works on it at a time.
type lane struct {
	teamID string
	jobs   []*job
	busy   bool
}

// LedgerLimits bound what one team or agent can make the ledger store.
type LedgerLimits struct {
	PendingApprovals int
	// RefusalsPerMinute is an agent's allowance, of which a sixtieth returns each minute.
	RefusalsPerMinute int
}

// Ledger commits decisions before their calls are forwarded. Whatever is waiting
// goes into one transaction, with no timer. SQLite has one committer that takes
// turns across teams; on PostgreSQL teams commit side by side.
type Ledger struct {
	store      *Store
	limits     LedgerLimits
	log        *slog.Logger
	statements *statements
	floods     floods

	mu         sync.Mutex
	wake       *sync.Cond
	lanes      map[string]*lane
	ready      []*lane
	closed     bool
	committers sync.WaitGroup
}

// NewLedger starts the committers. Close stops them.
func NewLedger(ctx context.Context, store *Store, limits LedgerLimits, log *slog.Logger) (*Ledger, error) {
	prepared, err := prepareStatements(ctx, store)
	if err != nil {
		return nil, err
	}
	l := &Ledger{store: store, limits: limits, log: log, statements: prepared, lanes: map[string]*lane{}}
	l.wake = sync.NewCond(&l.mu)
	committers := 1
	if store.postgres {
		committers = postgresCommitters
	}
	for range committers {
		l.committers.Go(l.run)
	}
	return l, nil
}

// Commit makes a decision final. It waits for the commit even if ctx ends, so
// that the caller always learns what was charged.
func (l *Ledger) Commit(ctx context.Context, entry *Entry) (Receipt, error) {
	entry.Record.makeStorable()
	j := &job{entry: entry, left: ctx.Done(), done: make(chan struct{})}
	if !l.enqueue(entry.Record.TeamID, j) {
		return Receipt{}, errClosed
	}
	<-j.done
	return j.receipt, j.err
}

// Finish fills in a call's outcome with the next commit. NotSent returns its charges.
func (l *Ledger) Finish(receipt Receipt, result Result) {
	result.Detail, _ = secrets.MaskText(Storable(result.Detail, 4096))
	result.Detail = Storable(result.Detail, 500)
	l.enqueue(receipt.Record.TeamID, &job{receipt: receipt, result: &result})
}

// Flush waits until the outcomes queued so far for a team are stored.
func (l *Ledger) Flush(ctx context.Context, teamID string) {
	l.mu.Lock()
	_, working := l.lanes[teamID]
	l.mu.Unlock()
	if j := (&job{done: make(chan struct{})}); working && l.enqueue(teamID, j) {
		select {
		case <-j.done:
		case <-ctx.Done():
		}
	}
}

// Close stores what is queued and stops.
func (l *Ledger) Close() {
	l.mu.Lock()
	l.closed = true
	l.wake.Broadcast()
	l.mu.Unlock()
	l.committers.Wait()
}

func (l *Ledger) enqueue(teamID string, j *job) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false
	}
	queue := l.lanes[teamID]
	if queue == nil {
		queue = &lane{teamID: teamID}
		l.lanes[teamID] = queue
	}
	if queue.jobs = append(queue.jobs, j); !queue.busy && len(queue.jobs) == 1 {
		l.ready = append(l.ready, queue)
		l.wake.Signal()
	}
	return true
}

// share is the part of a lane that goes into one transaction.
type share struct {
	lane *lane
	jobs []*job
}

func (l *Ledger) run() {
	for shares := l.take(); shares != nil; shares = l.take() {
		err := l.commit(shares)
		if err != nil {
			l.log.Error("the ledger could not commit", "error", err)
		}
		l.release(shares)
		for _, part := range shares {
			for _, j := range part.jobs {
				l.complete(part.lane.teamID, j, err)
			}
		}
	}
}

func (l *Ledger) complete(teamID string, j *job, err error) {
	if j.done != nil {
		if err != nil {
			j.receipt, j.err = Receipt{}, err
		}
		close(j.done)
	} else if j.attempts++; err != nil && j.attempts < outcomeAttempts {
		time.AfterFunc(outcomeRetryBackoff<<j.attempts, func() { l.enqueue(teamID, j) })
	}
}

// take waits for work, and gives nil once the ledger is closed and drained.
func (l *Ledger) take() (shares []share) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.ready) == 0 && !l.closed {
		l.wake.Wait()
	}
	for total := 0; len(l.ready) > 0 && total < jobsPerCommit; {
		queue := l.ready[0]
		n := min(len(queue.jobs), jobsPerTeam)
		shares = append(shares, share{queue, queue.jobs[:n:n]})
		l.ready, queue.jobs, queue.busy = l.ready[1:], queue.jobs[n:], true
		if total += n; l.store.postgres {
			break
		}
	}
	return shares
}

// release sends lanes that have more to do to the back of the line.
func (l *Ledger) release(shares []share) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, part := range shares {
		if part.lane.busy = false; len(part.lane.jobs) == 0 {
			delete(l.lanes, part.lane.teamID)
		} else {
			l.ready = append(l.ready, part.lane)
		}
	}
}
