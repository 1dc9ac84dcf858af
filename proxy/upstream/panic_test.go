package upstream_test

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

// logLines receives each line of a log.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

// expectLoggedPanic returns a function that waits for the panic "boom" in the default log. The test cannot be parallel.
func expectLoggedPanic(t *testing.T) (wait func()) {
	lines := make(logLines, 16)
	previous := slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(lines, &slog.HandlerOptions{Level: slog.LevelError})))
	t.Cleanup(func() { slog.SetDefault(previous) })
	return func() {
		t.Helper()
		if line := <-lines; !strings.Contains(line, "boom") || !strings.Contains(line, "panic_test.go") {
			t.Errorf("logged %s", line)
		}
	}
}

type panickingConnectors struct{}

func (panickingConnectors) Open(context.Context, upstream.Route) (net.Conn, error) { panic("boom") }

func TestAPanicOnTheWayToAServerFailsOnlyThatRequest(t *testing.T) {
	client := upstream.NewClient(upstream.Config{
		Guard:      &upstream.Guard{Resolve: func(context.Context, string) ([]netip.Addr, error) { panic("boom") }},
		Connectors: panickingConnectors{},
		Sample: func(string) http.Handler {
			return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("boom") })
		},
		MaxMessageBytes: 1 << 20,
	})
	defer client.Close()
	for _, transport := range []models.Transport{models.Streamable, models.Connector, models.Sample} {
		t.Run(string(transport), func(t *testing.T) {
			wait := expectLoggedPanic(t)
			server, err := upstream.NewTarget("team", transport, models.Endpoint{URL: "http://localhost/mcp"})
			storetest.Must(t, err)
			_, err = client.Exchange(t.Context(), server, upstream.Session{}, upstream.Call{Method: wire.Ping})
			if err == nil || strings.Contains(err.Error(), "boom") {
				t.Errorf("got %v", err)
			}
			wait()
		})
	}
}

func TestAPanicWhileListeningEndsOnlyThatStream(t *testing.T) {
	wait := expectLoggedPanic(t)
	server := upstreamtest.Start(t, upstreamtest.Legacy)
	client := localClient(t)
	listening := target(t, models.Endpoint{URL: server.URL})
	session, _, err := client.Handshake(t.Context(), listening, wire.RevisionLegacy, wire.Object{})
	storetest.Must(t, err)
	ended := make(chan struct{})
	storetest.Must(t, client.Listen(t.Context(), listening, session, func(*wire.Reply) { panic("boom") }, func() { close(ended) }))
	server.Broadcast(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
	<-ended
	wait()
}
