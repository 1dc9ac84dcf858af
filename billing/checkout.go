package billing

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stripe/stripe-go/v76"

	"toolgate/models"
)

const (
	// leaseWorkTimeout bounds work under a team's lease, which lasts longer.
	leaseWorkTimeout = 30 * time.Second
	leaseTime        = leaseWorkTimeout + 10*time.Second
	leasePoll        = 50 * time.Millisecond
	priceKey         = "toolgate_price"
	planKey          = "toolgate_plan"
)

// Reasons why there is no page to send an owner to.
var (
	ErrNotOnSale  = errors.New("the plan is not on sale")
	ErrSamePlan   = errors.New("the team has this plan already")
	ErrOverdue    = errors.New("a payment is overdue")
	ErrNoCustomer = errors.New("the team has never started a checkout")
)

// Returns are where Stripe sends the browser back to.
type Returns struct{ Done, Abandoned string }

// withLease runs work while no other request, on any replica, changes the team at Stripe.
// Once begun it goes on without its caller, since a double click abandons the first request.
func (b *Biller) withLease(ctx context.Context, teamID string, work func(context.Context) error) error {
	for {
		release, err := b.store.HoldBilling(ctx, teamID, leaseTime)
		if err != nil {
			return fmt.Errorf("take the billing lease: %w", err)
		}
		if release != nil {
			ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), leaseWorkTimeout)
			err := work(ctx)
			stop()
			releaseErr := release()
			if err != nil {
				return err
			}
			return releaseErr
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(leasePoll):
		}
	}
}

// Checkout returns the URL of Stripe's page for buying a plan or, if the team subscribes
// already, for confirming the change. A team has at most one checkout open, so it cannot pay twice.
func (b *Biller) Checkout(ctx context.Context, teamID, planID string, returns Returns) (url string, err error) {
	plan := b.Plans[b.Plans.rank(planID)]
	if !plan.Paid() {
		return "", ErrNotOnSale
	}
	err = b.withLease(ctx, teamID, func(ctx context.Context) error {
		team, err := b.store.Team(ctx, teamID).Info()
		if err != nil {
			return fmt.Errorf("load the team: %w", err)
		}
		// Closing the others comes before the sync, which then sees any that was paid in time.
		open, err := b.closeCheckouts(ctx, team.Billing.Customer, plan.PriceIDs[0])
		if err != nil {
			return err
		}
		current, err := b.sync(ctx, teamID)
		if err != nil {
			return err
		}
		switch {
		case current != nil:
			url, err = b.changePlan(ctx, team.Billing.Customer, current, plan, returns)
		case open != nil:
			url = open.URL
		default:
			url, err = b.openCheckout(ctx, teamID, plan, returns)
		}
		return err
	})
	return url, err
}

// closeCheckouts expires a customer's open checkouts, except one for the given price.
func (b *Biller) closeCheckouts(ctx context.Context, customer, exceptPrice string) (kept *stripe.CheckoutSession, err error) {
	if customer == "" {
		return nil, nil
	}
	list := b.checkouts.List(
		&stripe.CheckoutSessionListParams{ListParams: stripe.ListParams{Context: ctx}, Customer: &customer, Status: new("open")},
	)
	for list.Next() {
		session := list.CheckoutSession()
		if kept == nil && exceptPrice != "" && session.Metadata[priceKey] == exceptPrice {
			kept = session
			continue
		}
		if _, err := b.checkouts.Expire(session.ID, &stripe.CheckoutSessionExpireParams{Params: stripe.Params{Context: ctx}}); err != nil {
			return nil, stripeError("closing a checkout", err)
		}
	}
	if isMissing(list.Err()) {
		return nil, nil
	}
	return kept, stripeError("listing checkouts", list.Err())
}

func (b *Biller) openCheckout(ctx context.Context, teamID string, plan Plan, returns Returns) (string, error) {
	customer, err := b.customerOf(ctx, teamID)
	if err != nil {
		return "", err
	}
	params := &stripe.CheckoutSessionParams{
		Params:            stripe.Params{Context: ctx},
		Mode:              new(string(stripe.CheckoutSessionModeSubscription)),
		Customer:          &customer,
		ClientReferenceID: &teamID,
		LineItems:         []*stripe.CheckoutSessionLineItemParams{{Price: &plan.PriceIDs[0], Quantity: new(int64(1))}},
		Metadata:          map[string]string{priceKey: plan.PriceIDs[0]},
		SubscriptionData: &stripe.CheckoutSessionSubscriptionDataParams{
			Metadata: map[string]string{teamKey: teamID, planKey: plan.ID, priceKey: plan.PriceIDs[0]},
		},
		SuccessURL: &returns.Done,
		CancelURL:  &returns.Abandoned,
	}
	session, err := b.checkouts.New(params)
	// An account with Managed Payments on refuses this API version, and has no setting that turns it off.
	// The parameter is newer than the version, so only accounts that ask for it get it.
	if refusesManagedPayments(err) {
		params.AddExtra("managed_payments[enabled]", "false")
		session, err = b.checkouts.New(params)
	}
	if err != nil {
		return "", stripeError("opening a checkout", err)
	}
	return session.URL, nil
}

// customerOf makes the team's customer if it has none. Checkout asks for the address that invoices go to.
func (b *Biller) customerOf(ctx context.Context, teamID string) (string, error) {
	team, err := b.store.Team(ctx, teamID).Info()
	if err != nil {
		return "", fmt.Errorf("load the team: %w", err)
	}
	if team.Billing.Customer != "" {
		return team.Billing.Customer, nil
	}
	customer, err := b.customers.New(
		&stripe.CustomerParams{Params: stripe.Params{Context: ctx}, Name: &team.Name, Metadata: map[string]string{teamKey: teamID}},
	)
	if err != nil {
		return "", stripeError("making a customer", err)
	}
	err = b.store.Write(ctx, teamID, func(tx *models.TeamTx) error { return tx.SetBilling(models.Billing{Customer: customer.ID}) })
	if err != nil {
		return "", fmt.Errorf("store the customer: %w", err)
	}
	return customer.ID, nil
}

// changePlan lets Stripe show what the change costs, and alter the one subscription.
func (b *Biller) changePlan(ctx context.Context, customer string, current *purchase, plan Plan, returns Returns) (string, error) {
	if current.overdue {
		return "", ErrOverdue
	}
	if current.plan == plan.ID {
		return "", ErrSamePlan
	}
	return b.openPortal(ctx, customer, returns.Abandoned, &stripe.BillingPortalSessionFlowDataParams{
		Type: new(string(stripe.BillingPortalSessionFlowTypeSubscriptionUpdateConfirm)),
		SubscriptionUpdateConfirm: &stripe.BillingPortalSessionFlowDataSubscriptionUpdateConfirmParams{
			Subscription: &current.ID,
			Items: []*stripe.BillingPortalSessionFlowDataSubscriptionUpdateConfirmItemParams{
				{ID: &current.item, Price: &plan.PriceIDs[0], Quantity: new(int64(1))},
			},
		},
		AfterCompletion: &stripe.BillingPortalSessionFlowDataAfterCompletionParams{Type: new("redirect"),
			Redirect: &stripe.BillingPortalSessionFlowDataAfterCompletionRedirectParams{ReturnURL: &returns.Done}}})
}

// Portal returns the URL of Stripe's page for cards, invoices and cancelling.
func (b *Biller) Portal(ctx context.Context, team models.Team, returns Returns) (string, error) {
	if team.Billing.Customer == "" {
		return "", ErrNoCustomer
	}
	return b.openPortal(ctx, team.Billing.Customer, returns.Done, nil)
}

func (b *Biller) openPortal(ctx context.Context, customer, back string, flow *stripe.BillingPortalSessionFlowDataParams) (string, error) {
	session, err := b.portals.New(
		&stripe.BillingPortalSessionParams{Params: stripe.Params{Context: ctx}, Customer: &customer, ReturnURL: &back, FlowData: flow},
	)
	if err != nil {
		return "", stripeError("opening the portal", err)
	}
	return session.URL, nil
}

// Close ends all that could charge a team, and only then calls remove.
func (b *Biller) Close(ctx context.Context, teamID string, remove func(context.Context) error) error {
	return b.withLease(ctx, teamID, func(ctx context.Context) error {
		team, err := b.store.Team(ctx, teamID).Info()
		if err != nil {
			return fmt.Errorf("load the team: %w", err)
		}
		if team.Billing.Customer != "" {
			if err := b.stopCharges(ctx, team.Billing); err != nil {
				return err
			}
		}
		return remove(ctx)
	})
}

func (b *Biller) stopCharges(ctx context.Context, known models.Billing) error {
	if _, err := b.closeCheckouts(ctx, known.Customer, ""); err != nil {
		return err
	}
	subscriptions, err := b.subscriptionsOf(ctx, known.Customer)
	if isMissing(err) {
		// Under the key of another account, the subscription is out of reach but still charged.
		_, err = b.customerIsGone(ctx, known)
		return err
	}
	for _, subscription := range subscriptions {
		if subscription.Status != stripe.SubscriptionStatusIncompleteExpired {
			err = errors.Join(err, b.cancel(ctx, subscription.ID, false))
		}
	}
	return err
}
