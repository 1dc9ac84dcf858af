package catalog

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
)

func (w *world) publishFive() {
	for _, name := range []string{"com.a/one", "com.b/two", "com.c/three", "com.d/four", "com.e/five"} {
		w.registry.Publish(name, "1")
	}
}

const five = "com.a/one@1 com.b/two@1 com.c/three@1 com.d/four@1 com.e/five@1"

func TestSyncFollowsVersionsDeprecationsAndDeletions(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.publishFive()
		w.registry.Publish("com.a/one", "2")
		w.clock.Advance(2 * time.Hour)
		equal(t, w.sync().Changes[models.Added], 5)
		w.holds("com.a/one@2 com.b/two@1 com.c/three@1 com.d/four@1 com.e/five@1")
		equal(t, len(w.registry.Queries()), 3)

		w.clock.Advance(time.Hour)
		w.registry.SetStatus("com.a/one", "2", "deleted")
		w.registry.Publish("com.b/two", "2")
		w.registry.SetStatus("com.b/two", "1", "deleted")
		w.registry.SetStatus("com.c/three", "1", "deprecated")
		w.registry.SetStatus("com.d/four", "1", "deleted")
		changes := w.sync().Changes
		equal(t, [3]int{changes[models.Added], changes[models.Updated], changes[models.Deleted]}, [3]int{0, 3, 1})
		w.holds("com.a/one@1 com.b/two@2 com.c/three@1 com.e/five@1")
		equal(t, w.registry.Queries()[0].Get("updated_since"), "2030-01-02T04:04:05Z")
		equal(t, w.entry("com.c/three").Server.Listing.Deprecated, true)
		deletion := w.lastChange()
		equal(t, [3]string{string(deletion.Kind), deletion.Name, deletion.Source}, [3]string{"deleted", "com.d/four", w.registry.URL})

		equal(t, len(w.sync().Changes), 0)
		w.registry.SetStatus("com.a/one", "1", "deleted")
		w.registry.SetStatus("com.d/four", "1", "active")
		w.sync()
		w.holds("com.b/two@2 com.c/three@1 com.d/four@1 com.e/five@1")
	})
}

func TestAWeeklyFullReadDropsWhatVanishedButNotImports(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		w.registry.Publish("com.a/one", "1")
		w.registry.Publish("com.b/two", "1")
		w.imports(`{"server":"mine","name":"get"}`)
		w.sync()
		w.registry.Forget("com.a/one")
		w.syncAfter(24 * time.Hour)
		w.holds("com.a/one@1 com.b/two@1 mine")
		w.syncAfter(fullEvery)
		w.holds("com.b/two@1 mine")
		w.registry.Forget("com.b/two")
		w.syncAfter(fullEvery)
		w.holds("com.b/two@1 mine")
	})
}

func TestAnOddEntryIsSkippedAndKeepsItsRecord(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	w.registry.Publish("com.a/one", "1")
	w.sync()
	w.registry.Publish("com.a/one", "2", `"remotes":"nowhere"`)
	w.registry.Publish("no namespace", "1")
	w.registry.Publish("com.b/two", "1", `"description":"a\u0000b","websiteUrl":"javascript:alert(1)"`)
	w.Full = true
	equal(t, w.syncAfter(time.Hour).Skipped, 2)
	w.holds("com.a/one@1 com.b/two@1")
	says(t, w.lines, `Skipped the entry "com.a/one": its field "server.remotes" has the wrong type`)
	equal(t, w.entry("com.b/two").Server.Listing.Website, "")
}

func TestAnInterruptedReadResumesAtItsCursor(t *testing.T) {
	for _, cursorExpires := range []bool{false, true} {
		w := newWorld(t, storetest.SQLite(t))
		w.publishFive()
		ctx, interrupt := context.WithCancel(t.Context())
		w.registry.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			if r.URL.Query().Has("cursor") {
				interrupt()
				<-r.Context().Done()
			}
			return false
		})
		_, err := w.Run(ctx)
		equal(t, errors.Is(err, context.Canceled), true)
		w.holds("com.a/one@1 com.b/two@1")

		expired := cursorExpires
		w.registry.Intercept(func(out http.ResponseWriter, _ *http.Request) (answered bool) {
			answered = expired
			expired = false
			if answered {
				out.WriteHeader(http.StatusBadRequest)
			}
			return answered
		})
		w.registry.Queries()
		equal(t, w.syncAfter(time.Minute).Changes[models.Added], 3)
		w.holds(five)
		queries := w.registry.Queries()
		equal(t, queries[0].Get("cursor"), "com.b/two:1")
		equal(t, len(queries), map[bool]int{false: 2, true: 4}[cursorExpires])
	}
}

func TestARegistryThatFails(t *testing.T) {
	for _, c := range []struct {
		status           int
		retryAfter, body string
		requests         int
		want             string
	}{
		{http.StatusBadGateway, "", "", registryAttempts, "HTTP 502"},
		{http.StatusNotFound, "", "", 1, "HTTP 404"},
		{http.StatusTooManyRequests, "7200", "", 1, "asks for a wait of 2h"},
		{http.StatusOK, "", "<html>", 1, "not a registry's JSON"},
		{http.StatusOK, "", `{"items":[]}`, 1, "not a registry's JSON"},
		{http.StatusOK, "", `{"servers":[],"metadata":{"nextCursor":"again"}}`, 2, "the same cursor was returned twice"},
	} {
		w := newWorld(t, storetest.SQLite(t))
		w.publishFive()
		w.sync()
		w.registry.Queries()
		w.registry.Intercept(func(out http.ResponseWriter, _ *http.Request) bool {
			out.Header().Set("Retry-After", c.retryAfter)
			out.WriteHeader(c.status)
			_, _ = io.WriteString(out, c.body)
			return true
		})
		w.Full = true
		_, err := w.Run(t.Context())
		says(t, err, c.want)
		equal(t, len(w.registry.Queries()), c.requests)
		w.holds(five)
	}
}

func TestTheRegistrysRetryAfterIsSatOut(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	refused := false
	w.publishFive()
	w.registry.Intercept(func(out http.ResponseWriter, _ *http.Request) (first bool) {
		first = !refused
		refused = true
		if first {
			out.Header().Set("Retry-After", "17")
			out.WriteHeader(http.StatusTooManyRequests)
		}
		return first
	})
	w.sync()
	w.holds(five)
	equal(t, slices.Contains(w.sleeps, 17*time.Second), true)
}

func TestTheDailySyncRunsOnceAcrossReplicas(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		other := *w.Syncer
		other.Store = storetest.Open(t, w.config)
		ran := func(s *Syncer) bool {
			summary, _ := s.RunIfDue(t.Context())
			return summary != nil
		}
		w.Progress = func(string) { equal(t, ran(&other), false) } // while the first is at work
		equal(t, ran(w.Syncer), true)
		w.clock.Advance(23 * time.Hour)
		equal(t, ran(&other), false)
		w.clock.Advance(time.Hour)
		equal(t, ran(&other), true)
		equal(t, len(w.registry.Queries()), 2)

		w.clock.Advance(syncEvery)
		w.registry.Intercept(func(out http.ResponseWriter, r *http.Request) bool { http.NotFound(out, r); return true })
		equal(t, ran(&other), true)
		equal(t, ran(&other), false)
		w.clock.Advance(afterFailure)
		equal(t, ran(&other), true)
	})
}

func TestASyncWaitsForADeadOneAndYieldsToALiveOne(t *testing.T) {
	eachWorld(t, func(t *testing.T, w *world) {
		for _, life := range []time.Duration{leaseLife, time.Hour} {
			held, err := w.Store.HoldCatalogSync(t.Context(), "other", life)
			must(t, err)
			equal(t, held, true)
			_, err = w.Run(t.Context())
			equal(t, err, map[time.Duration]error{time.Hour: ErrRunning}[life])
		}
	})
}

func TestRegistryURL(t *testing.T) {
	for _, text := range []string{"https://r.example", " https://r.example/", "https://r.example/v0.1/servers", "https://r.example/v0/"} {
		address, err := RegistryURL(text)
		must(t, err)
		equal(t, address, "https://r.example")
	}
	for _, text := range []string{"r.example", "ftp://r.example", "https://me:secret@r.example", "https://r.example?key=1"} {
		_, err := RegistryURL(text)
		says(t, err, "must be an http(s) URL")
	}
}
