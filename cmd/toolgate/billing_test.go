package main

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/billing/stripetest"
)

func stripeArgs(stripe *stripetest.Stripe) []string {
	return []string{"--stripe-api-url", stripe.URL, "--stripe-key", stripetest.Key, "--stripe-webhook-secret", stripetest.WebhookSecret,
		"--stripe-team-price", stripetest.TeamPrice, "--stripe-business-price", stripetest.BusinessPrice}
}

func (i *instance) hears(events []stripetest.Event) {
	i.t.Helper()
	for _, event := range events {
		request, err := http.NewRequestWithContext(i.t.Context(), http.MethodPost, i.url+"/stripe/webhook", bytes.NewReader(event))
		must(i.t, err)
		request.Header = http.Header{
			"Content-Type":     {"application/json; charset=utf-8"},
			"Stripe-Signature": {event.Signature(stripetest.WebhookSecret, time.Now())},
		}
		response, err := http.DefaultClient.Do(request)
		must(i.t, err)
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			i.t.Fatalf("the webhook gave %d", response.StatusCode)
		}
	}
}

func TestFromTheFrontPageToAPaidPlanInABrowser(t *testing.T) {
	stripe := stripetest.New(t)
	toolgate := start(t, stripeArgs(stripe)...)
	b := newBrowser(t)
	eventually(t, "the prices", func() bool {
		return bytes.Contains(team{instance: toolgate}.api(http.StatusOK, "GET /plans", ""), []byte(`"amount":29950`))
	})
	b.open(toolgate.url)
	b.sees("Decide what your AI agents may do", "49 USD", "10,000 calls a month")
	b.inspect("front")
	b.fill("[name=q]", "github")
	b.press("Search the catalogue")
	b.until("the catalogue", `location.pathname + location.search === "/catalog?q=github"`)

	acme := toolgate.signUp("owner@example.com")
	notes := newNotesServer(t)
	for i := range 4 {
		acme.api(http.StatusCreated, "POST /servers", strings.Replace(notes.spec(), `"name":"`, fmt.Sprintf(`"name":"%d `, i), 1))
	}
	b.signIn(toolgate.url, "owner@example.com")
	b.sees("4 of the Free plan's 5 servers")
	b.press("Open billing")
	b.sees("Free plan", "0 of 10,000")
	b.inspect("billing-free")

	atStripe := func(button string) {
		t.Helper()
		b.press(button)
		b.sees("Fake Stripe")
		b.press("Confirm")
	}
	atStripe("Upgrade to Team")
	b.sees("Team plan", "Renews on", "4 of 25")
	atStripe("Change to Business")
	b.sees("Business plan")
	b.inspect("billing-paid")

	stripe.SetStatus("past_due")
	toolgate.hears(stripe.Events())
	b.press("Billing")
	b.sees("A payment for the Business plan failed")
	b.inspect("billing-overdue")
	stripe.SetStatus("active")
	toolgate.hears(stripe.Events())
	b.press("Billing")
	atStripe("Cancel the subscription")
	b.sees("Cancelled. The team keeps this plan until")

	toolgate.stop()
	if log := toolgate.log.String(); strings.Contains(log, stripetest.Key) || strings.Contains(log, `"ERROR"`) {
		t.Errorf("the log has the key or an error:\n%s", log)
	}
}

func TestBadBillingSettingsStopTheStart(t *testing.T) {
	good := stripeArgs(stripetest.New(t))
	for flag, bad := range map[string]string{
		"--stripe-key": "pk_test_public", "--stripe-webhook-secret": "", "--stripe-team-price": "prod_team",
		"--stripe-business-price": stripetest.TeamPrice, "--stripe-api-url": "localhost"} {
		args := slices.Clone(good)
		args[slices.Index(args, flag)+1] = bad
		t.Run(flag, func(t *testing.T) {
			contains(t, refusalOf(t, command(t, append(args, "--addr", "127.0.0.1:0", "--data", t.TempDir())...)), flag)
		})
	}
}
