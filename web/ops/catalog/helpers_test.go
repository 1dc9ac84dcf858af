package catalog

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream"
	"toolgate/web/ops/catalog/registrytest"
)

var must = storetest.Must

// world is a store, a registry and a syncer, under a clock that moves only by sleeping.
type world struct {
	*Syncer
	t        *testing.T
	config   models.Config
	clock    *storetest.Clock
	registry *registrytest.Registry

	mu     sync.Mutex
	lines  []string
	sleeps []time.Duration
}

// loopbackOnly resolves every name to loopback, and dials nothing else.
func loopbackOnly() *upstream.Guard {
	return &upstream.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")},
		Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
		},
		Dial: func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
			if !address.Addr().IsLoopback() {
				return nil, errors.New("tests dial only loopback")
			}
			return new(net.Dialer).DialContext(ctx, "tcp", address.String())
		}}
}

func newWorld(t *testing.T, config models.Config) *world {
	w := &world{t: t, clock: storetest.NewClock()}
	config.Now = w.clock.Now
	w.config = config
	w.registry = registrytest.Start(t, w.clock.Now)
	w.Syncer = &Syncer{
		Store: storetest.Open(t, config),
		Settings: Settings{
			Registry: w.registry.URL,
			Guard:    loopbackOnly(),
			Hosts:    2,
			Pause:    100 * time.Millisecond,
			Fresh:    20 * time.Hour,
			MaxTools: 50,
		},
		Progress: func(line string) { w.lines = append(w.lines, line) },
		Sleep: func(ctx context.Context, d time.Duration) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.sleeps = append(w.sleeps, d)
			w.clock.Advance(d)
			return ctx.Err()
		},
	}
	return w
}

func eachWorld(t *testing.T, test func(*testing.T, *world)) {
	storetest.Each(t, func(t *testing.T, config models.Config) { test(t, newWorld(t, config)) })
}

func (w *world) sync() Summary {
	w.t.Helper()
	w.lines = nil
	w.sleeps = nil
	summary, err := w.Run(w.t.Context())
	must(w.t, err)
	return summary
}

func (w *world) syncAfter(wait time.Duration) Summary {
	w.t.Helper()
	w.clock.Advance(wait)
	return w.sync()
}

func (w *world) entry(name string) models.CatalogEntry {
	w.t.Helper()
	entry, err := load(w.t.Context(), w.Store, models.CatalogID(models.FromRegistry, "", name))
	must(w.t, err)
	return entry
}

// holds compares the catalogue with a list such as "com.a/one@1 com.b/two@2".
func (w *world) holds(want string) {
	w.t.Helper()
	servers, err := w.Store.CatalogServersAfter(w.t.Context(), "", 100)
	must(w.t, err)
	var names []string
	for _, server := range servers {
		names = append(names, strings.TrimSuffix(server.Name+"@"+server.Listing.Version, "@"))
	}
	equal(w.t, strings.Join(names, " "), want)
}

func (w *world) lastChange() models.CatalogChange {
	w.t.Helper()
	changes, err := w.Store.CatalogChangesAfter(w.t.Context(), 0, 1000)
	must(w.t, err)
	return changes[len(changes)-1]
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func says[T any](t *testing.T, value T, want string) {
	t.Helper()
	if text := fmt.Sprint(value); !strings.Contains(text, want) {
		t.Errorf("%q is missing from: %s", want, text)
	}
}
