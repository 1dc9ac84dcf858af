package billing

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stripe/stripe-go/v76"
	portal "github.com/stripe/stripe-go/v76/billingportal/session"
	checkout "github.com/stripe/stripe-go/v76/checkout/session"
	"github.com/stripe/stripe-go/v76/customer"
	"github.com/stripe/stripe-go/v76/price"
	"github.com/stripe/stripe-go/v76/subscription"

	"toolgate/models"
)

const (
	requestTimeout = 10 * time.Second
	// teamKey marks, in their metadata, the objects that Toolgate made.
	teamKey = "toolgate_team"
)

// ErrStripe marks a request that Stripe did not answer, or refused.
var ErrStripe = errors.New("a request to Stripe failed")

// Settings are the operator's.
type Settings struct {
	Key, WebhookSecret string
	// APIURL is empty for Stripe's own.
	APIURL string
	Plans  Plans
}

// Biller sells plans and keeps each team's row in step with Stripe.
type Biller struct {
	Plans         Plans
	webhookSecret string
	store         *models.Store
	log           *slog.Logger

	customers     customer.Client
	subscriptions subscription.Client
	checkouts     checkout.Client
	portals       portal.Client
	prices        price.Client
	priceList     atomic.Pointer[priceList]
}

// New makes no request, so Toolgate starts while Stripe is down.
func New(settings Settings, store *models.Store, log *slog.Logger) *Biller {
	api := stripe.GetBackendWithConfig(stripe.APIBackend, &stripe.BackendConfig{
		URL: new(cmp.Or(settings.APIURL, stripe.APIURL)), HTTPClient: &http.Client{Timeout: requestTimeout},
		MaxNetworkRetries: new(int64(1)), EnableTelemetry: new(false), LeveledLogger: &stripe.LeveledLogger{Level: stripe.LevelNull}})
	b := &Biller{
		Plans:         settings.Plans,
		webhookSecret: settings.WebhookSecret,
		store:         store,
		log:           log,
		customers:     customer.Client{B: api, Key: settings.Key},
		subscriptions: subscription.Client{B: api, Key: settings.Key},
		checkouts: checkout.Client{
			B:   api,
			Key: settings.Key,
		},
		portals: portal.Client{B: api, Key: settings.Key},
		prices:  price.Client{B: api, Key: settings.Key},
	}
	b.priceList.Store(&priceList{})
	return b
}

// stripeError marks an error of the SDK, if there is one, with what was being done.
func stripeError(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s: %w", ErrStripe, doing, err)
}

func isMissing(err error) bool {
	refusal, ok := errors.AsType[*stripe.Error](err)
	return ok && refusal.Code == stripe.ErrorCodeResourceMissing
}

// refusesManagedPayments reads the message, because that refusal has no code.
func refusesManagedPayments(err error) bool {
	refusal, ok := errors.AsType[*stripe.Error](err)
	if !ok || refusal.HTTPStatusCode != http.StatusBadRequest {
		return false
	}
	words := strings.ReplaceAll(strings.ToLower(refusal.Msg+" "+refusal.Param), "_", " ")
	return strings.Contains(words, "managed payments")
}
