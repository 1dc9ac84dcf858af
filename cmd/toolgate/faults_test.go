package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

func storeArgs(config models.Config) []string {
	return []string{"--data", filepath.Dir(config.SQLitePath), "--database-url=" + config.DatabaseURL}
}

func TestTwentyCrashesUnderLoadLoseNoRecordAndExceedNoLimit(t *testing.T) {
	const crashes, workers, callsEach, limit = 20, 16, 200, 700
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newShop(start(t, storeArgs(config)...), upstreamtest.Modern, limit)
		for crash := range crashes {
			var load sync.WaitGroup
			var answered atomic.Int64
			// The crash comes at another point each time, with the other workers' calls under way.
			crashAt := int64(100 + 7*crash)
			for worker := range workers {
				load.Go(func() {
					for n := 0; n < callsEach &&
						strings.HasPrefix(s.call([]string{"free", "limited"}[worker%2], fmt.Sprint(crash, worker, n)), "200 "); n++ {
						if answered.Add(1) == crashAt {
							s.kill()
						}
					}
				})
			}
			load.Wait()
			if answered.Load() < crashAt || answered.Load() == workers*callsEach {
				t.Fatalf("crash %d did not come under load: %d calls were answered", crash, answered.Load())
			}
			s = s.at(start(t, storeArgs(config)...))
		}
		contains(t, s.call("limited", "last"), "Policy violation:")
		if ran := s.ran("limited"); ran > limit || ran < limit/2 {
			t.Errorf("the server ran %d limited calls, with a limit of %d", ran, limit)
		}
		s.checkRecords()
	})
}

// survives expects calls to be denied while the database is broken, and to pass
// once it is fixed, in the same process. The shop's limit must be 1.
func (s shop) survives(breakDatabase func() (restore func())) {
	s.t.Helper()
	contains(s.t, s.call("free", "before"), "ran free")
	restore := breakDatabase()
	contains(s.t, s.call("limited", "during"), "200 ", "Policy violation:", "could not record", "store_unavailable")
	restore()
	attempt := 0
	eventually(s.t, "calls to pass again", func() bool {
		attempt++
		return strings.Contains(s.call("free", fmt.Sprint("after ", attempt)), "ran free")
	})
	// The denied call neither ran nor used up the limit, which still holds.
	contains(s.t, s.call("limited", "first"), "ran limited")
	contains(s.t, s.call("limited", "second"), "Policy violation:", "rate limit")
	if ran := s.ran("limited"); ran != 1 {
		s.t.Errorf("the server ran %d limited calls, want only the first after the fault", ran)
	}
	s.checkRecords()
}

func TestALockedDatabaseDeniesAndRecovers(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, config models.Config) {
		t.Parallel()
		newShop(start(t, storeArgs(config)...), upstreamtest.Modern, 1).survives(func() func() { return storetest.Lock(t, config) })
	})
}

func TestAFullPostgresDeniesAndRecovers(t *testing.T) {
	config := storetest.Postgres(t)
	newShop(start(t, storeArgs(config)...), upstreamtest.Modern, 1).survives(func() func() {
		storetest.Exec(t, config, `CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
			CREATE TRIGGER no_space BEFORE INSERT ON records FOR EACH ROW EXECUTE FUNCTION no_space()`)
		return func() { storetest.Exec(t, config, "DROP TRIGGER no_space ON records") }
	})
}

// forward passes connections from one address to another, until cut drops them all and stops listening.
func forward(t *testing.T, from, to string) (cut func()) {
	listener, err := net.Listen("tcp", from)
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var open sync.WaitGroup
	pipe := func(into, source net.Conn) {
		context.AfterFunc(ctx, func() { _ = source.Close() })
		_, _ = io.Copy(into, source) // an error is one more way for a connection to end
		_ = into.Close()
	}
	open.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", to); err == nil {
				open.Go(func() { pipe(far, near) })
				open.Go(func() { pipe(near, far) })
			}
		}
	})
	cut = func() {
		_ = listener.Close() // it may be closed already
		stop()
		open.Wait()
	}
	t.Cleanup(cut)
	return cut
}

func TestARestartedPostgresDeniesAndRecovers(t *testing.T) {
	config := storetest.Postgres(t)
	front := closedPort(t)
	database := hostOf(t, config.DatabaseURL)
	config.DatabaseURL = strings.Replace(config.DatabaseURL, database, front, 1)
	cut := forward(t, front, database)
	s := newShop(start(t, storeArgs(config)...), upstreamtest.Modern, 1)
	s.survives(func() func() {
		cut()
		if statusOf(s.url+"/readyz") != http.StatusServiceUnavailable || statusOf(s.url+"/healthz") != http.StatusOK {
			t.Error("without its database it must be alive but not ready")
		}
		return func() { forward(t, front, database) }
	})
}
