package models

import (
	"database/sql"
	"errors"
	"time"
)

// recordBytes is about what a record takes in memory beside its arguments.
const recordBytes = 700

// teamBook is what the ledger has changed for one team and not yet posted to the
// tables. On PostgreSQL it lasts one transaction, and on SQLite see journal.
type teamBook struct {
	teamID   string
	lastSeq  int64
	lastHash string
	records  []Record
	// outcomes are for records that are posted already.
	outcomes []lateOutcome
	// repeats counts further refusals by the seq of the record that they share.
	repeats  map[int64]int64
	counters map[string]*openCounter

	// urgent is set when something is about to read the tables.
	urgent bool
	// opened, firstPage and bytes say how much of the journal is this book's.
	opened    time.Time
	firstPage int64
	bytes     int

	// These hold for the transaction that is under way.
	*ledgerTx
	now           time.Time
	configVersion int64
	changed       []string
}

type lateOutcome struct {
	seq int64
	Result
}

// open takes a team's lock and returns its book, or nil if the team is gone.
func (t *ledgerTx) open(teamID string) (*teamBook, error) {
	var b *teamBook
	var err error
	if t.shortcut != nil {
		b = t.shortcut.book
	} else {
		b = &teamBook{teamID: teamID}
		err = t.row(lockTeam, teamID).Scan(&b.configVersion, &b.lastSeq, &b.lastHash)
	}
	if errors.Is(err, sql.ErrNoRows) {
		t.ledger.journal.forget(teamID)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	b = t.ledger.journal.keep(b)
	b.ledgerTx = t
	b.now = At(t.ledger.store.now()).Time() // as precise as the record's time, from which a refund works
	return b, nil
}

func (b *teamBook) addRecord(r *Record) {
	b.lastSeq = r.Seq
	b.lastHash = r.Hash
	b.records = append(b.records, *r)
	b.bytes += recordBytes + len(r.Arguments) + len(r.Tool)
}

// addOutcome spares a record that is still in the book a second write.
func (b *teamBook) addOutcome(seq int64, result Result) {
	at := len(b.records) - 1 - int(b.lastSeq-seq)
	if at < 0 || at >= len(b.records) {
		b.outcomes = append(b.outcomes, lateOutcome{seq, result})
	} else if r := &b.records[at]; r.Outcome == Unknown {
		r.Outcome = result.Outcome
		r.Detail = result.Detail
		r.Latency = result.Latency
	}
}

// addRepeat has the book posted at once, because a count could not be replayed from the journal twice.
func (b *teamBook) addRepeat(seq int64) {
	if b.repeats == nil {
		b.repeats = map[int64]int64{}
	}
	b.repeats[seq]++
	b.urgent = true
}

// post moves all that the book holds into the tables.
func (b *teamBook) post() (err error) {
	if len(b.records) > 0 {
		if err = b.exec(advanceChain, b.lastSeq, b.lastHash, b.teamID); err == nil {
			err = b.insertRecords(b.records)
		}
	}
	for i := 0; i < len(b.outcomes) && err == nil; i++ {
		late := &b.outcomes[i]
		err = b.exec(fillOutcome, string(late.Outcome), late.Detail, int64(late.Latency), b.teamID, late.seq)
	}
	for name, open := range b.counters {
		if open.unposted != nil && err == nil {
			err = b.exec(writeCounter, b.teamID, name, open.unposted, int64(open.expires))
			open.unposted = nil
		}
	}
	for seq, count := range b.repeats {
		if err == nil {
			err = b.exec(countRepeats, count, b.teamID, seq)
		}
	}
	b.records = nil
	b.outcomes = nil
	b.repeats = nil
	return err
}
