package proof

import (
	"context"
	"errors"

	"toolgate/models"
)

const batch = 500

// Log is one of a team's chains in the store.
type Log struct {
	store  *models.Store
	team   *models.TeamStore
	teamID string
	chain  models.Chain
}

// Open names a chain.
func Open(ctx context.Context, store *models.Store, teamID string, chain models.Chain) Log {
	return Log{store, store.Team(ctx, teamID), teamID, chain}
}

// entry is a record or an admin event, whichever the chain holds.
type entry struct {
	link
	record *models.Record
	event  *models.AdminEvent
}

// entries visits those that a filter picks, oldest first. Of the admin log's, it picks only by seq.
func (l Log) entries(filter models.RecordFilter, visit func(entry) error) error {
	if l.chain == models.CallChain {
		return l.team.EachRecord(filter, func(r *models.Record) error { return visit(entry{link: recordLink(r), record: r}) })
	}
	for after := filter.After; ; {
		events, err := l.team.AdminEventsBetween(after, filter.Before, batch)
		for i := 0; i < len(events) && err == nil; i++ {
			after = events[i].Seq
			err = visit(entry{link: eventLink(&events[i]), event: &events[i]})
		}
		if err != nil || len(events) < batch {
			return err
		}
	}
}

// walk visits the entries between two seqs with the stored checkpoints in their places.
func (l Log) walk(after, through int64, visit func(entry) error, pass func(models.Checkpoint) error) error {
	var waiting []models.Checkpoint
	read := after
	more := true
	passUpTo := func(seq int64) (err error) {
		for err == nil {
			if len(waiting) == 0 && more {
				waiting, err = l.team.Checkpoints(l.chain, read, batch)
				more = len(waiting) == batch
			}
			if err != nil || len(waiting) == 0 || waiting[0].Through > seq {
				break
			}
			read = waiting[0].Through
			err = pass(waiting[0])
			waiting = waiting[1:]
		}
		return err
	}
	err := l.entries(models.RecordFilter{After: after, Before: through + 1}, func(next entry) error {
		if err := passUpTo(next.seq - 1); err != nil {
			return err
		}
		return visit(next)
	})
	if err != nil {
		return err
	}
	return passUpTo(through)
}

// Progress is how far a check of the stored chain has come.
type Progress struct {
	Report
	// Head is the length that is being checked.
	Head int64
	// Break is set if the chain does not hold.
	Break *Break
	// UnsignedSince carries the wait for a checkpoint from one step to the next.
	UnsignedSince models.Instant
}

// Done reports whether there is nothing left to check.
func (p Progress) Done() bool { return p.Break != nil || p.Last >= p.Head }

// Check goes on from an earlier step, or from the zero Progress, for at most so many records.
func (l Log) Check(from Progress, records int64) (Progress, error) {
	for {
		start, err := l.team.ChainStart(l.chain)
		if err != nil {
			return from, err
		}
		progress, err := l.step(start, from, records)
		found, isBreak := errors.AsType[*Break](err)
		if !isBreak {
			return progress, err
		}
		// Retention may have moved the start while the step was reading.
		if now, err := l.team.ChainStart(l.chain); err != nil || now.Through == start.Through {
			progress.Break = found
			return progress, err
		}
	}
}

func (l Log) step(start models.Checkpoint, from Progress, records int64) (Progress, error) {
	c := checker{key: l.store.Keys().CheckpointKey(), teamID: l.teamID, chain: l.chain}
	// A checkpoint that is read before the head can only be newer if records were removed.
	newest, newestErr := l.team.NewestCheckpoint(l.chain)
	head, err := l.team.ChainHead(l.chain)
	if err := errors.Join(err, newestErr); err != nil {
		return from, err
	}
	if from.Head == 0 {
		from.Head = max(head.Through, newest)
	}
	if err = c.start(start); err == nil && from.Last > start.Through {
		c.Report = from.Report
		c.unsignedSince = from.UnsignedSince
		err = l.entries(models.RecordFilter{After: from.Last - 1, Before: from.Last + 1}, func(last entry) error {
			c.hash = last.hash
			return nil
		})
	}
	through := min(c.Last+records, from.Head)
	if err == nil {
		err = l.walk(c.Last, through, func(next entry) error { return c.follow(next.link, nil) }, c.reach)
	}
	if err == nil && c.Last < through {
		err = broken(c.Last+1, "record %d was removed", c.Last+1)
	}
	if err == nil && c.Last == head.Through && c.hash != head.Hash {
		err = broken(c.Last, "record %d was changed", c.Last)
	}
	return Progress{Report: c.Report, Head: from.Head, UnsignedSince: c.unsignedSince}, err
}
