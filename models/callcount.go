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
	hourlyLife    = 3 * 24 * time.Hour
	dailyLife     = 35 * 24 * time.Hour
)

// CallCount is the number of records that share an hour or a day, a tool and a
// verdict. A job keeps these, so that neither calls nor the overview pay for counting.
type CallCount struct {
	TeamID string
	// Span is in microseconds, as Start is.
	Span  int64
	Start Instant
	// Tool is "" for whatever is not a tool call.
	Server, Tool, Verdict string
	Calls                 int64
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

func (t *TeamStore) countRecords(after, through int64, span time.Duration) ([]CallCount, error) {
	counts, err := sqldb.All[CallCount](scoped[Record](t).Where("seq > ? AND seq <= ?", after, through).
		Select("time - time % ? AS start, server, CASE WHEN method = 'tools/call' THEN tool ELSE '' END AS tool, verdict, "+
			"COUNT(*) AS calls", span.Microseconds()).
		Group("1, 2, 3, 4"))
	if err != nil {
		return nil, fmt.Errorf("counting records: %w", err)
	}
	for i := range counts {
		counts[i].TeamID = t.teamID
		counts[i].Span = span.Microseconds()
	}
	return counts, nil
}

// summedCounts are the counts from some time on, summed over tools and summed over time.
type summedCounts struct {
	byPeriod, byTool []CallCount
	// partial is set only while the job that keeps the counts is far behind.
	partial bool
}

// callCounts adds the records that the job has yet to count to those it has.
func (t *TeamStore) callCounts(span time.Duration, from time.Time) (summedCounts, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		counted, err := t.countedThrough()
		if err != nil {
			return summedCounts{}, err
		}
		sums, err := t.storedCounts(span, from)
		if err != nil {
			return summedCounts{}, err
		}
		team, err := t.Info()
		if err != nil {
			return summedCounts{}, err
		}
		countedSince, err := t.countedThrough()
		if err != nil {
			return summedCounts{}, err
		}
		if countedSince != counted && attempt < attempts {
			continue // the job has run in between
		}
		fresh, err := t.countRecords(max(countedSince, team.LastSeq-countBatch), team.LastSeq, span)
		if err != nil {
			return summedCounts{}, fmt.Errorf("counting the latest records: %w", err)
		}
		fresh = slices.DeleteFunc(fresh, func(count CallCount) bool { return count.Start < At(from) })
		sums.byPeriod = append(sums.byPeriod, fresh...)
		sums.byTool = append(sums.byTool, fresh...)
		sums.partial = countedSince != counted || team.LastSeq-countedSince > countBatch
		return sums, nil
	}
}

func (t *TeamStore) storedCounts(span time.Duration, from time.Time) (sums summedCounts, err error) {
	sumBy := func(columns string) ([]CallCount, error) {
		return sqldb.All[CallCount](scoped[CallCount](t).Where("span = ? AND start >= ?", span.Microseconds(), At(from)).
			Select(columns + ", verdict, CAST(SUM(calls) AS BIGINT) AS calls").Group(columns + ", verdict"))
	}
	sums.byPeriod, err = sumBy("start")
	if err != nil {
		return sums, fmt.Errorf("summing calls by period: %w", err)
	}
	sums.byTool, err = sumBy("server, tool")
	if err != nil {
		return sums, fmt.Errorf("summing calls by tool: %w", err)
	}
	return sums, nil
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
	after, err := store.countedThrough()
	if err != nil {
		return 0, err
	}
	through = min(after+countBatch, team.LastSeq)
	if through <= after {
		return after, nil
	}
	hourly, err := store.countRecords(after, through, time.Hour)
	if err != nil {
		return 0, err
	}
	counts := slices.Concat(hourly, sumByDay(hourly))
	return through, s.Write(ctx, team.ID, func(tx *TeamTx) error { return tx.addCallCounts(counts, after, through) })
}

func sumByDay(hourly []CallCount) (daily []CallCount) {
	sums := map[CallCount]int64{}
	for _, hour := range hourly {
		day := hour
		day.Span = (24 * time.Hour).Microseconds()
		day.Start -= day.Start % Instant(day.Span)
		day.Calls = 0
		sums[day] += hour.Calls
	}
	for day, calls := range sums {
		day.Calls = calls
		daily = append(daily, day)
	}
	return daily
}

// addCallCounts stores the counts of the records in (after, through], unless another replica has counted them meanwhile.
func (tx *TeamTx) addCallCounts(counts []CallCount, after, through int64) error {
	counted, err := tx.countedThrough()
	if err != nil || counted != after {
		return err
	}
	add := clause.OnConflict{
		Columns:   []clause.Column{{Name: "team_id"}, {Name: "span"}, {Name: "start"}, {Name: "server"}, {Name: "tool"}, {Name: "verdict"}},
		DoUpdates: clause.Set{{Column: clause.Column{Name: "calls"}, Value: gorm.Expr("call_counts.calls + excluded.calls")}},
	}
	for batch := range slices.Chunk(counts, countsPerSave) {
		if err := tx.db.Clauses(add).Create(&batch).Error; err != nil {
			return fmt.Errorf("storing call counts: %w", err)
		}
	}
	for span, life := range map[time.Duration]time.Duration{time.Hour: hourlyLife, 24 * time.Hour: dailyLife} {
		old := scopedWrite[CallCount](tx).Where("span = ? AND start < ?", span.Microseconds(), At(tx.Now.Add(-life)))
		if err := old.Delete(&CallCount{}).Error; err != nil {
			return fmt.Errorf("deleting old call counts: %w", err)
		}
	}
	return tx.db.Clauses(clause.OnConflict{UpdateAll: true}).Create(&callCountHead{tx.teamID, through}).Error
}

// recentLatencies returns, sorted, those of the answered calls among the latest records since a time.
func (t *TeamStore) recentLatencies(from time.Time, records int) (latencies []time.Duration, err error) {
	team, err := t.Info()
	if err != nil {
		return nil, err
	}
	err = scoped[Record](t).
		Where("seq > ? AND time >= ? AND latency > 0", team.LastSeq-int64(records), At(from)).
		Order("latency").
		Pluck("latency", &latencies).Error
	return latencies, err
}
