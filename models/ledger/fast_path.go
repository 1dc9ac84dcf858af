package ledger

import (
	"errors"
	"fmt"
)

// errFastPathStale means that memory no longer agreed with the database, and that nothing was committed.
var errFastPathStale = errors.New("the journal or the team has changed")

// fastPath lets a commit on SQLite be one statement where it would be five. It works on a
// team's pending writes as memory has them, and the statement that appends its page checks
// that the journal and the team's version are still as assumed. Any other statement first
// begins a transaction, and checks the same there.
type fastPath struct {
	writes *pendingWrites
	head   int64
}

// fastPathFor returns nil unless one team is calling, since a wrong assumption costs a flush of every team's writes.
func (j *journal) fastPathFor(work *batch) *fastPath {
	if j == nil || j.head == 0 || len(work.teams) != 1 || len(j.pending) != 1 {
		return nil
	}
	writes := j.pending[work.teams[0].queue.teamID]
	if writes == nil {
		return nil
	}
	for _, each := range work.teams[0].jobs {
		if each.entry != nil && each.entry.ConfigVersion != writes.configVersion {
			return nil
		}
	}
	return &fastPath{writes, j.head}
}

// leaveFastPath begins a real transaction if there is none yet. Its error is final for the transaction.
func (t *transaction) leaveFastPath() error {
	if assumed := t.fastPath; assumed != nil {
		t.fastPath = nil
		t.beginErr = t.beginAndCheck(assumed)
	}
	return t.beginErr
}

func (t *transaction) beginAndCheck(assumed *fastPath) error {
	if err := t.begin(); err != nil {
		return err
	}
	var holds bool
	if err := t.queryRow(checkFastPath, assumed.head, assumed.writes.teamID, assumed.writes.configVersion).Scan(&holds); err != nil {
		return fmt.Errorf("checking the journal's head: %w", err)
	}
	if !holds {
		return errFastPathStale
	}
	return nil
}

func (t *transaction) appendPage(id int64, page []byte) error {
	assumed := t.fastPath
	if assumed == nil {
		return t.exec(appendJournal, id, page)
	}
	result, err := t.conn.ExecContext(t.contextFor(appendOnFastPath), t.ledger.statements[appendOnFastPath],
		assumed.head, assumed.writes.teamID, assumed.writes.configVersion, page, id)
	if err != nil {
		return fmt.Errorf("appending to the ledger's journal: %w", err)
	}
	rows, err := result.RowsAffected()
	if err != nil {
		return fmt.Errorf("appending to the ledger's journal: %w", err)
	}
	if rows != 1 {
		return errFastPathStale
	}
	return nil
}
