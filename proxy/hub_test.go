package proxy_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

var hubs = []door{hub2025, hub2026}

func TestHubNamesAreBoundedRoutableAndDistinct(t *testing.T) {
	t.Parallel()
	safe := regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	slugs := rapid.StringMatching(`[ab][ab-]{0,34}`)
	names := rapid.OneOf(rapid.StringN(1, 80, -1), rapid.StringMatching(`[a_ -]{1,4}`), rapid.StringMatching(`a{45}[ab]{0,9}`))
	rapid.Check(t, func(t *rapid.T) {
		slug := slugs.Draw(t, "slug")
		name := names.Draw(t, "name")
		offered := proxy.HubName(slug, name)
		routed, rest, _ := strings.Cut(offered, "__")
		if len(offered) > proxy.MaxHubName || !safe.MatchString(offered) || routed != slug {
			t.Fatalf("%q of %q is offered as %q", name, slug, offered)
		}
		// A server may also pick the very name that another of its tools was given.
		for _, other := range []string{rest, names.Draw(t, "other"), name + "_"} {
			if other != name && proxy.HubName(slug, other) == offered {
				t.Fatalf("%q and %q are both %q", name, other, offered)
			}
		}
	})
}

func TestHubNamesNeverChange(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"list_orders":           "shop__list_orders",
		"list orders":           "shop__list_orders--db93ebb8cb",
		strings.Repeat("a", 44): "shop__" + strings.Repeat("a", 31) + "--0073f26143",
	} {
		equal(t, name, proxy.HubName("shop", name), want)
	}
}

func TestTheHubAppliesEachServersOwnPolicy(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		long := "get_" + strings.Repeat("very_", 12) + "long"
		wiki := upstreamtest.Start(
			t,
			upstreamtest.OldSSE,
			upstreamtest.Tool("get_secret"),
			upstreamtest.Tool("get_item"),
			upstreamtest.Tool(long),
			`{"name":"get_later","execution":{"taskSupport":"required"}}`,
		)
		w.publishFor(w.addServer("wiki", models.Streamable, wiki.URL).ID, "{default: allow, hide: [get_item]}")
		short := proxy.HubName("wiki", long)
		equal(t, "tools", c.tools(), visibleTools+" wiki__get_secret "+short)
		call := func(name string) reply { return c.request("tools/call", fmt.Sprintf(`"name":%q`, name)) }
		call("wiki__get_item").wantDenied("/hide/0")
		call("shop__get_secret").wantDenied("/hide/0")
		equal(t, "result", call("wiki__get_secret").text(), "ran get_secret")
		equal(t, "result", call(short).text(), "ran "+long)
		equal(t, "recorded name", w.lastRecord().Tool, long)
		for _, unknown := range []string{"get_item", "shop__", "__get_item", "Shop__get_item", "gone__get_item"} {
			call(unknown).wantError(http.StatusOK, wire.CodeInvalidParams, "server__name")
		}
		w.wantCalls(0)
		equal(t, "calls at the wiki", len(wiki.Received("tools/call")), 2)
	})
}

func TestADeadServerDoesNotHoldUpTheHubsList(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		down := upstreamtest.Start(t, upstreamtest.Legacy)
		hung := upstreamtest.Start(t, upstreamtest.Legacy, upstreamtest.Tool("get_page"))
		w.addServer("down", models.Streamable, down.URL)
		w.addServer("hung", models.Streamable, hung.URL)
		down.Stop()
		before := len(hung.Received(""))
		hung.On("*", func(x *upstreamtest.Exchange) { <-x.Gone })
		for range 3 {
			equal(t, "tools", c.tools(), "hung__get_page "+visibleTools)
		}
		eventually(t, "the hung server to be asked", func() bool { return len(hung.Received("")) > before })
		equal(t, "requests, the first of which still hangs", len(hung.Received("")), before+1)
		c.call("get_item", `{}`).wantRan()
	})
}

func TestTheHubOffersOnlyWhatItCarries(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		greeting := c.handshake().raw
		contains(t, greeting, `"tools":{"listChanged":true},"prompts":{},"resources":{},"completions":{}}`)
		status := map[bool]int{false: http.StatusOK, true: http.StatusNotFound}[c.door.modern]
		for _, method := range []string{"logging/setLevel", "resources/subscribe", "tasks/list"} {
			c.request(method, `"uri":"shop+a:b"`).wantError(status, wire.CodeMethodNotFound)
			equal(t, method+" at the server", len(w.upstream.Received(method)), 0)
		}
		future := strings.Replace(c.message("tools/list", ""), "2026-07-28", "2099-01-01", 1)
		revision := map[bool]string{false: "2020-01-01", true: "2099-01-01"}[c.door.modern]
		c.with("Mcp-Protocol-Version", revision).post(future).wantError(http.StatusBadRequest, wire.CodeUnsupportedRevision)
		w.write(func(tx *models.TeamTx) error { return tx.DeleteServer(w.server.ID) })
		contains(t, c.handshake().raw, `"capabilities":{"tools":{"listChanged":true}}`)
	})
}

func TestTheHubCarriesOnACallForALegacyClient(t *testing.T) {
	through(t, []door{{hub: true, server: upstreamtest.Modern}}, func(t *testing.T, w *world, c *client) {
		w.publish(oneAnHour)
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
			if len(w.calls()) == 3 {
				x.Default()
			} else {
				x.Result(`{"resultType":"input_required","requestState":"again"}`)
			}
		})
		c.call("get_item", `{}`).wantRan()
		contains(t, w.calls()[2].Body, `"requestState":"again"`)
		w.publish(allowAll)
		c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, "16 rounds")
	})
}

func TestTheHubReopensAServersOwnStream(t *testing.T) {
	through(t, []door{hub2025}, func(t *testing.T, w *world, c *client) {
		w.upstream.On(http.MethodGet, func(x *upstreamtest.Exchange) { x.Write("") })
		eventually(t, "a second stream", func() bool {
			c.call("get_item", `{}`).wantRan()
			return len(w.upstream.Received(http.MethodGet)) > 1
		})
	})
}

func TestReplicasThatRaceShareOneSessionWithTheServer(t *testing.T) {
	onBothDatabases(t, []door{hub2025}, func(t *testing.T, w *world, c *client) {
		var greeted sync.WaitGroup
		greeted.Add(2)
		w.upstream.On("initialize", func(x *upstreamtest.Exchange) {
			greeted.Done()
			greeted.Wait()
			x.Default()
		})
		for _, call := range []*exchange{c.at(w.startReplica()).startCall("get_item", `{}`), c.startCall("get_item", `{}`)} {
			call.finish().wantRan()
		}
		equal(t, "the server's session", w.calls()[1].Session, w.calls()[0].Session)
	})
}

func TestResourcesInResultsCanBeReadThroughTheHub(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		const embedded = `{"type":"resource","resource":{"uri":"%sa:b","text":"see a:b"}}`
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) { x.Result(`{"content":[` + fmt.Sprintf(embedded, "") + `]}`) })
		w.upstream.On("prompts/get", func(x *upstreamtest.Exchange) {
			x.Result(`{"messages":[{"content":` + fmt.Sprintf(embedded, "") + `}]}`)
		})
		contains(t, c.call("get_item", `{}`).raw, fmt.Sprintf(embedded, "shop+"))
		contains(t, c.request("prompts/get", `"name":"shop__greet"`).raw, fmt.Sprintf(embedded, "shop+"))

		c.request("resources/read", `"uri":"git+ssh://a"`)
		equal(t, "the only server's URI", w.upstream.Received("resources/read")[0].Params.URI, "git+ssh://a")
		w.addServer("twin", models.Streamable, w.upstream.URL)
		c.request("resources/read", `"uri":"git+ssh://a"`).wantError(http.StatusOK, wire.CodeInvalidParams, "server+uri")
		equal(t, "reads", len(w.upstream.Received("resources/read")), 1)
	})
}

func TestTheHubPutsAServersErrorIntoTheClientsRevision(t *testing.T) {
	through(t, []door{hub2025, {hub: true, modern: true, server: upstreamtest.Legacy}}, func(t *testing.T, w *world, c *client) {
		missing := map[bool]int{false: wire.CodeLegacyNotFound, true: wire.CodeInvalidParams}[c.door.modern]
		for sent, want := range map[int]int{-1: -1, wire.CodeLegacyNotFound: missing, wire.CodeHeaderMismatch: wire.CodeInternal} {
			w.upstream.On("resources/read", func(x *upstreamtest.Exchange) { x.Fail(http.StatusOK, sent, "its own words") })
			c.request("resources/read", `"uri":"shop+a:b"`).wantError(http.StatusOK, want, "its own words")
			equal(t, "outcome", w.lastRecord().Outcome, models.ProtocolError)
		}
	})
}
