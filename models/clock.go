package models

import (
	"context"
	"fmt"
	"time"
)

// timeAhead finds the rows of a table that a clock wrote while it was ahead, and says how to correct them.
type timeAhead struct{ table, where, set string }

// timesAhead lists the stored times that would otherwise jam work, or prolong a permission, until the corrected
// clock had caught up. Limits, attempts and the data flow guard are corrected when they are next used.
func timesAhead() []timeAhead {
	// Naming the teams lets the index on team and status serve.
	const ofEachTeam = "team_id IN (SELECT id FROM teams) AND "
	const startAgain = "expires = expires - created + @now, created = @now"
	return []timeAhead{
		{"approvals", ofEachTeam + "status = 'pending' AND created > @minute", startAgain},
		{"approvals", ofEachTeam + "status IN ('approved', 'rejected') AND decided > @minute",
			"expires = expires - decided + @now, decided = @now"},
		{"grants", "created > @minute", startAgain},
		{"servers", "checked > @minute", "checked = 0"},
		{"billing_turns", "reconciled > @minute", "reconciled = 0"},
		{"alert_watches", "mail_hour > @minute", "mail_hour = 0"},
		{"alert_deliveries", "status = 'waiting' AND created > @minute", "due = @now, created = @now"},
		// These have no start to go by, but are never set so far ahead.
		{"connections", "leased_until > @tenMinutes", "leased_until = @now"},
		{"alert_watches", "wake > @twoHours", "wake = @now"},
		{"alert_streams", "due > @twoHours", "due = @now"},
		{"alert_deliveries", "status = 'waiting' AND due > @fourteenHours", "due = @now"},
	}
}

func (s *Store) correctTimesAhead(ctx context.Context) error {
	now := s.db.Now()
	times := map[string]any{
		"now":           At(now),
		"minute":        At(now.Add(time.Minute)),
		"tenMinutes":    At(now.Add(10 * time.Minute)),
		"twoHours":      At(now.Add(2 * time.Hour)),
		"fourteenHours": At(now.Add(14 * time.Hour)),
	}
	for _, ahead := range timesAhead() {
		// There is seldom any, so the search stays off SQLite's one writer.
		var found int64
		if err := s.db.Reader.WithContext(ctx).Table(ahead.table).Where(ahead.where, times).Count(&found).Error; err != nil {
			return fmt.Errorf("looking for future times in %s: %w", ahead.table, err)
		}
		if found == 0 {
			continue
		}
		update := "UPDATE " + ahead.table + " SET " + ahead.set + " WHERE " + ahead.where
		if err := s.db.Writer.WithContext(ctx).Exec(update, times).Error; err != nil {
			return fmt.Errorf("correcting future times in %s: %w", ahead.table, err)
		}
	}
	return nil
}
