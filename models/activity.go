package models

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"toolgate/proxy/policy"
)

const topTools = 5

// Verdicts counts calls by their first verdict.
type Verdicts struct {
	Allowed  int64 `json:"allow"`
	Approval int64 `json:"require_approval"`
	Denied   int64 `json:"deny"`
}

// Total counts them all.
func (v Verdicts) Total() int64 { return v.Allowed + v.Approval + v.Denied }

func (v *Verdicts) add(count CallCount) {
	switch count.Verdict {
	case policy.Allow.String():
		v.Allowed += count.Calls
	case policy.RequireApproval.String():
		v.Approval += count.Calls
	default:
		v.Denied += count.Calls
	}
}

// Period is an hour's or a day's calls.
type Period struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Verdicts
}

// ToolActivity is one tool's calls.
type ToolActivity struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	// ServerID tells a removed server from a new one of the same name.
	ServerID string `json:"-"`
	Verdicts
}

// Activity sums up a team's calls over its periods.
type Activity struct {
	Verdicts   `json:"-"`
	Periods    []Period       `json:"periods"`
	Busiest    []ToolActivity `json:"busiest"`
	MostDenied []ToolActivity `json:"most_denied"`
	// Partial says that a burst of records has yet to be counted.
	Partial bool `json:"partial"`
	// Latencies are those of the latest answered calls, sorted.
	Latencies []time.Duration `json:"-"`
}

// Latency returns a percentile of the Latencies, or 0.
func (a Activity) Latency(percent int) time.Duration {
	if len(a.Latencies) == 0 {
		return 0
	}
	return a.Latencies[(len(a.Latencies)*percent+99)/100-1]
}

// Activity is ActivityIn for UTC.
func (t *TeamStore) Activity(span time.Duration, n int) (a Activity, err error) {
	return t.ActivityIn(time.UTC, span, n)
}

// periodsUpTo returns the last n hours or days of now's zone. A day in which the clocks change is shorter or longer.
func periodsUpTo(now time.Time, span time.Duration, n int) []Period {
	_, offset := now.Zone()
	shift := time.Duration(offset) * time.Second
	startOf := func(later int) time.Time {
		if span == wholeDay {
			return InZone(time.Date(now.Year(), now.Month(), now.Day()+later, 0, 0, 0, 0, time.UTC), now.Location())[0]
		}
		return now.Add(shift).Truncate(span).Add(time.Duration(later)*span - shift)
	}
	periods := make([]Period, n)
	for i := range periods {
		periods[i] = Period{Start: startOf(i + 1 - n), End: startOf(i + 2 - n)}
	}
	return periods
}

// ActivityIn sums up the last n hours or days of a zone, the present one included.
func (t *TeamStore) ActivityIn(zone *time.Location, span time.Duration, n int) (a Activity, err error) {
	const latencySample = 2000
	t = t.Flushed()
	a.Periods = periodsUpTo(t.store.db.Now().In(zone), span, n)
	from := a.Periods[0].Start
	counts, err := t.callCounts(from)
	a.Partial = counts.partial
	if err != nil {
		return a, err
	}
	for _, count := range counts.byPeriod {
		a.add(count)
		within := sort.Search(n-1, func(i int) bool { return count.Start < At(a.Periods[i].End) })
		a.Periods[within].add(count)
	}
	byTool := map[[2]string]*ToolActivity{}
	for _, count := range counts.byTool {
		key := [2]string{count.ServerID + count.Server, count.Tool}
		if count.Tool != "" {
			if byTool[key] == nil {
				byTool[key] = &ToolActivity{Server: count.Server, ServerID: count.ServerID, Tool: count.Tool}
			}
			byTool[key].add(count)
		}
	}
	a.Busiest = topToolsBy(byTool, Verdicts.Total)
	a.MostDenied = topToolsBy(byTool, func(v Verdicts) int64 { return v.Denied })
	a.Latencies, err = t.recentLatencies(from, latencySample)
	return a, err
}

func topToolsBy(tools map[[2]string]*ToolActivity, measure func(Verdicts) int64) (ranked []ToolActivity) {
	for _, tool := range tools {
		if measure(tool.Verdicts) > 0 {
			ranked = append(ranked, *tool)
		}
	}
	slices.SortFunc(ranked, func(a, b ToolActivity) int {
		return cmp.Or(cmp.Compare(measure(b.Verdicts), measure(a.Verdicts)), cmp.Compare(a.Tool, b.Tool),
			cmp.Compare(a.Server, b.Server), cmp.Compare(a.ServerID, b.ServerID))
	})
	return ranked[:min(len(ranked), topTools)]
}
