package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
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
	rows := []string{"Resident memory"}
	idle, _, err := r.growth(func(*team) error { return nil })
	rested, _, restedErr := r.growth(func(t *team) error { return cmp.Or(r.fill(t, busyCalls), r.sleep(settlingAfterLoad)) })
	rows = append(rows, fmt.Sprintf("Idle, after a sign-up and a call\t%.0f MB", idle/megabyte),
		fmt.Sprintf("Idle, %s after %d calls\t%.0f MB", settlingAfterLoad, busyCalls, rested/megabyte))
	err = cmp.Or(err, restedErr)
	for _, endpoint := range []struct {
		name string
		to   func(*team, string) *caller
	}{{"relay", (*team).relay}, {"hub", (*team).hub}} {
		_, rise, failure := r.growth(func(t *team) error { return c.holdStreams(r, endpoint.to(t, "echo")) })
		rows = append(rows, fmt.Sprintf("Each of %d open streams, %s\t%.0f KB", c.Streams, endpoint.name, rise/float64(c.Streams)/1e3))
		err = cmp.Or(err, failure)
		for _, echo := range []struct{ tool, as string }{{"echo", "JSON"}, {"streamed", "an event"}} {
			_, rise, failure = r.growth(
				func(t *team) error {
					return callOnce(endpoint.to(t, echo.tool), strings.Repeat("word ", c.CallBytes/5))
				},
			)
			rows = append(rows, fmt.Sprintf("A call of %.0f MB, echoed as %s, %s\t%.0f MB, %.1f times its size",
				float64(c.CallBytes)/megabyte, echo.as, endpoint.name, rise/megabyte, rise/float64(c.CallBytes)))
			err = cmp.Or(err, failure)
		}
	}
	if err != nil {
		return err
	}
	return r.table(rows...)
}

// growth returns a new gateway's memory after some work, and how far its peak during the work lay above the start.
func (h *harness) growth(work func(*team) error) (after, rise float64, err error) {
	t, err := h.startWithTeam(benchPolicy)
	if err == nil {
		defer t.gateway.stop()
		err = cmp.Or(callOnce(t.relay("echo"), ""), h.sleep(settling))
	}
	if err != nil {
		return 0, 0, err
	}
	resetErr := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", t.gateway.cmd.Process.Pid), []byte("5"), 0) // forgets the peak
	before, beforeErr := t.gateway.memory("VmRSS")
	workErr := work(t)
	peak, peakErr := t.gateway.memory("VmHWM")
	after, err = t.gateway.memory("VmRSS")
	return after, peak - before, cmp.Or(beforeErr, resetErr, workErr, peakErr, err)
}

func callOnce(from *caller, padding string) error {
	c, err := connect(from)
	if err != nil {
		return err
	}
	return cmp.Or(c.call(from, padding), c.Close())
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
