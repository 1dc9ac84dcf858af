package proof

import (
	"context"
	"errors"
	"fmt"

	"toolgate/models"
)

const batch = 500

// Log is one of a team's chains in the store.
type Log struct {
	store  *models.Store
	team   *models.TeamStore
	teamID string
	chain  models.Chain
	events models.AdminFilter
}

// Open names a chain.
func Open(ctx context.Context, store *models.Store, teamID string, chain models.Chain) Log {
	return Log{store: store, team: store.Team(ctx, teamID), teamID: teamID, chain: chain}
}

// OnlyEvents narrows the admin log for an export. What is left is no chain, and cannot be checked.
func (l Log) OnlyEvents(filter models.AdminFilter) Log {
	l.events = filter
	return l
}

// entry is a record or an admin event, whichever the chain holds.
type entry struct {
	link
	record *models.Record
	event  *models.AdminEvent
}

// entries visits those that a filter matches, oldest first. For the admin log only the filter's seqs count.
func (l Log) entries(filter models.RecordFilter, visit func(entry) error) error {
	if l.chain == models.CallChain {
		return l.team.EachRecord(filter, func(r *models.Record) error { return visit(entry{link: recordLink(r), record: r}) })
	}
	after := filter.After
	for {
		events, err := l.team.AdminEventsBetween(after, filter.Before, batch)
		if err != nil {
			return fmt.Errorf("read the admin log: %w", err)
		}
		for i := range events {
			after = events[i].Seq
			if !l.events.Matches(&events[i]) {
				continue
			}
			if err := visit(entry{link: eventLink(&events[i]), event: &events[i]}); err != nil {
				return err
			}
		}
		if len(events) < batch {
			return nil
		}
	}
}

// walk visits the entries between two seqs, and the stored checkpoints among them, in order.
func (l Log) walk(after, through int64, visit func(entry) error, visitCheckpoint func(models.Checkpoint) error) error {
	checkpoints := &checkpointReader{log: l, after: after}
	err := l.entries(models.RecordFilter{After: after, Before: through + 1}, func(next entry) error {
		if err := checkpoints.visitThrough(next.seq-1, visitCheckpoint); err != nil {
			return err
		}
		return visit(next)
	})
	if err != nil {
		return err
	}
	return checkpoints.visitThrough(through, visitCheckpoint)
}

// checkpointReader reads a chain's stored checkpoints in batches.
type checkpointReader struct {
	log       Log
	after     int64
	unvisited []models.Checkpoint
	exhausted bool
}

// visitThrough visits the next checkpoints that cover nothing beyond seq.
func (r *checkpointReader) visitThrough(seq int64, visit func(models.Checkpoint) error) (err error) {
	for {
		if len(r.unvisited) == 0 && !r.exhausted {
			if r.unvisited, err = r.log.team.Checkpoints(r.log.chain, r.after, batch); err != nil {
				return fmt.Errorf("list checkpoints: %w", err)
			}
			r.exhausted = len(r.unvisited) < batch
		}
		if len(r.unvisited) == 0 || r.unvisited[0].Through > seq {
			return nil
		}
		next := r.unvisited[0]
		r.unvisited = r.unvisited[1:]
		r.after = next.Through
		if err := visit(next); err != nil {
			return err
		}
	}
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
			return from, fmt.Errorf("read the chain's start: %w", err)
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
	// A checkpoint that is read before the head can only be newer if records were removed.
	newest, err := l.team.NewestCheckpoint(l.chain)
	if err != nil {
		return from, fmt.Errorf("load the newest checkpoint: %w", err)
	}
	head, err := l.team.ChainHead(l.chain)
	if err != nil {
		return from, fmt.Errorf("read the chain's head: %w", err)
	}
	if from.Head == 0 {
		from.Head = max(head.Through, newest)
	}
	c := &checker{key: l.store.Keys().CheckpointKey(), teamID: l.teamID, chain: l.chain}
	err = l.resume(c, start, from)
	if err == nil {
		err = l.checkThrough(c, min(c.Last+records, from.Head), head)
	}
	// After a break, the progress says how much of the chain is whole.
	return Progress{Report: c.Report, Head: from.Head, UnsignedSince: c.unsignedSince}, err
}

// resume moves a new checker to where the previous step stopped, or else to the start of the chain.
func (l Log) resume(c *checker, start models.Checkpoint, from Progress) error {
	if err := c.start(start); err != nil {
		return err
	}
	if from.Last <= start.Through {
		return nil
	}
	c.Report = from.Report
	c.unsignedSince = from.UnsignedSince
	return l.entries(models.RecordFilter{After: from.Last - 1, Before: from.Last + 1}, func(last entry) error {
		c.hash = last.hash
		return nil
	})
}

func (l Log) checkThrough(c *checker, through int64, head models.Checkpoint) error {
	follow := func(next entry) error { return c.checkLink(next.link, nil) }
	if err := l.walk(c.Last, through, follow, c.checkCheckpoint); err != nil {
		return err
	}
	if c.Last < through {
		return broken(c.Last+1, "record %d was removed", c.Last+1)
	}
	if c.Last == head.Through && c.hash != head.Hash {
		return broken(c.Last, "record %d was changed", c.Last)
	}
	return nil
}
