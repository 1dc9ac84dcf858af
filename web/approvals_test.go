package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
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
