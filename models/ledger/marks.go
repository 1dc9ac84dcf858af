package ledger

import (
	"database/sql"
	"errors"
	"fmt"
)

// The kinds of mark that a call's verdict depends on.
const (
	// flowMark holds an agent's policy.Flow, under the agent's id.
	flowMark = "flow"
	// endedMark says that a client has ended its session with the hub.
	endedMark = "ended"
)

type markKey struct{ kind, name string }

// mark returns a mark's value, or nil if there is none. A transaction reads it only once.
func (w *pendingWrites) mark(key markKey, query func(statement, ...any) row) (*string, error) {
	value, known := w.marks[key]
	if known {
		return value, nil
	}
	err := query(readMark, w.teamID, key.kind, key.name).Scan(&value)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, err
	}
	w.noteMark(key, value)
	return value, nil
}

func (w *pendingWrites) noteMark(key markKey, value *string) {
	if w.marks == nil {
		w.marks = map[markKey]*string{}
	}
	w.marks[key] = value
}

func (w *pendingWrites) sessionEnded(sessionID string) (bool, error) {
	if sessionID == "" {
		return false, nil
	}
	// A call that crosses with the end of its session may go either way, so this needs no lock.
	value, err := w.mark(markKey{endedMark, sessionID}, w.tx.queryRowOnFastPath)
	if err != nil {
		return false, fmt.Errorf("looking up the session: %w", err)
	}
	return value != nil, nil
}
