package web

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/billing"
	"toolgate/billing/stripetest"
	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/ops"
)

func TestAPlanIsBoughtChangedAndCancelled(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		must(t, p.ops.Subscriptions.FollowStripe(t.Context()))
		p.billingPage().has("Free plan", "Upgrade to Team", "49 USD", "299.50 USD").lacks("Cards, invoices")
		p.api("POST /billing/portal", "").is(http.StatusConflict)
		p.checkout("free").is(http.StatusUnprocessableEntity)
		p.checkout("gold").is(http.StatusUnprocessableEntity).has("team or business")

		leaving := p.submit(p.path("settings", "billing", "checkout"), fields("plan", "team")).is(http.StatusOK)
		page := strings.TrimPrefix(leaving.header.Get("Refresh"), "0; url=")
		p.comesBack(p.path("settings", "billing", "return")).has("Free plan") // coming back is not paying
		p.comesBack(p.stripe.Confirm(page)).has("Team plan", "Renews on February 1, 2030")
		p.hears(p.stripe.Events()...)
		if p.planChanges() != 1 {
			t.Errorf("the admin log has %d changes of plan", p.planChanges())
		}

		p.checkout("team").is(http.StatusConflict).has("this plan already")
		p.buy("business")
		p.buy("team")
		if all := p.stripe.Subscriptions(); len(all) != 1 {
			t.Errorf("changing plans made subscriptions: %+v", all)
		}

		p.comesBack(p.stripe.Confirm(p.api("POST /billing/portal", "").stripePage())).
			has("keeps this plan until February 1, 2030", "Keep this plan")
		p.wait(stripetest.Period - time.Second)
		p.isOn("team", "cancelling")
		p.calls(freeCalls)
		p.calls(1)
		p.clock.Advance(time.Second)
		p.isOn("free", "none")
		p.isOutOfCalls()
		p.becomes("canceled")
		p.buy("business")
		if p.stripe.Customers() != 1 {
			t.Error("subscribing again made another customer")
		}
	})
}

func TestAFailedPaymentHasAGracePeriodThatEndsOnEveryReplica(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		p.buy("team")
		p.becomes("past_due")
		p.visit(p.path("agents")).has("Unless it is paid by January 16, 2030")
		p.checkout("business").is(http.StatusConflict).has("overdue")
		p.billingPage().has("Cancel the subscription").lacks("Change to Business", "Keep this plan")
		p.wait(billing.Grace - time.Second)
		p.becomes("unpaid") // more bad news does not start the period again
		p.isOn("team", "past_due")
		other := p.replica()
		other.calls(freeCalls + 1)

		p.clock.Advance(time.Second)
		other.clock.Advance(time.Second)
		p.isOn("free", "lapsed")
		other.isOutOfCalls()
		p.billingPage().has("on the Free plan until it is paid").lacks("Upgrade to")

		p.becomes("active")
		other.calls(1)
		p.isOn("team", "active").has(`"grace_ends":null`, `"warnings":[]`)
	})
}

func TestACancellationShowsWhileAPaymentIsOverdue(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.buy("team")
	p.becomes("past_due")
	p.comesBack(p.stripe.Confirm(p.api("POST /billing/portal", "").stripePage()))
	p.billingPage().has("is overdue", "Cancelled: the subscription ends on").lacks("Cancel the subscription")
	p.visit(p.path("agents")).has("The subscription is cancelled, and ends on")
}

func TestEventsMayComeInAnyOrderAndTwice(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.stripe.Confirm(p.checkout("team").stripePage())
	p.stripe.SetStatus("past_due")
	p.stripe.SetStatus("active")
	p.stripe.Change(func(s *stripetest.Subscription) { s.SetPrice(stripetest.BusinessPrice) })
	events := p.stripe.Events()
	slices.Reverse(events)
	for _, event := range slices.Concat(events, events) {
		p.hears(event)
		p.isOn("business", "active")
	}
	p.becomes("canceled")
	p.hears(events...)
	p.isOn("free", "none")
	if p.planChanges() != 2 {
		t.Errorf("the admin log has %d changes of plan", p.planChanges())
	}
}

func TestASlowReadingDoesNotUndoALaterOne(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		other := p.replica()
		p.stripe.Confirm(p.checkout("team").stripePage())
		p.stripe.DelayNextList(func() {
			p.stripe.SetStatus("canceled")
			if got := other.deliver(p.stripe.Events()[0]); got.status != http.StatusOK {
				t.Errorf("the later event gave %d", got.status)
			}
		})
		p.hears(p.stripe.Events()...)
		p.isOn("free", "none")
	})
}

func TestOnlyRecentSignedEventsAreTaken(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.stripe.Confirm(p.checkout("team").stripePage())
	event := p.stripe.Events()[0]
	for _, signature := range []string{
		"",
		event.Signature("whsec_other", time.Now()),
		event.Signature(stripetest.WebhookSecret, time.Now().Add(-time.Hour)),
		stripetest.Event("{}").Signature(stripetest.WebhookSecret, time.Now()),
	} {
		p.post(event, signature).is(http.StatusBadRequest)
	}
	p.deliver(stripetest.Event("not JSON")).is(http.StatusBadRequest)
	p.hears(stripetest.Event(`{"object":"v2.core.event"}`), stripetest.Event(`{"data":{"object":{"customer":null}}}`),
		stripetest.Event(`{"data":{"object":{"customer":"cus_other"}}}`))
	p.isOn("free", "none")

	p.stripe.SetDown(true)
	p.deliver(event).is(http.StatusServiceUnavailable)
	p.stripe.SetDown(false)
	p.hears(stripetest.Event(`{"data":{"object":{"object":"invoice","customer":{"id":"` + p.stripe.Subscriptions()[0].Customer + `"}}}}`))
	p.isOn("team", "active")
}

func TestReconcilingMendsAMissedEventOnOneReplica(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		p.stripe.Confirm(p.checkout("team").stripePage())
		must(t, p.ops.Subscriptions.FollowStripe(t.Context()))
		p.isOn("free", "none")
		p.clock.Advance(billing.ReconcileEvery)
		must(t, p.ops.Subscriptions.FollowStripe(t.Context()))
		p.isOn("team", "active")

		p.stripe.SetStatus("canceled")
		must(t, p.replica().ops.Subscriptions.FollowStripe(t.Context()))
		p.isOn("team", "active")
		p.clock.Advance(billing.ReconcileEvery)
		must(t, p.replica().ops.Subscriptions.FollowStripe(t.Context()))
		p.isOn("free", "none")
	})
}

func TestRacingClicksAndOldTabsCannotPayTwice(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		replicas := []payer{p, p.replica()}
		answers := make([]answer, 6)
		var clicks sync.WaitGroup
		for i := range answers {
			clicks.Go(func() { answers[i] = replicas[i%2].checkout("team") })
		}
		clicks.Wait()
		first := answers[0].stripePage()
		if slices.ContainsFunc(answers, func(a answer) bool { return a.stripePage() != first }) || p.stripe.Customers() != 1 {
			t.Fatalf("the clicks made %d customers, or different checkouts", p.stripe.Customers())
		}
		second := p.checkout("business").stripePage()
		if p.stripe.Confirm(first) != "" {
			t.Fatal("the first tab could still pay")
		}
		p.stripe.Confirm(second)
		p.checkout("business").is(http.StatusConflict) // although no event has come
		p.isOn("business", "active")
	})
}

func TestASecondSubscriptionIsCancelledWithCreditUnlessMadeByHand(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.buy("team")
	first := p.stripe.Subscriptions()[0]
	p.stripe.Subscribe(first.Customer, stripetest.TeamPrice, nil)
	p.stripe.Subscribe(first.Customer, stripetest.BusinessPrice, first.Metadata)
	p.hears(p.stripe.Events()...)
	p.isOn("business", "active")
	if all := p.stripe.Subscriptions(); all[0].Status != "canceled" || !all[0].Credited || all[1].Status != "active" ||
		all[2].Status != "active" {
		t.Errorf("got %+v", all)
	}
}

func TestAPaidSubscriptionOutlivesATrialOfALargerPlan(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.buy("team")
	p.stripe.Subscribe(p.stripe.Subscriptions()[0].Customer, stripetest.BusinessPrice, nil)
	p.becomes("trialing")
	p.isOn("business", "active")
	p.becomes("canceled")
	p.isOn("team", "active")
}

func TestAnOutdatedReadingCancelsNothing(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.buy("team")
	other := p.replica()
	p.stripe.Subscribe(p.stripe.Subscriptions()[0].Customer, stripetest.BusinessPrice, nil)
	p.stripe.DelayNextList(func() {
		p.stripe.SetStatus("canceled")
		if got := other.deliver(p.stripe.Events()[0]); got.status != http.StatusOK {
			t.Errorf("the later event gave %d", got.status)
		}
	})
	p.hears(p.stripe.Events()...)
	p.hears(p.stripe.Events()...)
	p.isOn("team", "active")
}

func TestACheckoutThatOutlastsItsPriceBuysItsPlan(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	page := p.checkout("team").stripePage()
	p.stripe.SetAmount("price_raised", 5900)
	later := p.elsewhere(billedBy(p.stripe), func(_ *proxy.Config, settings *ops.Settings) {
		settings.Billing.Plans = billing.StandardPlans([]string{"price_raised"}, []string{stripetest.BusinessPrice})
	})
	p.stripe.Confirm(page)
	later.hears(p.stripe.Events()...)
	later.isOn("team", "active")
	later.checkout("team").is(http.StatusConflict)
	later.buy("business")
}

func TestAnUnknownPriceNeitherBuysNorLosesAPlan(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.buy("team")
	p.stripe.Change(func(s *stripetest.Subscription) { s.SetPrice("price_retired") })
	p.hears(p.stripe.Events()...)
	p.isOn("team", "active")
	p.becomes("canceled")

	p.stripe.Subscribe(p.stripe.Subscriptions()[0].Customer, "price_retired", nil)
	events := p.stripe.Events()
	p.hears(events...)
	p.isOn("free", "none")
	p.elsewhere(billedBy(p.stripe), func(_ *proxy.Config, settings *ops.Settings) {
		settings.Billing.Plans = billing.StandardPlans([]string{stripetest.TeamPrice}, []string{stripetest.BusinessPrice, "price_retired"})
	}).hears(events...)
	p.isOn("business", "active")

	for _, status := range []string{"incomplete", "paused"} {
		p.becomes(status)
		p.isOn("free", "none")
	}
}

func TestADeletedCustomerIsForgottenButAnotherAccountsKeyChangesNothing(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.buy("team")
	astray := p.elsewhere(billedBy(stripetest.New(t)))
	astray.api("POST /billing/sync", "").is(http.StatusServiceUnavailable)
	astray.api("DELETE /team?confirm=acme", "").is(http.StatusServiceUnavailable).has("was not deleted")
	p.isOn("team", "active")

	p.stripe.DeleteCustomer(p.stripe.Subscriptions()[0].Customer)
	p.hears(p.stripe.Events()...)
	p.isOn("free", "none")
	p.buy("team")
}

func TestPagesOpenAndCallsPassWhileStripeIsDown(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.buy("team")
	must(t, p.ops.Subscriptions.FollowStripe(t.Context()))
	p.stripe.SetDown(true)
	p.clock.Advance(billing.ReconcileEvery)
	if p.ops.Subscriptions.FollowStripe(t.Context()) == nil {
		t.Error("the job hid Stripe's failure")
	}
	p.calls(freeCalls + 1)
	p.nobody().visit("/").is(http.StatusOK).has("49 USD")
	p.replica().nobody().visit("/").is(http.StatusOK).has("The price is shown at checkout")
	p.follow(p.submit(p.path("settings", "billing", "checkout"), fields("plan", "business"))).
		has("Team plan", "Nothing was changed or charged").
		lacks("The fake says")
	p.comesBack(p.path("settings", "billing", "return")).has("as soon as it answers")

	p.stripe.SetDown(false)
	p.stripe.SetAmount(stripetest.TeamPrice, 5900)
	must(t, p.ops.Subscriptions.FollowStripe(t.Context()))
	p.nobody().api("GET /plans", "").has(`"amount":5900`)
}

func TestDeletingATeamFirstEndsWhatCouldChargeIt(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		p.buy("team")
		p.api("DELETE /team?confirm=wrong", "").is(http.StatusUnprocessableEntity)
		p.stripe.SetDown(true)
		p.submit(p.path("settings", "delete"), fields("confirm", "acme")).is(http.StatusServiceUnavailable).has("The team was not deleted")
		p.stripe.SetDown(false)
		p.api("POST /billing/sync", "").is(http.StatusNoContent)
		p.isOn("team", "active")
		p.api("DELETE /team?confirm=acme", "").is(http.StatusNoContent)
		p.hears(p.stripe.Events()...)
		if p.stripe.Subscriptions()[0].Status != "canceled" {
			t.Error("the subscription outlived the team")
		}

		p.visitor = p.member("other@example.com", "Other")
		page := p.checkout("team").stripePage()
		p.api("DELETE /team?confirm=other", "").is(http.StatusNoContent)
		if p.stripe.Confirm(page) != "" {
			t.Error("a deleted team's checkout could be paid")
		}
		p.visit("/catalog/check").leadsTo(accountPath)
	})
}

func TestAnAdminSeesBillingButCannotPay(t *testing.T) {
	p := newPayer(t, storetest.SQLite(t))
	p.buy("team")
	p.teammate("admin@example.com", models.Admin).
		visit(p.path("settings", "billing")).
		has("Team plan", "Only an owner").
		lacks("billing/checkout", "billing/portal")
}

// https://github.com/TryGhost/Ghost/pull/29715
func TestAPlanIsBoughtFromAnAccountWithManagedPayments(t *testing.T) {
	eachPayer(t, func(t *testing.T, p payer) {
		p.stripe.TurnOnManagedPayments()
		p.buy("team")
		p.isOn("team", "active")
	})
}
