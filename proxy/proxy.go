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
	"sync/atomic"
	"time"

	"toolgate/billing"
	"toolgate/models"
	"toolgate/models/background"
	"toolgate/models/ledger"
	"toolgate/proxy/budget"
	"toolgate/proxy/discovery"
	"toolgate/proxy/hookevent"
	"toolgate/proxy/internal/respond"
	"toolgate/proxy/internal/serversession"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/metrics"
	"toolgate/proxy/site"
	"toolgate/proxy/telemetry"
	"toolgate/proxy/tunnel"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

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
	Ledger   *ledger.Ledger
	Upstream *upstream.Client
	Site     site.Site
	Limits   Limits
	Log      *slog.Logger
	Version  string
	// Metrics and Telemetry may be nil.
	Metrics   *metrics.Metrics
	Telemetry *telemetry.Exporter
	// Budget is the one that Upstream has, or nil for no limit.
	Budget *budget.Budget
	// Plans is nil unless calls count against a plan.
	Plans billing.Plans
}

// Proxy is the handler of every path under site.PathPrefix and hookevent.PathPrefix.
type Proxy struct {
	Config
	teams     *teams
	tokens    sync.Map // token hash → team id
	sharing   sharing
	streams   atomic.Int64 // of all teams
	busyCalls atomic.Int64 // of all teams, beyond each one's reservedCalls
	discovery *discovery.Service
	sessions  *serversession.Pool
	jobs      *background.Group

	draining context.Context
	drain    context.CancelFunc
}

// New makes a proxy. Close ends its background work.
func New(config Config) *Proxy {
	p := &Proxy{Config: config, jobs: background.NewGroup(config.Log)}
	p.draining, p.drain = context.WithCancel(context.Background())
	p.teams = newTeams(snapshot.Loader{Store: config.Store, Upstream: config.Upstream, Log: config.Log})
	p.sessions = serversession.NewPool(config.Store, config.Upstream, p.jobs, config.Log)
	p.discovery = discovery.New(discovery.Config{
		Store: config.Store, Upstream: config.Upstream, Log: config.Log, Jobs: p.jobs,
		MaxTools: func() int { return p.Limits.ToolsPerServer },
	})
	return p
}

// Discovery returns the service that keeps the tools and the health of this proxy's servers current.
func (p *Proxy) Discovery() *discovery.Service { return p.discovery }

// Drain closes open streams and tells held calls to retry. Calls in flight go on.
func (p *Proxy) Drain() { p.drain() }

// Draining reports whether Drain has been called.
func (p *Proxy) Draining() bool { return p.draining.Err() != nil }

// Close stops background work and waits for it.
func (p *Proxy) Close() {
	p.drain()
	p.jobs.Close()
}

// ForgetIdle frees the memory of teams that have gone quiet.
func (p *Proxy) ForgetIdle() {
	const idle = 15 * time.Minute
	p.teams.forgetIdle(idle)
	p.discovery.ForgetIdle(idle)
	p.tokens.Range(func(hash, teamID any) bool {
		if !p.teams.has(teamID.(string)) {
			p.tokens.Delete(hash)
		}
		return true
	})
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, hr *http.Request) {
	if strings.HasPrefix(hr.URL.Path, hookevent.PathPrefix) {
		p.serveHook(w, hr)
		return
	}
	if p.Site.AllowClientOrigin(w, hr) {
		return
	}
	ctx, cancel := context.WithCancelCause(budget.ForRequest(hr.Context()))
	defer cancel(nil)
	r := &request{
		proxy: p, out: respond.New(w, hr.Header), cancel: cancel, message: new(wire.Request), header: hr.Header,
		address: p.Site.ClientAddress(hr), baseURL: p.Site.BaseURL(hr), started: p.Store.Now(),
	}
	defer r.end()
	err := serve(ctx, r, hr)
	if err == nil {
		return
	}
	refused, isRefusal := errors.AsType[*refusal](err)
	if (isRefusal && refused.status == http.StatusUnauthorized) || errors.Is(context.Cause(ctx), errAccessLost) {
		r.out.SetHeader("WWW-Authenticate", challenge(hr, r.baseURL))
	}
	answerError(ctx, r, err)
}

func serve(ctx context.Context, r *request, hr *http.Request) error {
	path := strings.TrimSuffix(strings.TrimPrefix(hr.URL.Path, site.PathPrefix), "/")
	r.identity.team, r.identity.server, _ = strings.Cut(path, "/")
	r.identity.onHub = r.identity.server == ""
	if except := hr.Header.Get(tunnel.HeaderExcept); except != "" {
		r.identity.except = strings.Split(except, ",")
	}
	if err := accept(ctx, r, hr); err != nil {
		return err
	}
	if err := preferSession(ctx, r); err != nil {
		return err
	}
	if r.identity.server == "" {
		return hub{r}.serve(ctx, hr.Method)
	}
	return (&relay{request: r}).serve(ctx, hr.Method)
}
