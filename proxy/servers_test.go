package proxy_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

var hubsToLegacy = []door{hub2025, {hub: true, modern: true, server: upstreamtest.Legacy}}

// lostSessionAnswers are the ways in which servers refuse a request in a session that they have lost.
var lostSessionAnswers = map[string]struct {
	// unread says that the answer shows that no tool has run.
	unread bool
	send   func(*upstreamtest.Exchange)
}{
	"400 not initialized": {true, func(x *upstreamtest.Exchange) { x.Fail(400, -32000, "Bad Request: Server not initialized") }},
	"400 as text":         {true, func(x *upstreamtest.Exchange) { x.Raw(400, "text/plain", "No valid session ID provided") }},
	"410":                 {true, func(x *upstreamtest.Exchange) { x.Raw(410, "text/plain", "") }},
	"400 with no reason":  {false, func(x *upstreamtest.Exchange) { x.Raw(400, "text/plain", "Bad Request") }},
	"401":                 {false, func(x *upstreamtest.Exchange) { x.Raw(401, "text/plain", "Unauthorized: Session not found") }},
	"403":                 {false, func(x *upstreamtest.Exchange) { x.Raw(403, "text/plain", "Forbidden") }},
	"500":                 {false, func(x *upstreamtest.Exchange) { x.Raw(500, "text/plain", "Session does not exist") }},
	"error in a 200":      {false, func(x *upstreamtest.Exchange) { x.Fail(200, -32000, "Session expired") }},
	"500 with no reason":  {false, func(x *upstreamtest.Exchange) { x.Raw(500, "text/plain", "Internal Server Error") }},
	"invalid parameters":  {false, func(x *upstreamtest.Exchange) { x.Fail(200, -32602, "Invalid request parameters") }},
	"not connected":       {false, func(x *upstreamtest.Exchange) { x.Fail(200, -32603, "Not connected") }},
	"a tool's error": {false, func(x *upstreamtest.Exchange) {
		x.Result(`{"isError":true,"content":[{"type":"text","text":"Session expired"}]}`)
	}},
	"error without an id": {false, func(x *upstreamtest.Exchange) {
		x.Raw(200, "application/json", `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"Invalid session"}}`)
	}},
	"error in a stream": {false, func(x *upstreamtest.Exchange) {
		x.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32002,"message":"Server not initialized"}}`, x.ID))
	}},
}

// forgetful is a server that refuses requests in the sessions that it has been told to lose.
type forgetful struct {
	lost sync.Map
	ran  atomic.Int64
}

func (w *world) makeForgetful(refuse func(*upstreamtest.Exchange)) *forgetful {
	f := new(forgetful)
	w.upstream.On("*", func(x *upstreamtest.Exchange) {
		if _, lost := f.lost.Load(x.Session); lost {
			refuse(x)
			return
		}
		if x.Method == "tools/call" {
			f.ran.Add(1)
		}
		if x.Params.Name == "delete_item" { // it runs, and then fails like a lost session
			refuse(x)
			return
		}
		x.Default()
	})
	return f
}

func (f *forgetful) loseSessions(w *world) {
	for _, call := range w.calls() {
		f.lost.Store(call.Session, true)
	}
}

func (w *world) wantHealth(want models.Health) {
	w.t.Helper()
	server, err := w.read().Server(w.server.ID)
	storetest.Must(w.t, err)
	equal(w.t, "health", server.Health, want)
}

func TestTheHubRecoversALostSessionWithoutRepeatingACall(t *testing.T) {
	t.Parallel()
	for name, answer := range lostSessionAnswers {
		t.Run(name, func(t *testing.T) {
			through(t, hubsToLegacy, func(t *testing.T, w *world, c *client) {
				server := w.makeForgetful(answer.send)
				c.call("get_item", `{}`).wantRan()
				server.loseSessions(w)
				first := c.call("get_item", `{}`)
				if answer.unread {
					first.wantRan()
				} else {
					first.wantError(http.StatusOK, wire.CodeInternal, "had lost its session", "not repeated")
					w.wantCalls(2)
					c.call("get_item", `{}`).wantRan()
				}
				w.wantHealth(models.Healthy)
				// From now on the hub asks first, so no call meets a lost session.
				server.loseSessions(w)
				c.call("get_item", `{}`).wantRan()
				server.loseSessions(w)
				w.restart()
				c.at(w.replica).call("get_item", `{}`).wantRan()
				equal(t, "calls that ran", server.ran.Load(), 4)

				equal(t, "a tool that fails in the same words", c.at(w.replica).call("delete_item", `{}`).ran(), false)
				equal(t, "calls that ran", server.ran.Load(), 5)
			})
		})
	}
}

func TestAToolThatRunsAndThenEndsItsSessionIsNotRepeated(t *testing.T) {
	through(t, hubsToLegacy, func(t *testing.T, w *world, c *client) {
		for _, name := range []string{"401", "error in a 200"} {
			var lost sync.Map
			before := len(w.calls())
			w.upstream.On("*", func(x *upstreamtest.Exchange) {
				if _, gone := lost.Load(x.Session); gone || x.Method == "tools/call" {
					lost.Store(x.Session, true)
					lostSessionAnswers[name].send(x)
				} else {
					x.Default()
				}
			})
			c.call("delete_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, "may have run")
			w.wantCalls(before + 1)
		}
	})
}

func TestCredentialsThatAreRefusedAreStillNamed(t *testing.T) {
	through(t, []door{relay2025, hub2025}, func(t *testing.T, w *world, c *client) {
		c.call("get_item", `{}`).wantRan()
		w.upstream.On("*", lostSessionAnswers["401"].send)
		c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, "needs credentials")
		w.wantHealth(models.NeedsCredentials)
		equal(t, "outcome", w.lastRecord().Outcome, models.UpstreamError)
	})
}

func TestARelayDoesNotBlameTheCredentialsForALostSession(t *testing.T) {
	through(t, []door{relay2025}, func(t *testing.T, w *world, c *client) {
		server := w.makeForgetful(lostSessionAnswers["401"].send)
		c.call("get_item", `{}`).wantRan()
		server.loseSessions(w)
		c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, "has lost its session")
		equal(t, "status of a list", c.request("tools/list", "").status, http.StatusNotFound)
		w.wantHealth(models.Healthy)
	})
}

// withStrictServer registers a server anew that refuses whatever the check does not let pass, and makes a call to it.
func withStrictServer(t *testing.T, doors []door, passes func(*upstreamtest.Exchange) bool) {
	through(t, doors, func(t *testing.T, w *world, _ *client) {
		w.write(func(tx *models.TeamTx) error { return tx.DeleteServer(w.server.ID) })
		for method := range strings.FieldsSeq("GET initialize notifications/initialized server/discover tools/list tools/call") {
			w.upstream.On(method, func(x *upstreamtest.Exchange) {
				if passes(x) {
					x.Default()
				}
			})
		}
		w.server = w.addServer("shop", models.Streamable, w.upstream.URL)
		c := w.connect(w.token)
		equal(t, "tools", c.tools(), visibleTools)
		c.call("get_item", `{}`).wantRan()
		c.at(w.startReplica()).call("get_item", `{}`).wantRan()
	})
}

func TestAServerThatTakesOnlyIntegerIDs(t *testing.T) {
	withStrictServer(t, append(hubsToLegacy, hub2026, relay2025), func(x *upstreamtest.Exchange) bool {
		if _, err := strconv.ParseInt(string(x.ID), 10, 32); x.ID != nil && err != nil {
			x.Fail(http.StatusBadRequest, -32600, "The id must be an integer")
			return false
		}
		return true
	})
}

func TestAnOrdinaryErrorKeepsTheSession(t *testing.T) {
	through(t, hubsToLegacy, func(t *testing.T, w *world, c *client) {
		c.call("get_item", `{}`).wantRan()
		handshakes := len(w.upstream.Received("initialize"))
		w.upstream.On("ping", lostSessionAnswers["400 with no reason"].send)
		w.upstream.On("tools/call", lostSessionAnswers["invalid parameters"].send)
		c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInvalidParams, "Invalid request parameters")
		equal(t, "handshakes", len(w.upstream.Received("initialize")), handshakes)
	})
}

func TestAServerBehindABalancerThatPinsSessionsWithACookie(t *testing.T) {
	var refused atomic.Int64
	t.Cleanup(func() { equal(t, "requests without the cookie", refused.Load(), 0) })
	withStrictServer(t, append(hubsToLegacy, relay2025, relaySSE, hubSSE), func(x *upstreamtest.Exchange) bool {
		switch {
		case x.Session == "":
			x.W.Header().Add("Set-Cookie", "node=b; Path=/; HttpOnly; Max-Age=3600")
			x.W.Header().Add("Set-Cookie", "old=; Max-Age=0")
		case x.Header.Get("Cookie") != "node=b":
			refused.Add(1)
			x.Fail(http.StatusNotFound, -32001, "Session not found")
			return false
		}
		return true
	})
}

func TestAServerThatRefusesWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	for _, unknown := range []string{`"form"`, `"elicitation"`, `"sampling"`, "2025-11-25"} {
		for _, status := range []int{http.StatusOK, http.StatusBadRequest, http.StatusInternalServerError} {
			t.Run(fmt.Sprint(unknown, status), func(t *testing.T) {
				withStrictServer(t, []door{hub2025}, func(x *upstreamtest.Exchange) bool {
					if x.Method != "initialize" || !strings.Contains(x.Body, unknown) {
						return true
					}
					x.Fail(status, -32602, strings.Replace("Unrecognized field "+unknown, "field 2025", "protocol version 2025", 1))
					return false
				})
			})
		}
	}
}

func TestASchemaWhoseSetsChangeOrderIsTheSameTool(t *testing.T) {
	tool := func(required, colours string) string {
		choices := `{"const":` + strings.ReplaceAll(colours, ",", `},{"const":`) + `}`
		return `{"name":"get_item","inputSchema":{"type":"object","required":[` + required + `],` +
			`"dependentRequired":{"c":[` + required + `]},"not":{"oneOf":[` + choices + `]},` +
			`"properties":{"a":{"anyOf":[{"required":[` + required + `]}]},"b":{"enum":[` + colours + `]}}}}`
	}
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		refresh := func(definition string) models.Tool {
			w.upstream.SetTools(definition)
			_, err := w.proxy.Refresh(t.Context(), w.team.ID, w.server.ID)
			storetest.Must(t, err)
			stored, err := w.read().ToolByName(w.server.ID, "get_item")
			storetest.Must(t, err)
			return stored
		}
		pinned := refresh(tool(`"b","a"`, `"red","blue"`))
		pinned.Accept()
		w.write(func(tx *models.TeamTx) error { return tx.UpdateTool(&pinned) })
		reordered := refresh(tool(`"a","b"`, `"blue","red"`))
		equal(t, "review and pin", string(reordered.Review)+reordered.PinnedFingerprint, "reviewed"+pinned.PinnedFingerprint)
		equal(t, "tools", c.tools(), "get_item")
		c.call("get_item", `{}`).wantRan()
		equal(t, "with fewer required", refresh(tool(`"a"`, `"blue","red"`)).Review, models.ChangedTool)
		equal(t, "back in another order", refresh(tool(`"a","b"`, `"red","blue"`)).Review, models.Reviewed)
	})
}

func TestAnOrdinaryWordInAHeaderIsNotCutOutOfReplies(t *testing.T) {
	const secrets = "swordfish k3yAb9x7Qw2L QWER-TYUI-OPAS-DFGH xKqpLmZwRtYb"
	const ordinary = "analytics Growth-Team-2 Jane Doeling DataPlatform b2b-sales reports-prod-eu-west production-k8s-cluster " +
		"jane@example.com sales,billing warehouse "
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
			x.Result(`{"content":[{"type":"text","text":"` + ordinary + secrets + `"}]}`)
		})
		equal(t, "result", c.call("get_item", `{}`).text(), ordinary+"[redacted] [redacted] [redacted] [redacted]")
	}, func(s *settings) {
		s.headers = map[string]string{
			"X-Project-Key": "analytics", "X-Space-Key": "Growth-Team-2", "X-Author": "Jane Doeling",
			"X-Board-Key": "DataPlatform", "X-Team-Key": "b2b-sales", "X-Site-Key": "reports-prod-eu-west", "X-Keys": "sales,billing",
			"X-Cluster": "production-k8s-cluster", "X-Auth-Email": "jane@example.com", "X-Auth-User": "warehouse",
			"X-Api-Key": "swordfish", "X-Shop-Key": "k3yAb9x7Qw2L", "X-Product-Key": "QWER-TYUI-OPAS-DFGH", "X-Store-Key": "xKqpLmZwRtYb",
		}
	})
}

// page is one page of a list: its one tool and the JSON of its next cursor, if it has one.
type page struct{ tool, next string }

func TestListsEndHoweverTheServerUsesCursors(t *testing.T) {
	t.Parallel()
	const none = "none"
	for name, test := range map[string]struct {
		pages map[string]page
		want  string
	}{
		"ignores the cursor": {map[string]page{none: {"get_a", `"1"`}, "1": {"get_a", `"1"`}}, "get_a"},
		"repeats its last":   {map[string]page{none: {"get_a", `"1"`}, "1": {"get_b", `"1"`}}, "get_a get_b"},
		"goes in a circle": {
			map[string]page{none: {"get_a", `"1"`}, "1": {"get_b", `"2"`}, "2": {"get_c", `"1"`}},
			"get_a get_b get_c",
		},
		"empty means the end":    {map[string]page{none: {"get_a", `"1"`}, "1": {"get_b", `""`}, "": {"get_a", `"1"`}}, "get_a get_b"},
		"empty is a real cursor": {map[string]page{none: {"get_a", `""`}, "": {"get_b", `null`}}, "get_a get_b"},
	} {
		t.Run(name, func(t *testing.T) {
			through(t, bothURLs, func(t *testing.T, w *world, _ *client) {
				w.upstream.On("tools/list", func(x *upstreamtest.Exchange) {
					cursor := none
					if strings.Contains(x.Body, `"cursor"`) {
						cursor = x.Params.Cursor
					}
					x.Result(`{"tools":[` + upstreamtest.Tool(test.pages[cursor].tool) + `],"nextCursor":` + test.pages[cursor].next + `}`)
				})
				w.write(func(tx *models.TeamTx) error { return tx.DeleteServer(w.server.ID) })
				w.server = w.addServer("shop", models.Streamable, w.upstream.URL)
				c := w.connect(w.token)
				for range 2 {
					equal(t, "tools on all pages", c.allTools(), test.want)
				}
			})
		})
	}
}

func TestAListEndsWhenItsCursorLeadsNowhere(t *testing.T) {
	t.Parallel()
	var cursors atomic.Int64
	for name, answer := range map[string]func(*upstreamtest.Exchange){
		"a fresh cursor for the same page": func(x *upstreamtest.Exchange) {
			x.Result(fmt.Sprintf(`{"tools":[%s],"nextCursor":"%d"}`, upstreamtest.Tool("get_a"), cursors.Add(1)))
		},
		"500 for the empty cursor": func(x *upstreamtest.Exchange) {
			if strings.Contains(x.Body, `"cursor"`) {
				x.Raw(http.StatusInternalServerError, "text/plain", "Internal Server Error")
				return
			}
			x.Result(`{"tools":[` + upstreamtest.Tool("get_a") + `],"nextCursor":""}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			through(t, []door{hub2025, hub2026}, func(t *testing.T, w *world, _ *client) {
				w.upstream.On("tools/list", answer)
				w.write(func(tx *models.TeamTx) error { return tx.DeleteServer(w.server.ID) })
				w.server = w.addServer("shop", models.Streamable, w.upstream.URL)
				equal(t, "tools", w.connect(w.token).allTools(), "get_a")
			})
		})
	}
}

// allTools follows cursors as the specification says: until there is none.
func (c *client) allTools() string {
	var names []string
	params := ""
	for range 20 {
		got := c.request("tools/list", params)
		names = append(names, strings.Fields(got.tools())...)
		next := wire.AsObject([]byte(got.raw)).Object("result").Get("nextCursor")
		if next.Kind() != '"' {
			return strings.Join(names, " ")
		}
		params = `"cursor":` + string(next)
	}
	return "the list does not end"
}

func TestAPageCanBeAskedForAgain(t *testing.T) {
	through(t, relays, func(t *testing.T, w *world, c *client) {
		answerList(w.upstream, "tools/list", `"tools":[`+upstreamtest.Tool("get_item")+`],"nextCursor":"2"`)
		for range 3 {
			equal(t, "tools", c.request("tools/list", `"cursor":"1"`).tools(), "get_item")
		}
	})
}
