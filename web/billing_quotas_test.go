package web

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/billing"
	"toolgate/billing/stripetest"
	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/ops"
	"toolgate/web/ops/alerts/mailtest"
)

func TestCallsAreWarnedOfThenDeniedUntilAnUpgradeOrTheNextMonth(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		member := p.teammate("member@example.com", models.PlainMember)
		p.call(p.token, "delete_product", `{"product_id":"1"}`).has("Approval pending:")
		p.calls(freeCalls*8/10 - 1)
		p.isOn("free", "none").has(`"calls":{"used":7,"limit":10}`, `"warnings":[]`)
		p.calls(1)
		p.isOn("free", "none").has(`"calls":{"used":8,"limit":10}`, `"topic":"calls"`)
		member.visit(p.path("tools")).has("used 8 of the Free plan&#39;s 10 calls").lacks("Open billing")
		p.calls(2)
		p.isOutOfCalls().has("February 1, 2030", `"retry_after"`).lacks("after the wait")
		p.billingPage().has("10 of 10")
		p.visit(p.path()).has("used up, so calls are denied until February 1, 2030", "Open billing")

		other := p.replica()
		other.isOutOfCalls()
		p.buy("team")
		other.calls(1)
		p.becomes("canceled")
		other.isOutOfCalls()

		_, ends := billing.Month(p.clock.Now())
		other.clock.Advance(ends.Sub(p.clock.Now()) - time.Microsecond)
		other.isOutOfCalls()
		other.clock.Advance(time.Microsecond)
		other.calls(freeCalls)
		other.isOutOfCalls()
	})
}

func TestRacingRequestsTakeExactlyThePlansRoom(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		replicas := []payer{p, p.replica()}
		remote := newRemote(t, "get_note")
		var calls, servers, invitations atomic.Int64
		var racers sync.WaitGroup
		for i := range 2 * freeCalls {
			racers.Go(func() {
				at := replicas[i%2]
				if !strings.Contains(at.listOrders(p.token).body, "Policy violation") {
					calls.Add(1)
				}
				if at.register(fmt.Sprint("Notes ", i), remote).status != http.StatusPaymentRequired {
					servers.Add(1)
				}
				if at.api("POST /invitations", fmt.Sprintf(`{"email":"guest%d@example.com"}`, i)).status != http.StatusPaymentRequired {
					invitations.Add(1)
				}
			})
		}
		racers.Wait()
		if calls.Load() != freeCalls || servers.Load() != 5 || invitations.Load() != 2 {
			t.Errorf("%d calls, %d servers and %d invitations got through", calls.Load(), servers.Load(), invitations.Load())
		}
	})
}

func TestADowngradedTeamKeepsEverythingButCannotAddMore(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	remote := newRemote(t, "get_note")
	p.buy("team")
	for i := range 6 {
		p.register(fmt.Sprint("Notes ", i), remote).is(http.StatusCreated)
	}
	resting := p.addMember(models.Viewer)
	leaving := p.addMember(models.Viewer)
	member := p.teammate("member@example.com", models.PlainMember)
	late := with(p.invite("late@example.com", models.Viewer), "password", testPassword)
	p.becomes("canceled")

	p.visit(p.path()).has("has 6 servers and the Free plan includes 5", "has 4 members and the Free plan includes 3")
	p.visit(p.path("tools")).lacks("Free plan includes")
	member.callAt("notes-5", member.agentToken("Own"), "get_note", "{}").is(http.StatusOK).has(`"result"`).lacks("Policy violation")
	p.register("One more", remote).is(http.StatusPaymentRequired).has("The Free plan includes 5 servers, and the team has 6")
	p.submit(p.path("servers"), fields("url", remote.url, "name", "Typed name")).
		is(http.StatusPaymentRequired).
		has("The Free plan includes 5 servers", "Typed name")
	p.api("DELETE /servers/sample-shop", "").is(http.StatusNoContent)
	p.api("POST /servers", `{"sample":true}`).is(http.StatusCreated)
	p.submit(p.path("settings", "invitations"), fields("email", "more@example.com")).
		is(http.StatusPaymentRequired).
		has("has 4 and has invited 1 more", "more@example.com")
	p.nobody().submit("/invitations/signup", late).is(http.StatusPaymentRequired).has("The Free plan includes 3 members")

	p.api("POST /members/"+resting.ID+"/suspend", "").is(http.StatusNoContent)
	p.api("POST /members/"+resting.ID+"/reinstate", "").is(http.StatusPaymentRequired)
	p.api("DELETE /members/"+leaving.ID, "").is(http.StatusNoContent)
	p.nobody().submit("/invitations/signup", late).leadsTo(p.path()) // the refusal did not spend the link
}

// keeps runs the jobs, and checks how many records are left.
func (p payer) keeps(want int) {
	p.t.Helper()
	p.ledger.Flush(p.t.Context(), p.actor.Team.ID)
	if p.ops.Subscriptions.Billed() {
		must(p.t, p.ops.Subscriptions.ReviewPlans(p.t.Context()))
	}
	must(p.t, p.ops.Audit.PruneRecords(p.t.Context()))
	if got := len(p.seqs("")); got != want {
		p.t.Fatalf("%d records are left, want %d", got, want)
	}
}

func TestHistoryShortensOnlyThirtyDaysAfterItsWarning(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		p.calls(1)
		p.keeps(1)
		p.isOn("free", "none").has(`"history_days":7`, `"warnings":[]`)
		p.wait(7*day + time.Second)
		p.keeps(0)

		p.buy("team")
		p.calls(2)
		p.wait(20 * day)
		p.becomes("canceled")
		p.visit(p.path("audit")).has("From February 28, 2030, older records will be deleted")
		p.wait(billing.HistoryNotice - time.Second)
		p.keeps(2)
		p.buy("team")
		p.wait(day)
		p.keeps(2)

		p.becomes("past_due")
		p.wait(billing.Grace)
		p.keeps(2) // the notice starts here, with no word from Stripe
		p.wait(20 * day)
		p.calls(1)
		p.keeps(3)
		p.wait(10 * day)
		p.keeps(0)
		p.api("GET /audit/verify", "").is(http.StatusOK).has(`"ok":true`)
	})
}

func TestTheShorterOfATeamsOwnPeriodAndItsPlansApplies(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		p.api("PATCH /team/keeping", `{"retention_days":30}`).is(http.StatusOK)
		p.wait(models.ShorteningDelay)
		p.isOn("free", "none").has(`"history_days":7,`)
		p.visit(p.path("settings")).has("keeps records for 7 days at most")
		p.buy("team")
		p.isOn("team", "active").has(`"history_days":30,`)
	})
}

func TestTurningBillingOnWarnsBeforeOldRecordsGo(t *testing.T) {
	config := storetest.SQLite(t)
	owner := newSite(t, config).member("owner@example.com", "Acme")
	p := payer{owner, stripetest.New(t), config, owner.withShop("Bot").Token}
	for range 2 {
		p.calls(2)
		p.wait(400 * day)
		p.keeps(2)

		p = p.replica()
		p.keeps(2)
		p.visit(p.path()).has("The Free plan keeps 7 days of history")
		p.wait(billing.HistoryNotice - time.Second)
		p.keeps(2)
		p.wait(time.Second)
		p.keeps(0)

		p = p.elsewhere()
		must(t, p.ops.Subscriptions.LiftPlans(t.Context()))
	}
}

func TestEachWarningIsMailedOnceToOwners(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		box := mailtest.New(t)
		p := newPayer(t, config, mailTo(box))
		other := p.elsewhere(mailTo(box), billedBy(p.stripe), fewCalls)
		mailed := func(words string, want int) {
			t.Helper()
			p.ledger.Flush(t.Context(), p.actor.Team.ID)
			must(t, p.ops.Subscriptions.ReviewPlans(t.Context()))
			must(t, other.ops.Subscriptions.ReviewPlans(t.Context()))
			for got := 0; ; got++ {
				letter, found := box.Take("owner@example.com", words)
				if !found && got == want {
					return
				}
				if !found || letter.Link() != origin+p.path("settings", "billing") {
					t.Fatalf("got %d letters with %q, want %d; the last is %+v", got, words, want, letter)
				}
			}
		}
		p.calls(8)
		mailed("running out", 0) // the address is not confirmed
		p.confirmed(box)
		unreachable := p.elsewhere(mailTo(box), billedBy(p.stripe), fewCalls,
			func(_ *proxy.Config, settings *ops.Settings) { settings.Mailer.Host = "" })
		if unreachable.ops.Subscriptions.ReviewPlans(t.Context()) == nil {
			t.Error("the job hid the mail server's failure")
		}
		mailed("running out", 1)
		p.calls(1)
		mailed("running out", 0)
		p.calls(1)
		mailed("used up", 1)
		p.buy("team")
		p.becomes("past_due")
		mailed("A payment failed", 1)
		p.becomes("canceled")
		mailed("will be shortened", 1)
	})
}

func TestWithoutStripeNothingIsLimitedOrShown(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.calls(freeCalls)
	p = p.elsewhere()
	p.calls(1)
	remote := newRemote(t, "get_note")
	for i := range 6 {
		p.register(fmt.Sprint("Notes ", i), remote).is(http.StatusCreated)
		p.invite(fmt.Sprintf("guest%d@example.com", i), models.Viewer)
	}
	p.wait(8 * day)
	p.keeps(freeCalls + 1)
	for _, page := range []answer{
		p.nobody().visit("/"),
		p.visit(p.path()),
		p.visit(p.path("settings")),
		p.visit(p.path("settings", "members")),
		p.api("GET /openapi.json", ""),
	} {
		page.is(http.StatusOK).lacks("illing", " plan", "Plans", "Stripe")
	}
	p.visit(p.path("settings", "billing")).is(http.StatusNotFound)
	p.api("GET /billing", "").is(http.StatusNotFound)
	p.deliver(stripetest.Event("{}")).is(http.StatusNotFound)
}

func TestTheFrontPageOffersWhatThisToolgateHas(t *testing.T) {
	open := newFullSite(t, storetest.SQLite(t))
	open.nobody().
		visit("/").
		is(http.StatusOK).
		has(`href="/signup"`, `action="/catalog"`, "10,000 calls a month", "5 servers", "3 members", "7 days of history")
	open.member("owner@example.com", "Acme").visit("/").leadsTo("/t/acme")
	closed := newSite(t, storetest.SQLite(t), func(_ *proxy.Config, settings *ops.Settings) { settings.SignUpOpen = false })
	closed.nobody().visit("/").is(http.StatusOK).has(`href="/login"`, "invitation").lacks("/signup")
}
