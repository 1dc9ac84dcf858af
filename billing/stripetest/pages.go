package stripetest

import (
	"io"
	"net/http"
	"path"
)

func (s *Stripe) pageRoutes(routes *http.ServeMux) {
	routes.HandleFunc("GET /pages/{id}", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!DOCTYPE html><h1>Fake Stripe</h1><form method="post"><button>Confirm</button></form>`)
	})
	routes.HandleFunc("POST /pages/{id}", func(w http.ResponseWriter, r *http.Request) {
		if back := s.Confirm(r.URL.Path); back != "" {
			http.Redirect(w, r, back, http.StatusSeeOther)
		} else {
			http.NotFound(w, r)
		}
	})
}

// Confirm does what a hosted page is for: it pays at a checkout, changes the plan where
// that was asked for, and in the plain portal cancels at the period's end. It returns the
// URL that the browser is sent back to, or "" if the page is no longer open.
func (s *Stripe) Confirm(pageURL string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := path.Base(pageURL)
	if session := s.openCheckout(id); session != nil {
		session.Status = "complete"
		s.subscribe(session.Customer, session.form.Get("line_items[0][price]"), nested(session.form, "subscription_data[metadata]"))
		return session.form.Get("success_url")
	}
	session := find(s.portals, func(p *portal) bool { return p.ID == id })
	if session == nil {
		return ""
	}
	live := find(s.subscriptions, func(s *Subscription) bool {
		return s.Customer == session.form.Get("customer") && s.Status != "canceled"
	})
	if live == nil {
		return session.form.Get("return_url")
	}
	defer s.emit("customer.subscription.updated", live)
	if !session.form.Has("flow_data[type]") {
		live.CancelAtPeriodEnd = true
		return session.form.Get("return_url")
	}
	const change = "flow_data[subscription_update_confirm]"
	if session.form.Get(change+"[subscription]") != live.ID || session.form.Get(change+"[items][0][id]") != live.Items.Data[0].ID {
		s.t.Errorf("the portal was asked to change something other than %s: %v", live.ID, session.form)
	}
	live.SetPrice(session.form.Get(change + "[items][0][price]"))
	return session.form.Get("flow_data[after_completion][redirect][return_url]")
}
