package ledger

import (
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"
)

// prefetch makes PostgreSQL's next round trip, which takes the team's lock, also read what the jobs will ask for.
// As statements of their own the reads run once the lock is held, and so see the last holder's writes.
func (t *transaction) prefetch(w *pendingWrites, jobs []*job) {
	w.storedCounters = map[string][]byte{}
	for _, j := range jobs {
		if j.entry != nil {
			w.expect(j.entry)
		}
	}
	if len(w.storedCounters) > 0 {
		t.queueCounterRead(w)
	}
	if len(w.marks) > 0 {
		t.queueMarkRead(w)
	}
}

// expect notes an entry's counters and marks as not stored, until they are read.
func (w *pendingWrites) expect(entry *Entry) {
	for i := range entry.Charges {
		w.storedCounters[counterKey(entry.Charges[i].Limit, &entry.Record)] = nil
	}
	if entry.Quota != nil {
		w.storedCounters[quotaKey(entry.Quota.Period)] = nil
	}
	if entry.Flow.applies() {
		w.noteMark(markKey{flowMark, entry.Record.AgentID}, nil)
	}
	if entry.HubSession != "" {
		w.noteMark(markKey{endedMark, entry.HubSession}, nil)
	}
}

func (t *transaction) queueCounterRead(w *pendingWrites) {
	names := slices.Collect(maps.Keys(w.storedCounters))
	t.queued.Queue(t.ledger.statements[readCounters], w.teamID, names).Query(func(rows pgx.Rows) error {
		var name string
		var buckets []byte
		_, err := pgx.ForEachRow(rows, []any{&name, &buckets}, func() error {
			w.storedCounters[name] = buckets
			return nil
		})
		return err
	})
}

func (t *transaction) queueMarkRead(w *pendingWrites) {
	var names []string
	for key := range w.marks {
		names = append(names, key.name)
	}
	t.queued.Queue(t.ledger.statements[readMarks], w.teamID, []string{flowMark, endedMark}, names).Query(func(rows pgx.Rows) error {
		var key markKey
		var value string
		_, err := pgx.ForEachRow(rows, []any{&key.kind, &key.name, &value}, func() error {
			w.marks[key] = new(value)
			return nil
		})
		return err
	})
}
