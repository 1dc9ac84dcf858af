package catalog

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/risk"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/web/ops/catalog/registrytest"
)

// host lists an open server under a host name, which the test's guard resolves to loopback.
func (w *world) host(name, host string, kind upstreamtest.Kind, tools ...string) *upstreamtest.Server {
	server := upstreamtest.Start(w.t, kind)
	server.SetTools(toolsNamed(tools...)...)
	w.registry.Publish(name, "1", registrytest.Remote(strings.Replace(server.URL, "127.0.0.1", host, 1)))
	return server
}

func toolsNamed(names ...string) (definitions []string) {
	for _, name := range names {
		definitions = append(definitions, upstreamtest.Tool(name))
	}
	return definitions
}

func TestScansGiveARecordOnEveryTransportAndRestWhileFresh(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		var server *upstreamtest.Server
		for _, kind := range []upstreamtest.Kind{upstreamtest.OldSSE, upstreamtest.Modern, upstreamtest.Legacy} {
			server = w.host("test.shop/"+string(kind), "mcp.shop.test", kind, "list_orders", "delete_order")
		}
		equal(t, w.sync().Scanned, 3)
		says(t, w.lines, "[3/3] test.shop/sse: grade ")
		record := w.entry("test.shop/2025").Server.Record
		equal(t, fmt.Sprint(record.Scanned, record.Auth, record.Identity.Namespace, record.Capabilities),
			fmt.Sprint(true, risk.AuthNone, risk.NamespaceMatch,
				map[risk.Category]int{risk.Read: 1, risk.Destructive: 1}))
		equal(t, len(server.Received("tools/call")), 0)

		requests := len(server.Received(""))
		head := w.lastChange().Seq
		equal(t, w.syncAfter(19*time.Hour).Scanned, 0)
		equal(t, len(server.Received("")), requests)
		equal(t, w.syncAfter(2*time.Hour).Scanned, 3)
		equal(t, w.lastChange().Seq, head)

		server.SetTools(upstreamtest.Tool("pay_invoice"), `{"name":"list_orders","description":"New words."}`)
		w.registry.Publish("test.shop/2025", "2", registrytest.Remote(w.entry("test.shop/2025").Server.ScanURL))
		equal(t, w.sync().Scanned, 1)
		detail := w.lastChange().Detail
		equal(t, fmt.Sprint(detail.ToolsAdded, detail.ToolsChanged, detail.ToolsRemoved), "[pay_invoice] [list_orders] [delete_order]")
	})
}

func TestAFailedRescanLosesNothing(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		server := w.host("com.a/one", "a.test", upstreamtest.Legacy, "list_orders", "delete_order")
		w.sync()
		before := w.entry("com.a/one")
		head := w.lastChange().Seq
		for want, script := range map[string]func(*upstreamtest.Exchange){
			"HTTP 500":          func(x *upstreamtest.Exchange) { x.Raw(http.StatusInternalServerError, "text/plain", "down") },
			"those who sign in": func(x *upstreamtest.Exchange) { x.Raw(http.StatusUnauthorized, "text/plain", "no") },
		} {
			server.On("tools/list", script)
			equal(t, w.syncAfter(syncEvery).Failed, 1)
			after := w.entry("com.a/one")
			says(t, after.Server.ScanNote(), "The last scan failed")
			says(t, after.Server.ScanNote(), want)
			equal(t, fmt.Sprint(after.Tools, after.Server.Record, after.Server.Scanned),
				fmt.Sprint(before.Tools, before.Server.Record, before.Server.Scanned))
		}
		equal(t, w.lastChange().Seq, head)

		server.On("tools/list", func(x *upstreamtest.Exchange) {
			x.Result(`{"tools":[` + upstreamtest.Tool("list_orders") + `],"nextCursor":"again"}`)
		})
		w.syncAfter(syncEvery)
		after := w.entry("com.a/one")
		equal(t, fmt.Sprint(len(after.Tools), after.Server.ScanNote()), "2")

		w.registry.Publish("com.a/one", "2")
		w.sync()
		after = w.entry("com.a/one")
		equal(t, len(after.Tools), 2)
		says(t, after.Server.ScanNote(), "no longer listed as open")
	})
}

func TestOnlyOpenRemotesAreScanned(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	server := upstreamtest.Start(t, upstreamtest.Legacy, upstreamtest.Tool("get"))
	remote := func(address, more string) string {
		return fmt.Sprintf(`"remotes":[{"type":"streamable-http","url":%q,%s}]`, address, more)
	}
	notes := map[string]string{
		remote(server.URL, `"headers":[{"name":"X-Key","isRequired":true}]`):                    "requires the header X-Key",
		remote(server.URL+"?t={tenant}", `"variables":{"tenant":{"isRequired":true}}`):          "fills in tenant",
		remote(server.URL+"?k={key}", `"variables":{"key":{"default":"demo","isSecret":true}}`): "fills in key",
		`"packages":[{"registryType":"npm","identifier":"thing"}]`:                              "package that you run",
		registrytest.Remote("file:///tools.json"):                                               "no address",
	}
	for fields, note := range notes {
		name := "com.a/" + strings.ReplaceAll(note, " ", "-")
		w.registry.Publish(name, "1", fields)
		w.sync()
		listed := w.entry(name).Server
		says(t, listed.ScanNote(), note)
		equal(t, fmt.Sprint(listed.Record.Scanned, listed.Record.Grade), "false")
	}
	equal(t, len(server.Received("")), 0)

	w.registry.Publish("com.b/open", "1",
		remote(server.URL+"?r={region}", `"variables":{"region":{"default":"eu"}},"headers":[{"name":"X-Optional"}]`))
	equal(t, w.sync().Scanned, 1)
	says(t, server.Received("tools/list")[0].URI, "?r=eu")
}

func TestAServerThatWantsASignInGetsItsPostureAndNoGrade(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	w.host("com.a/one", "a.test", upstreamtest.Legacy).On("*", func(x *upstreamtest.Exchange) {
		x.W.Header().Set("WWW-Authenticate", `Bearer resource_metadata="/metadata"`)
		x.Raw(http.StatusUnauthorized, "text/plain", "no")
	})
	w.sync()
	record := w.entry("com.a/one").Server.Record
	equal(t, [2]string{string(record.Auth), record.Grade}, [2]string{"oauth", ""})
}

func TestScansPassTheGuard(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	server := w.host("com.a/one", "a.test", upstreamtest.Legacy, "get")
	w.Guard.Allowed = nil
	equal(t, w.sync().Failed, 1)
	equal(t, len(server.Received("")), 0)
	equal(t, w.entry("com.a/one").Server.Problem, "Its address is not a public one.")
}

func TestScansAreOneToAHostPausedAndBounded(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	var mu sync.Mutex
	busy := map[string]bool{}
	most := 0
	twoAtOnce := make(chan struct{})
	release := sync.OnceFunc(func() { close(twoAtOnce) })
	for i := range 12 {
		host := fmt.Sprintf("h%d.test", i%4)
		w.host(fmt.Sprint("com.a/s", i), host, upstreamtest.Legacy, "get").On("tools/list", func(x *upstreamtest.Exchange) {
			mu.Lock()
			equal(t, busy[host], false)
			busy[host] = true
			most = max(most, len(busy))
			if most == w.Hosts {
				release()
			}
			mu.Unlock()
			<-twoAtOnce
			time.Sleep(5 * time.Millisecond) // gives a scan too many the time to show
			mu.Lock()
			delete(busy, host)
			mu.Unlock()
			x.Default()
		})
	}
	equal(t, w.sync().Scanned, 12)
	equal(t, most, w.Hosts)
	equal(t, len(slices.DeleteFunc(w.sleeps, func(d time.Duration) bool { return d != w.Pause })), 12-4)
}

func TestAHostsRetryAfterHoldsForAllItsServersAndLaterSyncs(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		first := w.host("com.a/one", "a.test", upstreamtest.Legacy, "get")
		second := w.host("com.a/two", "a.test", upstreamtest.Legacy, "get")
		w.host("com.b/three", "b.test", upstreamtest.Legacy, "get")
		var refusals atomic.Int32
		first.On("*", func(x *upstreamtest.Exchange) {
			x.W.Header().
				Set("Retry-After", map[int32]string{1: w.clock.Now().Add(3 * time.Hour).Format(http.TimeFormat), 2: "9"}[refusals.Add(1)])
			if refusals.Load() > 2 {
				x.Default()
				return
			}
			x.Raw(http.StatusTooManyRequests, "text/plain", "slow down")
		})
		summary := w.sync()
		equal(t, [2]int{summary.Scanned, summary.Postponed}, [2]int{1, 2})
		w.syncAfter(2 * time.Hour)
		equal(t, [2]int{len(first.Received("")), len(second.Received(""))}, [2]int{1, 0})
		equal(t, w.syncAfter(time.Hour).Scanned, 2)
		equal(t, slices.Contains(w.sleeps, 9*time.Second), true)
	})
}

func TestInterruptedScansResume(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	first := w.host("com.a/one", "a.test", upstreamtest.Legacy, "get")
	second := w.host("com.a/two", "a.test", upstreamtest.Legacy, "get")
	ctx, interrupt := context.WithCancel(t.Context())
	second.On("tools/list", func(x *upstreamtest.Exchange) { interrupt(); <-x.Gone })
	_, err := w.Run(ctx)
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, w.entry("com.a/two").Server.Tried, models.Instant(0))
	second.On("tools/list", nil)
	equal(t, w.sync().Scanned, 1)
	equal(t, len(first.Received("tools/list")), 1)
}
