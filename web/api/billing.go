package api

import (
	"time"

	"toolgate/billing"
)

func (a *api) billingRoutes() {
	if !a.ops.Subscriptions.Billed() {
		return
	}
	route(a, endpoint{
		Route:   "GET /plans",
		Summary: "The plans, with their quotas and prices.",
		Public:  true,
	}, func(call, none) (plansReply, error) {
		return plansReply{mapSlice(a.ops.Subscriptions.Offers(), planOf)}, nil
	})
	route(a, endpoint{Route: "GET /billing", Summary: "The team's plan, subscription and usage."}, a.billing)
	route(a, endpoint{
		Route:   "POST /billing/sync",
		Summary: "Read the subscription from Stripe now, without waiting for its webhook.",
	}, func(c call, _ none) (none, error) {
		return none{}, a.ops.Subscriptions.SyncPlan(c.ctx, c.actor)
	})
	route(a, endpoint{
		Route:   "POST /billing/checkout",
		Summary: "A page at Stripe on which to buy a plan, or to confirm a change of plan.",
	}, func(c call, request checkoutRequest) (stripePage, error) {
		url, err := a.ops.Subscriptions.Checkout(c.ctx, c.actor, request.Plan)
		return stripePage{url}, err
	})
	route(a, endpoint{
		Route:   "POST /billing/portal",
		Summary: "A page at Stripe for cards, invoices and cancelling.",
	}, func(c call, _ none) (stripePage, error) {
		url, err := a.ops.Subscriptions.BillingPortal(c.ctx, c.actor)
		return stripePage{url}, err
	})
}

type checkoutRequest struct {
	Plan string `json:"plan" jsonschema:"team or business."`
}

type stripePage struct {
	URL string `json:"url" jsonschema:"To be opened in a browser."`
}

type plansReply struct {
	Plans []planReply `json:"plans"`
}

type planReply struct {
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Servers     int64          `json:"servers"`
	Members     int64          `json:"members"`
	Calls       int64          `json:"calls_per_month"`
	HistoryDays int            `json:"history_days"`
	Price       *billing.Price `json:"price" jsonschema:"Null for the free plan, and until it has been fetched from Stripe."`
}

func planOf(offer billing.Offer) planReply {
	return planReply{offer.ID, offer.Name, offer.Servers, offer.Members, offer.Calls, offer.HistoryDays, offer.Price}
}

type meterReply struct {
	Used  int64 `json:"used"`
	Limit int64 `json:"limit"`
}

type planWarning struct {
	Topic   billing.Topic `json:"topic" jsonschema:"calls, servers, members, payment or history."`
	Message string        `json:"message"`
}

type billingReply struct {
	Plan      string         `json:"plan" jsonschema:"The id of the current plan."`
	Status    billing.Status `json:"status" jsonschema:"none, active, cancelling, past_due, or lapsed once the grace period is over."`
	PeriodEnd *time.Time     `json:"period_end"`
	Cancels   *time.Time     `json:"cancels"`
	GraceEnds *time.Time     `json:"grace_ends"`
	Usage     struct {
		Servers meterReply `json:"servers"`
		Members meterReply `json:"members"`
		Calls   meterReply `json:"calls"`
	} `json:"usage"`
	CallsReset  time.Time     `json:"calls_reset"`
	HistoryDays int           `json:"history_days" jsonschema:"How long records are kept today, by the plan and the team's own setting; 0 means forever."`
	Warnings    []planWarning `json:"warnings"`
}

func (a *api) billing(c call, _ none) (billingReply, error) {
	standing, err := a.ops.Subscriptions.PlanStanding(c.ctx, c.actor)
	if err != nil {
		return billingReply{}, err
	}
	state := standing.Team.Billing
	reply := billingReply{
		Plan:        standing.Plan.ID,
		Status:      standing.Status(),
		PeriodEnd:   timeOf(state.Renews),
		Cancels:     timeOf(state.Cancels),
		GraceEnds:   timeOf(state.GraceEnds),
		CallsReset:  standing.MonthEnds,
		HistoryDays: standing.Team.DaysKept(standing.Now, true),
		Warnings:    mapSlice(standing.Warnings(), func(w billing.Warning) planWarning { return planWarning{w.Topic, w.Text} }),
	}
	meterOf := func(m billing.Meter) meterReply { return meterReply{m.Used, m.Limit} }
	reply.Usage.Servers = meterOf(standing.Servers)
	reply.Usage.Members = meterOf(standing.Members)
	reply.Usage.Calls = meterOf(standing.Calls)
	return reply, nil
}
