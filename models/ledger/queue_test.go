package ledger

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var errDisk = errors.New("the disk is full")

// withQueue runs a test on a fake clock, with the test itself as the committer.
func withQueue(t *testing.T, slots int, test func(*testing.T, *queue)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(slots)
		defer q.close()
		test(t, q)
	})
}

func newCall() *job { return &job{entry: new(Entry), done: make(chan struct{})} }

func newOutcome() *job { return &job{result: new(Result)} }

func addCalls(q *queue, teamID string, n int) (calls []*job) {
	for range n {
		call := newCall()
		q.add(teamID, call)
		calls = append(calls, call)
	}
	return calls
}

// describe returns a batch as "team:jobs team:jobs".
func describe(work *batch) string {
	var parts []string
	for _, part := range work.teams {
		parts = append(parts, fmt.Sprint(part.queue.teamID, ":", len(part.jobs)))
	}
	return strings.Join(parts, " ")
}

func wantBatch(t *testing.T, q *queue, want string) *batch {
	t.Helper()
	work := q.take()
	if got := describe(work); got != want {
		t.Fatalf("the next transaction has %q, want %q", got, want)
	}
	return work
}

func isDone(j *job) bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func TestAQuietTeamJoinsTheFirstTransactionOfAFlood(t *testing.T) {
	withQueue(t, 1, func(t *testing.T, q *queue) {
		addCalls(q, "noisy", 10_000)
		quiet := addCalls(q, "quiet", 1)[0]
		q.release(wantBatch(t, q, "noisy:64 quiet:1"), batchResult{})
		if !isDone(quiet) {
			t.Error("the quiet team's call still waits")
		}
	})
}

func TestATeamWithMoreToDoGoesToTheBack(t *testing.T) {
	withQueue(t, 1, func(t *testing.T, q *queue) {
		for _, team := range strings.Fields("a b c d e f") {
			addCalls(q, team, 2*jobsPerTeam)
		}
		first := wantBatch(t, q, "a:64 b:64 c:64 d:64")
		addCalls(q, "late", 1)
		q.release(first, batchResult{})
		q.release(wantBatch(t, q, "e:64 f:64 late:1 a:64 b:64"), batchResult{})
		q.release(wantBatch(t, q, "c:64 d:64 e:64 f:64"), batchResult{})
		if len(q.teams) != 0 {
			t.Errorf("%d teams are still in memory", len(q.teams))
		}
	})
}

func TestATeamsJobsKeepTheirOrder(t *testing.T) {
	withQueue(t, 1, func(t *testing.T, q *queue) {
		calls := addCalls(q, "a", jobsPerTeam+5)
		for next := 0; next < len(calls); {
			work := q.take()
			for _, j := range work.teams[0].jobs {
				if j != calls[next] {
					t.Fatalf("job %d is out of order", next)
				}
				next++
			}
			q.release(work, batchResult{})
		}
	})
}

func TestWithSeveralSlotsATeamHasOneTransactionAtATime(t *testing.T) {
	withQueue(t, 3, func(t *testing.T, q *queue) {
		addCalls(q, "noisy", 1000)
		addCalls(q, "quiet", 1)
		noisy := wantBatch(t, q, "noisy:64")
		wantBatch(t, q, "quiet:1")
		third := make(chan *batch, 1)
		go func() { third <- q.take() }()
		time.Sleep(time.Minute)
		if len(third) > 0 {
			t.Fatalf("the free slot took %q beside the team's running transaction", describe(<-third))
		}
		q.release(noisy, batchResult{})
		if got := describe(<-third); got != "noisy:64" {
			t.Errorf("after the first transaction came %q", got)
		}
	})
}

func TestOnlyALoneCallRunsItsOwnTransaction(t *testing.T) {
	withQueue(t, 1, func(t *testing.T, q *queue) {
		own, _ := q.addOrTake("a", newCall())
		if own == nil || describe(own) != "a:1" {
			t.Fatal("a lone call was left to a committer")
		}
		if second, queued := q.addOrTake("b", newCall()); second != nil || !queued {
			t.Fatal("a second transaction began beside the first")
		}
		q.release(own, batchResult{})
		wantBatch(t, q, "b:1")
	})
}

func TestAnOutcomeJoinsTheNextCallOrGoesAloneWhenIdle(t *testing.T) {
	withQueue(t, 1, func(t *testing.T, q *queue) {
		started := time.Now()
		q.add("a", newOutcome())
		addCalls(q, "b", 1)
		q.release(wantBatch(t, q, "a:1 b:1"), batchResult{})
		if waited := time.Since(started); waited != 0 {
			t.Errorf("the call waited %s", waited)
		}
		time.Sleep(time.Minute)
		started = time.Now()
		q.add("a", newOutcome())
		if work := wantBatch(t, q, "a:1"); !work.idle || time.Since(started) != idleDelay {
			t.Errorf("the lone outcome went after %s", time.Since(started))
		}
	})
}

func TestAFailedTransactionFailsItsCallsAndRetriesItsOutcomes(t *testing.T) {
	withQueue(t, 1, func(t *testing.T, q *queue) {
		q.add("a", newOutcome())
		call := addCalls(q, "a", 1)[0]
		call.receipt.RetryAfter = time.Hour
		q.release(wantBatch(t, q, "a:2"), batchResult{err: errDisk})
		if !isDone(call) || !errors.Is(call.err, errDisk) || call.receipt.RetryAfter != 0 {
			t.Errorf("the call ended with %v and %+v", call.err, call.receipt)
		}
		for range outcomeAttempts - 1 {
			q.release(wantBatch(t, q, "a:1"), batchResult{err: errDisk})
		}
		time.Sleep(time.Hour)
		if q.hasJobs("a") {
			t.Error("the outcome is retried without end")
		}
	})
}

func TestADueFlushRunsBetweenTransactionsAndNeverTwiceInARow(t *testing.T) {
	withQueue(t, 1, func(t *testing.T, q *queue) {
		due := batchResult{unflushed: true, flushDue: true}
		addCalls(q, "a", jobsPerTeam+1)
		q.release(wantBatch(t, q, "a:64"), due)
		q.release(wantBatch(t, q, ""), due)
		wantBatch(t, q, "a:1")
	})
}

func TestClosingDrainsTheQueueAndTakesNoMore(t *testing.T) {
	withQueue(t, 1, func(t *testing.T, q *queue) {
		q.add("a", newOutcome())
		q.close()
		if q.add("a", newCall()) {
			t.Error("a closed queue took a job")
		}
		q.release(wantBatch(t, q, "a:1"), batchResult{unflushed: true})
		q.release(wantBatch(t, q, ""), batchResult{unflushed: true, err: errDisk})
		if work := q.take(); work != nil {
			t.Error("a flush that fails keeps the queue from closing")
		}
	})
}
