package proxy_test

import (
	"bytes"
	"errors"
	"flag"
	"log/slog"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/sample"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/upstreamtest"
)

const (
	allowAll = "default: allow\nhide: [get_secret]\n"
	// patience only bounds a test that is failing.
	patience = 30 * time.Second
)

func TestMain(m *testing.M) {
	// Many tests wait for the proxy's look each second, which takes no processor.
	// Property tests draw the same cases on every run.
	if err := errors.Join(flag.Set("test.parallel", "8"), flag.Set("rapid.seed", "1")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func stockTools() []string {
	return []string{
		upstreamtest.Tool("get_item"),
		upstreamtest.Tool("create_item"),
		upstreamtest.Tool("delete_item"),
		upstreamtest.Tool("get_secret"),
		`{"name":"get_stock","inputSchema":{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}}`,
	}
}

// door is one way to a server: the URL, the client's revision and the server's.
type door struct {
	hub, modern bool
	server      upstreamtest.Kind
}

var (
	relay2025 = door{server: upstreamtest.Legacy}
	relay2026 = door{modern: true, server: upstreamtest.Modern}
	relaySSE  = door{server: upstreamtest.OldSSE}
	hub2025   = door{hub: true, server: upstreamtest.Legacy}
	hub2026   = door{hub: true, modern: true, server: upstreamtest.Modern}
	hubSSE    = door{hub: true, server: upstreamtest.OldSSE}

	bothURLs  = []door{relay2025, relay2026, hub2025, hub2026}
	relays    = []door{relay2025, relay2026}
	everyDoor = []door{relay2025, relay2026, relaySSE, hub2025, hub2026, hubSSE, {hub: true, server: upstreamtest.Modern},
		{hub: true, modern: true, server: upstreamtest.Legacy}, {hub: true, modern: true, server: upstreamtest.OldSSE}}
)

func (d door) String() string {
	url := map[bool]string{false: "relay", true: "hub"}[d.hub]
	client := map[bool]string{false: "2025", true: "2026"}[d.modern]
	return url + "-" + client + "-to-" + string(d.server)
}

// settings are what a test may change before its world starts.
type settings struct {
	proxy.Limits
	models.LedgerLimits
	headers map[string]string
}

// world is a team with one agent and the server "shop", behind one replica.
type world struct {
	*replica
	t        *testing.T
	door     door
	config   models.Config
	settings settings
	clock    *storetest.Clock
	log      lockedBuffer

	team     models.Team
	upstream *upstreamtest.Server
	server   models.Server
	agent    models.Agent
	token    string
}

type replica struct {
	url    string
	store  *models.Store
	ledger *models.Ledger
	proxy  *proxy.Proxy
	stop   func()
	// stopOnceIdle returns when every request has ended by itself.
	stopOnceIdle func()
}

type lockedBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

// through runs a test once for each door, with a client that has shaken hands.
func through(t *testing.T, doors []door, test func(*testing.T, *world, *client), changes ...func(*settings)) {
	t.Parallel()
	for _, d := range doors {
		t.Run(d.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, storetest.SQLite(t), d, changes...)
			test(t, w, w.connect(w.token))
		})
	}
}

// onBothDatabases is through for what rests on the database's locks.
func onBothDatabases(t *testing.T, doors []door, test func(*testing.T, *world, *client), changes ...func(*settings)) {
	t.Parallel()
	for _, d := range doors {
		t.Run(d.String(), func(t *testing.T) {
			t.Parallel()
			storetest.Each(t, func(t *testing.T, config models.Config) {
				w := newWorld(t, config, d, changes...)
				test(t, w, w.connect(w.token))
			})
		})
	}
}

func newWorld(t *testing.T, config models.Config, d door, changes ...func(*settings)) *world {
	w := &world{t: t, door: d, config: config, clock: storetest.NewClock(), settings: settings{
		Limits: proxy.Limits{RequestBytes: 16 << 20, MessageBytes: 64 << 20, JSONDepth: 128, ToolsPerServer: 5000, ArgumentBytes: 16 << 10,
			CallsInFlight: 256, OpenStreams: 256, ServerSilence: patience, KeepAlive: time.Minute},
		LedgerLimits: models.LedgerLimits{PendingApprovals: 100, RefusalsPerMinute: 10_000}}}
	for _, change := range changes {
		change(&w.settings)
	}
	w.config.Now = w.clock.Now
	w.upstream = upstreamtest.Start(t, d.server, stockTools()...)
	w.replica = w.startReplica()
	var err error
	w.team, _, err = w.store.CreateAccount(t.Context(), "owner@example.com", "", "Acme", "acme")
	storetest.Must(t, err)
	w.server = w.addServer("shop", models.Streamable, w.upstream.URL)
	w.agent, w.token = w.addAgent(models.Agent{Name: "coder", AllServers: true})
	return w
}

func (w *world) startReplica() *replica {
	r := &replica{store: storetest.Open(w.t, w.config)}
	log := slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	var err error
	r.ledger, err = models.NewLedger(w.t.Context(), r.store, w.settings.LedgerLimits, log)
	storetest.Must(w.t, err)
	servers := upstream.NewClient(upstream.Config{Guard: &upstream.Guard{Loopback: true}, Sample: sample.New(r.store).ForTeam,
		MaxMessageBytes: w.settings.MessageBytes, Version: "test"})
	r.proxy = proxy.New(proxy.Config{Store: r.store, Ledger: r.ledger, Upstream: servers, Site: proxy.Site{Local: true},
		Limits: w.settings.Limits, Log: log, Version: "test"})
	listener := httptest.NewServer(r.proxy)
	r.url = listener.URL
	r.stop = sync.OnceFunc(func() {
		r.proxy.Drain()
		listener.CloseClientConnections()
		listener.Close()
		r.proxy.Close()
		servers.Close()
		r.ledger.Close()
	})
	r.stopOnceIdle = listener.Close
	w.t.Cleanup(r.stop)
	return r
}

// restart replaces the first replica with one that remembers nothing.
func (w *world) restart() {
	w.stop()
	w.replica = w.startReplica()
}

func (w *world) write(change func(*models.TeamTx) error) {
	w.t.Helper()
	storetest.Must(w.t, w.store.Write(w.t.Context(), w.team.ID, change))
}

func (w *world) read() *models.TeamStore { return w.store.Team(w.t.Context(), w.team.ID) }

func (w *world) addServer(slug string, transport models.Transport, url string) models.Server {
	w.t.Helper()
	endpoint := models.Endpoint{URL: url, Headers: w.settings.headers}
	found, err := w.proxy.Discover(w.t.Context(), w.team.ID, transport, endpoint)
	storetest.Must(w.t, err)
	server := models.Server{Slug: slug, Name: slug, Transport: found.Transport, Profile: found.Profile}
	w.write(func(tx *models.TeamTx) error { return tx.CreateServer(&server, endpoint) })
	w.write(func(tx *models.TeamTx) error {
		_, err := found.Store(tx, server, true)
		return err
	})
	w.publishFor(server.ID, allowAll)
	return server
}

func (w *world) addAgent(agent models.Agent) (models.Agent, string) {
	token := models.NewToken(models.AgentTokenPrefix)
	agent.Kind = models.TokenAgent
	agent.TokenHash = token.Hash
	w.write(func(tx *models.TeamTx) error { return tx.CreateAgent(&agent) })
	return agent, token.Secret
}

// anotherAgent connects a second agent of the same team.
func (w *world) anotherAgent() *client {
	_, token := w.addAgent(models.Agent{Name: "other", AllServers: true})
	return w.connect(token)
}

func (w *world) changeAgent(change func(*models.Agent)) {
	change(&w.agent)
	w.write(func(tx *models.TeamTx) error { return tx.UpdateAgent(&w.agent) })
}

func (w *world) revoke() {
	w.changeAgent(func(agent *models.Agent) { agent.Revoked = models.At(w.clock.Now()) })
}

func (w *world) publish(text string) { w.publishFor(w.server.ID, text) }

func (w *world) publishFor(serverID, text string) {
	w.write(func(tx *models.TeamTx) error {
		_, err := tx.PublishPolicy(serverID, models.DefaultPolicy, text, "owner@example.com", "")
		return err
	})
}

// records lists the audit log, oldest first, with the first replica's outcomes filled in.
func (w *world) records() []models.Record {
	w.t.Helper()
	records, err := w.read().Records(models.RecordFilter{OldestFirst: true, Limit: -1})
	storetest.Must(w.t, err)
	return records
}

func (w *world) lastRecord() models.Record {
	w.t.Helper()
	records := w.records()
	if len(records) == 0 {
		w.t.Fatal("there is no record")
	}
	return records[len(records)-1]
}

func (w *world) awaitOutcome(want models.Outcome) {
	w.t.Helper()
	eventually(w.t, "the outcome "+string(want), func() bool { return w.lastRecord().Outcome == want })
}

func (w *world) calls() []upstreamtest.Request { return w.upstream.Received("tools/call") }

func (w *world) wantCalls(want int) {
	w.t.Helper()
	equal(w.t, "calls that reached the server", len(w.calls()), want)
}

func (w *world) awaitCalls(want int) {
	w.t.Helper()
	eventually(w.t, "the call to reach the server", func() bool { return len(w.calls()) >= want })
}

// stall makes the server sit on each call until the function it returns is called.
func (w *world) stall() (release func()) {
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	w.t.Cleanup(release)
	w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
		<-released
		x.Default()
	})
	return release
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func await[T any](t *testing.T, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("waited in vain for " + what)
	}
	return value
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.200q is missing from %.900s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%.200q should not be in %.900s", part, text)
		}
	}
}
