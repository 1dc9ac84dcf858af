package tunnel

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream"
)

// logLines receives each line of a log.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func listenWithLog(t *testing.T) (*Registry, logLines) {
	lines := make(logLines, 64)
	registry, err := Listen(storetest.Open(t, storetest.SQLite(t)), slog.New(slog.NewTextHandler(lines, nil)), "127.0.0.1:0")
	storetest.Must(t, err)
	t.Cleanup(registry.Close)
	return registry, lines
}

func (l logLines) wantPanic(t *testing.T) {
	t.Helper()
	if line := <-l; !strings.Contains(line, "panic") || !strings.Contains(line, "goroutine") {
		t.Errorf("logged %s", line)
	}
}

func TestChecksGoOnAfterAPanic(t *testing.T) {
	registry, lines := listenWithLog(t)
	// A socket without a session panics when the check closes it.
	unregister := registry.register(&socket{connection: models.Connection{ID: "gone", TeamID: "team"}})
	defer unregister()
	for range 2 {
		registry.onWrite("team")
		lines.wantPanic(t)
	}
}

func TestAPanicWhileListingToolsIsLogged(t *testing.T) {
	registry, lines := listenWithLog(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	registry.workers.Go(func() {
		registry.listTools(ctx, models.Connection{}, func(context.Context, models.Connection) error { panic("boom") })
	})
	lines.wantPanic(t)
}

func TestAPanicWhileServingAReplicaFailsOnlyThatStream(t *testing.T) {
	lines := make(logLines, 64)
	keys, err := models.NewKeyring(make([]byte, models.SecretKeyBytes))
	storetest.Must(t, err)
	p, err := listenToPeers("127.0.0.1:0", keys, slog.New(slog.NewTextHandler(lines, nil)), func(upstream.Route) net.Conn { panic("boom") })
	storetest.Must(t, err)
	defer p.close()
	for range 2 {
		if _, err := p.open(p.address, localRoute); err == nil {
			t.Error("the stream opened")
		}
		lines.wantPanic(t)
	}
}
