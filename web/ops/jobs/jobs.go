// Package jobs runs scheduled work. It knows nothing of what the work is: each
// feature lists its own jobs.
package jobs

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"toolgate/models/background"
)

// Job is work that every replica runs, so it is either claimed in the store or
// harmless to do twice.
type Job struct {
	// Name identifies the job in the log.
	Name string
	// Every is the time between two runs. With 0 the job runs once.
	Every time.Duration
	Run   func(context.Context) error
}

// Run starts each job at once and repeats it until ctx ends.
// A job that fails or panics is logged, and runs again at its next time.
func Run(ctx context.Context, log *slog.Logger, jobs []Job) {
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job.repeat(ctx, log) })
	}
	running.Wait()
}

func (j Job) repeat(ctx context.Context, log *slog.Logger) {
	if j.Every == 0 {
		j.runOnce(ctx, log)
		return
	}
	ticker := time.NewTicker(j.Every)
	defer ticker.Stop()
	for {
		j.runOnce(ctx, log)
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (j Job) runOnce(ctx context.Context, log *slog.Logger) {
	defer background.Recover(log, j.Name)
	err := j.Run(ctx)
	if err != nil && ctx.Err() == nil {
		log.Error("a scheduled job failed", "job", j.Name, "error", err)
	}
}
