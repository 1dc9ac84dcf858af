package background

import (
	"context"
	"log/slog"
	"sync"
)

// Group runs jobs until it is closed. A panic in one is logged.
type Group struct {
	log     *slog.Logger
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.RWMutex
	running sync.WaitGroup
}

// NewGroup returns an open group.
func NewGroup(log *slog.Logger) *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{log: log, ctx: ctx, cancel: cancel}
}

// Context ends when the group is closed.
func (g *Group) Context() context.Context { return g.ctx }

// Go starts a job unless the group is closed, and reports whether it did.
func (g *Group) Go(job string, work func(context.Context)) bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.running.Go(func() {
		defer Recover(g.log, job)
		work(g.ctx)
	})
	return true
}

// Close cancels the jobs and waits for them.
func (g *Group) Close() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
}
