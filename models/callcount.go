package models

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"toolgate/models/internal/sqldb"
)

const (
	// countBatch is how many records one step counts, and the most that a page reads uncounted.
	countBatch    = 20_000
	countsPerSave = 500
	countLife     = 35 * wholeDay
	// Every time zone's hours and days begin on a quarter of an hour.
	quarterHour = 15 * time.Minute
	wholeDay    = 24 * time.Hour
)

// CallCount is the number of calls that share a quarter of an hour or a UTC day, a tool and
// a verdict. A job keeps these, so that neither calls nor the overview pay for counting.
type CallCount struct {
	TeamID string
	// Span is in microseconds, as Start is.
	Span     int64
	Start    Instant
	ServerID string
	// Tool is "" for whatever is not a tool call.
	Server, Tool, Verdict string
	Calls                 int64
}

// callTotal sums a quarter of an hour's counts over all tools.
type callTotal struct {
	TeamID  string
	Start   Instant
	Verdict string
	Calls   int64
}

type callCountHead struct {
	TeamID string `gorm:"primaryKey"`
	Seq    int64
}

func (t *TeamStore) countedThrough() (int64, error) {
	head, err := sqldb.One[callCountHead](scoped[callCountHead](t))
	if errors.Is(err, ErrNotFound) {
		return 0, nil
	}
	return head.Seq, err
}

// countRecords counts the calls in (after, through] by quarter of an hour.
// A flood's record counts as one, since its repeats may still rise.
func (t *TeamStore) countRecords(after, through int64) ([]CallCount, error) {
	counts, err := sqldb.All[CallCount](onlyCalls(scoped[Record](t)).Where("seq > ? AND seq <= ?", after, through).
		Select("time - time % ? AS start, server_id, server, CASE WHEN method = 'tools/call' THEN tool ELSE '' END AS tool, "+
			"verdict, COUNT(*) AS calls", quarterHour.Microseconds()).
		Group("1, 2, 3, 4, 5"))
	if err != nil {
		return nil, fmt.Errorf("counting records: %w", err)
	}
	for i := range counts {
		counts[i].TeamID = t.teamID
		counts[i].Span = quarterHour.Microseconds()
	}
	return counts, nil
}

// CountCalls brings every team's counts up to date.
func (s *Store) CountCalls(ctx context.Context) error { return s.countTeamsBehind(ctx, 0) }

// CountBusyTeams is CountCalls for the teams whose overview would otherwise be slow.
func (s *Store) CountBusyTeams(ctx context.Context) error {
	return s.countTeamsBehind(ctx, countBatch/10)
}

func (s *Store) countTeamsBehind(ctx context.Context, by int) error {
	behind, err := sqldb.All[Team](s.db.Reader.WithContext(ctx).Select("id", "last_seq").
		Where("last_seq - COALESCE((SELECT seq FROM call_count_heads h WHERE h.team_id = teams.id), 0) > ?", by))
	if err != nil {
		return fmt.Errorf("finding teams with uncounted records: %w", err)
	}
	for _, team := range behind {
		for counted := int64(0); counted < team.LastSeq; {
			counted, err = s.countBatch(ctx, team)
			if err != nil {
				return fmt.Errorf("counting the calls of %s: %w", team.ID, err)
			}
		}
	}
	return nil
}

func (s *Store) countBatch(ctx context.Context, team Team) (through int64, err error) {
	store := s.Team(ctx, team.ID).Flushed()
	start, err := store.ChainStart(CallChain)
	if err != nil {
		return 0, err
	}
	counted, err := store.countedThrough()
	if err != nil {
		return 0, err
	}
	through = min(max(counted, start.Through)+countBatch, team.LastSeq)
	if through <= counted {
		return counted, nil
	}
	counts, err := store.countRecords(counted, through)
	if err != nil {
		return 0, err
	}
	return through, s.Write(ctx, team.ID, func(tx *TeamTx) error {
		countedNow, err := tx.countedThrough()
		if err != nil {
			return err
		}
		startNow, err := tx.ChainStart(CallChain)
		if err != nil {
			return err
		}
		if countedNow != counted || (startNow.Through != start.Through && startNow.Through > counted) {
			return nil // another replica has counted these records meanwhile, or retention has removed some
		}
		if err := tx.addCallCounts(counts); err != nil {
			return err
		}
		return tx.db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&callCountHead{tx.teamID, through}).Error
	})
}

// uncountRecords takes the records up to a seq out of the counts, before they are deleted.
func (tx *TeamTx) uncountRecords(through int64) error {
	counted, err := tx.countedThrough()
	if err != nil {
		return err
	}
	counts, err := tx.countRecords(0, min(through, counted))
	if err != nil {
		return err
	}
	for i := range counts {
		counts[i].Calls = -counts[i].Calls
	}
	return tx.addCallCounts(counts)
}

// addCallCounts adds counts by quarter of an hour to all that are stored, and forgets those that no overview reaches.
func (tx *TeamTx) addCallCounts(quarters []CallCount) error {
	oldest := At(tx.Now.Add(-countLife).Truncate(wholeDay))
	quarters = slices.DeleteFunc(quarters, func(count CallCount) bool { return count.Start < oldest })
	days := sumCounts(quarters, func(count *CallCount) {
		count.Span = wholeDay.Microseconds()
		count.Start -= count.Start % Instant(count.Span)
	})
	var totals []callTotal
	for _, sum := range sumCounts(quarters, func(count *CallCount) { *count = CallCount{Start: count.Start, Verdict: count.Verdict} }) {
		totals = append(totals, callTotal{TeamID: tx.teamID, Start: sum.Start, Verdict: sum.Verdict, Calls: sum.Calls})
	}
	if err := addCalls(tx, "call_counts", slices.Concat(quarters, days), "span", "server_id", "server", "tool"); err != nil {
		return err
	}
	if err := addCalls(tx, "call_totals", totals); err != nil {
		return err
	}
	spans := []int64{quarterHour.Microseconds(), wholeDay.Microseconds()}
	if err := scopedWrite[CallCount](tx).Where("span IN ? AND start < ?", spans, oldest).Delete(&CallCount{}).Error; err != nil {
		return fmt.Errorf("deleting old call counts: %w", err)
	}
	return scopedWrite[callTotal](tx).Where("start < ?", oldest).Delete(&callTotal{}).Error
}

// sumCounts adds up the counts that coarsen makes alike.
func sumCounts(counts []CallCount, coarsen func(*CallCount)) (summed []CallCount) {
	sums := map[CallCount]int64{}
	for _, count := range counts {
		key := count
		coarsen(&key)
		key.Calls = 0
		sums[key] += count.Calls
	}
	for count, calls := range sums {
		count.Calls = calls
		summed = append(summed, count)
	}
	return summed
}

// addCalls inserts rows, or adds their calls to the rows with the same team, start, verdict and further keys.
func addCalls[Row any](tx *TeamTx, table string, rows []Row, furtherKeys ...string) error {
	add := clause.OnConflict{
		DoUpdates: clause.Set{{Column: clause.Column{Name: "calls"}, Value: gorm.Expr(table + ".calls + excluded.calls")}},
	}
	for _, key := range append(furtherKeys, "team_id", "start", "verdict") {
		add.Columns = append(add.Columns, clause.Column{Name: key})
	}
	for batch := range slices.Chunk(rows, countsPerSave) {
		if err := tx.db.Clauses(add).Create(&batch).Error; err != nil {
			return fmt.Errorf("storing %s: %w", table, err)
		}
	}
	return nil
}
