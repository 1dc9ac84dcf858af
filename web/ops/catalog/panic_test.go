package catalog

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

func TestAPanicInOneScanIsReportedAndTheSyncFinishes(t *testing.T) {
	config := storetest.SQLite(t)
	w := newWorld(t, config)
	bad := w.host("test.shop/a-bad", "mcp.shop.test", upstreamtest.Legacy, "list_orders")
	w.host("test.shop/b-good", "mcp.shop.test", upstreamtest.Legacy, "list_orders")
	// A scan reads the clock once its first request is answered.
	var panicked atomic.Bool
	config.Now = func() time.Time {
		if len(bad.Received("")) > 0 && !panicked.Swap(true) {
			panic("out of range")
		}
		return w.clock.Now()
	}
	w.Store = storetest.Open(t, config)

	summary, err := w.Run(t.Context())

	says(t, err, "out of range")
	says(t, err, "panic_test.go")
	equal(t, summary.Scanned, 1)
	equal(t, w.entry("test.shop/a-bad").Server.Problem, "Toolgate failed while scanning it.")
	again, err := w.RunIfDue(t.Context())
	must(t, err)
	equal(t, again, nil)
}

func TestAPanicBetweenScansEndsOnlyTheSync(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	w.host("test.shop/one", "mcp.shop.test", upstreamtest.Legacy, "list_orders")
	w.Progress = func(line string) {
		if strings.HasPrefix(line, "[1/1]") {
			panic("out of range")
		}
	}

	_, err := w.Run(t.Context())

	says(t, err, "out of range")
}

func TestAPanicInASyncReleasesItsLease(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	w.Progress = func(string) { panic("out of range") }

	_, err := w.Run(t.Context())

	says(t, err, "out of range")
	held, err := w.Store.HoldCatalogSync(t.Context(), "another replica", leaseLife)
	must(t, err)
	equal(t, held, true)
}
