package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/metrics"
)

// monitorFlags say what an operator sees of a replica.
type monitorFlags struct {
	MetricsAddr string `placeholder:"HOST:PORT" help:"Serve Prometheus metrics at /metrics, and profiles at /debug/pprof/, on this address, without authentication. Default: off."`
	LogLevel    string `default:"info" enum:"debug,info,warn,error" help:"The minimum level to log: debug, info, warn or error. Debug adds a line for each request."`
}

func (f monitorFlags) logOptions() *slog.HandlerOptions {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}
	return &slog.HandlerOptions{Level: levels[f.LogLevel]}
}

// serveMetrics returns nil metrics, which count nothing, unless an address is set.
func (f monitorFlags) serveMetrics(store *models.Store, out *console, log *slog.Logger) (_ *metrics.Metrics, stop func(), err error) {
	if f.MetricsAddr == "" {
		return nil, func() {}, nil
	}
	listener, err := net.Listen("tcp", f.MetricsAddr)
	if err != nil {
		return nil, nil, fmt.Errorf("--metrics-addr: %w", err)
	}
	if _, err := fmt.Fprintf(out.Out, "Metrics are at %s/metrics\n", urlOf(listener)); err != nil {
		return nil, nil, errors.Join(err, listener.Close())
	}
	collector := metrics.New(store)
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", collector.Handler())
	// Not pprof's cmdline, which would show flags that hold secrets.
	routes.HandleFunc("GET /debug/pprof/", pprof.Index)
	routes.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	server := &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: idleTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	go func() {
		defer background.Recover(log, "serve metrics")
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("metrics are no longer served", "error", err)
		}
	}()
	return collector, func() { _ = server.Close() }, nil
}
