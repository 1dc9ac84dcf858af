package web

import (
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
)

func TestAgentLifeCycle(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		route := " /agents/" + agent.ID
		works := func(token string, status int) { t.Helper(); v.call(token, "list_orders", "{}").is(status) }
		v.api("GET"+route, "").is(http.StatusOK).lacks(agent.Token)

		rotated := decoded[agentKeys](v.api("POST"+route+"/rotate", `{"grace_seconds":60}`).is(http.StatusOK))
		works(agent.Token, http.StatusOK)
		v.clock.Advance(time.Minute)
		works(agent.Token, http.StatusUnauthorized)
		works(rotated.Token, http.StatusOK)

		v.api("PATCH"+route, `{"expires":"2020-01-01"}`).is(422).has("must be in the future")
		v.api("PATCH"+route, `{"expires":"next week"}`).is(422).has("such as 2031-05-17")
		v.api("PATCH"+route, `{"servers":["shopp"]}`).is(422).has(`no server \"shopp\"`)
		v.api("PATCH"+route, `{"servers":[]}`).is(422).has("at least one server")
		v.api("PATCH"+route, `{"expires":"2030-01-02","servers":["sample-shop"]}`).
			is(http.StatusOK).
			has(`"all_servers":false`, `"name":"Laptop"`)
		works(rotated.Token, http.StatusOK)
		v.clock.Advance(24 * time.Hour)
		works(rotated.Token, http.StatusUnauthorized)
		v.api("PATCH"+route, `{"expires":""}`).is(http.StatusOK).has(`"all_servers":false`)
		works(rotated.Token, http.StatusOK)

		// A server that takes the old one's slug is not the one that was chosen.
		v.api("DELETE /servers/sample-shop", "").is(http.StatusNoContent)
		v.api("POST /servers", `{"sample":true}`).is(http.StatusCreated)
		works(rotated.Token, http.StatusNotFound)

		v.api("DELETE"+route, "").is(http.StatusNoContent)
		works(rotated.Token, http.StatusUnauthorized)
		v.api("DELETE"+route, "").is(http.StatusNotFound)
	})
}

func TestNoAgentPosesAsTheDashboard(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	v.api("POST /agents", `{"name":"try IT"}`).is(422).has("Calls from the dashboard")
}

func TestTokenIsShownOnce(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	created := v.submit(v.path("agents"), url.Values{"name": {"Laptop"}})
	v.visit(v.path("agents")).lacks("Copy the token") // another tab must not use it up
	token := regexp.MustCompile(`tga_\w{40}`).FindString(v.follow(created).has("Copy the token now").body)
	if token == "" {
		t.Fatal("no token was shown")
	}
	v.follow(created).lacks(token).has("YOUR_AGENT_TOKEN")
	v.visit(v.path("admin-log")).has("agent.create").lacks(token)
}

func TestEachSwitchStopsCallsAndVoidsApprovals(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	for _, route := range []string{"PUT /team/mode", "PUT /servers/sample-shop/mode", "PUT /agents/" + agent.ID + "/mode"} {
		v.call(agent.Token, "delete_product", `{"product_id":"p1"}`).has("Approval pending:")
		approval := v.newestPending()
		v.api("POST /approvals/"+approval+"/approve", `{"grant_calls":5,"grant_minutes":60}`).is(http.StatusOK)

		v.api(route, `{"mode":"off"}`).is(422)
		v.api(route, `{"mode":"read_only"}`).is(http.StatusOK)
		v.call(agent.Token, "list_orders", "{}").has("paid_cents")
		v.call(agent.Token, "create_product", `{"name":"Jug","price_cents":1}`).has("Policy violation:", "read-only")
		v.api(route, `{"mode":"paused"}`).is(http.StatusOK)
		v.call(agent.Token, "list_orders", "{}").has("Policy violation:", "paused")
		v.api(route, `{"mode":"active"}`).is(http.StatusOK)

		v.api("GET /approvals/"+approval, "").has(`"status":"voided"`)
		v.api("GET /grants", "").has(`"grants":[]`)
	}
	v.call(agent.Token, "list_products", "{}").has("Enamel mug").lacks("Jug")
}

func TestAURLWithoutATeamSaysWhatItLacks(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).nobody()
	for _, path := range []string{"/mcp", "/mcp/"} {
		got := v.send(v.request(http.MethodPost, path, nil)).
			is(http.StatusNotFound).
			has(`"jsonrpc":"2.0"`, `"code":-32600`, "/mcp/{team}/{server}")
		if got.header.Get("Content-Type") != "application/json" || got.header.Get("WWW-Authenticate") != "" {
			t.Errorf("%s answered with the headers %v", path, got.header)
		}
	}
}

func TestACallOfAToolThatWasNeverListedSaysWhatToDo(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	v.call(v.withShop("Desk").Token, "list_ordrs", "{}").has("Policy violation:", "Check the name", `"rule":"/unreviewed"`)
	v.api("POST /servers", `{"name":"Files","connector":true}`).is(http.StatusCreated)
	v.callAt("", v.agentToken("Laptop"), "files__read_file", "{}").has("Policy violation:", "toolgate connect").lacks("reviews it")
}

func TestAClientThatSendsNoHeaderIsShownAnotherWayIn(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	page := func(spec string) answer { return v.visit(v.path("agents", v.newAgent(spec).ID) + "?client=chatgpt") }
	page(`{"name":"Plain"}`).has("choose OAuth", "Accept its token in the URL").lacks("Bearer", "?key=", "in place of")
	page(`{"name":"Keyed","url_key":true}`).has("choose OAuth", "?key=YOUR_AGENT_TOKEN", "in place of").lacks("Bearer")
}
