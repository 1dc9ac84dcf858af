package models

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"
)

// A book is posted when it has this many records or this age, and the oldest
// are while all together hold more than the bytes.
const (
	postAtRecords   = 512
	postAtAge       = 3 * time.Second
	maxBacklogBytes = 16 << 20
	// No further book joins a posting after postedPerCommit records, since calls wait for it.
	postedPerCommit = 128
)

// journal makes a commit on SQLite one appended row, whatever teams and indexes its
// records belong to. The books stay in memory and are posted in bulk, and after a
// crash they are rebuilt from the rows. Only the one committer uses it.
//
// A nil *journal is PostgreSQL's, where every book is posted at once.
type journal struct {
	// head is the id of the newest row, or 0 if memory cannot be trusted. That row
	// is never deleted, so a commit by another process always shows.
	head  int64
	books map[string]*teamBook
	// waiting holds the books oldest first, among some that are posted already.
	waiting []*teamBook
	// full holds the books that have reached postAtRecords, in the same way.
	full  []*teamBook
	bytes int
	// page is the one being written, and texts are those of its last record.
	page  page
	texts [recordTexts]string
}

// keep returns the team's book, which is the fresh one unless there is another.
func (j *journal) keep(fresh *teamBook) *teamBook {
	if j == nil {
		return fresh
	}
	if kept := j.books[fresh.teamID]; kept != nil {
		kept.configVersion = fresh.configVersion
		j.bytes -= kept.bytes
		return kept
	}
	fresh.opened = time.Now()
	fresh.firstPage = j.head + 1
	j.books[fresh.teamID] = fresh
	j.waiting = append(j.waiting, fresh)
	return fresh
}

func (j *journal) forget(teamID string) {
	if j != nil && j.books[teamID] != nil {
		j.bytes -= j.books[teamID].bytes
		delete(j.books, teamID)
	}
}

// settle ends a transaction's work on a book.
func (j *journal) settle(b *teamBook) error {
	if j == nil {
		return b.post()
	}
	j.bytes += b.bytes
	if !b.urgent {
		if len(b.records) >= postAtRecords {
			j.full = append(j.full, b)
		}
		return nil
	}
	j.forget(b.teamID)
	b.trim = true
	return b.post()
}

// behind reports whether the tables may lack something that was committed.
func (j *journal) behind() bool { return j != nil && (j.head == 0 || len(j.books) > 0) }

// distrust is for after a failed commit, of which memory may hold a part.
func (j *journal) distrust() {
	if j != nil {
		j.head = 0
	}
}

// begin posts what the rows hold unless memory is known to agree with them.
func (j *journal) begin(t *ledgerTx) error {
	if j == nil {
		return nil
	}
	j.page = j.page[:0]
	j.texts = [recordTexts]string{}
	if t.shortcut != nil {
		return nil
	}
	var head sql.NullInt64
	if err := t.row(journalHead).Scan(&head); err != nil || (j.head != 0 && j.head == head.Int64) {
		return err
	}
	*j = journal{head: head.Int64, books: map[string]*teamBook{}}
	t.trim = true
	if err := j.replay(t); err != nil {
		return fmt.Errorf("reading the ledger's journal: %w", err)
	}
	for j.oldest() != nil {
		if _, err := j.post(t, j.oldest()); err != nil {
			return err
		}
	}
	return nil
}

// replay may meet what is posted already: a record is then skipped, an outcome is
// filled in only once, and a counter's last state is its newest.
func (j *journal) replay(t *ledgerTx) error {
	rows, err := t.conn.QueryContext(t.ctx, "SELECT page FROM journal ORDER BY id")
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var stored []byte
		if err := rows.Scan(&stored); err != nil {
			return err
		}
		if err := page(stored).replay(t); err != nil {
			return err
		}
	}
	return rows.Err()
}

// first drops from the front of a list the books that are posted already.
func (j *journal) first(list *[]*teamBook) *teamBook {
	for ; len(*list) > 0; (*list)[0], *list = nil, (*list)[1:] {
		if b := (*list)[0]; j.books[b.teamID] == b {
			return b
		}
	}
	return nil
}

func (j *journal) oldest() *teamBook { return j.first(&j.waiting) }

// due returns the book to post next, or nil. Any book is due once the calls have paused.
func (j *journal) due(idle bool) *teamBook {
	if j == nil {
		return nil
	}
	if b := j.oldest(); b != nil && (idle || j.bytes > maxBacklogBytes || time.Since(b.opened) > postAtAge) {
		return b
	}
	return j.first(&j.full)
}

func (j *journal) post(t *ledgerTx, due *teamBook) (posted int, err error) {
	t.trim = true
	b, err := t.open(due.teamID)
	if b == nil {
		return 1, err
	}
	b.urgent = true
	return len(b.records) + 1, j.settle(b)
}

// postDue stops after postedPerCommit records, unless the journal is over its size.
func (j *journal) postDue(t *ledgerTx, idle bool) error {
	for room := postedPerCommit; room > 0 || j.bytes > maxBacklogBytes; {
		b := j.due(idle)
		if b == nil {
			break
		}
		posted, err := j.post(t, b)
		room -= posted
		if err != nil {
			return err
		}
	}
	return nil
}

// end posts what is due, unless calls wait for this transaction, and appends its page.
func (j *journal) end(t *ledgerTx, work *turn) error {
	if j == nil {
		return nil
	}
	if work.idle || len(work.shares) == 0 {
		if err := j.postDue(t, work.idle); err != nil {
			return err
		}
	}
	j.head++
	needed := j.head
	if oldest := j.oldest(); oldest != nil {
		needed = oldest.firstPage
	} else {
		j.page = j.page[:0] // all of it is in the tables
	}
	if t.trim {
		if err := t.exec(trimJournal, needed); err != nil {
			return err
		}
	}
	err := t.appendPage(j.head, slices.Grow(j.page, 1)) // never nil, which would be NULL
	if cap(j.page) > 1<<20 {
		j.page = nil
	}
	return err
}

// journalHolds reports whether anything waits to be posted, by this process or another.
func (s *Store) journalHolds(ctx context.Context) (holds bool) {
	if !s.postgres {
		// If this fails, so will the read that it comes before.
		s.reader.WithContext(ctx).Raw("SELECT EXISTS (SELECT 1 FROM journal WHERE length(page) > 0)").Scan(&holds)
	}
	return holds
}
