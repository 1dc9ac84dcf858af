package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"time"
)

// profileCmd saves where Toolgate spends its processor time under the load of speedCmd.
type profileCmd struct {
	File        string `arg:"" help:"Where to save the profile, for go tool pprof."`
	Connections int    `default:"32" help:"How many calls are in flight."`
	Hub         bool   `help:"Call through the hub."`
}

func (c profileCmd) Run(r *harness) error {
	metrics := freeAddress()
	t, err := r.startWithTeam(benchPolicy, "--metrics-addr", metrics, "--database-url", r.DatabaseURL)
	if err != nil {
		return err
	}
	from := t.relay("echo")
	if c.Hub {
		from = t.hub("echo")
	}
	calls := load{callers: []*caller{from}, connections: c.Connections}
	if _, err := calls.run(r.ctx, r.Duration); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}
	seconds := int(math.Ceil(r.Duration.Seconds()))
	saved := make(chan error, 1)
	go func() {
		saved <- r.download(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", metrics, seconds), c.File)
	}()
	measured, err := calls.run(r.ctx, time.Duration(seconds)*time.Second)
	if err := errors.Join(err, <-saved); err != nil {
		return err
	}
	r.printf("%d calls at %.0f a second are in %s\n", measured.calls, measured.perSecond, c.File)
	return nil
}

func (h *harness) download(url, path string) error {
	request, err := http.NewRequestWithContext(h.ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("ask for the profile: %w", err)
	}
	defer response.Body.Close()
	profile, err := io.ReadAll(response.Body)
	if err != nil {
		return fmt.Errorf("read the profile: %w", err)
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s returned %d: %.300s", url, response.StatusCode, profile)
	}
	return os.WriteFile(path, profile, 0o600)
}
