// Package stripetest is a Stripe that keeps its state in memory, for tests. It has
// the part of the API that billing uses, hosted pages that a browser can press
// through, and signed events that a test delivers in whatever order it likes.
package stripetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v76/webhook"

	"toolgate/billing"
)

// The account's secrets and prices.
const (
	Key           = "sk_test_fake"
	WebhookSecret = "whsec_fake"
	TeamPrice     = "price_team"
	BusinessPrice = "price_business"
)

// Period is the length of each billing period.
const Period = 30 * 24 * time.Hour

// Stripe is one account.
type Stripe struct {
	URL string
	t   testing.TB

	mu            sync.Mutex
	now           func() time.Time
	down          bool
	managed       bool
	onList        func()
	made          int
	amounts       map[string]int64
	customers     map[string]*customer
	checkouts     []*checkout
	portals       []*portal
	subscriptions []*Subscription
	events        []Event
}

type customer struct {
	ID      string `json:"id"`
	Deleted bool   `json:"deleted,omitempty"`
}

// Subscription is as API version 2023-10-16 has it.
type Subscription struct {
	ID                string            `json:"id"`
	Customer          string            `json:"customer"`
	Status            string            `json:"status"`
	Created           int64             `json:"created"`
	PeriodEnd         int64             `json:"current_period_end"`
	CancelAtPeriodEnd bool              `json:"cancel_at_period_end"`
	Metadata          map[string]string `json:"metadata"`
	Items             list[item]        `json:"items"`
	// Credited is set if it was cancelled with a credit for unused time.
	Credited bool `json:"-"`
}

type item struct {
	ID    string `json:"id"`
	Price struct {
		ID string `json:"id"`
	} `json:"price"`
}

// SetPrice moves the subscription to another price.
func (s *Subscription) SetPrice(id string) { s.Items.Data[0].Price.ID = id }

// Event is the body of a webhook request.
type Event []byte

// Signature signs the event as if it were sent at the given time.
func (e Event) Signature(secret string, sent time.Time) string {
	return webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: e, Secret: secret, Timestamp: sent}).Header
}

// New starts a Stripe on loopback, which ends with the test.
func New(t testing.TB) *Stripe {
	s := &Stripe{t: t, now: time.Now, amounts: map[string]int64{TeamPrice: 4900, BusinessPrice: 29950}, customers: map[string]*customer{}}
	routes := http.NewServeMux()
	s.apiRoutes(routes)
	s.pageRoutes(routes)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Settings point billing at this Stripe.
func (s *Stripe) Settings() billing.Settings {
	return billing.Settings{
		Key:           Key,
		WebhookSecret: WebhookSecret,
		APIURL:        s.URL,
		Plans:         billing.StandardPlans([]string{TeamPrice}, []string{BusinessPrice}),
	}
}

func (s *Stripe) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

// UseClock replaces the real one.
func (s *Stripe) UseClock(now func() time.Time) { s.locked(func() { s.now = now }) }

// SetDown makes the API fail, or work again.
func (s *Stripe) SetDown(down bool) { s.locked(func() { s.down = down }) }

// TurnOnManagedPayments makes the account refuse a checkout that does not turn Managed Payments off.
func (s *Stripe) TurnOnManagedPayments() { s.locked(func() { s.managed = true }) }

// SetAmount changes what a price charges.
func (s *Stripe) SetAmount(price string, cents int64) { s.locked(func() { s.amounts[price] = cents }) }

// DelayNextList calls meanwhile between making the next list of subscriptions and sending it.
func (s *Stripe) DelayNextList(meanwhile func()) { s.locked(func() { s.onList = meanwhile }) }

// Events returns those that have happened since it was last called, oldest first.
func (s *Stripe) Events() (events []Event) {
	s.locked(func() {
		events = s.events
		s.events = nil
	})
	return events
}

// Subscriptions returns copies of them all, cancelled or not, oldest first.
func (s *Stripe) Subscriptions() (copies []Subscription) {
	s.locked(func() {
		for _, subscription := range s.subscriptions {
			copies = append(copies, *subscription)
		}
	})
	return copies
}

// Customers counts those that were ever made.
func (s *Stripe) Customers() (n int) {
	s.locked(func() { n = len(s.customers) })
	return n
}

// Change alters the newest subscription, as time, a bank or the portal would.
func (s *Stripe) Change(change func(*Subscription)) {
	s.locked(func() {
		newest := s.subscriptions[len(s.subscriptions)-1]
		change(newest)
		s.emit("customer.subscription.updated", newest)
	})
}

// SetStatus is Change for the status alone.
func (s *Stripe) SetStatus(status string) {
	s.Change(func(subscription *Subscription) { subscription.Status = status })
}

// Subscribe makes a subscription without a checkout.
func (s *Stripe) Subscribe(customer, price string, metadata map[string]string) {
	s.locked(func() { s.subscribe(customer, price, metadata) })
}

// DeleteCustomer cancels its subscriptions too.
func (s *Stripe) DeleteCustomer(id string) {
	s.locked(func() {
		for _, subscription := range s.subscriptions {
			if subscription.Customer == id {
				subscription.Status = "canceled"
			}
		}
		s.customers[id].Deleted = true
		s.events = append(s.events, fmt.Appendf(nil, `{"type":"customer.deleted","data":{"object":{"object":"customer","id":%q}}}`, id))
	})
}

func (s *Stripe) newID(prefix string) string {
	s.made++
	return fmt.Sprintf("%s_%04d", prefix, s.made)
}

func (s *Stripe) subscribe(customer, price string, metadata map[string]string) {
	made := &Subscription{ID: s.newID("sub"), Customer: customer, Status: "active", Created: s.now().Unix(),
		PeriodEnd: s.now().Add(Period).Unix(), Metadata: metadata, Items: list[item]{Data: []item{{ID: s.newID("si")}}}}
	made.SetPrice(price)
	s.subscriptions = append(s.subscriptions, made)
	s.emit("customer.subscription.created", made)
}

// emit writes events in an API version that the SDK would refuse, whose period has
// moved to the items, and with the status of the moment, which soon goes stale.
func (s *Stripe) emit(kind string, about *Subscription) {
	s.events = append(s.events, fmt.Appendf(nil, `{"id":%q,"object":"event","api_version":"2025-03-31.basil","type":%q,"data":{"object":
		{"id":%q,"object":"subscription","customer":%q,"status":%q,"items":{"data":[{"current_period_end":%d}]}}}}`,
		s.newID("evt"), kind, about.ID, about.Customer, about.Status, about.PeriodEnd))
}

func find[T any](among []*T, matches func(*T) bool) *T {
	if at := slices.IndexFunc(among, matches); at >= 0 {
		return among[at]
	}
	return nil
}

func (s *Stripe) encode(value any) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		s.t.Error(err)
	}
	return body
}
