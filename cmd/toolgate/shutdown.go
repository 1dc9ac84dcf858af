package main

import (
	"context"
	"net"
	"net/http"
	"time"

	"toolgate/proxy"
)

// shutdownGrace is how long calls in flight may take to finish.
const shutdownGrace = 25 * time.Second

// serveUntil serves until ctx ends, and then lets calls in flight finish.
func serveUntil(ctx context.Context, listener net.Listener, gateway *proxy.Proxy, server *http.Server) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	gateway.Drain()
	grace, stop := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer stop()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
