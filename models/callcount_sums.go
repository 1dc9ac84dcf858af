package models

import (
	"fmt"
	"slices"
	"time"

	"toolgate/models/internal/sqldb"
)

// summedCounts are the counts from some time on, summed over tools and summed over time.
type summedCounts struct {
	byPeriod, byTool []CallCount
	// partial is set only while the job that keeps the counts is far behind.
	partial bool
}

// callCounts adds the records that the job has yet to count to those it has. from is on a quarter of an hour.
func (t *TeamStore) callCounts(from time.Time) (summedCounts, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		counted, err := t.countedThrough()
		if err != nil {
			return summedCounts{}, err
		}
		sums, err := t.storedCounts(from)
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
		fresh, err := t.countRecords(max(countedSince, team.LastSeq-countBatch), team.LastSeq)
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

func (t *TeamStore) storedCounts(from time.Time) (sums summedCounts, err error) {
	totals, err := sqldb.All[CallCount](scoped[callTotal](t).Select("start, verdict, calls").Where("start >= ?", At(from)))
	if err != nil {
		return sums, fmt.Errorf("reading calls by period: %w", err)
	}
	repeats, err := sqldb.All[CallCount](scoped[Record](t).Where("repeats > 0 AND time >= ?", At(from)).
		Select("time - time % ? AS start, verdict, CAST(SUM(repeats) AS BIGINT) AS calls", quarterHour.Microseconds()).Group("1, 2"))
	if err != nil {
		return sums, fmt.Errorf("summing floods of refusals: %w", err)
	}
	sums.byPeriod = slices.Concat(totals, repeats)

	firstWholeDay := At(from.Add(wholeDay - time.Nanosecond).Truncate(wholeDay))
	for span, starts := range map[time.Duration][2]Instant{
		quarterHour: {At(from), firstWholeDay},
		wholeDay:    {firstWholeDay, At(from.Add(countLife))},
	} {
		const columns = "server_id, server, tool, verdict"
		counts, err := sqldb.All[CallCount](scoped[CallCount](t).
			Where("span = ? AND start >= ? AND start < ?", span.Microseconds(), starts[0], starts[1]).
			Select(columns + ", CAST(SUM(calls) AS BIGINT) AS calls").Group(columns))
		if err != nil {
			return sums, fmt.Errorf("summing calls by tool: %w", err)
		}
		sums.byTool = append(sums.byTool, counts...)
	}
	return sums, nil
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
