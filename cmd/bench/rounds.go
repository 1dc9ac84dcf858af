package main

import (
	"fmt"
	"slices"
	"text/tabwriter"
	"time"
)

const busyConnections = 32

// contender is one way to reach the echo server, with what each round measured of it.
type contender struct {
	name    string
	callers []*caller
	// worker is the process whose time is counted, if it is a single one.
	worker *process
	// prepare, if set, runs before each round.
	prepare func() error
	// verify waits for work that the calls have left behind, and checks it.
	verify func() error

	latency, throughput, cpu []float64
}

func teamContender(name string, g *gateway, callers ...*caller) *contender {
	return &contender{name: name, callers: callers, worker: g.process, verify: g.checkRecords}
}

// compare runs the contenders in turn, round after round, so that changes in the machine's load affect all
// alike. One more round comes first, to warm them up.
func (h *harness) compare(contenders []*contender, withLatency bool) error {
	for round := range h.Rounds + 1 {
		for _, c := range contenders {
			if err := c.measure(h, h.Duration, withLatency); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if err := h.ctx.Err(); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			if round == 0 {
				c.latency = nil
				c.throughput = nil
				c.cpu = nil
			}
		}
	}
	return nil
}

func (c *contender) measure(r *harness, length time.Duration, withLatency bool) (err error) {
	if c.prepare != nil {
		if err := c.prepare(); err != nil {
			return err
		}
	}
	var alone result
	if withLatency {
		if alone, err = (load{callers: c.callers, connections: 1}).run(r.ctx, length); err != nil {
			return err
		}
	}
	used := func() time.Duration { return 0 }
	if c.worker != nil {
		used = c.worker.cpu
	}
	before := used()
	busy, err := load{callers: c.callers, connections: busyConnections}.run(r.ctx, length)
	c.latency = append(c.latency, alone.p50.Seconds()*1e6)
	c.throughput = append(c.throughput, busy.perSecond)
	c.cpu = append(c.cpu, (used()-before).Seconds()*1e6/float64(busy.calls))
	if err == nil && c.verify != nil {
		err = c.verify()
	}
	return err
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// ratio compares round with round, and returns the median with the range.
func ratio(values, base []float64) string {
	ratios := make([]float64, len(values))
	for i := range values {
		ratios[i] = values[i] / base[i]
	}
	return fmt.Sprintf("%.2f (%.2f to %.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios))
}

// table prints rows whose cells are separated by tabs.
func (h *harness) table(rows ...string) error {
	aligned := tabwriter.NewWriter(h.out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		_, _ = fmt.Fprintln(aligned, row) // Flush reports a failure
	}
	return aligned.Flush()
}

func (c *contender) cpuCell() string {
	if used := median(c.cpu); used > 0 {
		return fmt.Sprintf("%.0f µs", used)
	}
	return "-"
}
