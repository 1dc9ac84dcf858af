package main

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"toolgate/billing"
	"toolgate/proxy/site"
	"toolgate/proxy/upstream"
	"toolgate/web/ops"
)

// billingFlags turn on plans, which are sold through Stripe.
type billingFlags struct {
	StripeKey           string   `placeholder:"KEY" help:"The Stripe secret or restricted key. Without one, billing is off and there are no quotas."`
	StripeWebhookSecret string   `placeholder:"SECRET" help:"The signing secret of the webhook that points at PUBLIC_URL/stripe/webhook."`
	StripeTeamPrice     []string `placeholder:"ID" help:"The Team plan's price id, then any earlier ones that subscribers still pay."`
	StripeBusinessPrice []string `placeholder:"ID" help:"The same for the Business plan."`
	StripeAPIURL        string   `name:"stripe-api-url" placeholder:"URL" help:"Use this URL for Stripe's API, for tests."`
}

func (f billingFlags) applyTo(settings *ops.Settings, site site.Site) error {
	prices := slices.Concat(f.StripeTeamPrice, f.StripeBusinessPrice)
	if f.StripeKey == "" && f.StripeWebhookSecret == "" && len(prices) == 0 {
		return nil
	}
	switch {
	case !strings.HasPrefix(f.StripeKey, "sk_") && !strings.HasPrefix(f.StripeKey, "rk_"):
		return errors.New("billing needs --stripe-key, a secret key (sk_…) or a restricted one (rk_…)")
	case !strings.HasPrefix(f.StripeWebhookSecret, "whsec_"):
		return errors.New("--stripe-key needs --stripe-webhook-secret, the webhook's signing secret (whsec_…)")
	case len(f.StripeTeamPrice) == 0 || len(f.StripeBusinessPrice) == 0:
		return errors.New("--stripe-key needs both --stripe-team-price and --stripe-business-price")
	case site.PublicURL == "" && !site.Local:
		return errors.New("--stripe-key needs --public-url, to which Stripe sends people back")
	}
	for i, price := range prices {
		if price == "" || strings.HasPrefix(price, "prod_") || strings.ContainsAny(price, " /") || slices.Contains(prices[:i], price) {
			return fmt.Errorf("--stripe-team-price and --stripe-business-price take ids of prices (price_…), each once, and not %q", price)
		}
	}
	if api, err := url.Parse(f.StripeAPIURL); f.StripeAPIURL != "" && (err != nil || !isSecureOrLocal(api)) {
		return errors.New("--stripe-api-url must be an https URL, or an http one on loopback")
	}
	settings.Billing = &billing.Settings{Key: f.StripeKey, WebhookSecret: f.StripeWebhookSecret, APIURL: f.StripeAPIURL,
		Plans: billing.StandardPlans(f.StripeTeamPrice, f.StripeBusinessPrice)}
	return nil
}

// isSecureOrLocal reports whether a secret may be sent to an address.
func isSecureOrLocal(address *url.URL) bool {
	return address.Host != "" && (address.Scheme == "https" || (address.Scheme == "http" && upstream.IsLoopbackHost(address.Hostname())))
}
