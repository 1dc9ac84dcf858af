package web

import (
	"html"
	"net/http"
	"net/url"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/views"
	"toolgate/web/ops/alerts/mailtest"
)

func TestEachRecipientIsMailedOnceAndTheSkippedAreNamed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		box := mailtest.New(t)
		v := newSite(t, config, mailTo(box)).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		refused := v.addMember(models.Viewer).ID
		v.addMember(models.Viewer)
		storetest.Exec(t, config, "UPDATE users SET verified = 1 WHERE email <> 'owner@example.com'")
		members, err := v.ops.Members.Members(t.Context(), v.actor)
		must(t, err)
		form := fields("name", "Mail", "kind", "email", "events", "approvals")
		var bad, good string
		for _, member := range members {
			form.Add("recipients", member.Email)
			if member.ID == refused {
				bad = member.Email
			} else if member.ID != v.actor.Member.ID {
				good = member.Email
			}
		}
		v.follow(v.submit(v.path("alerts", "new"), form)).has("Gets no mail for now: address not confirmed")
		mailed := func(to string, want bool) {
			t.Helper()
			if _, got := box.Take(to, "wants to call"); got != want {
				t.Errorf("%s was mailed: %v, want %v", to, got, want)
			}
		}

		box.Unknown.Store(&bad)
		v.call(agent.Token, "delete_product", "{}")
		v.runAlertJobs()
		mailed(good, true)
		v.visit(v.path("alerts")).has(">failing<", "code 550 for "+bad, "Skipped owner@example.com (address not confirmed)")
		box.Unknown.Store(nil)
		v.after(time.Minute)
		mailed(bad, true)
		mailed(good, false)
		retry := "POST /alerts/deliveries/" + v.api("GET /alerts/deliveries?status=partial", "").found(`"id":"([^"]+)"`) + "/retry"

		storetest.Exec(t, config, "UPDATE users SET verified = 1")
		v.api(retry, "")
		v.runAlertJobs()
		mailed("owner@example.com", true)
		mailed(good, false)
		v.visit(v.path("alerts")).has(">delivered<").lacks("failing")
		v.api(retry, "").is(http.StatusConflict).has("already reached")
	})
}

func TestNoAlertGoesOutForASettledRequest(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, _ models.Config) {
		r := v.newReceiver("webhook", `["approvals"]`)
		r.answers(http.StatusServiceUnavailable)
		v.call(token, "delete_product", "{}")
		v.runAlertJobs()
		id := r.got("approval.requested")[0].header.Get("Webhook-Id")
		v.api("GET /alerts/channels", "").has("answered 503")
		v.api("POST /approvals/"+v.newestPending()+"/reject", "").is(http.StatusOK)
		v.api("POST /alerts/deliveries/"+id+"/retry", "").is(http.StatusConflict).has("no longer waiting")
		v.after(time.Minute)
		r.got()
		v.visit(v.path("alerts")).has(">stopped<", "no longer waiting", ">failing<").lacks("Retry")
	})
}

func TestAStaleChannelFormChangesOnlyWhatItsUserChanged(t *testing.T) {
	v := newSite(t, storetest.SQLite(t), alertsToLoopback).member("owner@example.com", "Acme")
	r := v.newReceiver("webhook", `["approvals","tools"]`)
	page := v.path("alerts", "channels", r.ID)
	shown := html.UnescapeString(v.visit(page).found(`name="shown" value="([^"]*)"`))
	v.api("PATCH /alerts/channels/"+r.ID, `{"name":"SIEM","events":["approvals","records"]}`).is(http.StatusOK)
	v.follow(v.submit(page, url.Values{views.ShownField: {shown}, "name": {"Hook"}, "events": {"tools", "budgets"}}))
	v.api("GET /alerts/channels/"+r.ID, "").has(`"name":"SIEM"`, `"events":["budgets","records"]`)

	v.follow(v.submit(page+"/delete", nil))
	v.submit(page+"/delete", nil).is(http.StatusNotFound).has("already been deleted")
	v.visit(page).is(http.StatusNotFound).has("already been deleted")
}
