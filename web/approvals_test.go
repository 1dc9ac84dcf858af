package web

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/ops"
)

func TestInboxShowsUncutArgumentsAndSettlesOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		arguments := `{"product_id":"` + strings.Repeat("x", 40<<10) + `<b>\u202eEND"}`
		v.call(agent.Token, "delete_product", arguments).has("Approval pending:")
		id := v.newestPending()

		v.visit(v.path("approvals")).has("Read all 40 KiB").lacks("/approve")
		v.visit(v.path("approvals", id)).has("&lt;b&gt;⟨U+202E⟩END", "/approve", "critical", "/categories/destructive")
		v.visit(v.path("approvals", id, "approve")).is(http.StatusMethodNotAllowed)
		v.api("GET /approvals/"+id+"/approve", "").is(http.StatusMethodNotAllowed)
		v.api("GET /approvals/"+id, "").has(`"status":"pending"`, "END")

		v.submit(v.path("approvals", id, "approve"), url.Values{
			"grant":         {"on"},
			"grant_calls":   {"0"},
			"grant_minutes": {"60"},
			"note":          {"Typed note"},
		}).
			is(422).
			has("between 1 and 1000 calls", "Typed note")
		v.follow(v.submit(v.path("approvals", id, "reject"), url.Values{"note": {"Wrong product."}})).has("Rejected.")
		v.api("POST /approvals/"+id+"/approve", "").is(http.StatusConflict).has("was rejected by owner@example.com")
		v.call(agent.Token, "delete_product", arguments).has("Policy violation:", "Wrong product.")
		v.api("GET /audit?outcome=rejected", "").has("Rejected by owner@example.com: Wrong product.")
		v.api("GET /approvals/"+id, "").lacks("END")
	})
}

func TestOnlyTheNamedGroupApproves(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	v.api("PUT /servers/sample-shop/policy", "default: allow\ntools:\n  refund_order: {action: require_approval, approvers: finance}").
		is(http.StatusOK)
	v.call(agent.Token, "refund_order", `{"order_id":"o1"}`).has("Approval pending:")
	id := v.newestPending()
	v.api("POST /approvals/"+id+"/approve", "").is(http.StatusForbidden).has("group finance")
	v.follow(v.submit(v.path("settings", "members", v.actor.Member.ID, "groups"), url.Values{"groups": {"oncall, finance"}}))
	v.api("POST /approvals/"+id+"/approve", "").is(http.StatusOK)
	v.call(agent.Token, "refund_order", `{"order_id":"o1"}`).has(`"refunded_cents":2800`)
	v.api("GET /audit?verdict=allow", "").has(`"approver":"owner@example.com"`)
}

func TestGrantCoversFurtherCallsUntilRevoked(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	v.call(agent.Token, "delete_product", `{"product_id":"p1"}`)
	v.submit(v.path("approvals", v.newestPending(), "approve"), url.Values{"grant": {"on"}, "grant_calls": {"3"}, "grant_minutes": {"15"}})
	v.call(agent.Token, "delete_product", `{"product_id":"p2"}`).has("Pour-over kettle")
	v.visit(v.path("approvals")).has("2 of 3 calls")
	grant := decoded[struct{ Grants []struct{ ID string } }](v.api("GET /grants", "")).Grants[0]
	v.follow(v.submit(v.path("grants", grant.ID, "revoke"), nil)).lacks("Active grants")
	v.call(agent.Token, "delete_product", `{"product_id":"p3"}`).has("Approval pending:")
}

func TestAMemberListsOnlyTheirOwnRequests(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		owner := newSite(t, config).member("owner@example.com", "Acme")
		laptop := owner.withShop("Laptop")
		bot := owner.newAgent(`{"name":"Bot","team_owned":true}`)
		owner.call(laptop.Token, "refund_order", `{"order_id":"of-another"}`).has("Approval pending:")
		owner.api("POST /approvals/"+owner.newestPending()+"/approve", `{"grant_calls":2,"grant_minutes":60}`).is(http.StatusOK)
		owner.call(bot.Token, "refund_order", `{"order_id":"of-another"}`).has("Approval pending:")
		member := owner.teammate("member@example.com", models.PlainMember)
		member.visit(member.path("approvals")).is(http.StatusOK).has("Nothing is waiting").lacks("refund_order")

		member.call(member.newAgent(`{"name":"Desk"}`).Token, "delete_product", `{"product_id":"their-own"}`).has("Approval pending:")
		member.visit(member.path("approvals")).has("their-own").lacks("refund_order", "/approve")
		member.api("GET /approvals", "").is(http.StatusOK).has("their-own").lacks("refund_order")
		member.api("GET /approvals?status=approved", "").is(http.StatusOK).lacks("their-own", "refund_order")
		owner.api("GET /approvals?status=pending", "").has("their-own", "of-another")
	})
}

func TestApprovingNeverPromisesACallThatCannotRun(t *testing.T) {
	const held = "default: allow\ntools:\n  noop:\n    action: require_approval\n"
	for want, change := range map[string]func(v *visitor, agent agentKeys){
		"The policy does not allow": func(v *visitor, _ agentKeys) {
			v.api("PUT /servers/sample-shop/policy", held+"    when: [{if: args.n == 1, action: deny}]").is(http.StatusOK)
		},
		"hidden by policy": func(v *visitor, _ agentKeys) { v.api("PUT /baseline", "hide: noop").is(http.StatusOK) },
		"needs a new request": func(v *visitor, _ agentKeys) {
			v.api("PUT /servers/sample-shop/policy", held+"    approvers: finance").is(http.StatusOK)
		},
		"set to run unattended": func(v *visitor, agent agentKeys) {
			v.api("PATCH /agents/"+agent.ID, `{"unattended":true}`).is(http.StatusOK)
		},
		"exceeds the budget": func(v *visitor, _ agentKeys) {
			v.api("PUT /servers/sample-shop/policy", held+"    budget: {sum: args.n, max: 0.5, window: day}").is(http.StatusOK)
		},
	} {
		v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		v.api("PUT /servers/sample-shop/policy", held).is(http.StatusOK)
		v.call(agent.Token, "noop", `{"n":1,"password":"masked in the record"}`).has("Approval pending:")
		id := v.newestPending()
		v.visit(v.path("approvals")).lacks("cannot run")
		change(v, agent)
		v.visit(v.path("approvals")).has("cannot run", want)
		v.api("GET /approvals/"+id, "").has(`"obstacle"`, want)
		v.follow(v.submit(v.path("approvals", id, "approve"), nil)).has("Approved, but", want).lacks("runs now")
		v.call(agent.Token, "noop", `{"n":1,"password":"masked in the record"}`).has(proxy.DecisionKey)
	}
}

func TestAGrantReleasesWaitingCallsAndCountsThem(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		const held = "default: allow\ntools:\n  noop:\n    action: require_approval\n"
		v.api("PUT /servers/sample-shop/policy", held).is(http.StatusOK)
		call := func(n string) answer { return v.call(agent.Token, "noop", `{"n":`+n+`}`) }
		v.call(v.newAgent(`{"name":"Other"}`).Token, "noop", `{"n":0}`)
		v.clock.Advance(time.Second)
		var ids []string
		for _, n := range []string{"0", "1", "2", "3", "4"} {
			call(n)
			ids = append(ids, v.newestPending())
		}
		v.api("PUT /servers/sample-shop/policy", held+"    when: [{if: args.n == 1, action: deny}]").is(http.StatusOK)
		v.api("POST /approvals/"+ids[0]+"/approve", `{"grant_calls":2,"grant_minutes":60}`).has(`"released":2`)
		for _, n := range []string{"0", "2", "3"} {
			call(n).lacks("Approval pending:", "Policy violation:")
		}
		call("4").has("Approval pending:")
		v.api("GET /grants", "").has(`"grants":[]`)
		v.api("GET /audit/2", "").has(`"verdict":"require_approval"`, `"approver":"owner@example.com"`)
		if got := v.seqs("approver=owner@example.com&verdict=require_approval"); len(got) != 3 {
			t.Errorf("the approver's held calls are %v", got)
		}
		v.api("GET /audit/verify", "").has(`"ok":true`)

		call("5")
		v.follow(v.submit(v.path("approvals", ids[4], "approve"), fields("grant", "on", "grant_calls", "3", "grant_minutes", "15"))).
			has("also approved 1 waiting call", "2 of 3 calls")
		revoke := v.path("grants", v.api("GET /grants", "").found(`"id":"([^"]+)"`), "revoke")
		v.follow(v.submit(revoke, nil))
		call("5").has("Approval pending:")
		v.submit(revoke, nil).is(http.StatusNotFound).has("already been revoked")
	})
}

func TestAGrantRunsTheCallsThatAreHeldAtThatMoment(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		hold := func(config *proxy.Config, _ *ops.Settings) { config.Limits.ApprovalHold = time.Minute }
		v := newSite(t, config, hold).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		v.api("PUT /servers/sample-shop/policy", "default: require_approval").is(http.StatusOK)
		var calls sync.WaitGroup
		for _, n := range []string{"1", "1", "2", "3"} { // two of them share a request
			calls.Go(func() { v.call(agent.Token, "noop", `{"n":`+n+`}`).lacks(proxy.DecisionKey) })
		}
		eventually(t, "all four to be held", func() bool { return len(v.seqs("")) == 4 })
		v.api("POST /approvals/"+v.newestPending()+"/approve", `{"grant_calls":5,"grant_minutes":60}`).has(`"released":2`)
		calls.Wait()
		v.api("GET /grants", "").has(`"calls":5,"remaining":2`)
	})
}

func TestARequestThatAPauseCancelledSaysSo(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	v.call(v.withShop("Laptop").Token, "delete_product", "{}")
	id := v.newestPending()
	v.api("PUT /servers/sample-shop/mode", `{"mode":"paused"}`).is(http.StatusOK)
	v.submit(v.path("approvals", id, "approve"), nil).is(http.StatusConflict).has("no longer waiting", "The server was paused.")
}
