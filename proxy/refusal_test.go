package proxy_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

// wantRefused sends a message that must be turned away, recorded and not forwarded.
func (w *world) wantRefused(c *client, body string, status, code int, words ...string) reply {
	w.t.Helper()
	received := len(w.upstream.Received(""))
	recorded := len(w.records())
	got := c.post(body)
	got.wantError(status, code, words...)
	for _, request := range w.upstream.Received("")[received:] {
		// The hub's session with a server opens its stream in the background.
		if request.Method != http.MethodGet {
			w.t.Errorf("%.200s reached the server as %.200s", body, request.Body)
		}
	}
	if records := w.records(); len(records) != recorded+1 || records[recorded].Rule != proxy.RuleMalformed ||
		records[recorded].Verdict != "deny" {
		w.t.Errorf("%.200s left no record of its refusal", body)
	}
	return got
}

func TestAMessageThatReadsTwoWaysIsRefused(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		good := c.callMessage("get_item", `{"a":1}`)
		swap := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }
		name := fmt.Sprintf(`"name":%q`, c.name("get_item"))
		id := fmt.Sprintf(`"id":%d,`, c.ids.Load())
		secret := fmt.Sprintf("%q", c.name("get_secret"))
		for code, bodies := range map[int][]string{
			wire.CodeParse: {
				swap(name, name+`,"name":`+secret), swap(name, name+`,"n\u0061me":`+secret), swap(`"a":1`, `"a":1,"a":2`),
				swap(`"a":1`, `"a":[{"b":1,"\u0062":2}]`), swap(id, id+id), good + good, good + " x", swap(`"a":1`, "\"a\":\"\xff\""),
				swap(`"a":1`, `"a":"\ud800"`), "\ufeff" + good, "", good[:len(good)-1], swap(`"a":1`, `"a":NaN`),
			},
			wire.CodeInvalidRequest: {
				"[" + good + "]", swap(id, ""), swap(id, `"id":null,`), swap(id, `"id":{},`), swap(`"method"`, `"Method"`),
				swap(id, id+`"METHOD":"ping",`), swap(`"params"`, `"paramſ"`), swap(id, id+`"Params":{},`), swap(id, id+`"ID":1,`),
				swap("tools/call", "Tools/Call"), swap("tools/call", "tools/call "), swap(id, id+`"result":{},`), swap(`"2.0"`, `"1.0"`),
			},
			wire.CodeInvalidParams: {
				swap(`"name"`, `"Name"`), swap(name, name+`,"Name":`+secret), swap(`"arguments"`, `"Arguments"`),
				swap(name, name+`,"argumentſ":{}`), swap(name, name+`,"RequestState":"x"`), swap(name, name+`,"_Meta":{}`),
				swap(`{"a":1}`, `[]`), swap(`{"a":1}`, `"{}"`), swap(name, `"name":[`+secret+`]`), swap(name, `"name":7`),
				c.message("resources/read", `"uri":"a:b","URI":"file:///etc/passwd"`), c.message("resources/read", `"URI":"a:b"`),
			},
		} {
			for _, body := range bodies {
				w.wantRefused(c, body, http.StatusBadRequest, code)
			}
		}
		c.post(good).wantRan()
	})
}

func TestArgumentsAreJudgedAsTheServerWillReadThem(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish(
			`{default: allow, tools: {delete_item: {action: deny}, ` +
				`create_item: {when: [{if: 'has(args.amount) && args.amount > 100', action: deny}]}}}`,
		)
		attempts := []string{
			`{"amount":1,"Amount":999}`, `{"Amount":999}`, `{"amount":"999"}`, `{"amount":1e999}`, `{"\u0061mount":999}`,
		}
		for _, arguments := range attempts {
			c.call("create_item", arguments).wantDenied("/tools/create_item/when/0")
			equal(t, "recorded arguments", w.lastRecord().Arguments, arguments)
		}
		c.call("delete_item", `{"n":1e999}`).wantDenied("/tools/delete_item")
		for _, twin := range []string{"Delete_Item", "delete_item ", "DELETE_ITEM"} {
			c.with("Mcp-Name", encoded(c.name(twin))).call(twin, `{}`).wantDenied("lookalike_name")
		}
		w.wantCalls(0)
		c.call("create_item", `{"amount":1,"env":{"http_proxy":"a","HTTP_PROXY":"b"}}`).wantRan()
	})
}

func encoded(text string) string {
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
}

func TestOnlyUTF8JSONIsRead(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		for _, bad := range []*client{c.with("Content-Type", "application/json; charset=utf-16"), c.with("Content-Type", "text/plain"),
			c.with("Content-Type"), c.with("Content-Type", "application/json", "text/plain"), c.with("Content-Encoding", "gzip")} {
			w.wantRefused(bad, c.callMessage("get_item", `{}`), http.StatusUnsupportedMediaType, wire.CodeInvalidRequest)
		}
		odd := c.with("Content-Type", "Application/JSON; charset=utf-8")
		odd.call("get_secret", `{}`).wantDenied("/hide/0")
		odd.call("get_item", `{}`).wantRan()
		w.wantCalls(1)
	})
}

func TestHeadersMustAgreeWithTheBody(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		right := c.with("Mcp-Param-Region", "eu")
		wrong := []*client{
			right.with("Mcp-Method", "tools/list"),
			right.with("Mcp-Name", c.name("get_secret")),
			right.with("Mcp-Name", encoded(c.name("get_secret"))),
			right.with("Mcp-Name", "=?base64?!?="),
			right.with(
				"Mcp-Name",
				c.name("get_stock"),
				c.name("get_secret"),
			),
			c.with("Mcp-Param-Region", "us"),
			c.with("Mcp-Param-Region", encoded("us")),
		}
		if c.door.modern {
			wrong = append(wrong, c, right.with("Mcp-Name"), right.with("Mcp-Method"), right.with("Mcp-Protocol-Version", "2025-11-25"))
			bare := strings.Replace(c.callMessage("get_item", `{}`), modernMeta, "", 1)
			w.wantRefused(c, bare, http.StatusBadRequest, wire.CodeInvalidParams, "_meta")
		}
		for _, bad := range wrong {
			got := w.wantRefused(bad, c.callMessage("get_stock", `{"region":"eu"}`), http.StatusBadRequest, wire.CodeHeaderMismatch)
			equal(t, "id", string(got.ID), fmt.Sprint(c.ids.Load()))
		}
		right.with("Mcp-Name", encoded(c.name("get_stock"))).call("get_stock", `{"region":"eu"}`).wantRan()

		w.publish("{default: allow, hide: [get_stock]}")
		c.with("Mcp-Param-Region", "us").call("get_stock", `{"region":"eu"}`).wantDenied("/hide/0")
		w.wantCalls(1)
	})
}

func TestTheHubRebuildsMirroredHeaders(t *testing.T) {
	through(t, []door{hub2026, {hub: true, server: upstreamtest.Modern}}, func(t *testing.T, w *world, c *client) {
		c.with("Mcp-Param-Region", encoded("Zürich")).with("Mcp-Param-Other", "x").call("get_stock", `{"region":"Zürich"}`).wantRan()
		header := w.calls()[0].Header
		equal(t, "headers", fmt.Sprint(header["Mcp-Method"], header["Mcp-Name"], header["Mcp-Param-Region"], header["Mcp-Param-Other"]),
			"[tools/call] [get_stock] ["+encoded("Zürich")+"] []")
	})
}

func TestAForeignOriginOrHostIsForbidden(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		for _, foreign := range []*client{
			c.with("Origin", "https://other.example"), c.with("Origin", "null"), c.with("Host", "other.example"),
			c.with("Host", "other.example").with("Origin", "http://other.example")} {
			equal(t, "status", foreign.call("get_item", `{}`).status, http.StatusForbidden)
		}
		w.wantCalls(0)
		c.with("Origin", w.url).call("get_item", `{}`).wantRan()
	})
}

func TestResourcesAndPromptsAreJudgedToo(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		w.publish(`{default: allow, prompts: {action: deny}, resources: {when: [{if: 'uri.startsWith("file:///etc/")', action: deny}]}}`)
		uri := fmt.Sprintf("%q", c.uri("file:///tmp/../etc/passwd"))
		denied := map[string]string{"resources/read": `"uri":` + uri, "prompts/get": fmt.Sprintf(`"name":%q`, c.name("greet"))}
		if c.door.modern {
			w.wantRefused(c, c.message("resources/subscribe", ""), http.StatusNotFound, wire.CodeMethodNotFound, "removed")
		}
		switch c.door {
		case relay2025:
			denied["resources/subscribe"] = `"uri":` + uri
		case relay2026:
			denied["subscriptions/listen"] = `"notifications":{"resourceSubscriptions":["file:///tmp/a",` + uri + `]}`
		}
		for method, params := range denied {
			c.request(method, params).wantError(http.StatusOK, wire.CodeDenied, "Policy violation:")
			equal(t, method+" at the server", len(w.upstream.Received(method)), 0)
		}
		c.request("resources/read", fmt.Sprintf(`"uri":%q`, c.uri("file:///tmp/a")))
		equal(t, "uri", w.upstream.Received("resources/read")[0].Params.URI, "file:///tmp/a")
		equal(t, "outcome", w.lastRecord().Outcome, models.OK)
	})
}

func TestAnUnknownMethodPassesOnlyARelayThatAllowsByDefault(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		c.request("shop/restock", `"all":true`)
		passed := map[bool]int{false: 1}[c.door.hub]
		equal(t, "requests at the server", len(w.upstream.Received("shop/restock")), passed)
		w.publish("{default: deny, tools: {}}")
		status := map[bool]int{false: http.StatusOK, true: http.StatusNotFound}[c.door.modern]
		c.request("shop/restock", `"all":true`).wantError(status, wire.CodeMethodNotFound)
		equal(t, "requests at the server", len(w.upstream.Received("shop/restock")), passed)
	})
}
