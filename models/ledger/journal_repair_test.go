package ledger

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"toolgate/models/internal/record"
	"toolgate/models/internal/sqldb"
)

// repaired returns what a repair leaves of a page of the team t.
func repaired(t *testing.T, page []byte) (left []byte) {
	err := sqldb.WithSQLite(filepath.Join(t.TempDir(), "db"), "&_pragma=synchronous(OFF)", func(db *sql.DB) error {
		_, err := db.ExecContext(t.Context(), `CREATE TABLE teams AS SELECT 't' AS id, 'tea' AS slug, 0 AS last_seq, '' AS last_hash;
			CREATE TABLE journal AS SELECT 1 AS id, ? AS page`, page)
		if err != nil {
			return err
		}
		if _, err := RepairJournal(t.Context(), db, func(int64, []byte) error { return nil }); err != nil {
			return err
		}
		return db.QueryRowContext(t.Context(), "SELECT page FROM journal").Scan(&left)
	})
	if err != nil {
		t.Fatal(err)
	}
	return left
}

// readBack returns what a page of the team t holds, and its records' seqs.
func readBack(t *testing.T, page []byte) (*pendingWrites, string) {
	in := newPageReader(page)
	read := &pendingWrites{teamID: "t"}
	for len(in.rest) > 0 {
		kind := in.number()
		in.text()
		in.readEntry(kind, read)
		if in.damaged {
			t.Fatal("the page is damaged")
		}
	}
	var seqs []int64
	for _, r := range read.records {
		seqs = append(seqs, r.Seq)
	}
	return read, fmt.Sprint(seqs)
}

func TestARepairKeepsTheEntriesAfterTheDamageThatItCanTrust(t *testing.T) {
	j := new(journal)
	j.writeOutcome("t", 900, &Result{Outcome: record.OK})
	starts := []int{0}
	previous := ""
	for i, agent := range []string{"first", "first", "first", "first", "second", "second", "second"} {
		r := record.Record{TeamID: "t", Seq: int64(i + 1), Agent: agent, Tool: "get"}
		r.Hash = r.ChainHash(previous)
		previous = r.Hash
		starts = append(starts, len(j.page.bytes))
		j.writeRecord(&r)
	}
	j.writeCounter("t", "calls", new(counter))
	for entry, want := range map[int]string{
		0: "[1 2 3 4 5 6 7]",
		2: "[1 4 5 6 7]", // nothing confirms the texts that 3 takes from 2
		5: "[1 2 3 4]",   // the name of the second agent is lost
	} {
		page := slices.Clone(j.page.bytes)
		page[starts[entry]] = 0x7f
		if kept, seqs := readBack(t, repaired(t, page)); seqs != want || kept.counters["calls"] == nil {
			t.Errorf("with entry %d damaged, kept the records %s and the counters %v, want %s and one", entry, seqs, kept.counters, want)
		}
	}
}

func TestADamagedSeqCostsNoRecord(t *testing.T) {
	j := new(journal)
	previous := ""
	for i, written := range []int64{1, 60, 1, 4} {
		r := record.Record{TeamID: "t", Seq: int64(i + 1)}
		r.Hash = r.ChainHash(previous)
		previous = r.Hash
		r.Seq = written
		j.writeRecord(&r)
	}
	if _, seqs := readBack(t, j.page.bytes); seqs != "[1 2 3 4]" {
		t.Errorf("read the records %s", seqs)
	}
}
