package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"toolgate/proxy"
)

// shutdownFlags say what happens after SIGTERM.
type shutdownFlags struct {
	DrainDelay    time.Duration `default:"0s" help:"How long to keep accepting calls after /readyz starts failing, so that a load balancer can notice."`
	ShutdownGrace time.Duration `default:"25s" help:"How long calls in flight may then take to finish."`
}

func (f shutdownFlags) check() error {
	if f.DrainDelay < 0 || f.ShutdownGrace < 0 {
		return errors.New("--drain-delay and --shutdown-grace cannot be negative")
	}
	return nil
}

// serveUntil serves until ctx ends, and then lets calls in flight finish.
func (f shutdownFlags) serveUntil(ctx context.Context, listener net.Listener, gateway *proxy.Proxy, server *http.Server) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	gateway.Drain()
	time.Sleep(f.DrainDelay)
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), f.ShutdownGrace)
	defer stop()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
