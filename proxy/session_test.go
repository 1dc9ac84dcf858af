package proxy_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

var sessionDoors = []door{relay2025, hub2025, relaySSE, hubSSE}

func TestASessionOpensOnlyForItsAgentAndURL(t *testing.T) {
	through(t, sessionDoors, func(t *testing.T, w *world, c *client) {
		session := c.header.Get("Mcp-Session-Id")
		lacks(t, session, "upstream-")
		w.anotherAgent().with("Mcp-Session-Id", session).wantShut(http.StatusNotFound)
		c.with("Mcp-Session-Id", "made-up").wantShut(http.StatusNotFound)
		w.addServer("twin", models.Streamable, w.upstream.URL)
		c.on("/mcp/acme/twin").wantShut(http.StatusNotFound)
		w.clock.Advance(31 * 24 * time.Hour)
		c.wantShut(http.StatusNotFound)
		w.wantCalls(0)
	})
}

func TestASessionGoesOnAtAnotherReplicaAndAfterARestart(t *testing.T) {
	onBothDatabases(t, sessionDoors, func(t *testing.T, w *world, c *client) {
		c.call("get_item", `{}`).wantRan()
		c.at(w.startReplica()).call("get_item", `{}`).wantRan()
		w.restart()
		c.at(w.replica).call("get_item", `{}`).wantRan()
		records := w.records()
		for i, call := range w.calls() {
			equal(t, "recorded session", records[i].Session, records[0].Session)
			equal(t, "recorded client", records[i].Client, "tester 1")
			if w.door.server != upstreamtest.OldSSE { // there a session is a connection
				equal(t, "the server's session", call.Session, w.calls()[0].Session)
			}
		}
	})
}

func TestDeleteEndsTheSessionAtTheServer(t *testing.T) {
	through(t, sessionDoors, func(t *testing.T, w *world, c *client) {
		c.call("get_item", `{}`).wantRan()
		equal(t, "status", c.start(http.MethodDelete, "").finish().status, http.StatusNoContent)
		equal(t, "status of a list", c.request("tools/list", "").status, http.StatusNotFound)
		if c.door.hub {
			equal(t, "status of a call", c.call("get_item", `{}`).status, http.StatusNotFound)
			equal(t, "status of a call of no tool", c.call("nothing", `{}`).status, http.StatusNotFound)
			equal(t, "records", len(w.records()), 1)
		}
		if w.door.server == upstreamtest.Legacy {
			eventually(t, "the server's session to end", func() bool {
				ended := w.upstream.Received(http.MethodDelete)
				return ended[len(ended)-1].Session == w.calls()[0].Session
			})
		}
	})
}

func TestAServerWithoutSessionsNeverHearsOfToolgatesOwn(t *testing.T) {
	through(t, []door{relay2025}, func(t *testing.T, w *world, _ *client) {
		w.upstream.On("*", func(x *upstreamtest.Exchange) {
			if x.Method == "initialize" {
				x.Result(`{"protocolVersion":"2025-11-25"}`)
			} else {
				x.Default()
			}
		})
		c := w.connect(w.token)
		ended := len(w.upstream.Received(http.MethodDelete))
		c.call("get_item", `{}`).wantRan()
		equal(t, "the server's session", w.calls()[0].Session, "")
		equal(t, "status", c.start(http.MethodDelete, "").finish().status, http.StatusMethodNotAllowed)
		equal(t, "DELETEs", len(w.upstream.Received(http.MethodDelete)), ended)
	})
}

func TestWhenTheServerForgetsItsSessions(t *testing.T) {
	through(t, sessionDoors, func(t *testing.T, w *world, c *client) {
		c.call("get_item", `{}`).wantRan()
		w.upstream.ForgetSessions()
		want := map[bool]int{false: http.StatusNotFound, true: http.StatusOK}[c.door.hub]
		settled := func() bool { got := c.call("get_item", `{}`); return got.status == want && got.ran() == c.door.hub }
		if w.door.server == upstreamtest.OldSSE {
			eventually(t, "the closed stream to be noticed", settled)
		} else {
			equal(t, "404 on a relay, a new session on the hub", settled(), true)
		}
	})
}

func TestTasksBelongToTheAgentThatStartedThem(t *testing.T) {
	through(t, relays, func(t *testing.T, w *world, c *client) {
		task := map[bool]string{false: `{"task":{"taskId":"t1"}}`, true: `{"resultType":"task","taskId":"t1"}`}[c.door.modern]
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) { x.Result(task) })
		w.upstream.On("tasks/list", func(x *upstreamtest.Exchange) {
			x.Result(`{"tasks":[{"taskId":"t1"},{"taskId":"t2"}],"nextCursor":"n"}`)
		})
		c.call("get_item", `{}`, `"task":{}`)
		other := w.anotherAgent()
		elsewhere := c.at(w.startReplica())
		methods := []string{
			"tasks/get", "tasks/cancel", map[bool]string{false: "tasks/result", true: "tasks/update"}[c.door.modern],
		}
		for _, method := range methods {
			other.request(method, `"taskId":"t1"`).wantError(http.StatusOK, wire.CodeInvalidParams, "no task")
			equal(t, method+" at the server", len(w.upstream.Received(method)), 0)
			elsewhere.request(method, `"taskId":"t1"`)
			equal(t, method+" at the server", len(w.upstream.Received(method)), 1)
		}
		other.request("subscriptions/listen", `"notifications":{"taskIds":["t1"]}`).
			wantError(http.StatusOK, wire.CodeInvalidParams, "no task")
		contains(t, other.request("tasks/list", "").raw, `"tasks":[],"nextCursor":"n"`)
		contains(t, c.request("tasks/list", "").raw, `"tasks":[{"taskId":"t1"}]`)

		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
			x.Send(`{"jsonrpc":"2.0","method":"notifications/tasks/status","params":{"taskId":"t1"}}`)
			x.Default()
		})
		lacks(t, other.call("get_item", `{}`).raw, `"t1"`)
		contains(t, c.call("get_item", `{}`).raw, `"t1"`)
	})
}

func TestACancellationEndsTheCallAtAnyReplica(t *testing.T) {
	through(t, sessionDoors, func(t *testing.T, w *world, c *client) {
		w.stall()
		for i, canceller := range []*client{c, c.at(w.startReplica())} {
			running := c.startCall("get_item", `{}`)
			w.awaitCalls(i + 1)
			canceller.cancel(c.ids.Load())
			equal(t, "id in the answer", string(running.finish().ID), "")
			w.awaitOutcome(models.Cancelled)
			eventually(t, "the server to be told", func() bool { return len(w.upstream.Received("notifications/cancelled")) > i })
			contains(t, w.upstream.Received("notifications/cancelled")[i].Body, fmt.Sprintf(`"requestId":%s`, w.calls()[i].ID))
		}
	})
}
