package proxy_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

// startServer starts a server with one prompt and one resource.
func (w *world) startServer(tools ...string) *upstreamtest.Server {
	server := upstreamtest.Start(w.t, w.door.server, tools...)
	answerList(server, "prompts/list", `"prompts":[{"name":"say.hello"}]`)
	answerList(server, "resources/list", `"resources":[{"name":"old","uri":"a:old"}]`)
	return server
}

func TestAStartingClientGetsTheLastKnownListsOfAServerThatHangs(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, _ *client) {
		slow := w.startServer(upstreamtest.Tool("get_page"))
		w.addServer("slow", models.Streamable, slow.URL)
		slow.On("*", func(x *upstreamtest.Exchange) { <-x.Gone })
		before := len(slow.Received(""))
		w.restart()
		c := w.connect(w.token)
		contains(t, c.tools(), "slow__get_page")
		contains(t, c.request("prompts/list", "").raw, "slow__say_hello--")
		contains(t, c.request("resources/list", "").raw, "slow+a:old")
		eventually(t, "the refresh", func() bool { return len(slow.Received("")) > before })
		equal(t, "requests, which only the one refresh makes", len(slow.Received("")), before+1)
	})
}

func TestAClientThatHasStartedOrCalledGetsAFreshList(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		var mu sync.Mutex
		version := 0
		w.upstream.On("resources/list", func(x *upstreamtest.Exchange) {
			mu.Lock()
			defer mu.Unlock()
			x.Result(fmt.Sprintf(`{"resources":[{"name":"n","uri":"a:%d"}]}`, version))
		})
		wantFresh := func(c *client) {
			for range 2 {
				mu.Lock()
				version++
				mu.Unlock()
				contains(t, c.request("resources/list", "").raw, fmt.Sprintf(`"shop+a:%d"`, version))
			}
		}
		c.call("get_item", `{}`).wantRan()
		wantFresh(c)
		other := w.anotherAgent()
		other.handshake()
		w.clock.Advance(time.Minute)
		wantFresh(other)
	})
}

func TestARefreshThatHangsHoldsUpNeitherAListNorACall(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		asked := make(chan struct{}, 100)
		w.upstream.On("tools/list", func(x *upstreamtest.Exchange) {
			asked <- struct{}{}
			<-x.Gone
		})
		equal(t, "tools", c.tools(), visibleTools)
		await(t, "the refresh", asked)
		c.call("get_item", `{}`).wantRan()
	})
}

func TestNamesHaveOnlySafeCharactersAndReleasedNamesStayCallable(t *testing.T) {
	long := "files." + strings.Repeat("x", 50)
	digest := func(name string) string { return "--" + models.Digest(name)[:10] }
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		var definitions []string
		for _, name := range []string{"files.read", "files_read", "получить_заказ", "查询订单", "größe", long} {
			definitions = append(definitions, upstreamtest.Tool(name))
		}
		server := w.startServer(definitions...)
		w.addServer("x", models.Streamable, server.URL)
		listed := c.request("tools/list", "")
		contains(
			t,
			listed.tools(),
			"x__files_read"+digest("files.read"),
			"x__files_read ",
			"x__poluchit",
			"x__Cha_Xun_Ding_Dan--",
			"x__grosse--",
		)
		contains(t, listed.raw, `"title":"查询订单"`)
		equal(t, "only safe characters", regexp.MustCompile(`^[A-Za-z0-9_ -]+$`).MatchString(listed.tools()), true)
		for hubName, own := range map[string]string{
			proxy.HubName("x", "files.read"): "files.read", "x__files.read": "files.read", "x__files_read": "files_read",
			proxy.HubName("x", "查询订单"): "查询订单", "x__" + "____" + digest("查询订单"): "查询订单", ("x__" + long)[:37] + digest(long): long,
		} {
			equal(t, hubName, c.request("tools/call", fmt.Sprintf(`"name":%q`, hubName)).text(), "ran "+own)
		}
		for _, hubName := range []string{proxy.HubName("x", "say.hello"), "x__say.hello"} {
			c.request("prompts/get", fmt.Sprintf(`"name":%q`, hubName))
		}
		got := server.Received("prompts/get")
		equal(t, "prompts", got[0].Params.Name+" "+got[1].Params.Name, "say.hello say.hello")
	})
}

func echoURI(x *upstreamtest.Exchange) {
	x.Result(fmt.Sprintf(`{"contents":[{"uri":%q,"text":"here"}]}`, x.Params.URI))
}

func TestAnAppsPageAndItsCallsWorkThroughTheHub(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		const page = "ui://charts/view.html"
		app := w.startServer(upstreamtest.Tool("get_points"),
			`{"name":"get_chart","inputSchema":{"type":"object"},"_meta":{"ui":{"resourceUri":"`+page+`"},`+
				`"ui/resourceUri":"`+page+`"}}`)
		app.On("resources/read", echoURI)
		w.addServer("app", models.Streamable, app.URL)
		const onHub = "ui://app+charts/view.html"
		contains(t, c.request("tools/list", "").raw, `"_meta":{"ui":{"resourceUri":"`+onHub+`"},"ui/resourceUri":"`+onHub+`"}`)
		for i, uri := range []string{onHub, "app+" + page, page} {
			contains(t, c.request("resources/read", fmt.Sprintf(`"uri":%q`, uri)).raw, fmt.Sprintf(`"uri":%q`, uri))
			equal(t, "the server's URI", app.Received("resources/read")[i].Params.URI, page)
		}
		// A page knows its server's tools only by their own names.
		equal(t, "a page's call", c.request("tools/call", `"name":"get_points"`).text(), "ran get_points")
		equal(t, "its record", w.lastRecord().Server+" "+w.lastRecord().Tool, "app get_points")
		c.request("tools/call", `"name":"get_item"`).wantError(http.StatusOK, wire.CodeInvalidParams, "server__name")
	})
}

func TestAServerIsToldThatTheClientShowsApps(t *testing.T) {
	through(t, []door{hub2025}, func(t *testing.T, w *world, c *client) {
		const apps = `"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}`
		greeting := c.request("initialize", `"protocolVersion":"2025-11-25","capabilities":{`+apps+`,"experimental":{"a":{}}}`)
		c.with("Mcp-Session-Id", greeting.header.Get("Mcp-Session-Id")).call("get_item", `{}`).wantRan()
		handshakes := w.upstream.Received("initialize")
		contains(t, handshakes[len(handshakes)-1].Body, `"capabilities":{`+apps+`}`)
	})
}

func TestWebLinksStayPlainAndCanStillBeRead(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		docs := w.startServer()
		answerList(docs, "resources/list", `"resources":[{"name":"guide","uri":"https://docs.example/guide"}]`)
		docs.On("resources/read", echoURI)
		w.addServer("docs", models.Streamable, docs.URL)
		w.upstream.On("resources/read", echoURI)
		const link = `{"type":"resource_link","name":"order","uri":"https://shop.example/orders/1?a=b+c"}`
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) { x.Result(`{"content":[` + link + `]}`) })
		contains(t, c.call("get_item", `{}`).raw, link)
		contains(t, c.request("resources/list", "").raw, `"uri":"https://docs.example/guide"`)
		elsewhere := c.at(w.startReplica())
		uris := []string{"https://shop.example/orders/1?a=b+c", "https://docs.example/guide", "docs+https://docs.example/guide"}
		for _, uri := range uris {
			contains(t, elsewhere.request("resources/read", fmt.Sprintf(`"uri":%q`, uri)).raw, fmt.Sprintf(`"uri":%q,"text":"here"`, uri))
		}
		equal(
			t,
			"reads at each server",
			fmt.Sprint(len(w.upstream.Received("resources/read")), len(docs.Received("resources/read"))),
			"1 2",
		)
		w.anotherAgent().
			request("resources/read", `"uri":"https://shop.example/orders/1?a=b+c"`).
			wantError(http.StatusOK, wire.CodeInvalidParams)
	})
}

func TestAWebLinkThatTwoServersListCanBeReadFromEach(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		for _, slug := range []string{"docs", "wiki"} {
			server := w.startServer()
			answerList(server, "resources/list", `"resources":[{"name":"guide","uri":"https://docs.example/guide"}]`)
			server.On("resources/read", echoURI)
			w.addServer(slug, models.Streamable, server.URL)
		}
		for _, uri := range []string{`"uri":"docs+https://docs.example/guide"`, `"uri":"wiki+https://docs.example/guide"`} {
			contains(t, c.request("resources/list", "").raw, uri)
			contains(t, c.request("resources/read", uri).raw, uri+`,"text":"here"`)
		}
	})
}

// turnOnToolPerSession makes get_item add the tool get_extra to the session that calls it.
func (w *world) turnOnToolPerSession() {
	var enabled sync.Map
	w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
		if _, known := enabled.LoadOrStore(x.Session, true); !known {
			x.Send(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
		}
		x.Default()
	})
	w.upstream.On("tools/list", func(x *upstreamtest.Exchange) {
		tools := stockTools()
		if _, on := enabled.Load(x.Session); on {
			tools = append(tools, upstreamtest.Tool("get_extra"))
		}
		x.Result(`{"tools":[` + strings.Join(tools, ",") + `]}`)
	})
}

func TestAToolTurnedOnInOneSessionIsReviewedAndThenOfferedThere(t *testing.T) {
	doors := []door{relay2025, hub2025, {hub: true, modern: true, server: upstreamtest.Legacy}}
	onBothDatabases(t, doors, func(t *testing.T, w *world, c *client) {
		w.turnOnToolPerSession()
		refresh := func() {
			_, err := w.proxy.Refresh(t.Context(), w.team.ID, w.server.ID)
			storetest.Must(t, err)
		}
		c.call("get_item", `{}`).wantRan()
		equal(t, "tools before the review", c.tools(), visibleTools)
		c.call("get_extra", `{}`).wantDenied("/unreviewed")
		refresh()
		tool, err := w.read().ToolByName(w.server.ID, "get_extra")
		storetest.Must(t, err)
		tool.Accept()
		w.write(func(tx *models.TeamTx) error { return tx.UpdateTool(&tool) })
		refresh()
		elsewhere := c.at(w.startReplica())
		equal(t, "tools after it", elsewhere.tools(), visibleTools+" get_extra")
		elsewhere.call("get_extra", `{}`).wantRan()

		other := w.anotherAgent()
		equal(t, "another session's tools", other.tools(), visibleTools)
		if !c.door.hub {
			return
		}
		stream := other.listen()
		defer stream.leave()
		other.call("get_item", `{}`).wantRan()
		stream.until("list_changed")
		equal(t, "its tools once it has turned it on", other.tools(), visibleTools+" get_extra")
	})
}

func TestASessionsToolThatNobodyReviewsIsForgotten(t *testing.T) {
	through(t, []door{relay2025}, func(t *testing.T, w *world, c *client) {
		w.turnOnToolPerSession()
		c.call("get_item", `{}`).wantRan()
		c.tools()
		w.clock.Advance(8 * 24 * time.Hour)
		_, err := w.proxy.Refresh(t.Context(), w.team.ID, w.server.ID)
		storetest.Must(t, err)
		_, err = w.read().ToolByName(w.server.ID, "get_extra")
		equal(t, "error", err, models.ErrNotFound)
	})
}
