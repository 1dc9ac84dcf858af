package models

import (
	"sync"
	"time"
)

const (
	// These bound one transaction, which keeps one team's flood from delaying the rest.
	jobsPerTeam   = 64
	jobsPerCommit = 256
	// linger is how long work that nobody waits for may wait for a call to ride with,
	// so that it is not in that call's way.
	linger          = 5 * time.Millisecond
	retryAfter      = 500 * time.Millisecond
	outcomeAttempts = 5
)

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

// share is the part of a lane that goes into one transaction.
type share struct {
	lane *lane
	jobs []*job
}

// ledgerQueue hands the committers their work, fairly across teams.
type ledgerQueue struct {
	// mixed lets several teams share a transaction.
	mixed bool

	mu    sync.Mutex
	wake  sync.Cond
	lanes map[string]*lane
	ready []*lane
	// awaited counts the queued jobs that someone waits for.
	awaited int
	// behind says that the journal holds what the tables lack.
	behind, failing, closed bool

	timer *time.Timer
	// armed and rang say where the timer is; calls is whether any came while it ran.
	armed, rang, calls bool
}

func newLedgerQueue(mixed bool) *ledgerQueue {
	q := &ledgerQueue{mixed: mixed, lanes: map[string]*lane{}}
	q.wake.L = &q.mu
	q.timer = time.AfterFunc(linger, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		// While calls keep coming, they take along all that there is to do.
		if q.armed, q.rang = false, !q.calls; q.rang {
			q.wake.Broadcast()
		}
		q.arm()
	})
	return q
}

func (q *ledgerQueue) arm() {
	if q.armed || q.rang || q.closed || (len(q.ready) == 0 && !q.behind) {
		return
	}
	if q.armed, q.calls = true, false; q.failing {
		q.timer.Reset(retryAfter)
	} else {
		q.timer.Reset(linger)
	}
}

func (q *ledgerQueue) add(teamID string, j *job) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false
	}
	queue := q.lanes[teamID]
	if queue == nil {
		queue = &lane{teamID: teamID}
		q.lanes[teamID] = queue
	}
	if queue.jobs = append(queue.jobs, j); !queue.busy && len(queue.jobs) == 1 {
		q.ready = append(q.ready, queue)
	}
	if j.done == nil {
		q.arm()
		return true
	}
	if q.awaited, q.calls, q.rang = q.awaited+1, true, false; !queue.busy {
		q.wake.Signal()
	}
	return true
}

// holds reports whether a team has jobs that are queued or being committed.
func (q *ledgerQueue) holds(teamID string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.lanes[teamID] != nil
}

// take waits for work. It is idle work if no call has come for a while.
func (q *ledgerQueue) take() (shares []share, idle, open bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		idle = q.rang || q.closed
		if (len(q.ready) > 0 && (q.awaited > 0 || idle)) || (q.behind && idle && !(q.closed && q.failing)) {
			break
		} else if q.closed {
			return nil, false, false
		}
		q.rang = false
		q.wake.Wait()
	}
	for total := 0; len(q.ready) > 0 && total < jobsPerCommit && (q.mixed || total == 0); {
		queue := q.ready[0]
		n := min(len(queue.jobs), jobsPerTeam)
		for _, j := range queue.jobs[:n] {
			if j.done != nil {
				q.awaited--
			}
		}
		shares, total = append(shares, share{queue, queue.jobs[:n:n]}), total+n
		q.ready, queue.jobs, queue.busy = q.ready[1:], queue.jobs[n:], true
	}
	return shares, idle, true
}

// release ends a transaction's jobs, and sends lanes that have more to do to the back of the line.
func (q *ledgerQueue) release(shares []share, behind bool, err error) {
	q.mu.Lock()
	for _, part := range shares {
		if part.lane.busy = false; len(part.lane.jobs) == 0 {
			delete(q.lanes, part.lane.teamID)
		} else {
			q.ready = append(q.ready, part.lane)
		}
	}
	if len(q.ready) > 1 && q.awaited > 0 {
		q.wake.Signal()
	}
	q.behind, q.failing, q.rang = behind, err != nil, q.rang && err == nil
	q.arm()
	q.mu.Unlock()
	for _, part := range shares {
		for _, j := range part.jobs {
			q.complete(part.lane.teamID, j, err)
		}
	}
}

func (q *ledgerQueue) complete(teamID string, j *job, err error) {
	if j.done != nil {
		if err != nil {
			j.receipt, j.err = Receipt{}, err
		}
		close(j.done)
	} else if j.attempts++; err != nil && j.attempts < outcomeAttempts {
		time.AfterFunc(retryAfter<<j.attempts, func() { q.add(teamID, j) })
	}
}

func (q *ledgerQueue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.timer.Stop()
	q.wake.Broadcast()
}
