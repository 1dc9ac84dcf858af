package subscriptions

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"toolgate/billing"
	"toolgate/models"
	"toolgate/web/internal/core"
)

func billingPath(team models.Team) string { return "/t/" + team.Slug + "/settings/billing" }

// Billed reports whether this Toolgate sells plans. Apart from Offers and
// PlanWarnings, the operations in this file need it to.
func (s *Service) Billed() bool { return s.biller != nil }

// Offers lists the plans on sale, if any.
func (s *Service) Offers() []billing.Offer {
	if !s.Billed() {
		return nil
	}
	return s.biller.Offers()
}

// PlanStanding returns the team's plan with its use of it.
func (s *Service) PlanStanding(ctx context.Context, actor core.Actor) (billing.Standing, error) {
	if err := actor.Require(models.ManageTeam); err != nil {
		return billing.Standing{}, err
	}
	return s.biller.Plans.Standing(core.Read(ctx, s.store, actor), actor.Team, s.store.Now())
}

// PlanWarnings returns the warnings about calls and history to everyone, and the rest to admins only.
func (s *Service) PlanWarnings(ctx context.Context, actor core.Actor) ([]billing.Warning, error) {
	if !s.Billed() || actor.Team.ID == "" {
		return nil, nil
	}
	// Every page asks for these, and a warning may come a few seconds late.
	standing, err := s.biller.Plans.Standing(core.Read(ctx, s.store, actor).WithoutFlush(), actor.Team, s.store.Now())
	if err != nil {
		return nil, fmt.Errorf("read plan usage: %w", err)
	}
	return slices.DeleteFunc(standing.Warnings(), func(warning billing.Warning) bool {
		return warning.Topic != billing.Calls && warning.Topic != billing.History && !actor.Can(models.ManageTeam)
	}), nil
}

// Checkout returns the URL of the page at Stripe on which an owner buys a plan or changes to it.
func (s *Service) Checkout(ctx context.Context, actor core.Actor, planID string) (string, error) {
	event := models.AdminEvent{Action: "billing.checkout", After: planID}
	return s.openStripePage(ctx, actor, event, func(returns billing.Returns) (string, error) {
		return s.biller.Checkout(ctx, actor.Team.ID, planID, returns)
	})
}

// BillingPortal returns the URL of the page at Stripe for cards, invoices and cancelling.
func (s *Service) BillingPortal(ctx context.Context, actor core.Actor) (string, error) {
	return s.openStripePage(ctx, actor, models.AdminEvent{Action: "billing.portal"}, func(returns billing.Returns) (string, error) {
		return s.biller.Portal(ctx, actor.Team, returns)
	})
}

// openStripePage logs who went, because Stripe's events do not say who acted there.
func (s *Service) openStripePage(
	ctx context.Context,
	actor core.Actor,
	event models.AdminEvent,
	open func(billing.Returns) (string, error),
) (string, error) {
	if err := actor.Require(models.ManageBilling); err != nil {
		return "", err
	}
	page := actor.BaseURL + billingPath(actor.Team)
	url, err := open(billing.Returns{Done: page + "/return", Abandoned: page})
	if err != nil {
		return "", s.explainBilling(err, "Nothing was changed or charged.")
	}
	event.Subject = actor.Team.Slug
	err = core.Change(ctx, s.store, actor, models.ManageBilling, func(*models.TeamTx) (models.AdminEvent, error) { return event, nil })
	if err != nil {
		return "", err
	}
	return url, nil
}

// SyncPlan asks Stripe now, for someone who is back from it before its webhook.
func (s *Service) SyncPlan(ctx context.Context, actor core.Actor) error {
	if err := actor.Require(models.ManageTeam); err != nil {
		return err
	}
	err := s.biller.Sync(ctx, actor.Team.ID)
	return s.explainBilling(err, "A change that you made there will show here as soon as it answers.")
}

// HandleStripeEvent takes the body and the signature of a webhook request.
func (s *Service) HandleStripeEvent(ctx context.Context, payload []byte, signature string) error {
	return s.explainBilling(s.biller.HandleEvent(ctx, payload, signature), "Send the event again.")
}

// CancelThenRemove cancels the team's subscription, and calls remove only if that succeeded.
func (s *Service) CancelThenRemove(ctx context.Context, teamID string, remove func(context.Context) error) error {
	if !s.Billed() {
		return remove(ctx)
	}
	err := s.biller.Close(ctx, teamID, remove)
	err = s.explainBilling(err, "The team was not deleted, because its subscription could not be cancelled. Try again later.")
	if public := core.Public(err); public != nil && public.Kind == core.Unavailable {
		public.Field = "confirm"
	}
	return err
}

// explainBilling keeps Stripe's own words, which are about the operator's account, for the log.
func (s *Service) explainBilling(err error, consequence string) error {
	switch {
	case errors.Is(err, billing.ErrStripe):
		s.log.Error("Stripe could not be used", "error", err)
		return &core.Error{Kind: core.Unavailable, Message: "Stripe did not answer as expected. " + consequence}
	case errors.Is(err, billing.ErrBadEvent):
		return &core.Error{Kind: core.Malformed, Message: "Refused: " + err.Error() + "."}
	case errors.Is(err, billing.ErrNotOnSale):
		return core.Invalidf("plan",
			"The plan must be team or business. To go back to Free, cancel the subscription in the billing portal.")
	case errors.Is(err, billing.ErrSamePlan):
		return &core.Error{Kind: core.Conflict, Message: "The team has this plan already, so nothing more was charged."}
	case errors.Is(err, billing.ErrOverdue):
		return &core.Error{
			Kind:    core.Conflict,
			Message: "A payment is overdue. Pay it or cancel the subscription in the billing portal, then choose a plan.",
		}
	case errors.Is(err, billing.ErrNoCustomer):
		return &core.Error{Kind: core.Conflict, Message: "The team has no invoices or cards yet. Choose a paid plan first."}
	}
	return err
}
