package web

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

func TestFiltersNameWhatIsGoneAndANewServerInheritsNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		leaver := v.teammate("leaver@example.com", models.PlainMember)
		desk := leaver.newAgent(`{"name":"Desk"}`)
		leaver.call(desk.Token, "list_orders", "{}")
		oldServer := v.tool("sample-shop", "list_orders").ServerID
		v.api("DELETE /servers/sample-shop", "")
		leaver.visit(v.path("audit")).has(oldServer, "Desk").lacks("Laptop")
		v.api("DELETE /members/"+leaver.actor.Member.ID, "")
		v.visit(v.path("audit")).has("Desk (revoked)", "leaver@example.com (former)", `value="`+oldServer+`">sample-shop (removed 2030`)
		v.api("GET /audit?server=sample-shop", "").has(`"seq":1`)

		v.api("POST /servers", `{"sample":true}`).is(http.StatusCreated)
		v.visit(v.path("tools", v.tool("sample-shop", "list_orders").ID)).lacks("Desk")
		v.call(agent.Token, "list_orders", "{}")
		for query, want := range map[string]int64{
			"server=sample-shop": 2, "server=" + oldServer: 1, "agent=desk": 1, "member=leaver@example.com": 1,
		} {
			if got := v.seqs(query); !slices.Equal(got, []int64{want}) {
				t.Errorf("%s found %v", query, got)
			}
		}
		v.visit(v.path("audit")+"?agent=desk&server="+oldServer).has(desk.ID+`" selected`, oldServer+`" selected`)
	})
}

func TestARecordNamesThePolicyThatDecided(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	v.api("PUT /servers/sample-shop/policy", "default: allow\ntools:\n  noop: {action: require_approval}").is(http.StatusOK)
	v.api("PUT /baseline", "default: allow\ntools:\n  list_orders: {action: deny}").is(http.StatusOK)
	v.call(agent.Token, "noop", "{}")
	v.visit(v.path("approvals", v.newestPending())).has("The server&#39;s policy, version 2, line 3", "/versions/2#L3")
	v.call(agent.Token, "list_orders", "{}")
	v.visit(v.path("audit", "2")).has("The team&#39;s baseline, version 1, line 3")

	v.api("POST /servers/sample-shop/policies", `{"name":"strict"}`).is(http.StatusCreated)
	v.api("PUT /servers/sample-shop/policies/strict/assignments", `{"agents":["`+agent.ID+`"]}`).is(http.StatusOK)
	v.call(agent.Token, "list_products", "{}")
	v.visit(v.visit(v.path("audit", "3")).found(`href="([^"#]+)[^"]*">The named policy “strict”, version 1`)).is(http.StatusOK)
	v.api("DELETE /servers/sample-shop", "")
	v.visit(v.path("audit", "3")).has("A policy that has since been deleted")
}

func TestAnEchoedSecretIsNeverStored(t *testing.T) {
	const secret = "tr0ub4dor&three"
	v := newSite(t, storetest.SQLite(t), alertsToLoopback).member("owner@example.com", "Acme")
	server := upstreamtest.Start(t, upstreamtest.Legacy, upstreamtest.Tool("login"))
	v.api("POST /servers", `{"name":"db","url":"`+server.URL+`"}`).is(http.StatusCreated)
	v.api("PUT /servers/db/policy", "default: deny\ntools:\n  login: {action: allow}").is(http.StatusOK)
	server.On("tools/call", func(x *upstreamtest.Exchange) { x.Fail(http.StatusOK, -32602, "cannot log in with "+secret) })
	agent := v.newAgent(`{"name":"Laptop"}`)
	siem := v.newReceiver("webhook", `["records"]`)

	v.callAt("", agent.Token, "db__login", `{"pass":"`+secret+`"}`).has("tr0ub4dor")
	v.rpc("db", agent.Token, "resources/read", `{"uri":"postgres://app:`+secret+`@db/shop"}`).has("Policy violation")
	v.rpc("", agent.Token, "resources/read", `{"uri":"postgres://app:`+secret+`@db/shop"}`)
	v.runAlertJobs()
	v.api("GET /audit/export?format=csv", "").has("cannot log in with [masked]", "postgres://app:[masked]@db").lacks("tr0ub4dor")
	if streamed := siem.got("records.batch")[0].body; strings.Contains(streamed, "tr0ub4dor") {
		t.Errorf("the stream has the secret: %s", streamed)
	}
}

func TestTheAdminLogKeepsDetailsFiltersAndRecordsExports(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		long := strings.Repeat("detail ", 1000) + "Ärger am Ende"
		must(t, v.store.Write(t.Context(), v.actor.Team.ID, func(tx *models.TeamTx) error {
			return tx.LogAdminEvent(models.AdminEvent{Actor: "gone@example.com", Action: "agent.update", After: long})
		}))
		for _, query := range []string{"q=%C3%A4rger", "actor=gone@example.com", "action=agent.update"} {
			v.visit(v.path("admin-log")+"?"+query).has(long, "1 change")
			v.api("GET /admin-log?"+query, "").has(long, `"next_cursor":""`).lacks("Key of")
		}
		v.api("GET /admin-log/export?action=agent.update", "").has(long, `"filtered":true`).lacks("Key of")
		v.visit(v.path("admin-log") + "?from=2031-01-01").has("No change matches")
		v.visit(v.path("admin-log") + "?from=soon").is(422).has("must be a time")

		for dashboard, action := range map[string]string{
			"audit/export?verdict=deny": "audit.export", "admin-log/export": "admin_log.export", "audit/access": "access.export",
		} {
			v.visit(v.path() + "/" + dashboard).is(http.StatusOK)
			v.api("GET /"+strings.Replace(dashboard, "audit/access", "access/export", 1), "").is(http.StatusOK)
			v.api("GET /admin-log?action="+action, "").has(`"via":"dashboard"`, "Key of Acme")
		}
		v.api("GET /admin-log?action=audit.export", "").has(`only verdict \"deny\"`)
		v.api("GET /admin-log/verify", "").has(`"ok":true`)
	})
}
