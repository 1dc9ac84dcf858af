package models

import (
	"cmp"
	"slices"
	"time"

	"toolgate/proxy/policy"
)

const topTools = 5

// Verdicts counts records by their verdict.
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

// Period is an hour's or a day's records.
type Period struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Verdicts
}

// ToolActivity is one tool's records.
type ToolActivity struct {
	Server string `json:"server"`
	Tool   string `json:"tool"`
	Verdicts
}

// Activity sums up a team's records over its periods.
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

// Activity sums up the last n hours or days, the present one included.
func (t *TeamStore) Activity(span time.Duration, n int) (a Activity, err error) {
	const latencySample = 2000
	t = t.Flushed()
	from := t.store.db.Now().UTC().Truncate(span).Add(-time.Duration(n-1) * span)
	for i := range n {
		a.Periods = append(a.Periods, Period{Start: from.Add(time.Duration(i) * span), End: from.Add(time.Duration(i+1) * span)})
	}
	counts, err := t.callCounts(span, from)
	a.Partial = counts.partial
	if err != nil {
		return a, err
	}
	for _, count := range counts.byPeriod {
		a.add(count)
		a.Periods[min(int(count.Start.Time().Sub(from)/span), n-1)].add(count)
	}
	byTool := map[[2]string]*ToolActivity{}
	for _, count := range counts.byTool {
		key := [2]string{count.Server, count.Tool}
		if count.Tool != "" {
			if byTool[key] == nil {
				byTool[key] = &ToolActivity{Server: count.Server, Tool: count.Tool}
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
		return cmp.Or(cmp.Compare(measure(b.Verdicts), measure(a.Verdicts)), cmp.Compare(a.Tool, b.Tool), cmp.Compare(a.Server, b.Server))
	})
	return ranked[:min(len(ranked), topTools)]
}
