package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	warmUp     = 500 * time.Millisecond
	quietPause = 2 * time.Millisecond
)

type neighboursCmd struct {
	Records int64    `default:"300000" help:"How many records the noisy team exports or searches."`
	Cases   []string `enum:"flood,denied,slow,export,search,prose,secrets,tools,limits,agents,held" help:"Only these loads: ${enum}."`
}

// latencies holds a quiet team's milliseconds in each round.
type latencies struct{ medians, p99s []float64 }

// Run puts the same load on the machine twice: once in the quiet team's own Toolgate, and once in another.
// With a database URL the quiet team's Toolgate runs on PostgreSQL, and so does the other.
func (c neighboursCmd) Run(r *harness) error {
	rows := []string{"", "A quiet team beside\tmedian: in another Toolgate\tin its own\tratio\tp99: in another\tin its own\tratio"}
	for _, n := range noisyLoads(c.Records) {
		if len(c.Cases) > 0 && !slices.Contains(c.Cases, n.key) {
			continue
		}
		apart, together, err := r.measureBeside(n)
		if err != nil {
			return fmt.Errorf("%s: %w", n.name, err)
		}
		rows = append(rows, n.name+"\t"+cells(apart.medians, together.medians)+"\t"+cells(apart.p99s, together.p99s))
	}
	return r.table(rows...)
}

func cells(apart, together []float64) string {
	return fmt.Sprintf("%.2f ms\t%.2f ms\t%s", median(apart), median(together), ratio(together, apart))
}

// measureBeside starts Toolgates for this load alone, since a load changes its team.
func (h *harness) measureBeside(n noisyLoad) (apart, together latencies, err error) {
	args := []string{"--approval-hold", "1s", "--log-level", "error"}
	if h.DatabaseURL != "" {
		args = append(args, "--database-url", h.DatabaseURL)
	}
	quiet, err := h.startWithTeam(benchPolicy, args...)
	if err != nil {
		return apart, together, err
	}
	defer quiet.gateway.stop()
	separate, err := h.startWithTeam(benchPolicy, args...)
	if err != nil {
		return apart, together, err
	}
	defer separate.gateway.stop()
	neighbour, err := quiet.gateway.addTeam(benchPolicy)
	if err != nil {
		return apart, together, err
	}
	if n.prepare != nil {
		if err := errors.Join(n.prepare(separate), n.prepare(neighbour)); err != nil {
			return apart, together, err
		}
	}
	for range h.Rounds {
		if err := apart.measure(quiet, n, separate); err != nil {
			return apart, together, err
		}
		if err := together.measure(quiet, n, neighbour); err != nil {
			return apart, together, err
		}
	}
	return apart, together, quiet.checkRecords()
}

func (l *latencies) measure(quiet *team, n noisyLoad, noisy *team) error {
	h := quiet.gateway.harness
	ctx, stop := context.WithCancel(h.ctx)
	noise := make(chan error)
	go func() { noise <- n.run(ctx, noisy) }()
	calls := load{callers: []*caller{quiet.relay("echo")}, connections: 1, pause: quietPause}
	_, err := calls.run(h.ctx, warmUp)
	var measured result
	if err == nil {
		measured, err = calls.run(h.ctx, h.Duration)
	}
	stop()
	l.medians = append(l.medians, measured.p50.Seconds()*1e3)
	l.p99s = append(l.p99s, measured.p99.Seconds()*1e3)
	return errors.Join(err, <-noise)
}
