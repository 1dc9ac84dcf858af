package models

import (
	"context"
	"errors"
	"time"
)

const (
	// ShorteningDelay gives people time to notice, and to export, before records go sooner.
	ShorteningDelay = 7 * 24 * time.Hour
	// pruneBatch is small because calls wait for the lock that it holds.
	pruneBatch = 200
)

// Keeping is what a team's records hold, and for how long.
type Keeping struct {
	KeysOnly bool
	// RetentionDays is 0 for ever.
	RetentionDays int
	// ShorterDays takes RetentionDays' place at ShorterFrom, if that is set.
	ShorterDays int
	ShorterFrom Instant
}

// Days gives the period in force, 0 for ever.
func (k Keeping) Days(now time.Time) int {
	if k.ShorterFrom.Passed(now) {
		return k.ShorterDays
	}
	return k.RetentionDays
}

// Chosen gives the period that was last asked for, in force or not.
func (k Keeping) Chosen() int {
	if k.ShorterFrom != 0 {
		return k.ShorterDays
	}
	return k.RetentionDays
}

// WithDays lengthens the period at once, and shortens it after ShorteningDelay.
func (k Keeping) WithDays(days int, now time.Time) Keeping {
	current := k.Days(now)
	switch {
	case days == k.Chosen():
	case days == 0 || (current != 0 && days >= current):
		k.RetentionDays, k.ShorterDays, k.ShorterFrom = days, 0, 0
	default:
		k.RetentionDays, k.ShorterDays, k.ShorterFrom = current, days, At(now.Add(ShorteningDelay))
	}
	return k
}

// SetKeeping stores what the team's records hold.
func (tx *TeamTx) SetKeeping(keeping Keeping) error {
	tx.configChanged = true
	return tx.db.Model(&Team{}).Where("id = ?", tx.teamID).
		Select("KeysOnly", "RetentionDays", "ShorterDays", "ShorterFrom").Updates(&Team{Keeping: keeping}).Error
}

// TeamsWithRetention lists the ids of the teams whose records do not stay for ever.
func (s *Store) TeamsWithRetention(ctx context.Context) (ids []string, err error) {
	err = s.reader.WithContext(ctx).Model(&Team{}).Where("retention_days > 0 OR shorter_from > 0").Pluck("id", &ids).Error
	return ids, err
}

// PruneRecords removes one batch of the team's oldest records that are past their
// time, and signs where the chain now starts. It reports whether more may be due.
func (tx *TeamTx) PruneRecords() (more bool, err error) {
	team, err := tx.Info()
	days := team.Days(tx.Now)
	if err != nil || days == 0 {
		return false, err
	}
	cutoff := At(tx.Now.AddDate(0, 0, -days))
	oldest, err := all[Record](edit[Record](tx).Select("seq", "time", "hash").Order("seq").Limit(pruneBatch))
	due := 0
	for due < len(oldest) && oldest[due].Time < cutoff {
		due++
	}
	if err != nil || due == 0 {
		return false, err
	}
	last := oldest[due-1]
	start := tx.store.Sign(Checkpoint{TeamID: tx.teamID, Chain: CallChain, Kind: Pruned, Through: last.Seq, Hash: last.Hash})
	return due == pruneBatch, errors.Join(
		edit[Record](tx).Where("seq <= ?", last.Seq).Delete(&Record{}).Error,
		edit[Approval](tx).Where("created <= ? AND record_seq <= ?", last.Time, last.Seq).Delete(&Approval{}).Error,
		edit[Checkpoint](tx).Where("chain = ? AND through < ?", CallChain, last.Seq).Delete(&Checkpoint{}).Error,
		tx.db.Create(&start).Error,
		edit[CallCount](tx).Where("start + span <= ?", cutoff).Delete(&CallCount{}).Error,
	)
}
