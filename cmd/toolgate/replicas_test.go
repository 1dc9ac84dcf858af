package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

// startTogether runs two processes on one database, neither waiting for the other.
func startTogether(t *testing.T, config models.Config) (first, second *instance) {
	t.Helper()
	args := []string{"--addr", "127.0.0.1:0", "--database-url", config.DatabaseURL, "--secret-key", keyOf(7)}
	first = spawn(t, command(t, args...))
	second = spawn(t, command(t, args...))
	return first.await(), second.await()
}

// balancer sends each request to the next replica in turn.
func balancer(t *testing.T, replicas ...*instance) string {
	var turn atomic.Int64
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme = "http"
		r.Out.URL.Host = strings.TrimPrefix(replicas[int(turn.Add(1))%len(replicas)].url, "http://")
	}})
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})
	return front.URL
}

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	config := storetest.Postgres(t)
	first, second := startTogether(t, config)
	first.signUp("first@example.com")
	second.signUp("second@example.com")
	// The statement fails if a version was applied twice.
	storetest.Exec(t, config, "CREATE UNIQUE INDEX applied_once ON goose_db_version (version_id)")
}

func TestReplicasShareLimitsTokensApprovalsAndTheChain(t *testing.T) {
	first, second := startTogether(t, storetest.Postgres(t))
	here := newShop(first, upstreamtest.Modern, 100)
	there := here.at(second)

	var racing sync.WaitGroup
	var passed, denied atomic.Int64
	for worker := range 50 {
		racing.Go(func() {
			for n := range 20 {
				switch reply := []shop{here, there}[(worker+n)%2].call("limited", fmt.Sprint(worker, " ", n)); {
				case strings.Contains(reply, "ran limited"):
					passed.Add(1)
				case strings.Contains(reply, "Policy violation:") && strings.Contains(reply, "retry_after"):
					denied.Add(1)
				}
			}
		})
	}
	racing.Wait()
	if passed.Load() != 100 || denied.Load() != 900 || here.ran("limited") != 100 {
		t.Errorf(
			"%d passed, %d were denied, and the server ran %d; want 100, 900 and 100",
			passed.Load(),
			denied.Load(),
			here.ran("limited"),
		)
	}

	held := make(chan string)
	go func() { held <- here.call("held", "once") }()
	there.api(http.StatusOK, "POST /approvals/"+there.pendingApproval()+"/approve", "")
	contains(t, <-held, "ran held")

	contains(t, there.call("free", "before"), "ran free")
	here.api(http.StatusNoContent, "DELETE /agents/"+here.agent.ID, "")
	contains(t, there.call("free", "after"), "401 ")
	here.checkRecords()
	there.checkRecords()
}

func TestASessionMovesBetweenReplicas(t *testing.T) {
	first, second := startTogether(t, storetest.Postgres(t))
	s := newShop(first, upstreamtest.Legacy, 100)
	front := balancer(t, first, second)
	discovered := len(s.server.Received("initialize"))
	for path, tool := range map[string]string{"/shop": "free", "": "shop__free"} {
		session := connectLegacy(t, front+"/mcp/"+s.slug+path, s.agent.Token)
		before := len(s.server.Received("tools/call"))
		for range 6 {
			contains(t, callText(t.Context(), session, tool, "{}"), "ran free")
		}
		calls := s.server.Received("tools/call")[before:]
		for _, call := range calls {
			if session.ID() == "" || call.Session == "" || call.Session != calls[0].Session {
				t.Fatalf(
					"at %q the server saw the sessions %q and %q, after %d handshakes",
					path,
					calls[0].Session,
					call.Session,
					len(s.server.Received("initialize"))-discovered,
				)
			}
		}
	}
}

func TestScheduledWorkRunsOnceAcrossReplicas(t *testing.T) {
	config := storetest.Postgres(t)
	first, second := startTogether(t, config)
	s := newShop(first, upstreamtest.Modern, 100)
	var alerts atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "approval.requested") {
			alerts.Add(1)
		}
	}))
	t.Cleanup(receiver.Close)
	s.api(
		http.StatusCreated,
		"POST /alerts/channels",
		fmt.Sprintf(`{"name":"Hook","kind":"webhook","url":%q,"events":["approvals"]}`, receiver.URL),
	)
	lists := func() int { return len(s.server.Received("tools/list")) }
	before := lists()
	s.api(http.StatusOK, "POST /servers/shop/refresh", "")
	oneRefresh := lists() - before
	before = lists()
	go s.call("held", "once")
	s.pendingApproval()
	eventually(t, "the alert", func() bool { return alerts.Load() > 0 })
	first.stop()
	second.stop()

	// Both find the server's refresh overdue at the same moment.
	storetest.Exec(t, config, "UPDATE servers SET checked = 1")
	first, second = startTogether(t, config)
	eventually(t, "the refresh", func() bool { return lists() > before })
	s.at(first).checkRecords()
	s.at(second).checkRecords()
	first.stop()
	second.stop()
	if alerts.Load() != 1 || lists()-before != oneRefresh {
		t.Errorf("%d alerts and %d lists, want 1 and %d", alerts.Load(), lists()-before, oneRefresh)
	}
}

// hostOf returns the host and port in a URL.
func hostOf(t *testing.T, address string) string {
	parsed, err := url.Parse(address)
	must(t, err)
	return parsed.Host
}
