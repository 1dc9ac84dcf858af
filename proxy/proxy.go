// Package proxy serves the MCP endpoints: it authenticates an agent, decides,
// records and only then forwards. /mcp/{team}/{server} is a relay to one server
// and /mcp/{team} is a hub over all of them. It knows nothing of the dashboard.
package proxy

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"toolgate/billing"
	"toolgate/models"
	"toolgate/proxy/metrics"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// PathPrefix is where the MCP endpoints live.
const PathPrefix = "/mcp/"

// Limits bound what one request or one team can ask of a replica.
type Limits struct {
	RequestBytes   int
	MessageBytes   int
	JSONDepth      int
	ToolsPerServer int
	ArgumentBytes  int
	CallsInFlight  int
	OpenStreams    int
	// ServerSilence is how long a server may send nothing during a call.
	ServerSilence time.Duration
	// ApprovalHold is how long a call waits for a person before its agent is told to retry.
	ApprovalHold time.Duration
	KeepAlive    time.Duration
}

// Config is what a Proxy is made of.
type Config struct {
	Store    *models.Store
	Ledger   *models.Ledger
	Upstream *upstream.Client
	Site     Site
	Limits   Limits
	Log      *slog.Logger
	Version  string
	// Metrics may be nil.
	Metrics *metrics.Metrics
	// Plans is nil unless calls count against a plan.
	Plans billing.Plans
}

// Proxy is the handler of all that lies under PathPrefix.
type Proxy struct {
	Config
	teams   sync.Map // team id → *team
	tokens  sync.Map // token hash → team id
	company company

	draining  context.Context
	drain     context.CancelFunc
	chores    sync.WaitGroup
	choresMu  sync.RWMutex
	choresCtx context.Context
	endChores context.CancelFunc
}

// New makes a proxy. Close ends its background work.
func New(config Config) *Proxy {
	p := &Proxy{Config: config}
	p.draining, p.drain = context.WithCancel(context.Background())
	p.choresCtx, p.endChores = context.WithCancel(context.Background())
	config.Store.OnWrite(func(teamID string) {
		if known, ok := p.teams.Load(teamID); ok {
			known.(*team).noteWrite()
		}
	})
	return p
}

// Drain closes open streams and tells held calls to retry. Calls in flight go on.
func (p *Proxy) Drain() { p.drain() }

// Draining reports whether Drain has been called.
func (p *Proxy) Draining() bool { return p.draining.Err() != nil }

// Close stops background work and waits for it.
func (p *Proxy) Close() {
	p.drain()
	p.choresMu.Lock()
	p.endChores()
	p.choresMu.Unlock()
	p.chores.Wait()
}

// chore runs work that no request waits for, and reports whether it started.
func (p *Proxy) chore(work func(context.Context)) bool {
	p.choresMu.RLock()
	defer p.choresMu.RUnlock()
	if p.choresCtx.Err() != nil {
		return false
	}
	p.chores.Go(func() { work(p.choresCtx) })
	return true
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.Site.AllowClientOrigin(w, r) {
		return
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	v := &visit{proxy: p, out: newResponder(w, r.Header), cancel: cancel, request: new(wire.Request),
		header: r.Header, address: p.Site.ClientAddress(r), baseURL: p.Site.BaseURL(r), started: p.Store.Now()}
	defer v.end()
	teamSlug, serverSlug, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, PathPrefix), "/"), "/")
	err := v.admit(ctx, r, teamSlug, serverSlug)
	if err == nil && serverSlug == "" {
		err = v.hub(ctx, r.Method)
	} else if err == nil {
		err = v.relay(ctx, r.Method, serverSlug)
	}
	if err == nil {
		return
	}
	if refused, ok := errors.AsType[*refusal](
		err,
	); (ok && refused.status == http.StatusUnauthorized) ||
		errors.Is(context.Cause(ctx), errAccessLost) {
		v.out.setHeader("WWW-Authenticate", challenge(r, v.baseURL))
	}
	v.fail(ctx, err)
}
