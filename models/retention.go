package models

import (
	"context"
	"fmt"
	"time"

	"toolgate/models/internal/sqldb"
)

const (
	// ShorteningDelay gives people time to notice, and to export, before records go sooner.
	ShorteningDelay = 7 * 24 * time.Hour
	// pruneBatch is small because calls wait for the lock that it holds.
	pruneBatch = 200
)

// RecordSettings is what a team's records hold, and for how long.
type RecordSettings struct {
	KeysOnly bool
	Retention
}

// Retention is how long records stay.
type Retention struct {
	// RetentionDays is 0 if records are kept forever.
	RetentionDays int
	// ShorterDays takes RetentionDays' place at ShorterFrom, if that is set.
	ShorterDays int
	ShorterFrom Instant
}

// Days returns the period in force. 0 means forever.
func (r Retention) Days(now time.Time) int {
	if r.ShorterFrom.Passed(now) {
		return r.ShorterDays
	}
	return r.RetentionDays
}

// Chosen returns the period that was last asked for, in force or not.
func (r Retention) Chosen() int {
	if r.ShorterFrom != 0 {
		return r.ShorterDays
	}
	return r.RetentionDays
}

// Toward changes the period to days. It lengthens it at once, and shortens it after a delay.
func (r Retention) Toward(days int, now time.Time, delay time.Duration) Retention {
	current := r.Days(now)
	switch {
	case days == r.Chosen():
		return r
	case days == 0 || (current != 0 && days >= current):
		return Retention{RetentionDays: days}
	}
	return Retention{RetentionDays: current, ShorterDays: days, ShorterFrom: At(now.Add(delay))}
}

// DaysKept returns the team's own period or, if that counts and is shorter, its plan's.
func (t Team) DaysKept(now time.Time, byPlan bool) int {
	own := t.Days(now)
	plan := t.PlanHistory.Days(now)
	if byPlan && plan != 0 && (own == 0 || plan < own) {
		return plan
	}
	return own
}

// SetRecordSettings stores what the team's records hold.
func (tx *TeamTx) SetRecordSettings(settings RecordSettings) error {
	tx.changed = anythingChanged
	// By column, since PlanHistory has fields of the same names.
	return tx.db.Exec("UPDATE teams SET keys_only = ?, retention_days = ?, shorter_days = ?, shorter_from = ? WHERE id = ?",
		settings.KeysOnly, settings.RetentionDays, settings.ShorterDays, settings.ShorterFrom, tx.teamID).Error
}

// TeamsWithRetention lists the ids of the teams whose records do not stay forever.
func (s *Store) TeamsWithRetention(ctx context.Context) (ids []string, err error) {
	err = s.db.Reader.WithContext(ctx).
		Model(&Team{}).
		Where("retention_days > 0 OR shorter_from > 0 OR plan_retention_days > 0 OR plan_shorter_from > 0").
		Pluck("id", &ids).Error
	return ids, err
}

// PruneRecords removes one batch of the team's oldest records that are past their
// time, and signs where the chain now starts. It reports whether more may be due.
func (tx *TeamTx) PruneRecords(byPlan bool) (more bool, err error) {
	team, err := tx.Info()
	if err != nil {
		return false, err
	}
	days := team.DaysKept(tx.Now, byPlan)
	if days == 0 {
		return false, nil
	}
	cutoff := At(tx.Now.AddDate(0, 0, -days))
	oldest, err := sqldb.All[Record](scopedWrite[Record](tx).Select("seq", "time", "hash").Order("seq").Limit(pruneBatch))
	if err != nil {
		return false, fmt.Errorf("reading the oldest records: %w", err)
	}
	due := 0
	for due < len(oldest) && oldest[due].Time < cutoff {
		due++
	}
	if due == 0 {
		return false, nil
	}
	return due == pruneBatch, tx.pruneThrough(oldest[due-1])
}

func (tx *TeamTx) pruneThrough(last Record) error {
	if err := tx.uncountRecords(last.Seq); err != nil {
		return fmt.Errorf("pruning call counts: %w", err)
	}
	if err := scopedWrite[Record](tx).Where("seq <= ?", last.Seq).Delete(&Record{}).Error; err != nil {
		return fmt.Errorf("pruning records: %w", err)
	}
	if err := scopedWrite[Approval](tx).
		Where("created <= ? AND record_seq <= ?", last.Time, last.Seq).
		Delete(&Approval{}).Error; err != nil {
		return fmt.Errorf("pruning approvals: %w", err)
	}
	if err := scopedWrite[Checkpoint](tx).Where("chain = ? AND through < ?", CallChain, last.Seq).Delete(&Checkpoint{}).Error; err != nil {
		return fmt.Errorf("pruning checkpoints: %w", err)
	}
	start := tx.store.Sign(Checkpoint{TeamID: tx.teamID, Chain: CallChain, Kind: Pruned, Through: last.Seq, Hash: last.Hash})
	if err := tx.db.Create(&start).Error; err != nil {
		return fmt.Errorf("storing the chain's new start: %w", err)
	}
	return nil
}
