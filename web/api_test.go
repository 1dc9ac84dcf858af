package web

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

func TestAPINamesTheCauseOfBadInput(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		rule := "PUT /tools/" + v.tool("sample-shop", "list_orders").ID + "/rule"
		for _, bad := range []struct {
			route, body string
			status      int
			message     string
		}{
			{"POST /agents", `{"name":`, 400, "not valid JSON"},
			{"POST /agents", `[]`, 400, "must be a JSON object"},
			{"POST /agents", `{"name":"a","urlkey":true}`, 400, `\"urlkey\" is unknown`},
			{"POST /agents", `{"name":7}`, 400, `\"name\" has the wrong type`},
			{"POST /agents", `{"name":"a","servers":"sample-shop"}`, 400, `must be an array.","field":"servers"`},
			{"POST /agents", `{"name":"a","url_key":"yes"}`, 400, `must be true or false.","field":"url_key"`},
			{"POST /agents", `{"title":"a"}`, 400, `"field":"title"`},
			{"POST /servers", `{"headers":["X-Key: secret"]}`, 400, "must be an object"},
			{"POST /agents", `{"name":"a\u0000"}`, 422, "plain text"},
			{"POST /agents", ``, 422, "name is missing"},
			{"POST /servers", `{"name":"a","url":"npx some-server"}`, 422, "a command"},
			{"POST /servers", `{"name":"a","url":"http://localhost:1","headers":{"Host":"b"}}`, 422, "belongs to the protocol"},
			{"PUT /servers/sample-shop/policy", "tools:\n  a: {acton: deny}", 422, `"problems":[{"line":2,"column":7,`},
			{"PUT /servers/sample-shop/policy", strings.Repeat("#", 2<<20), 422, "limit"},
			{"PUT /servers/sample-shop/policy", strings.Repeat("#", 8<<20), 413, "larger than the limit"},
			{rule, `{"action":"block"}`, 422, "The action must be"},
			{rule, `{"action":"allow","rate_limit":{"max":0,"window":"minute"}}`, 422, "at least 1"},
			{"GET /audit?verdict=denied", "", 422, "The verdict must be"},
			{"GET /audit?outcome=fine", "", 422, "must be ok, tool_error, "},
			{"GET /audit?category=delete", "", 422, "destructive or financial."},
			{"GET /audit?from=24h&until=7d", "", 422, `no record could match.","field":"until"`},
			{"GET /audit?verdit=deny", "", 400, `\"verdit\" is unknown`},
			{"GET /audit?limit=many", "", 400, "limit must be a whole number"},
			{"GET /audit?tool=%00", "", 400, "NUL"},
			{"GET /approvals?status=open", "", 422, "The status must be"},
			{"GET /no-such-route", "", 404, "nothing here"},
			{"GET /server/sample-shop", "", 404, "no such route"},
			{"GET /servers/no-such-server", "", 404, "may have been deleted"},
		} {
			v.api(bad.route, bad.body).is(bad.status).has(`{"error":{"message":`, bad.message)
		}
		v.api("GET /servers/sample-shop/policy", "").has("recommended policy")
		v.key = agent.Token
		v.api("GET /servers", "").is(http.StatusUnauthorized).has("agent's token")
	})
}

func TestAuditPagesThroughEveryMatchOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		for range 5 {
			v.call(agent.Token, "list_orders", "{}")
			v.call(agent.Token, "no_such_tool", `{"n":9007199254740993}`)
		}
		var seqs []int64
		cursor := ""
		for more := true; more; more = cursor != "" {
			page := decoded[struct {
				Records []struct{ Seq int64 }
				Next    string `json:"next_cursor"`
			}](v.api("GET /audit?server=sample-shop&verdict=deny&limit=2&cursor="+cursor, "").has(`"outcome":"blocked"`,
				"9007199254740993"))
			for _, record := range page.Records {
				seqs = append(seqs, record.Seq)
			}
			cursor = page.Next
		}
		if want := []int64{10, 8, 6, 4, 2}; !slices.Equal(seqs, want) {
			t.Errorf("paging gave %v, want %v", seqs, want)
		}
		v.api("GET /audit?tool=list_orders&limit=1", "").has(`"seq":9`, `"verdict":"allow"`, `"rule":"/categories/read`, `"outcome":"ok"`)
	})
}

func TestRevokedAPIKeyStopsAtOnce(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	made := decoded[struct {
		ID  string
		Key string `json:"api_key"`
	}](v.api("POST /api-keys", `{"name":"Deploys"}`).is(http.StatusCreated))
	v.key = made.Key
	v.api("GET /api-keys", "").is(http.StatusOK).lacks(made.Key)
	v.api("DELETE /api-keys/"+made.ID, "").is(http.StatusNoContent)
	v.api("GET /team", "").is(http.StatusUnauthorized)
	v.visit(v.path("admin-log")).has("api_key.revoke", "API key Deploys")
}
