package billing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stripe/stripe-go/v76"
)

const priceCacheTTL = 10 * time.Minute

// Price is what Stripe charges for a plan.
type Price struct {
	Amount        int64  `json:"amount" jsonschema:"In the currency's smallest unit, as Stripe returns it."`
	Currency      string `json:"currency"`
	Interval      string `json:"interval"`
	IntervalCount int64  `json:"interval_count"`
}

// Stripe counts every other currency in hundredths.
var (
	wholeCurrencies      = strings.Fields("bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf")
	thousandthCurrencies = strings.Fields("bhd jod kwd omr tnd")
)

// Money formats the amount, as "49 USD".
func (p Price) Money() string {
	unit := int64(100)
	digits := 2
	if slices.Contains(wholeCurrencies, p.Currency) {
		unit = 1
	} else if slices.Contains(thousandthCurrencies, p.Currency) {
		unit = 1000
		digits = 3
	}
	text := humanize.Comma(p.Amount / unit)
	if p.Amount%unit != 0 {
		text += fmt.Sprintf(".%0*d", digits, p.Amount%unit)
	}
	return text + " " + strings.ToUpper(p.Currency)
}

// Period describes how often it is charged, as "a month".
func (p Price) Period() string {
	if p.IntervalCount > 1 {
		return fmt.Sprintf("every %d %ss", p.IntervalCount, p.Interval)
	}
	return "a " + p.Interval
}

// Offer is a plan with its price. That is nil for the free plan, and until Stripe has given it.
type Offer struct {
	Plan
	Price *Price
}

// Paid reports whether the plan has to be bought.
func (p Plan) Paid() bool { return len(p.PriceIDs) > 0 }

type priceList struct {
	byPlan map[string]*Price
	read   time.Time
}

// Offers lists the plans from memory, so that no page waits for Stripe.
func (b *Biller) Offers() []Offer {
	offers := make([]Offer, len(b.Plans))
	for i, plan := range b.Plans {
		offers[i] = Offer{plan, b.priceList.Load().byPlan[plan.ID]}
	}
	return offers
}

// RefreshPrices reads the prices if they are due. One that cannot be read stays as it was.
func (b *Biller) RefreshPrices(ctx context.Context) error {
	known := b.priceList.Load()
	if b.store.Now().Sub(known.read) < priceCacheTTL {
		return nil
	}
	next := &priceList{byPlan: map[string]*Price{}}
	maps.Copy(next.byPlan, known.byPlan)
	var failures []error
	for _, plan := range b.Plans[1:] {
		id := plan.PriceIDs[0]
		switch found, err := b.prices.Get(id, &stripe.PriceParams{Params: stripe.Params{Context: ctx}}); {
		case err != nil:
			failures = append(failures, stripeError("reading the price "+id, err))
		case found.Recurring == nil || !found.Active || found.BillingScheme == stripe.PriceBillingSchemeTiered:
			delete(next.byPlan, plan.ID)
			failures = append(failures, fmt.Errorf("the %s plan's price %s must be active, recurring and flat", plan.Name, id))
		default:
			next.byPlan[plan.ID] = &Price{
				found.UnitAmount,
				string(found.Currency),
				string(found.Recurring.Interval),
				found.Recurring.IntervalCount,
			}
		}
	}
	if len(failures) == 0 {
		next.read = b.store.Now()
	}
	b.priceList.Store(next)
	return errors.Join(failures...)
}
