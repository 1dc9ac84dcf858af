package models

import (
	"context"
	"errors"
)

// Sweep clears away what has expired, in all teams, and corrects what a clock wrote while it was ahead. Every
// read checks expiry itself, so nothing depends on when it runs or on how many replicas run it.
func (s *Store) Sweep(ctx context.Context) error {
	now := At(s.db.Now())
	db := s.db.Writer.WithContext(ctx)
	failures := []error{
		s.correctTimesAhead(ctx),
		db.Where("expires <= ?", now).Delete(&SignIn{}).Error,
		s.sweepMarks(ctx),
		db.Where("expires <= ? OR remaining = 0", now).Delete(&Grant{}).Error,
		db.Where("expires <= ?", now).Delete(&counter{}).Error,
		db.Where("expires <= ?", now).Delete(&Invitation{}).Error,
		db.Where("expires <= ?", now).Delete(&attempt{}).Error,
		db.Where("expires <= ?", now).Delete(&SetupGrant{}).Error,
		db.Where("expires <= ?", now).Delete(&ServerRequest{}).Error,
		db.Where("expires BETWEEN 1 AND ?", now).Delete(&accountToken{}).Error,
		sweepOpenRecords(db, now),
	}
	var teamIDs []string
	failures = append(failures, s.db.Reader.WithContext(ctx).Model(&Approval{}).Distinct().
		Where("status IN ('pending', 'approved') AND expires <= ?", now).Pluck("team_id", &teamIDs).Error)
	for _, teamID := range teamIDs {
		failures = append(failures, s.Write(ctx, teamID, func(tx *TeamTx) error {
			return tx.endApprovals(scopedWrite[Approval](tx).Where("expires <= ?", now), Expired, "Nobody answered in time.")
		}))
	}
	return errors.Join(append(failures, s.purgeDeletedTeams(ctx), s.shrink(ctx))...)
}
