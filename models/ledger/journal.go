package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"toolgate/models/internal/sqldb"
)

const (
	// A team's writes are flushed when they have this many records or this age.
	flushAtRecords = 512
	flushAtAge     = 3 * time.Second
	// The oldest are flushed while all teams' together are larger than maxPendingBytes.
	maxPendingBytes = 16 << 20
	// No further team joins a flush after flushedPerCommit records, since calls wait for it.
	flushedPerCommit = 128
	// maxReusedPageBytes is the largest buffer that is kept for the next page.
	maxReusedPageBytes = 1 << 20
)

// journal makes a commit on SQLite one appended row, whatever teams and indexes its
// records belong to. The writes stay in memory and are flushed in bulk, and after a
// crash they are rebuilt from the rows. Only the one committer uses it.
//
// A nil *journal is PostgreSQL's, where every write is flushed at once.
type journal struct {
	// head is the id of the newest row, or 0 if memory cannot be trusted. That row
	// is never deleted, so a commit by another process always shows.
	head    int64
	pending map[string]*pendingWrites
	// byAge holds the pending writes oldest first, among some that are flushed already.
	byAge []*pendingWrites
	// full holds those that have reached flushAtRecords, in the same way.
	full  []*pendingWrites
	bytes int
	// page is the one being written.
	page pageWriter
}

// track returns the team's pending writes, which are the fresh ones unless there are others.
func (j *journal) track(fresh *pendingWrites) *pendingWrites {
	if j == nil {
		return fresh
	}
	if kept := j.pending[fresh.teamID]; kept != nil {
		kept.configVersion = fresh.configVersion
		j.bytes -= kept.bytes // keepOrFlush adds them again
		return kept
	}
	fresh.created = time.Now()
	fresh.firstPage = j.head + 1
	j.pending[fresh.teamID] = fresh
	j.byAge = append(j.byAge, fresh)
	return fresh
}

func (j *journal) forget(teamID string) {
	if j != nil && j.pending[teamID] != nil {
		j.bytes -= j.pending[teamID].bytes
		delete(j.pending, teamID)
	}
}

// keepOrFlush ends a transaction's work on one team.
func (j *journal) keepOrFlush(w *pendingWrites) error {
	if j == nil {
		return w.flush()
	}
	j.bytes += w.bytes
	if !w.flushNow {
		if len(w.records) >= flushAtRecords {
			j.full = append(j.full, w)
		}
		return nil
	}
	j.forget(w.teamID)
	w.tx.trimJournal = true
	return w.flush()
}

// hasUnflushed reports whether the tables may lack something that was committed.
func (j *journal) hasUnflushed() bool { return j != nil && (j.head == 0 || len(j.pending) > 0) }

// invalidate is for after a failed commit, of which memory may hold a part.
func (j *journal) invalidate() {
	if j != nil {
		j.head = 0
	}
}

// begin starts a page. It first flushes what the rows hold, unless memory is known to agree with them.
func (j *journal) begin(t *transaction) error {
	if j == nil {
		return nil
	}
	j.page.reset()
	if t.fastPath != nil {
		return nil
	}
	var head sql.NullInt64
	if err := t.queryRow(journalHead).Scan(&head); err != nil {
		return fmt.Errorf("reading the head of the ledger's journal: %w", err)
	}
	if j.head != 0 && j.head == head.Int64 {
		return nil
	}
	*j = journal{head: head.Int64, pending: map[string]*pendingWrites{}}
	t.trimJournal = true
	if err := j.replay(t); err != nil {
		return fmt.Errorf("reading the ledger's journal: %w", err)
	}
	for j.oldest() != nil {
		if _, err := j.flush(t, j.oldest().teamID); err != nil {
			return err
		}
	}
	return nil
}

// replay may meet what is flushed already: a record is then skipped, an outcome is
// filled in only once, and a counter's last state is its newest.
func (j *journal) replay(t *transaction) error {
	rows, err := t.conn.QueryContext(t.ctx, "SELECT page FROM journal ORDER BY id")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var page []byte
		if err := rows.Scan(&page); err != nil {
			return err
		}
		if err := j.replayPage(t, page); err != nil {
			return err
		}
	}
	return rows.Err()
}

// firstPending returns a list's first writes that are still pending, and drops those before them.
func (j *journal) firstPending(list *[]*pendingWrites) *pendingWrites {
	for len(*list) > 0 {
		first := (*list)[0]
		if j.pending[first.teamID] == first {
			return first
		}
		(*list)[0] = nil
		*list = (*list)[1:]
	}
	return nil
}

func (j *journal) oldest() *pendingWrites { return j.firstPending(&j.byAge) }

// nextDue returns the writes to flush next, or nil. All are due once calls have paused.
func (j *journal) nextDue(idle bool) *pendingWrites {
	if j == nil {
		return nil
	}
	oldest := j.oldest()
	if oldest != nil && (idle || j.bytes > maxPendingBytes || time.Since(oldest.created) > flushAtAge) {
		return oldest
	}
	return j.firstPending(&j.full)
}

// flush flushes one team's writes, and returns about how many rows that took.
func (j *journal) flush(t *transaction, teamID string) (rows int, err error) {
	t.trimJournal = true
	w, err := t.lockTeam(teamID)
	if err != nil || w == nil {
		return 1, err
	}
	w.flushNow = true
	rows = len(w.records) + 1
	return rows, j.keepOrFlush(w)
}

// flushDue stops after flushedPerCommit records, unless the journal is over its size.
func (j *journal) flushDue(t *transaction, idle bool) error {
	for room := flushedPerCommit; room > 0 || j.bytes > maxPendingBytes; {
		due := j.nextDue(idle)
		if due == nil {
			break
		}
		rows, err := j.flush(t, due.teamID)
		if err != nil {
			return err
		}
		room -= rows
	}
	return nil
}

// end flushes what is due, unless calls wait for this transaction, and appends its page.
func (j *journal) end(t *transaction, work *batch) error {
	if j == nil {
		return nil
	}
	if work.idle || len(work.teams) == 0 {
		if err := j.flushDue(t, work.idle); err != nil {
			return err
		}
	}
	j.head++
	firstNeeded := j.head
	if oldest := j.oldest(); oldest != nil {
		firstNeeded = oldest.firstPage
	} else {
		j.page.reset() // all of it is in the tables
	}
	if t.trimJournal {
		if err := t.exec(trimJournal, firstNeeded); err != nil {
			return fmt.Errorf("trimming the ledger's journal: %w", err)
		}
	}
	page := slices.Grow(j.page.bytes, 1) // never nil, which would be NULL
	if cap(page) > maxReusedPageBytes {
		j.page.bytes = nil
	}
	return t.appendPage(j.head, page)
}

// journalHasEntries reports whether anything waits to be flushed, by this process or another.
func journalHasEntries(ctx context.Context, db *sqldb.DB) (found bool) {
	if !db.Postgres {
		// If this fails, so will the read that it comes before.
		_ = db.ReadPool.QueryRowContext(ctx, sqldb.KeepPrepared+"SELECT EXISTS (SELECT 1 FROM journal WHERE length(page) > 0)").Scan(&found)
	}
	return found
}
