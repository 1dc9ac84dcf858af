package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream/upstreamtest"
)

func TestTheConnectPageSaysItWorksOnlyWhileItDoes(t *testing.T) {
	v := plainOwner(t)
	agent := v.withShop("Laptop")
	status := func() answer { return v.visit(v.path("agents", agent.ID, "status")).is(http.StatusOK) }
	says := func(text string) {
		t.Helper()
		// Outcomes and first uses are stored just after the answer.
		for deadline := time.Now().Add(10 * time.Second); !strings.Contains(status().body, text) && time.Now().Before(deadline); {
			time.Sleep(5 * time.Millisecond)
		}
		page := status().has(text)
		if text != "It works" {
			page.lacks("It works", "notice good")
		}
		v.clock.Advance(time.Second)
	}
	says("Waiting for the first call")
	v.call(agent.Token, "list_orders", "{}")
	says("It works")

	v.api("PUT /servers/sample-shop/mode", `{"mode":"paused"}`).is(http.StatusOK)
	says("is paused")
	v.call(agent.Token, "list_orders", "{}")
	v.api("PUT /servers/sample-shop/mode", `{"mode":"active"}`).is(http.StatusOK)
	says("denied its latest call")
	v.call(agent.Token, "create_product", `{"name":"","price_cents":1}`)
	says("latest call failed")
	v.call(agent.Token, "delete_product", `{"product_id":"p1"}`)
	says("waiting for approval")

	rotated := v.follow(v.submit(v.path("agents", agent.ID, "rotate"), fields("grace_hours", "24")))
	token := rotated.has("old token keeps working until", "in 24 h").found(`(tga_\w{40})`)
	v.call(agent.Token, "list_orders", "{}").has("paid_cents")
	says("No client has used the new token")
	v.call(token, "list_orders", "{}")
	says("It works")
	v.follow(v.submit(v.path("agents", agent.ID, "rotate"), fields("grace_hours", "0"))).has("old token has stopped working")
	says("No client has used the new token")
}

func TestTheConnectPageCountsWhatAPlainClientIsListed(t *testing.T) {
	v := plainOwner(t)
	agent := v.withShop("Laptop")
	v.api("PUT /servers/sample-shop/policy", "default: allow\nhide: [noop]").is(http.StatusOK)
	for _, slug := range []string{"", "sample-shop"} {
		listed := strings.Count(v.rpc(slug, agent.Token, "tools/list", "{}").is(http.StatusOK).body, `"inputSchema"`)
		v.visit(v.path("agents", agent.ID)+"?server="+slug).has(fmt.Sprintf("offers this agent %d tools", listed), "Not offered: 1 tool")
	}
}

func TestAnAgentSaysWhenItCanCallNothing(t *testing.T) {
	owner := plainOwner(t)
	owner.withShop("Laptop")
	owner.register("notes", newRemote(t, "get_a")).is(http.StatusCreated)
	member := owner.teammate("member@example.com", models.PlainMember)
	agent := member.newAgent(`{"name":"Narrow","servers":["notes"]}`)
	owner.api("DELETE /servers/notes", "").is(http.StatusNoContent)
	member.visit(member.path("agents")).has("Its servers were removed")
	member.visit(member.path("agents", agent.ID)).has("has been removed", "Choose its servers")
	member.openForm(member.path("agents", agent.ID, "settings"), "Save").set("name", "Renamed").send().is(http.StatusSeeOther)

	owner.api("PUT /members/"+member.actor.Member.ID+"/role", `{"role":"viewer"}`).is(http.StatusNoContent)
	owner.visit(owner.path("agents", agent.ID)).has("its token is refused").lacks("rotate it")
}

func TestAServerThatTurnsRequestsAwayIsNotCalledSomethingElse(t *testing.T) {
	v := plainOwner(t)
	const rpcError = `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Slow down"}}`
	for _, c := range []struct {
		status                  int
		contentType, body, want string
	}{
		{429, "text/plain", "slow down", "is limiting requests (HTTP 429); try again in 30 s"},
		{429, "text/html", "<html></html>", "is limiting requests"},
		{429, "application/json", rpcError, "is limiting requests"},
		{402, "application/json", "{}", "asks for payment"},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			w.Header().Set("Retry-After", "30")
			w.WriteHeader(c.status)
			_, _ = w.Write([]byte(c.body))
		}))
		for _, more := range []string{"", `,"oauth":true`} {
			v.api("POST /servers", fmt.Sprintf(`{"url":%q%s}`, server.URL, more)).has(c.want).lacks("not an MCP server")
		}
		server.Close()
	}

	busy := upstreamtest.Start(t, upstreamtest.Modern, upstreamtest.Tool("get_a"))
	v.api("POST /servers", fmt.Sprintf(`{"name":"busy","url":%q}`, busy.URL)).is(http.StatusCreated)
	busy.On("tools/list", func(x *upstreamtest.Exchange) { x.Fail(http.StatusTooManyRequests, -32000, "Slow down") })
	v.api("POST /servers/busy/refresh", "").has("is limiting requests")
	v.api("GET /servers/busy", "").has(`"health":"ok"`)
}
