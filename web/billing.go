package web

import (
	"fmt"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"toolgate/views"
)

const stripeWebhookPath = "/stripe/webhook"

func (s *Site) billingRoutes() {
	if !s.ops.Subscriptions.Billed() {
		return
	}
	s.router.POST(stripeWebhookPath, s.stripeWebhook)
	s.get("/settings/billing", s.showBilling)
	s.get("/settings/billing/return", s.returnFromStripe)
	s.post("/settings/billing/checkout", func(r *request) error {
		return r.redirectToStripe(s.ops.Subscriptions.Checkout(r.ctx, r.actor, r.FormValue("plan")))
	})
	s.post("/settings/billing/portal",
		func(r *request) error { return r.redirectToStripe(s.ops.Subscriptions.BillingPortal(r.ctx, r.actor)) })
}

func (r *request) billingPage() string { return r.path("settings", "billing") }

func (s *Site) showBilling(r *request) error {
	standing, err := s.ops.Subscriptions.PlanStanding(r.ctx, r.actor)
	if err != nil {
		return err
	}
	return r.show(http.StatusOK, views.BillingPage(standing, s.ops.Subscriptions.Offers()))
}

// returnFromStripe trusts nothing in the request, and claims no success: the page shows what Stripe says.
func (s *Site) returnFromStripe(r *request) error {
	err := s.ops.Subscriptions.SyncPlan(r.ctx, r.actor)
	return r.redirectWithResult(err, "", r.billingPage())
}

func (r *request) redirectToStripe(address string, err error) error {
	if err != nil {
		return r.redirectWithResult(err, "", r.billingPage())
	}
	// The content security policy lets no form redirect to another site.
	r.Response().Header().Set("Refresh", "0; url="+address)
	return r.show(http.StatusOK, views.LeavingForStripePage(address))
}

func (s *Site) stripeWebhook(c echo.Context) error {
	r := c.Request()
	payload, err := io.ReadAll(r.Body)
	if err != nil {
		return fmt.Errorf("read Stripe's event: %w", err)
	}
	err = s.ops.Subscriptions.HandleStripeEvent(r.Context(), payload, r.Header.Get("Stripe-Signature"))
	if public := formError(err); public != nil {
		return c.String(int(public.Kind), public.Message+"\n")
	}
	if err != nil {
		return err
	}
	return c.NoContent(http.StatusOK)
}
