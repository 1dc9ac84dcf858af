// Command bench measures Toolgate against a direct connection and against proxies that
// inspect nothing. It starts every process itself, on loopback, and checks every reply.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type commands struct {
	Settings settings `embed:""`

	Speed      speedCmd      `cmd:"" default:"withargs" help:"Latency and throughput beside a bare Go proxy and nginx. This is the default."`
	Profile    profileCmd    `cmd:"" help:"Save a processor profile of Toolgate under that load, on PostgreSQL if one is given."`
	Scale      scaleCmd      `cmd:"" help:"Throughput with many teams, a long policy and many stored records."`
	Memory     memoryCmd     `cmd:"" help:"Memory when idle, for each open stream, and for one large call."`
	Stress     stressCmd     `cmd:"" help:"Peak memory under the loads with which one team could use up a small machine."`
	Neighbours neighboursCmd `cmd:"" help:"A quiet team's latency beside another team's costly loads."`
	Soak       soakCmd       `cmd:"" help:"Mixed load for a long time; fails if goroutines or memory grow."`

	Upstream upstreamCmd `cmd:"" hidden:""`
	Bare     bareCmd     `cmd:"" hidden:""`
}

type settings struct {
	Rounds      int           `default:"5" help:"How often each contender runs. The median counts."`
	Duration    time.Duration `default:"3s" help:"The length of one run."`
	Binary      string        `placeholder:"FILE" help:"The toolgate to measure. Default: built from this source."`
	DatabaseURL string        `env:"TOOLGATE_TEST_DATABASE_URL" placeholder:"URL" help:"A throw-away PostgreSQL, to measure that too."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var given commands
	parsed := kong.Parse(&given, kong.Name("bench"))
	if given.Settings.Rounds < 1 || given.Settings.Duration <= 0 {
		parsed.Fatalf("--rounds and --duration must be greater than zero")
	}
	r := &harness{settings: given.Settings, ctx: ctx, out: os.Stdout}
	err := errors.Join(parsed.Run(r), r.close())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
