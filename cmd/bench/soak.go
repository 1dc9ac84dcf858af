package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	soakIntervals = 10
	soakTeams     = 4
	// What may be added between the second interval and the last without counting as growth.
	goroutineSlack = 20
	heapSlack      = 1.15
	residentSlack  = 1.25
)

type soakCmd struct {
	For time.Duration `default:"10m" help:"How long it runs."`
}

type footprint struct{ goroutines, heap, resident float64 }

func (c soakCmd) Run(r *harness) error {
	metrics := freeAddress()
	g, err := r.startGateway("--metrics-addr", metrics, "--approval-hold", "50ms")
	for err == nil && len(g.teams) < soakTeams {
		_, err = g.addTeam(benchPolicy)
	}
	if err != nil {
		return err
	}
	var early, last footprint
	for interval := 1; interval <= soakIntervals; interval++ {
		if err := r.mixedLoad(g, c.For/soakIntervals); err != nil {
			return err
		}
		if err := r.ctx.Err(); err != nil {
			return err
		}
		if last, err = footprintAt(metrics); err != nil {
			return err
		}
		if interval <= 2 { // caches have filled by then
			early = footprint{last.goroutines, last.heap, max(early.resident, last.resident)}
		}
		var calls int64
		for _, t := range g.teams {
			calls += t.calls.Load()
		}
		r.printf(
			"%8s %10d calls %5.0f goroutines %6.1f MB live heap %6.1f MB resident\n",
			c.For/soakIntervals*time.Duration(interval),
			calls,
			last.goroutines,
			last.heap/megabyte,
			last.resident/megabyte,
		)
	}
	if last.goroutines > early.goroutines+goroutineSlack || last.heap > early.heap*heapSlack ||
		last.resident > early.resident*residentSlack {
		return fmt.Errorf("it has grown from %+v to %+v", early, last)
	}
	r.printf("Nothing grew.\n")
	return nil
}

// mixedLoad has steady calls on relay and hub, denials, and clients that come and go.
func (h *harness) mixedLoad(g *gateway, length time.Duration) error {
	var work errgroup.Group
	for _, t := range g.teams {
		refused := t.relay("denied")
		refused.denied = true
		work.Go(func() error {
			_, err := load{
				callers:     []*caller{t.relay("echo"), t.hub("echo"), refused},
				connections: 4,
				pause:       time.Millisecond,
			}.run(
				h.ctx,
				length,
			)
			return err
		})
		work.Go(func() error {
			for began := time.Now(); time.Since(began) < length; {
				if err := churnSessions(t); err != nil {
					return err
				}
				if err := h.sleep(100 * time.Millisecond); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return work.Wait()
}

// churnSessions opens sessions and streams, and drops them, one in the middle of a call and one of a held call.
func churnSessions(t *team) error {
	for _, from := range []*caller{t.relay("slow"), t.hub("held")} {
		stream, err := openStream(from)
		if err != nil {
			return err
		}
		c, err := connect(from)
		if err != nil {
			return err
		}
		time.AfterFunc(20*time.Millisecond, func() { _ = c.Close() })
		_ = c.call(from, "") // it is cut off on purpose
		if err := stream.Close(); err != nil {
			return err
		}
	}
	_, err := callAPI[struct{}](t, "GET /audit?limit=50", "")
	return err
}

// footprintAt reads the heap after a collection, so that it holds only what is live.
func footprintAt(addr string) (found footprint, err error) {
	var page []byte
	for _, path := range []string{"/debug/pprof/heap?gc=1", "/debug/pprof/heap?gc=1", "/metrics"} {
		response, err := http.Get("http://" + addr + path)
		if err != nil {
			return found, err
		}
		page, err = io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil {
			return found, fmt.Errorf("read %s: %w", path, err)
		}
	}
	for name, into := range map[string]*float64{
		"go_goroutines":                 &found.goroutines,
		"go_memstats_heap_alloc_bytes":  &found.heap,
		"process_resident_memory_bytes": &found.resident,
	} {
		_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
		if _, err := fmt.Sscan(rest, into); err != nil {
			return found, fmt.Errorf("reading %s: %w", name, err)
		}
	}
	return found, nil
}
