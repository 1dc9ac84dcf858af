package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
)

// Repair is what RepairJournal kept, and what it could not.
type Repair struct {
	// KeptRecords were only in the journal, and can still be read.
	KeptRecords int
	Rows        []DamagedRow
	// Gaps are the records that are known to be lost, because later ones follow them.
	Gaps []Gap
}

// DamagedRow is a row of the journal of which some bytes could not be read.
type DamagedRow struct {
	ID               int64
	Bytes, LostBytes int
}

// Gap is a run of a team's records, from First to Last.
type Gap struct {
	Team        string
	First, Last int64
}

// salvage follows each team's records through the journal.
type salvage struct {
	ctx    context.Context
	tx     *sql.Tx
	repair Repair
	teams  map[string]*salvagedTeam
}

// salvagedTeam has no slug if the team has been deleted.
type salvagedTeam struct {
	slug    string
	lastSeq int64
	// lastHash is that of the last record read, kept or not.
	lastHash string
}

// RepairJournal rewrites each damaged row with the entries that can be trusted, so that the ledger can start.
func RepairJournal(ctx context.Context, db *sql.DB, keep func(id int64, page []byte) error) (Repair, error) {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return Repair{}, fmt.Errorf("beginning a transaction: %w", err)
	}
	defer func() { _ = tx.Rollback() }() // after a commit it does nothing
	s := salvage{ctx: ctx, tx: tx, teams: map[string]*salvagedTeam{}}
	for id := int64(0); ; {
		var page []byte
		err := tx.QueryRowContext(ctx, "SELECT id, page FROM journal WHERE id > ? ORDER BY id LIMIT 1", id).Scan(&id, &page)
		if errors.Is(err, sql.ErrNoRows) {
			return s.repair, tx.Commit()
		}
		if err != nil {
			return Repair{}, fmt.Errorf("reading the journal: %w", err)
		}
		if err := s.repairRow(id, page, keep); err != nil {
			return Repair{}, err
		}
	}
}

func (s *salvage) repairRow(id int64, page []byte, keep func(int64, []byte) error) error {
	in := newPageReader(page)
	rewritten := new(journal)
	lostBytes := 0
	for len(in.rest) > 0 {
		start := in.rest
		texts := slices.Clone(in.texts)
		kept, err := s.salvageEntry(in, rewritten, lostBytes > 0)
		if err != nil {
			return err
		}
		if in.damaged {
			// The next entry may start at any later byte.
			in.rest = start[1:]
			in.texts = texts
			in.damaged = false
		}
		if !kept {
			lostBytes += len(start) - len(in.rest)
		}
	}
	if lostBytes == 0 {
		return nil
	}
	if err := keep(id, page); err != nil {
		return err
	}
	s.repair.Rows = append(s.repair.Rows, DamagedRow{ID: id, Bytes: len(page), LostBytes: lostBytes})
	sound := append([]byte{}, rewritten.page.bytes...) // never nil, which would be NULL
	if _, err := s.tx.ExecContext(s.ctx, "UPDATE journal SET page = ? WHERE id = ?", sound, id); err != nil {
		return fmt.Errorf("rewriting a row of the journal: %w", err)
	}
	return nil
}

// salvageEntry copies the next entry, unless it is damaged or may have taken wrong texts from the damage before it.
func (s *salvage) salvageEntry(in *pageReader, into *journal, afterDamage bool) (kept bool, err error) {
	kind := in.number()
	entry := &pendingWrites{teamID: in.text()}
	if in.damaged || kind < recordEntry || kind > extendedRecordEntry {
		in.damaged = true
		return false, nil
	}
	team, err := s.team(entry.teamID)
	if err != nil {
		return false, err
	}
	// Only a team's id tells an entry from other bytes.
	if afterDamage && team.slug == "" {
		in.damaged = true
		return false, nil
	}
	repeatedBefore := in.repeatedTexts
	in.readEntry(kind, entry)
	if in.damaged {
		return false, nil
	}
	for i := range entry.records {
		r := &entry.records[i]
		followsChain := r.ChainHash(team.lastHash) == r.Hash
		team.lastHash = r.Hash
		if afterDamage && in.repeatedTexts > repeatedBefore && !followsChain {
			return false, nil
		}
		s.follow(team, r.Seq)
		into.writeRecord(r)
	}
	for _, outcome := range entry.outcomes {
		into.writeOutcome(entry.teamID, outcome.seq, &outcome.Result)
	}
	for name, c := range entry.counters {
		into.writeCounter(entry.teamID, name, c)
	}
	return true, nil
}

func (s *salvage) team(id string) (*salvagedTeam, error) {
	if known := s.teams[id]; known != nil {
		return known, nil
	}
	team := new(salvagedTeam)
	const query = "SELECT slug, last_seq, last_hash FROM teams WHERE id = ?"
	err := s.tx.QueryRowContext(s.ctx, query, id).Scan(&team.slug, &team.lastSeq, &team.lastHash)
	if errors.Is(err, sql.ErrNoRows) {
		return team, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading a team: %w", err)
	}
	s.teams[id] = team
	return team, nil
}

// follow counts a record, if the table lacks it.
func (s *salvage) follow(team *salvagedTeam, seq int64) {
	if team.slug == "" || seq <= team.lastSeq {
		return
	}
	if seq > team.lastSeq+1 {
		s.repair.Gaps = append(s.repair.Gaps, Gap{team.slug, team.lastSeq + 1, seq - 1})
	}
	team.lastSeq = seq
	s.repair.KeptRecords++
}
