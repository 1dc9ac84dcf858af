package models

// ledgerRow marks the tables that the ledger writes in bulk, some time after it has committed a call.
// A query on one of them flushes the ledger first, so that no reader has to remember to.
func ledgerRow(row any) bool {
	switch row.(type) {
	case *Record, *counter:
		return true
	}
	return false
}

// Flushed flushes the ledger now, and returns a view whose reads do not flush it again. It saves
// time in a loop over many counters or pages. Correctness never needs it.
func (t *TeamStore) Flushed() *TeamStore {
	t.flush()
	return t.WithoutFlush()
}

// WithoutFlush returns a view whose records and counters may be a few seconds old. It is for
// a read that is frequent and need not be exact, since each flush costs the ledger a commit.
func (t *TeamStore) WithoutFlush() *TeamStore {
	view := *t
	view.flushOnRead = false
	return &view
}

func (t *TeamStore) flush() {
	if !t.flushOnRead {
		return
	}
	for _, each := range t.store.ledgers.list() {
		each.Flush(t.db.Statement.Context, t.teamID)
	}
}
