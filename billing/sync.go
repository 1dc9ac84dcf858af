package billing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stripe/stripe-go/v76"

	"toolgate/models"
)

// ReconcileEvery is how long a missed webhook can leave a team on the wrong plan.
const ReconcileEvery = time.Hour

// purchase is a live subscription to one of the plans.
type purchase struct {
	*stripe.Subscription
	plan, item string
	overdue    bool
}

// Sync reads a team's subscriptions from Stripe and stores what they come to. It is
// the only way in which a plan changes, so the order and number of events do not matter.
func (b *Biller) Sync(ctx context.Context, teamID string) error {
	_, err := b.sync(ctx, teamID)
	return err
}

// sync also returns the purchase that counts, if there is one.
func (b *Biller) sync(ctx context.Context, teamID string) (*purchase, error) {
	team, err := b.store.Team(ctx, teamID).Info()
	if err != nil {
		return nil, fmt.Errorf("load the team: %w", err)
	}
	if team.Billing.Customer == "" {
		return nil, nil
	}
	fetch, err := b.store.BeginFetch(ctx, teamID)
	if err != nil {
		return nil, fmt.Errorf("number the request to Stripe: %w", err)
	}
	purchases, err := b.purchasesOf(ctx, team)
	var gone bool
	if len(purchases) == 0 && (err == nil || isMissing(err)) {
		gone, err = b.customerIsGone(ctx, team.Billing)
	}
	if err != nil {
		return nil, err
	}
	var best *purchase
	if len(purchases) > 0 {
		best = &purchases[0]
	}
	var newest bool
	err = b.store.Write(ctx, teamID, func(tx *models.TeamTx) error {
		current, err := tx.Info()
		if err != nil || current.Billing.Customer != team.Billing.Customer {
			return err
		}
		newest, err = tx.AcceptFetch(fetch)
		if err != nil || !newest {
			return err
		}
		if gone {
			return b.apply(tx, current, models.Billing{})
		}
		return b.apply(tx, current, stateOf(best, current.Billing, tx.Now))
	})
	if err != nil {
		return best, fmt.Errorf("store the plan: %w", err)
	}
	// What looks like a second subscription in outdated data may be the only one by now.
	if !newest {
		return best, nil
	}
	return best, b.cancelDuplicates(ctx, teamID, purchases)
}

// subscriptionsOf lists a customer's subscriptions, apart from cancelled ones.
func (b *Biller) subscriptionsOf(ctx context.Context, customer string) (found []*stripe.Subscription, err error) {
	list := b.subscriptions.List(&stripe.SubscriptionListParams{ListParams: stripe.ListParams{Context: ctx}, Customer: &customer})
	for list.Next() {
		found = append(found, list.Subscription())
	}
	return found, stripeError("listing subscriptions", list.Err())
}

// purchasesOf puts first the one that counts: paid before overdue, then the larger plan, then the older.
func (b *Biller) purchasesOf(ctx context.Context, team models.Team) ([]purchase, error) {
	subscriptions, err := b.subscriptionsOf(ctx, team.Billing.Customer)
	if err != nil {
		return nil, err
	}
	var paid, overdue []purchase
	for _, subscription := range subscriptions {
		switch found := b.identify(subscription, team); {
		case found.plan == "":
		case found.Status == stripe.SubscriptionStatusActive || found.Status == stripe.SubscriptionStatusTrialing:
			paid = append(paid, found)
		case found.Status == stripe.SubscriptionStatusPastDue || found.Status == stripe.SubscriptionStatusUnpaid:
			found.overdue = true
			overdue = append(overdue, found)
		}
	}
	order := func(x, y purchase) int {
		return cmp.Or(b.Plans.rank(y.plan)-b.Plans.rank(x.plan), cmp.Compare(x.Created, y.Created), cmp.Compare(x.ID, y.ID))
	}
	slices.SortFunc(paid, order)
	slices.SortFunc(overdue, order)
	return append(paid, overdue...), nil
}

// identify finds a subscription's plan by its price. An unknown price buys nothing
// new, but a team that pays is not downgraded because the operator's settings changed.
func (b *Biller) identify(subscription *stripe.Subscription, team models.Team) purchase {
	found := purchase{Subscription: subscription}
	for _, item := range cmp.Or(subscription.Items, &stripe.SubscriptionItemList{}).Data {
		found.item = cmp.Or(found.item, item.ID)
		// A checkout stays open for a day, in which its price may leave the settings.
		if sold := subscription.Metadata; found.plan == "" && item.Price != nil && item.Price.ID == sold[priceKey] &&
			b.Plans.rank(sold[planKey]) > 0 {
			found.plan = sold[planKey]
			found.item = item.ID
		}
		for _, plan := range b.Plans {
			if item.Price != nil && slices.Contains(plan.PriceIDs, item.Price.ID) {
				found.plan = plan.ID
				found.item = item.ID
			}
		}
	}
	if found.plan == "" {
		b.log.Warn("a subscription has none of the plans' prices", "team", team.ID, "subscription", subscription.ID)
		if subscription.ID == team.Billing.Subscription {
			found.plan = team.Billing.Plan
		}
	}
	return found
}

// customerIsGone tells a deleted customer from the key of another Stripe account,
// under which every customer is missing and nobody should lose their plan.
func (b *Biller) customerIsGone(ctx context.Context, known models.Billing) (bool, error) {
	customer, err := b.customers.Get(known.Customer, &stripe.CustomerParams{Params: stripe.Params{Context: ctx}})
	if isMissing(err) && known.Subscription == "" {
		return true, nil
	}
	return err == nil && customer.Deleted, stripeError("reading the customer", err)
}

func stateOf(best *purchase, before models.Billing, now time.Time) models.Billing {
	state := models.Billing{Customer: before.Customer}
	if best == nil {
		return state
	}
	instant := func(seconds int64) models.Instant { return models.At(time.Unix(seconds, 0)) }
	state.Subscription = best.ID
	state.Plan = best.plan
	state.Renews = instant(best.CurrentPeriodEnd)
	state.Cancels = instant(best.CancelAt)
	if best.CancelAtPeriodEnd {
		state.Cancels = state.Renews
	}
	if best.overdue {
		state.GraceEnds = cmp.Or(before.GraceEnds, models.At(now.Add(Grace)))
	}
	return state
}

func (b *Biller) apply(tx *models.TeamTx, team models.Team, state models.Billing) error {
	if state == team.Billing {
		return nil
	}
	if err := tx.SetBilling(state); err != nil {
		return fmt.Errorf("store the subscription: %w", err)
	}
	if err := b.Plans.SettleHistory(tx); err != nil {
		return fmt.Errorf("store the plan's retention: %w", err)
	}
	before := b.describe(team.Billing)
	after := b.describe(state)
	if before == after {
		return nil
	}
	return tx.LogAdminEvent(
		models.AdminEvent{Actor: "Stripe", Via: "billing", Action: "plan.change", Subject: team.Slug, Before: before, After: after},
	)
}

func (b *Biller) describe(state models.Billing) string {
	text := b.Plans.Subscribed(state).Name
	if state.GraceEnds != 0 {
		text += ", overdue, with grace until " + Day(state.GraceEnds.Time())
	}
	if state.Cancels != 0 {
		text += ", ending on " + Day(state.Cancels.Time())
	}
	return text
}

// cancelDuplicates keeps a team from paying twice. It credits the unused time, and
// leaves alone what the operator made by hand. Nothing is cancelled in favour of a trial or
// a subscription that is ending, since the team would soon have none.
func (b *Biller) cancelDuplicates(ctx context.Context, teamID string, purchases []purchase) error {
	if len(purchases) < 2 || purchases[0].Status != stripe.SubscriptionStatusActive || purchases[0].CancelAtPeriodEnd ||
		purchases[0].CancelAt != 0 {
		return nil
	}
	for _, extra := range purchases[1:] {
		if extra.Metadata[teamKey] != teamID {
			continue
		}
		b.log.Warn("cancelling a team's second subscription", "team", teamID, "subscription", extra.ID, "kept", purchases[0].ID)
		if err := b.cancel(ctx, extra.ID, !extra.overdue); err != nil {
			return err
		}
	}
	return nil
}

func (b *Biller) cancel(ctx context.Context, subscription string, credit bool) error {
	_, err := b.subscriptions.Cancel(
		subscription,
		&stripe.SubscriptionCancelParams{Params: stripe.Params{Context: ctx}, Prorate: &credit, InvoiceNow: &credit},
	)
	if isMissing(err) {
		return nil // another replica was first
	}
	return stripeError("cancelling a subscription", err)
}

// Reconcile syncs each team that is due, on whichever replica claims it.
func (b *Biller) Reconcile(ctx context.Context) error {
	// When Stripe is down, the teams that are left stay due for the next run.
	const maxFailures = 3
	var failures []error
	for len(failures) < maxFailures {
		teamID, err := b.store.ClaimReconcile(ctx, ReconcileEvery)
		if errors.Is(err, models.ErrNotFound) {
			break
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("claim a team to sync: %w", err))
			continue
		}
		if err := b.Sync(ctx, teamID); err != nil {
			failures = append(failures, fmt.Errorf("sync team %s: %w", teamID, err))
		}
	}
	return errors.Join(failures...)
}
