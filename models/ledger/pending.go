package ledger

import (
	"database/sql"
	"errors"
	"fmt"
	"time"

	"toolgate/models/internal/record"
	"toolgate/models/internal/value"
)

// recordBytes is about what a record takes in memory beside its arguments.
const recordBytes = 700

// pendingWrites is what the ledger has changed for one team and not yet flushed to the
// tables. On PostgreSQL it lasts one transaction. On SQLite the journal keeps it longer.
type pendingWrites struct {
	teamID   string
	lastSeq  int64
	lastHash string
	records  []record.Record
	// outcomes are for records that are flushed already.
	outcomes []lateOutcome
	// repeats counts further refusals by the seq of the record that they share.
	repeats  map[int64]int64
	counters map[string]*counter

	// flushNow is set when something is about to read the tables.
	flushNow bool
	// created, firstPage and bytes say how much of the journal is this team's.
	created   time.Time
	firstPage int64
	bytes     int

	// These apply to the transaction that is under way.
	tx              *transaction
	now             time.Time
	configVersion   int64
	changedCounters []string
	// storedCounters were read along with the lock.
	storedCounters map[string][]byte
	// marks are those that have been read or written, with nil for one that is not stored.
	marks map[markKey]*string
}

// lockTeam takes a team's lock and returns its pending writes, or nil if the team is deleted.
// On PostgreSQL the same round trip reads the counters and marks that the jobs need.
func (t *transaction) lockTeam(teamID string, jobs ...*job) (*pendingWrites, error) {
	var w *pendingWrites
	if t.fastPath != nil {
		w = t.fastPath.writes
	} else {
		w = &pendingWrites{teamID: teamID}
		locked := t.queryRow(lockTeam, teamID)
		if t.ledger.db.Postgres {
			t.prefetch(w, jobs)
		}
		err := locked.Scan(&w.configVersion, &w.lastSeq, &w.lastHash)
		if errors.Is(err, sql.ErrNoRows) {
			t.ledger.journal.forget(teamID)
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("locking the team: %w", err)
		}
	}
	w = t.ledger.journal.track(w)
	w.tx = t
	w.now = value.At(t.ledger.db.Now()).Time() // as precise as the record's time, from which a refund works
	return w, nil
}

func (w *pendingWrites) addRecord(r *record.Record) {
	w.lastSeq = r.Seq
	w.lastHash = r.Hash
	w.records = append(w.records, *r)
	w.bytes += recordBytes + len(r.Arguments) + len(r.Tool)
}

// addOutcome saves a second write for a record that is still pending.
func (w *pendingWrites) addOutcome(seq int64, result Result) {
	at := len(w.records) - 1 - int(w.lastSeq-seq)
	// A repaired journal can have gaps.
	if at < 0 || at >= len(w.records) || w.records[at].Seq != seq {
		w.outcomes = append(w.outcomes, lateOutcome{seq, result})
		return
	}
	if r := &w.records[at]; r.Outcome == record.Unknown {
		r.Outcome = result.Outcome
		r.Detail = result.Detail
		r.Latency = result.Latency
	}
}

// addRepeat forces a flush, because a count could not be replayed from the journal twice.
func (w *pendingWrites) addRepeat(seq int64) {
	if w.repeats == nil {
		w.repeats = map[int64]int64{}
	}
	w.repeats[seq]++
	w.flushNow = true
}

// flush moves all that is pending into the tables. After an error the journal discards these writes and rebuilds them.
func (w *pendingWrites) flush() error {
	if len(w.records) > 0 {
		if err := w.tx.exec(advanceChain, w.lastSeq, w.lastHash, w.teamID); err != nil {
			return fmt.Errorf("advancing the hash chain: %w", err)
		}
		if err := w.tx.insertRecords(w.records); err != nil {
			return fmt.Errorf("inserting records: %w", err)
		}
	}
	if err := w.tx.storeOutcomes(w.teamID, w.outcomes); err != nil {
		return fmt.Errorf("storing outcomes: %w", err)
	}
	for name, c := range w.counters {
		if c.unflushed == nil {
			continue
		}
		if err := w.tx.exec(writeCounter, w.teamID, name, c.unflushed, int64(c.expires)); err != nil {
			return fmt.Errorf("storing a counter: %w", err)
		}
		c.unflushed = nil
	}
	for seq, count := range w.repeats {
		if err := w.tx.exec(countRepeats, count, w.teamID, seq); err != nil {
			return fmt.Errorf("counting repeated refusals: %w", err)
		}
	}
	w.records = nil
	w.outcomes = nil
	w.repeats = nil
	return nil
}
