package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

const (
	floodConnections = 128
	slowCalls        = 1000
	warmUp           = 500 * time.Millisecond
	quietPause       = 2 * time.Millisecond
)

type neighboursCmd struct {
	Records int64 `default:"300000" help:"How many records the noisy team exports."`
}

// noisyLoad is load that a team causes until ctx ends.
type noisyLoad struct {
	name string
	run  func(context.Context, *team) error
}

func calling(tool string, connections int) func(context.Context, *team) error {
	return func(ctx context.Context, t *team) error {
		from := t.relay(tool)
		from.denied = tool == "denied"
		_, err := load{callers: []*caller{from}, connections: connections}.run(ctx, time.Hour)
		return err
	}
}

func exporting(ctx context.Context, t *team) error {
	for ctx.Err() == nil {
		export, err := t.request("GET /audit/export?format=jsonl", "")
		if err != nil {
			return err
		}
		stop := context.AfterFunc(ctx, func() { export.Close() })
		_, err = io.Copy(io.Discard, export)
		if !stop() {
			return nil // the measurement is over, and cut the export short
		}
		export.Close()
		if err != nil {
			return fmt.Errorf("read the export: %w", err)
		}
	}
	return nil
}

// Run puts the same load on the machine twice: once in the quiet team's own Toolgate, and once in another.
func (c neighboursCmd) Run(r *harness) error {
	quiet, err := r.startWithTeam(benchPolicy)
	if err != nil {
		return err
	}
	separate, err := r.startWithTeam(benchPolicy)
	if err != nil {
		return err
	}
	neighbour, err := quiet.gateway.addTeam(benchPolicy)
	if err != nil {
		return err
	}
	if err := r.fill(separate, c.Records); err != nil {
		return err
	}
	if err := r.fill(neighbour, c.Records); err != nil {
		return err
	}
	rows := []string{"", "A quiet team's p99 beside\tin another Toolgate\tin its own\tratio"}
	for _, n := range []noisyLoad{
		{fmt.Sprintf("a flood on %d connections", floodConnections), calling("echo", floodConnections)},
		{"a flood of denied calls", calling("denied", floodConnections)},
		{fmt.Sprintf("%d calls to a slow server", slowCalls), calling("slow", slowCalls)},
		{fmt.Sprintf("exports of %d records", c.Records), exporting},
	} {
		var apart, together []float64
		for range r.Rounds {
			usual, err := r.p99Beside(quiet, n, separate)
			if err != nil {
				return fmt.Errorf("%s: %w", n.name, err)
			}
			shared, err := r.p99Beside(quiet, n, neighbour)
			if err != nil {
				return fmt.Errorf("%s: %w", n.name, err)
			}
			apart = append(apart, usual)
			together = append(together, shared)
		}
		rows = append(rows, fmt.Sprintf("%s\t%.1f ms\t%.1f ms\t%s", n.name, median(apart), median(together), ratio(together, apart)))
	}
	if err := quiet.checkRecords(); err != nil {
		return err
	}
	return r.table(rows...)
}

func (h *harness) p99Beside(quiet *team, n noisyLoad, noisy *team) (milliseconds float64, err error) {
	ctx, stop := context.WithCancel(h.ctx)
	noise := make(chan error)
	go func() { noise <- n.run(ctx, noisy) }()
	var measured result
	if err = h.sleep(warmUp); err == nil {
		measured, err = load{callers: []*caller{quiet.relay("echo")}, connections: 1, pause: quietPause}.run(h.ctx, h.Duration)
	}
	stop()
	return measured.p99.Seconds() * 1e3, errors.Join(err, <-noise)
}
