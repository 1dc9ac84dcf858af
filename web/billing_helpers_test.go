package web

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/billing/stripetest"
	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/ops"
)

const (
	day = 24 * time.Hour
	// freeCalls stands in for the free plan's quota, so that tests can use it up.
	freeCalls = 10
)

var billingArea = area{
	public: []string{"POST " + stripeWebhookPath, "GET /api/v1/plans"},
	needs: map[string]models.Permission{
		"GET /t/:team/settings/billing":           models.ManageTeam,
		"GET /t/:team/settings/billing/return":    models.ManageTeam,
		"GET /api/v1/billing":                     models.ManageTeam,
		"POST /api/v1/billing/sync":               models.ManageTeam,
		"POST /t/:team/settings/billing/checkout": models.ManageBilling,
		"POST /t/:team/settings/billing/portal":   models.ManageBilling,
		"POST /api/v1/billing/checkout":           models.ManageBilling,
		"POST /api/v1/billing/portal":             models.ManageBilling,
	},
}

func billedBy(stripe *stripetest.Stripe) func(*proxy.Config, *ops.Settings) {
	return func(_ *proxy.Config, settings *ops.Settings) { settings.Billing = new(stripe.Settings()) }
}

func fewCalls(_ *proxy.Config, settings *ops.Settings) { settings.Billing.Plans[0].Calls = freeCalls }

// newFullSite has the routes of billing too, for the tests that walk them all.
func newFullSite(t testing.TB, config models.Config) *testSite {
	return newSite(t, config, billedBy(stripetest.New(t)))
}

// payer is the owner of a team on a Toolgate that sells plans.
type payer struct {
	*visitor
	stripe *stripetest.Stripe
	config models.Config
	token  string
}

func newPayer(t *testing.T, config models.Config, adjust ...func(*proxy.Config, *ops.Settings)) payer {
	stripe := stripetest.New(t)
	s := newSite(t, config, append(adjust, billedBy(stripe), fewCalls)...)
	stripe.UseClock(s.clock.Now)
	owner := s.member("owner@example.com", "Acme")
	return payer{owner, stripe, config, owner.withShop("Bot").Token}
}

func eachPayer(t *testing.T, test func(*testing.T, payer)) {
	storetest.Each(t, func(t *testing.T, config models.Config) { test(t, newPayer(t, config)) })
}

// elsewhere is the same owner at another process on the same database, at the same time.
func (p payer) elsewhere(adjust ...func(*proxy.Config, *ops.Settings)) payer {
	owner := *p.visitor
	owner.testSite = newSite(p.t, p.config, adjust...)
	owner.clock.Advance(p.clock.Now().Sub(owner.clock.Now()))
	p.visitor = &owner
	return p
}

func (p payer) replica() payer { return p.elsewhere(billedBy(p.stripe), fewCalls) }

// wait lets time pass, and signs in again since that may have lapsed.
func (p payer) wait(span time.Duration) {
	p.clock.Advance(span)
	again := p.signedInAs(p.actor.Member.Email)
	p.cookies = again.cookies
	p.csrf = again.csrf
}

func (p payer) checkout(plan string) answer {
	return p.api("POST /billing/checkout", fmt.Sprintf(`{"plan":%q}`, plan))
}

func (a answer) stripePage() string {
	a.t.Helper()
	return decoded[struct{ URL string }](a.is(http.StatusOK)).URL
}

func (p payer) buy(plan string) {
	p.t.Helper()
	p.stripe.Confirm(p.checkout(plan).stripePage())
	p.hears(p.stripe.Events()...)
	p.isOn(plan, "active")
}

func (p payer) post(event stripetest.Event, signature string) answer {
	request := p.nobody().request(http.MethodPost, stripeWebhookPath, bytes.NewReader(event))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Stripe-Signature": {signature}}
	return p.nobody().send(request)
}

func (p payer) deliver(event stripetest.Event) answer {
	return p.post(event, event.Signature(stripetest.WebhookSecret, time.Now()))
}

func (p payer) hears(events ...stripetest.Event) {
	p.t.Helper()
	for _, event := range events {
		p.deliver(event).is(http.StatusOK)
	}
}

func (p payer) becomes(status string) {
	p.t.Helper()
	p.stripe.SetStatus(status)
	p.hears(p.stripe.Events()...)
}

func (p payer) isOn(plan, status string) answer {
	p.t.Helper()
	return p.api("GET /billing", "").is(http.StatusOK).has(fmt.Sprintf(`{"plan":%q,"status":%q`, plan, status))
}

func (p payer) billingPage() answer { return p.visit(p.path("settings", "billing")).is(http.StatusOK) }

// comesBack follows the URL to which Stripe sends the browser.
func (p payer) comesBack(url string) answer {
	p.t.Helper()
	return p.follow(p.visit(strings.TrimPrefix(url, origin)))
}

func (p payer) calls(n int) {
	p.t.Helper()
	for range n {
		p.listOrders(p.token).is(http.StatusOK).lacks("Policy violation")
	}
}

func (p payer) isOutOfCalls() answer {
	p.t.Helper()
	return p.listOrders(p.token).has("Policy violation:", "Free plan", `"rule":"quota"`)
}

func (p payer) planChanges() int {
	return strings.Count(p.api("GET /admin-log", "").body, `"plan.change"`)
}
