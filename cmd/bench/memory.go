package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

const (
	megabyte  = 1e6
	busyCalls = 50_000
	// settling is how long a Toolgate is left alone before it counts as idle.
	settling          = 5 * time.Second
	settlingAfterLoad = 40 * time.Second
)

type memoryCmd struct {
	Streams   int `default:"5000" help:"How many streams are held open."`
	CallBytes int `default:"10000000" help:"The size of the large call, which is echoed."`
}

// Run gives each figure a process of its own, so that none finds memory that another has freed.
func (c memoryCmd) Run(r *harness) error {
	idle, _, err := r.growth(func(*team) error { return nil })
	if err != nil {
		return err
	}
	rested, _, err := r.growth(func(t *team) error {
		if err := r.fill(t, busyCalls); err != nil {
			return err
		}
		return r.sleep(settlingAfterLoad)
	})
	if err != nil {
		return err
	}
	relay, err := c.measureEndpoint(r, "relay", (*team).relay)
	if err != nil {
		return err
	}
	hub, err := c.measureEndpoint(r, "hub", (*team).hub)
	if err != nil {
		return err
	}
	rows := []string{
		"Resident memory",
		fmt.Sprintf("Idle, after a sign-up and a call\t%.0f MB", idle/megabyte),
		fmt.Sprintf("Idle, %s after %d calls\t%.0f MB", settlingAfterLoad, busyCalls, rested/megabyte),
	}
	return r.table(slices.Concat(rows, relay, hub)...)
}

// measureEndpoint returns the rows for open streams and for large calls, on the relay or on the hub.
func (c memoryCmd) measureEndpoint(r *harness, name string, callerOf func(*team, string) *caller) ([]string, error) {
	_, rise, err := r.growth(func(t *team) error { return c.holdStreams(r, callerOf(t, "echo")) })
	if err != nil {
		return nil, err
	}
	rows := []string{fmt.Sprintf("Each of %d open streams, %s\t%.0f KB", c.Streams, name, rise/float64(c.Streams)/1e3)}
	padding := strings.Repeat("word ", c.CallBytes/5)
	for _, echo := range []struct{ tool, as string }{{"echo", "JSON"}, {"streamed", "an event"}} {
		_, rise, err := r.growth(func(t *team) error { return callOnce(callerOf(t, echo.tool), padding) })
		if err != nil {
			return nil, err
		}
		rows = append(rows, fmt.Sprintf("A call of %.0f MB, echoed as %s, %s\t%.0f MB, %.1f times its size",
			float64(c.CallBytes)/megabyte, echo.as, name, rise/megabyte, rise/float64(c.CallBytes)))
	}
	return rows, nil
}

// growth returns a new gateway's memory after some work, and how far its peak during the work lay above the start.
func (h *harness) growth(work func(*team) error) (after, rise float64, err error) {
	t, err := h.startWithTeam(benchPolicy)
	if err != nil {
		return 0, 0, err
	}
	defer t.gateway.stop()
	if err := callOnce(t.relay("echo"), ""); err != nil {
		return 0, 0, err
	}
	if err := h.sleep(settling); err != nil {
		return 0, 0, err
	}
	before, err := t.gateway.memory("VmRSS")
	if err != nil {
		return 0, 0, err
	}
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", t.gateway.cmd.Process.Pid), []byte("5"), 0); err != nil {
		return 0, 0, fmt.Errorf("reset the peak memory: %w", err)
	}
	if err := work(t); err != nil {
		return 0, 0, err
	}
	peak, err := t.gateway.memory("VmHWM")
	if err != nil {
		return 0, 0, err
	}
	after, err = t.gateway.memory("VmRSS")
	return after, peak - before, err
}

func callOnce(from *caller, padding string) error {
	c, err := connect(from)
	if err != nil {
		return err
	}
	defer func() { _ = c.Close() }() // the call's own result is what counts
	return c.call(from, padding)
}

func (c memoryCmd) holdStreams(r *harness, from *caller) error {
	for range c.Streams {
		stream, err := openStream(from)
		if err != nil {
			return err
		}
		defer func() { _ = stream.Close() }() // it was only read
	}
	return r.sleep(max(r.Duration, time.Second))
}

func openStream(from *caller) (*connection, error) {
	c, err := connect(from)
	if err != nil {
		return nil, err
	}
	response, err := c.send(http.MethodGet, from, nil) //nolint:bodyclose // closing the connection ends it
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("a stream was answered with %d", response.StatusCode)
	}
	return c, err
}
