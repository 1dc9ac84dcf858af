package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"syscall"
	"time"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/models/ledger"
	"toolgate/proxy"
	"toolgate/proxy/budget"
	"toolgate/proxy/sample"
	"toolgate/proxy/site"
	"toolgate/proxy/telemetry"
	"toolgate/proxy/tunnel"
	"toolgate/proxy/upstream"
	"toolgate/web"
	"toolgate/web/ops"
)

const idleTimeout = 2 * time.Minute

type serveCmd struct {
	Addr           string        `default:"127.0.0.1:8080" help:"The address to listen on."`
	PublicURL      string        `placeholder:"URL" help:"The origin at which people and clients reach this Toolgate."`
	AllowNetworks  []string      `placeholder:"CIDR" help:"Loopback and private ranges in which teams may register servers."`
	ClientIPHeader string        `name:"client-ip-header" placeholder:"NAME" help:"The header in which your load balancer sends the client's address."`
	RefreshEvery   time.Duration `default:"1h" help:"How often each server's tools are compared with their pins; 0 is never."`

	Accounts accountFlags `embed:"" group:"Accounts"`
	Clients  clientFlags  `embed:""`

	Egress   egressFlags   `embed:""`
	Peers    peerFlags     `embed:""`
	Shutdown shutdownFlags `embed:""`

	Store  storeFlags `embed:""`
	Limits limitFlags `embed:"" group:"Limits"`

	Mail    mailFlags    `embed:"" group:"Alerts and monitoring"`
	Monitor monitorFlags `embed:"" group:"Alerts and monitoring"`

	Catalog serveCatalogFlags `embed:"" prefix:"catalog-" group:"Catalogue"`

	// now replaces the clock in tests.
	now func() time.Time
}

// settings checks the flags, and turns them into what the proxy and the operations take.
func (c *serveCmd) settings() (site site.Site, settings ops.Settings, err error) {
	site, err = siteOf(c.Addr, c.PublicURL, c.ClientIPHeader)
	if err != nil {
		return site, settings, err
	}
	networks, err := parseNetworks(c.AllowNetworks)
	if err != nil {
		return site, settings, err
	}
	settings = ops.Settings{
		SignUpsPerHour: c.Limits.MaxSignupsPerHour,
		PolicyBytes:    int(c.Limits.MaxPolicyBytes),
		RefreshEvery:   c.RefreshEvery,
		Guard:          &upstream.Guard{Loopback: site.Local, Allowed: networks},
	}
	settings.Mailer, err = c.Mail.mailer()
	if err != nil {
		return site, settings, err
	}
	if settings.Mailer != nil {
		greetAs(settings.Mailer, site.PublicURL)
	}
	if err := c.Egress.useProxy(settings.Guard); err != nil {
		return site, settings, err
	}
	if err := c.Limits.check(); err != nil {
		return site, settings, err
	}
	if err := c.Catalog.applyTo(&settings, c.Limits.MaxTools, c.Egress); err != nil {
		return site, settings, err
	}
	if err := c.Shutdown.check(); err != nil {
		return site, settings, err
	}
	if err := c.Accounts.applyTo(&settings, site); err != nil {
		return site, settings, err
	}
	err = c.Clients.applyTo(&site)
	return site, settings, err
}

func (c *serveCmd) Run(ctx context.Context, out *console) (err error) {
	site, settings, err := c.settings()
	if err != nil {
		return err
	}
	config, where, err := c.Store.config()
	if err != nil {
		return err
	}
	config.Now = c.now
	config.MaxTeamToolBytes = int64(c.Limits.MaxTeamToolBytes)
	config.MaxTeamPolicyBytes = int64(max(c.Limits.MaxTeamPolicyBytes, 2*c.Limits.MaxPolicyBytes))
	store, err := models.Open(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	log := slog.New(slog.NewJSONHandler(out.Err, c.Monitor.logOptions()))
	limitMemory(log)
	collector, stopMetrics, err := c.Monitor.serveMetrics(store, out, log)
	if err != nil {
		return err
	}
	defer stopMetrics()
	exporter := telemetry.FromEnvironment(ctx, store, currentVersion(), log)
	defer exporter.Close()
	limits := ledger.Limits{PendingApprovals: c.Limits.MaxPendingApprovals, RefusalsPerMinute: c.Limits.MaxRefusalsPerMinute}
	recorder, err := models.NewLedger(ctx, store, limits, log)
	if err != nil {
		return err
	}
	defer recorder.Close()
	registry, err := tunnel.Listen(store, log, c.Peers.address())
	if err != nil {
		return fmt.Errorf("--peer-addr: %w", err)
	}
	defer registry.Close()
	inFlight := budget.New(int64(c.Limits.MaxBytesInFlight), int64(c.Limits.MaxRequestBytes), int64(c.Limits.MaxMessageBytes))
	client := upstream.NewClient(upstream.Config{Guard: settings.Guard, Connectors: registry,
		Budget: inFlight, MaxListBytes: int(c.Limits.MaxListBytes),
		Sample: sample.New(store).ForTeam, MaxMessageBytes: int(c.Limits.MaxMessageBytes), Version: currentVersion()})
	defer client.Close()
	gateway := proxy.New(
		proxy.Config{
			Store:     store,
			Ledger:    recorder,
			Upstream:  client,
			Budget:    inFlight,
			Site:      site,
			Limits:    c.Limits.forProxy(),
			Log:       log,
			Metrics:   collector,
			Telemetry: exporter,
			Version:   currentVersion(),
		},
	)
	defer gateway.Close()
	service := ops.New(gateway, settings)
	handler, err := web.New(gateway, service)
	if err != nil {
		return err
	}

	listener, err := net.Listen("tcp", c.Addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is already in use; choose another with --addr, such as --addr 127.0.0.1:8081", c.Addr)
	}
	if err != nil {
		return fmt.Errorf("--addr: %w", err)
	}
	address := cmp.Or(site.PublicURL, urlOf(listener))
	if _, err := fmt.Fprintf(out.Out, "Toolgate keeps its data in %s\nOpen %s\n", where, address); err != nil {
		return fmt.Errorf("print the address: %w", err)
	}
	ctx, stop := context.WithCancel(ctx)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer stop()
	jobs.Go(func() {
		defer background.Recover(log, "scheduled jobs")
		// Without a public URL, links in mail lead to the loopback address, as they do for requests.
		service.RunJobs(context.WithValue(ctx, http.LocalAddrContextKey, listener.Addr()))
	})
	jobs.Go(func() {
		defer background.Recover(log, "manage memory")
		manageMemory(ctx)
	})
	jobs.Go(func() {
		defer background.Recover(log, "adjust the memory limit")
		keepHeapSmall(ctx)
	})
	front := limitBodyTime(c.Limits.SendTimeout, logRequests(log, site, withConnectors(registry, gateway, handler)))
	server := &http.Server{
		Handler:           front,
		ReadHeaderTimeout: c.Limits.SendTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	return c.Shutdown.serveUntil(ctx, listener, gateway, server)
}

func urlOf(listener net.Listener) string {
	address := listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		return fmt.Sprintf("http://localhost:%d", address.Port)
	}
	return "http://" + address.String()
}
