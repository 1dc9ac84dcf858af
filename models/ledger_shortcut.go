package models

import "errors"

// errMoved means that memory no longer agreed with the database, and that nothing was committed.
var errMoved = errors.New("the journal or the team has changed")

// shortcut lets a commit on SQLite be one statement where it would be five. It works on
// a book as memory has it, and the statement that appends its page checks that the journal
// and the team's version are still as assumed. Any other statement first begins a
// transaction, and checks the same there.
type shortcut struct {
	book *teamBook
	head int64
}

// shortcutFor returns nil unless one team is calling, since a wrong assumption costs the posting of every book.
func (j *journal) shortcutFor(shares []share) *shortcut {
	if j == nil || j.head == 0 || len(shares) != 1 || len(j.books) != 1 || j.books[shares[0].lane.teamID] == nil {
		return nil
	}
	assumed := &shortcut{j.books[shares[0].lane.teamID], j.head}
	for _, each := range shares[0].jobs {
		if each.entry != nil && each.entry.ConfigVersion != assumed.book.configVersion {
			return nil
		}
	}
	return assumed
}

func (t *ledgerTx) leaveShortcut() error {
	if assumed := t.shortcut; assumed != nil {
		t.shortcut = nil
		var holds bool
		t.broken = t.exec(begin)
		if t.broken == nil {
			t.broken = t.row(checkAssumed, assumed.head, assumed.book.teamID, assumed.book.configVersion).Scan(&holds)
		}
		if t.broken == nil && !holds {
			t.broken = errMoved
		}
	}
	return t.broken
}

func (t *ledgerTx) appendPage(id int64, written []byte) error {
	assumed := t.shortcut
	if assumed == nil {
		return t.exec(appendJournal, id, written)
	}
	result, err := t.conn.ExecContext(
		t.ctx,
		t.ledger.statements[appendAssuming],
		assumed.head,
		assumed.book.teamID,
		assumed.book.configVersion,
		written,
		id,
	)
	if err != nil {
		return err
	}
	if rows, err := result.RowsAffected(); err != nil || rows == 1 {
		return err
	}
	return errMoved
}
