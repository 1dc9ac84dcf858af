// Package alerts finds events in a team's stored data, words them, and delivers
// them by email, to Slack and to signed webhooks. It runs beside the proxy and
// never on a call's path. It checks no roles: that is for package ops.
package alerts

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/metrics"
	"toolgate/proxy/upstream"
)

// Config is what an Engine is made of.
type Config struct {
	Store *models.Store
	// Guard checks every address that a channel leads to. Nil allows only public ones.
	Guard *upstream.Guard
	// Mailer is nil when the operator has set no mail server.
	Mailer    *Mailer
	Metrics   *metrics.Metrics
	Log       *slog.Logger
	PublicURL string
	Limits    LimitSource
}

// Engine is one replica's share of the work. All that matters is in the store.
type Engine struct {
	Config
	client  *http.Client
	limits  sync.Map // team id → *limitCache
	busy    sync.Map // lane → nothing
	workers sync.WaitGroup
}

// New makes an Engine, which does nothing until Find and Dispatch are called.
func New(config Config) *Engine {
	config.Guard = cmp.Or(config.Guard, new(upstream.Guard))
	return &Engine{Config: config, client: guardedClient(config.Guard)}
}

// lane is a line of work that a replica does one step at a time.
type lane struct{ job, id string }

// start runs work unless its lane is busy. Lanes share no pool of workers, so a
// slow receiver holds up only its own.
func (e *Engine) start(ctx context.Context, l lane, work func() error) {
	if _, taken := e.busy.LoadOrStore(l, struct{}{}); taken {
		return
	}
	e.workers.Go(func() {
		defer background.Recover(e.Log, l.job)
		defer e.busy.Delete(l)
		if err := work(); err != nil && ctx.Err() == nil {
			e.Log.Error("a job for alerts failed", "job", l.job, "for", l.id, "error", err)
		}
	})
}

// Wait returns once all the work that Find and Dispatch started has ended.
func (e *Engine) Wait() {
	e.workers.Wait()
	e.client.CloseIdleConnections()
}
