package models

import (
	"runtime"
	"sync"
	"time"
)

const (
	// These bound one transaction, which keeps one team's flood from delaying the rest.
	jobsPerTeam    = 64
	jobsPerCommit  = 256
	enoughToCommit = 8
	crowdedCommits = 8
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

// turn is the work of one transaction. It is idle work if no call has come for a while.
// With no shares it only posts.
type turn struct {
	shares []share
	idle   bool
}

// ledgerQueue hands the committers their work, fairly across teams.
type ledgerQueue struct {
	// slots is how many transactions may run at once. With one, teams share it.
	slots int

	mu    sync.Mutex
	wake  sync.Cond
	lanes map[string]*lane
	ready []*lane
	// awaited counts the queued jobs that someone waits for.
	awaited int
	running int
	// crowded counts down the transactions since a job last had to wait for another.
	crowded int
	// behind says that the journal holds what the tables lack.
	behind, failing, closed bool
	// postNext has the journal posted straight after calls are let go, while they keep the other cores busy.
	postNext bool

	timer *time.Timer
	// armed and rang say where the timer is; calls is whether any came while it ran.
	armed, rang, calls bool
}

func newLedgerQueue(slots int) *ledgerQueue {
	q := &ledgerQueue{slots: slots, lanes: map[string]*lane{}}
	q.wake.L = &q.mu
	q.timer = time.AfterFunc(linger, func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		// While calls keep coming, they take along all that there is to do.
		q.armed = false
		q.rang = !q.calls
		q.signal()
	})
	return q
}

func (q *ledgerQueue) arm() {
	if q.armed || q.rang || q.closed || (len(q.ready) == 0 && !q.behind) {
		return
	}
	q.armed = true
	q.calls = false
	if q.failing {
		q.timer.Reset(retryAfter)
	} else {
		q.timer.Reset(linger)
	}
}

func (q *ledgerQueue) add(teamID string, j *job) (queued bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false
	}
	q.push(teamID, j)
	q.signal()
	return true
}

// addOrLead is add, but gives a lone caller the turn to do itself, which is quicker than waking a committer.
func (q *ledgerQueue) addOrLead(teamID string, j *job) (work *turn, queued bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, false
	}
	q.push(teamID, j)
	if q.awaited > 1 || q.running > 0 {
		q.crowded = crowdedCommits
	}
	if q.crowded == 0 && !q.postNext && (q.slots == 1 || len(q.ready) == 1) {
		work = q.pick()
	}
	q.signal()
	return work, true
}

func (q *ledgerQueue) push(teamID string, j *job) {
	queue := q.lanes[teamID]
	if queue == nil {
		queue = &lane{teamID: teamID}
		q.lanes[teamID] = queue
	}
	queue.jobs = append(queue.jobs, j)
	if !queue.busy && len(queue.jobs) == 1 {
		q.ready = append(q.ready, queue)
	}
	if j.done != nil {
		q.awaited++
		q.calls = true
		q.rang = false
	}
}

// due reports whether a committer has something to do now.
func (q *ledgerQueue) due() bool {
	idle := q.rang || q.closed
	return q.running < q.slots &&
		(q.postNext || (len(q.ready) > 0 && (q.awaited > 0 || idle)) || (q.behind && idle && (!q.closed || !q.failing)))
}

func (q *ledgerQueue) signal() {
	switch {
	case q.closed:
		q.wake.Broadcast()
	case q.due():
		q.wake.Signal()
	case q.running == 0:
		q.rang = false
	}
	q.arm()
}

// holds reports whether a team has jobs that are queued or being committed.
func (q *ledgerQueue) holds(teamID string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.lanes[teamID] != nil
}

// take waits for work, and returns nil once the queue is closed and drained.
func (q *ledgerQueue) take() *turn {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		q.gather()
		if q.due() {
			work := q.pick()
			q.signal()
			return work
		}
		if q.closed && q.running == 0 {
			return nil
		}
		q.wake.Wait()
	}
}

// gather lets calls that are ready to run join a commit, which costs little more for ten
// than for one. The committer would otherwise be scheduled ahead of them.
func (q *ledgerQueue) gather() {
	for before := 0; q.slots == 1 && !q.postNext && q.crowded > 0 && q.awaited > before && q.awaited < enoughToCommit; {
		before = q.awaited
		q.mu.Unlock()
		runtime.Gosched()
		q.mu.Lock()
	}
}

func (q *ledgerQueue) pick() *turn {
	work := &turn{idle: q.rang || q.closed}
	q.running++
	q.crowded = max(q.crowded-1, 0)
	if q.postNext {
		q.postNext = false
		return work
	}
	for total := 0; len(q.ready) > 0 && total < jobsPerCommit && (q.slots == 1 || total == 0); {
		queue := q.ready[0]
		n := min(len(queue.jobs), jobsPerTeam)
		for _, j := range queue.jobs[:n] {
			if j.done != nil {
				q.awaited--
			}
		}
		work.shares = append(work.shares, share{queue, queue.jobs[:n:n]})
		total += n
		q.ready = q.ready[1:]
		queue.jobs = queue.jobs[n:]
		queue.busy = true
	}
	return work
}

// release ends a transaction's jobs, and sends lanes that have more to do to the back of the line.
func (q *ledgerQueue) release(work *turn, behind, due bool, err error) {
	q.mu.Lock()
	for _, part := range work.shares {
		part.lane.busy = false
		if len(part.lane.jobs) == 0 {
			delete(q.lanes, part.lane.teamID)
		} else {
			q.ready = append(q.ready, part.lane)
		}
	}
	q.running--
	q.behind = behind
	q.failing = err != nil
	q.rang = q.rang && err == nil
	q.postNext = due && len(work.shares) > 0
	q.signal()
	q.mu.Unlock()
	for _, part := range work.shares {
		for _, j := range part.jobs {
			q.complete(part.lane.teamID, j, err)
		}
	}
}

func (q *ledgerQueue) complete(teamID string, j *job, err error) {
	if j.done != nil {
		if err != nil {
			j.receipt = Receipt{}
			j.err = err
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
