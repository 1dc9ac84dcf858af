package ledger

import (
	"runtime"
	"sync"
	"time"
)

const (
	// These bound one transaction, which keeps one team's flood from delaying the rest.
	jobsPerTeam   = 64
	jobsPerCommit = 256
	// enoughToCommit is the number of waiting calls at which a committer stops yielding to more.
	enoughToCommit = 8
	// contendedCommits is how many transactions count as contended after one job had to wait for another.
	contendedCommits = 8
	// idleDelay is how long work that nobody waits for may wait to share a call's
	// transaction, so that it does not delay that call with one of its own.
	idleDelay       = 5 * time.Millisecond
	retryDelay      = 500 * time.Millisecond
	outcomeAttempts = 5
)

// job is an entry to commit, an outcome to fill in, or, with neither, a marker
// that tells when all before it is flushed.
type job struct {
	entry     *Entry
	cancelled <-chan struct{}
	receipt   Receipt

	result   *Result
	attempts int

	err error
	// done is nil if nobody waits for the job.
	done chan struct{}
}

// failIfCancelled fails the job if its client has left, since nothing may be spent for nobody.
func (j *job) failIfCancelled() bool {
	select {
	case <-j.cancelled:
		j.err = ErrClientGone
		return true
	default:
		return false
	}
}

// teamQueue holds one team's jobs. At most one committer works on it at a time.
type teamQueue struct {
	teamID string
	jobs   []*job
	busy   bool
}

// teamBatch is the part of a team's queue that goes into one transaction.
type teamBatch struct {
	queue *teamQueue
	jobs  []*job
}

// batch is the work of one transaction. With no teams it only flushes the journal.
type batch struct {
	teams []teamBatch
	// idle says that no call has come for a while.
	idle bool
}

// batchResult is how a transaction went, and the state in which it left the journal.
type batchResult struct {
	err                 error
	unflushed, flushDue bool
}

// queue hands the committers their work, fairly across teams.
type queue struct {
	// slots is how many transactions may run at once. With one, teams share it.
	slots int

	mu    sync.Mutex
	wake  sync.Cond
	teams map[string]*teamQueue
	// ready holds the teams that have jobs and no committer, in the order in which they are served.
	ready []*teamQueue
	// awaited counts the queued jobs that someone waits for.
	awaited int
	running int
	// contended counts down from contendedCommits.
	contended int
	// unflushed says that the journal holds what the tables lack.
	unflushed, failing, closed bool
	// flushNext has the journal flushed straight after calls are released, while they keep the other cores busy.
	flushNext bool

	// The timer sets idle unless a call came while it ran.
	timer                       *time.Timer
	timerRunning, sawCall, idle bool
}

func newQueue(slots int) *queue {
	q := &queue{slots: slots, teams: map[string]*teamQueue{}}
	q.wake.L = &q.mu
	q.timer = time.AfterFunc(idleDelay, q.onTimer)
	return q
}

func (q *queue) onTimer() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.timerRunning = false
	// While calls keep coming, their transactions include all that there is to do.
	q.idle = !q.sawCall
	q.signal()
}

func (q *queue) startTimer() {
	if q.timerRunning || q.idle || q.closed || (len(q.ready) == 0 && !q.unflushed) {
		return
	}
	q.timerRunning = true
	q.sawCall = false
	if q.failing {
		q.timer.Reset(retryDelay)
	} else {
		q.timer.Reset(idleDelay)
	}
}

func (q *queue) add(teamID string, j *job) (queued bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false
	}
	q.push(teamID, j)
	q.signal()
	return true
}

// addOrTake is add, but returns a batch for a lone caller to run itself, which is quicker than waking a committer.
func (q *queue) addOrTake(teamID string, j *job) (own *batch, queued bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, false
	}
	q.push(teamID, j)
	if q.awaited > 1 || q.running > 0 {
		q.contended = contendedCommits
	}
	if q.contended == 0 && !q.flushNext && (q.slots == 1 || len(q.ready) == 1) {
		own = q.nextBatch()
	}
	q.signal()
	return own, true
}

func (q *queue) push(teamID string, j *job) {
	team := q.teams[teamID]
	if team == nil {
		team = &teamQueue{teamID: teamID}
		q.teams[teamID] = team
	}
	team.jobs = append(team.jobs, j)
	if !team.busy && len(team.jobs) == 1 {
		q.ready = append(q.ready, team)
	}
	if j.done != nil {
		q.awaited++
		q.sawCall = true
		q.idle = false
	}
}

// hasWork reports whether a committer has something to do now.
func (q *queue) hasWork() bool {
	if q.running >= q.slots {
		return false
	}
	idle := q.idle || q.closed
	jobsDue := len(q.ready) > 0 && (q.awaited > 0 || idle)
	// A closed queue does not retry a flush that fails, or it would never drain.
	flushDue := q.unflushed && idle && (!q.closed || !q.failing)
	return q.flushNext || jobsDue || flushDue
}

func (q *queue) signal() {
	switch {
	case q.closed:
		q.wake.Broadcast()
	case q.hasWork():
		q.wake.Signal()
	case q.running == 0:
		q.idle = false
	}
	q.startTimer()
}

// hasJobs reports whether a team has jobs that are queued or being committed.
func (q *queue) hasJobs(teamID string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.teams[teamID] != nil
}

// take waits for work, and returns nil once the queue is closed and drained.
func (q *queue) take() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		q.yieldToCallers()
		if q.hasWork() {
			work := q.nextBatch()
			q.signal()
			return work
		}
		if q.closed && q.running == 0 {
			return nil
		}
		q.wake.Wait()
	}
}

// yieldToCallers lets calls that are ready to run join a commit, which costs little more
// for ten than for one. The committer would otherwise be scheduled ahead of them.
func (q *queue) yieldToCallers() {
	before := 0
	for q.slots == 1 && !q.flushNext && q.contended > 0 && q.awaited > before && q.awaited < enoughToCommit {
		before = q.awaited
		q.mu.Unlock()
		runtime.Gosched()
		q.mu.Lock()
	}
}

func (q *queue) nextBatch() *batch {
	work := &batch{idle: q.idle || q.closed}
	q.running++
	q.contended = max(q.contended-1, 0)
	if q.flushNext {
		q.flushNext = false
		return work
	}
	total := 0
	for len(q.ready) > 0 && total < jobsPerCommit && (q.slots == 1 || total == 0) {
		team := q.ready[0]
		q.ready = q.ready[1:]
		n := min(len(team.jobs), jobsPerTeam)
		jobs := team.jobs[:n:n]
		team.jobs = team.jobs[n:]
		team.busy = true
		for _, j := range jobs {
			if j.done != nil {
				q.awaited--
			}
		}
		work.teams = append(work.teams, teamBatch{team, jobs})
		total += n
	}
	return work
}

// release ends a transaction's jobs, and sends teams that have more to do to the back of the queue.
func (q *queue) release(work *batch, result batchResult) {
	q.mu.Lock()
	for _, part := range work.teams {
		part.queue.busy = false
		if len(part.queue.jobs) == 0 {
			delete(q.teams, part.queue.teamID)
		} else {
			q.ready = append(q.ready, part.queue)
		}
	}
	q.running--
	q.unflushed = result.unflushed
	q.failing = result.err != nil
	q.idle = q.idle && result.err == nil
	q.flushNext = result.flushDue && len(work.teams) > 0
	q.signal()
	q.mu.Unlock()
	for _, part := range work.teams {
		for _, j := range part.jobs {
			q.complete(part.queue.teamID, j, result.err)
		}
	}
}

// complete wakes whoever waits for a job. A failed outcome, for which nobody waits, is tried again.
func (q *queue) complete(teamID string, j *job, err error) {
	if j.done != nil {
		if err != nil {
			j.receipt = Receipt{}
			j.err = err
		}
		close(j.done)
		return
	}
	j.attempts++
	if err != nil && j.attempts < outcomeAttempts {
		time.AfterFunc(retryDelay<<j.attempts, func() { q.add(teamID, j) })
	}
}

func (q *queue) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = true
	q.timer.Stop()
	q.wake.Broadcast()
}
