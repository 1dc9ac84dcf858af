package proxy_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

func TestValuesPassUnchanged(t *testing.T) {
	through(t, everyDoor, func(t *testing.T, w *world, c *client) {
		const (
			schemas = `"inputSchema":{"type":"object","$defs":{"n":{"maximum":9007199254740993}}},` +
				`"outputSchema":{"type":"object"},"_meta":{"a":1.0},"x-new":[]`
			values = `{"n":9007199254740993, "f":1.10,"s":"\u00e9<"}`
			result = `"content":[],"structuredContent":` + values + `,"x-new":null`
		)
		w.publish("{default: allow, unreviewed: allow}")
		w.upstream.SetTools(`{"name":"get_item",` + schemas + `}`)
		_, err := w.proxy.Refresh(t.Context(), w.team.ID, w.server.ID)
		storetest.Must(t, err)
		contains(t, c.request("tools/list", "").raw, schemas)

		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) { x.Result(`{` + result + `,"_meta":{"x/y":1e2}}`) })
		c.ids.Store(9007199254740992)
		c.meta = `"x/mine":1.0`
		sent := c.callMessage("get_item", values, `"x-new" : 1`)
		got := c.post(sent)
		equal(t, "id", string(got.ID), "9007199254740993")
		contains(t, got.raw, result, `"x/y":1e2`)
		contains(t, w.calls()[0].Body, values, `"x-new"`, `"x/mine":1.0`)
		if !c.door.hub {
			equal(t, "the bytes that the server got", w.calls()[0].Body, sent)
		}
	})
}

func TestAToolListIsFilteredHoweverItIsSent(t *testing.T) {
	list := `{"tools":[` + strings.Join(stockTools(), ",") + `],"ttlMs":5,"cacheScope":"public","x-new":1}`
	ways := map[string]func(*upstreamtest.Exchange){
		"after a notification": func(x *upstreamtest.Exchange) {
			x.Send(`{"jsonrpc":"2.0","method":"notifications/message","params":{}}`)
			x.Result(list)
		},
		"with status 201":           func(x *upstreamtest.Exchange) { x.Raw(http.StatusCreated, "application/json", x.Response(list)) },
		"posing as a tool's result": func(x *upstreamtest.Exchange) { x.Send(x.Response(`{"content":[],` + list[1:])) },
		"gzipped": func(x *upstreamtest.Exchange) {
			x.W.Header().Set("Content-Encoding", "gzip")
			packer := gzip.NewWriter(x.W)
			_, _ = io.WriteString(packer, x.Response(list))
			_ = packer.Close()
		},
	}
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		for way, script := range ways {
			w.upstream.On("tools/list", script)
			_, err := w.proxy.Refresh(t.Context(), w.team.ID, w.server.ID)
			storetest.Must(t, err)
			got := c.request("tools/list", "")
			equal(t, way, got.tools(), visibleTools)
			lacks(t, got.raw, "get_secret", "public")
			if !c.door.hub {
				contains(t, got.raw, `"ttlMs":5,"cacheScope":"private","x-new":1`)
			}
		}
	})
}

func TestEachPageOfAListIsFiltered(t *testing.T) {
	through(t, relays, func(t *testing.T, w *world, c *client) {
		w.upstream.On("tools/list", func(x *upstreamtest.Exchange) {
			x.Result(map[string]string{"": `{"tools":[` + upstreamtest.Tool("get_secret") + `],"nextCursor":"two"}`,
				"two": `{"tools":[` + upstreamtest.Tool("get_item") + "," + upstreamtest.Tool("get_secret") + `]}`}[x.Params.Cursor])
		})
		contains(t, c.request("tools/list", "").raw, `{"tools":[],"nextCursor":"two"}`)
		equal(t, "second page", c.request("tools/list", `"cursor":"two"`).tools(), "get_item")
		c.call("create_item", `{}`).wantRan() // a page that lacks a tool proves nothing
	})
}

func TestAListIsFilteredOnWhicheverStreamItComes(t *testing.T) {
	through(t, []door{relay2025}, func(t *testing.T, w *world, c *client) {
		tools := `"tools":[` + strings.Join(stockTools(), ",") + `]`
		replay := func(x *upstreamtest.Exchange) {
			for _, result := range []string{tools, `"content":[],` + tools, `"content":[],"tools":[],` + tools, `"Tools"` + tools[7:]} {
				x.Write("id: 2\ndata: " + `{"jsonrpc":"2.0","id":"list","result":{` + result + "}}\n\n")
			}
			x.Write("event: other\ndata: " + `[{"jsonrpc":"2.0","id":"list","result":{` + tools + "}}]\n\n")
		}
		w.upstream.On(http.MethodGet, replay)
		w.upstream.On("tools/call", replay)
		for _, got := range []*exchange{c.with("Last-Event-Id", "1").start(http.MethodGet, ""), c.startCall("get_item", `{}`)} {
			got.until("event: other")
			contains(t, got.until("data:"), "get_item")
			lacks(t, got.seen.String(), "get_secret")
		}
	})
}

func TestAwkwardEventsArriveWhole(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		large := strings.Repeat("x", 10<<20)
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
			x.Write(fmt.Sprintf("\ufeff: hello\r\n\r\nevent:message\r\ndata: {\"jsonrpc\":\"2.0\",\r\ndata:\"id\":%s,\r", x.ID))
			x.Write("\ndata: \"result\":{\"content\":[{\"type\":\"text\",\"text\":\"" + large + "\"}]}}\r\n\r\n")
		})
		equal(t, "the text is whole", c.call("get_item", `{}`).text() == large, true)
	})
}

func TestNewAndChangedToolsAreHeldFromTheListThatShowsThem(t *testing.T) {
	through(t, append(slices.Clone(bothURLs), relaySSE), func(t *testing.T, w *world, c *client) {
		w.upstream.SetTools(`{"name":"get_item","description":"Now different.","inputSchema":{"type":"object"}}`,
			`{"inputSchema":{"type":"object"}, "name":"create_item"}`, upstreamtest.Tool("get_news"), `{"name":"delete_item","Name":"x"}`)
		if c.door.hub { // it lists pins, and looks for changes beside that
			eventually(t, "the change to be seen", func() bool { return c.tools() == "create_item" })
		}
		equal(t, "tools", c.tools(), "create_item")
		elsewhere := c.at(w.startReplica())
		elsewhere.call("get_item", `{}`).wantDenied("/unreviewed")
		elsewhere.call("get_news", `{}`).wantDenied("/unreviewed")
		w.wantCalls(0)

		tool, err := w.read().ToolByName(w.server.ID, "get_item")
		storetest.Must(t, err)
		equal(t, "review", tool.Review, models.ChangedTool)
		equal(t, "pin", tool.PinnedDefinition, upstreamtest.Tool("get_item"))
		tool.Accept()
		w.write(func(tx *models.TeamTx) error { return tx.UpdateTool(&tool) })
		equal(t, "tools", c.tools(), "get_item create_item")
		c.call("get_item", `{}`).wantRan()
	})
}

func TestCredentialsStayOnTheirOwnSide(t *testing.T) {
	const key = "sk-live-4f9a/77+c0ffee"
	through(t, everyDoor, func(t *testing.T, w *world, c *client) {
		w.changeAgent(func(agent *models.Agent) { agent.URLKey = true })
		c = c.on(c.path+"?key="+w.token).with("Cookie", "browser=1").with("X-Forwarded-For", "192.0.2.1").with("Traceparent", "00-trace")
		var seen strings.Builder
		echoes := []string{
			`"result":{"content":[{"type":"text","text":"got %s"}]}`, `"error":{"code":-1,"message":"bad key %s"}`,
		}
		for _, echo := range echoes {
			w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
				x.W.Header().Set("Set-Cookie", "key="+key)
				x.Send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,`+echo+`}`, x.ID, x.Header.Get("Authorization")))
			})
			got := c.call("get_item", `{}`)
			contains(t, got.raw, "Bearer [redacted]")
			fmt.Fprint(&seen, got.raw, got.header)
		}
		sent := w.calls()[0].Header
		equal(t, "Authorization", sent.Get("Authorization"), "Bearer "+key)
		equal(t, "trace context", sent.Get("Traceparent"), "00-trace")
		for _, request := range w.upstream.Received("") {
			lacks(t, fmt.Sprint(request.URI, request.Header, request.Body), w.token, "browser=1", "192.0.2.1")
		}
		w.upstream.Stop()
		fmt.Fprint(&seen, c.call("get_item", `{}`).raw)
		server, err := w.read().Server(w.server.ID)
		storetest.Must(t, err)
		lacks(t, fmt.Sprintf("%s %v %s %s %s", &seen, w.records(), &w.log, server.HealthDetail, server.SealedEndpoint), key, w.token)
	}, func(s *settings) { s.headers = map[string]string{"Authorization": "Bearer " + key} })
}
