package stripetest

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

type list[T any] struct {
	Data []T `json:"data"`
}

type checkout struct {
	ID       string            `json:"id"`
	URL      string            `json:"url"`
	Status   string            `json:"status"`
	Customer string            `json:"customer"`
	Metadata map[string]string `json:"metadata"`
	form     url.Values
}

type portal struct {
	ID   string `json:"id"`
	URL  string `json:"url"`
	form url.Values
}

func refusal(status int, code string) (int, []byte) {
	return status, fmt.Appendf(nil, `{"error":{"type":"invalid_request_error","code":%q,"message":"The fake says %s."}}`, code, code)
}

func missing() (int, []byte) { return refusal(http.StatusNotFound, "resource_missing") }

// nested reads the fields that are sent as name[key]=value.
func nested(form url.Values, name string) map[string]string {
	fields := map[string]string{}
	for field := range form {
		if key, found := strings.CutPrefix(field, name+"["); found {
			fields[strings.TrimSuffix(key, "]")] = form.Get(field)
		}
	}
	return fields
}

func (s *Stripe) apiRoutes(routes *http.ServeMux) {
	for pattern, handle := range map[string]func(id string, form url.Values) (int, []byte){
		"GET /v1/prices/{id}":                    s.getPrice,
		"POST /v1/customers":                     s.newCustomer,
		"GET /v1/customers/{id}":                 s.getCustomer,
		"GET /v1/subscriptions":                  s.listSubscriptions,
		"DELETE /v1/subscriptions/{id}":          s.cancelSubscription,
		"POST /v1/checkout/sessions":             s.newCheckout,
		"GET /v1/checkout/sessions":              s.listCheckouts,
		"POST /v1/checkout/sessions/{id}/expire": s.expireCheckout,
		"POST /v1/billing_portal/sessions":       s.newPortal,
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodDelete {
				r.Method = http.MethodPost // the SDK sends its parameters in the body, where net/http would not look
			}
			status, body := refusal(http.StatusUnauthorized, "bad_key")
			var meanwhile func()
			s.locked(func() {
				switch {
				case r.Header.Get("Authorization") != "Bearer "+Key || r.ParseForm() != nil:
				case s.down:
					status, body = refusal(http.StatusInternalServerError, "down")
				case r.Form.Has("customer") && s.customers[r.Form.Get("customer")] == nil:
					status, body = missing()
				default:
					status, body = handle(r.PathValue("id"), r.Form)
				}
				if r.URL.Path == "/v1/subscriptions" {
					meanwhile = s.onList
					s.onList = nil
				}
			})
			if meanwhile != nil {
				meanwhile()
			}
			w.Header().Set("Stripe-Should-Retry", "false")
			w.WriteHeader(status)
			_, _ = w.Write(body)
		})
	}
}

func (s *Stripe) getPrice(id string, _ url.Values) (int, []byte) {
	if s.amounts[id] == 0 {
		return missing()
	}
	return http.StatusOK, fmt.Appendf(
		nil,
		`{"id":%q,"active":true,"currency":"usd","unit_amount":%d,"recurring":{"interval":"month","interval_count":1}}`,
		id,
		s.amounts[id],
	)
}

func (s *Stripe) newCustomer(string, url.Values) (int, []byte) {
	made := &customer{ID: s.newID("cus")}
	s.customers[made.ID] = made
	return http.StatusOK, s.encode(made)
}

func (s *Stripe) getCustomer(id string, _ url.Values) (int, []byte) {
	if s.customers[id] == nil {
		return missing()
	}
	return http.StatusOK, s.encode(s.customers[id])
}

func (s *Stripe) listSubscriptions(_ string, form url.Values) (int, []byte) {
	var found list[*Subscription]
	for _, subscription := range s.subscriptions {
		if subscription.Customer == form.Get("customer") && subscription.Status != "canceled" {
			found.Data = append([]*Subscription{subscription}, found.Data...)
		}
	}
	return http.StatusOK, s.encode(found)
}

func (s *Stripe) cancelSubscription(id string, form url.Values) (int, []byte) {
	subscription := find(s.subscriptions, func(s *Subscription) bool { return s.ID == id && s.Status != "canceled" })
	if subscription == nil {
		return missing()
	}
	subscription.Status = "canceled"
	subscription.Credited = form.Get("prorate") == "true"
	s.emit("customer.subscription.deleted", subscription)
	return http.StatusOK, s.encode(subscription)
}

func (s *Stripe) newCheckout(_ string, form url.Values) (int, []byte) {
	if s.amounts[form.Get("line_items[0][price]")] == 0 || form.Get("mode") != "subscription" || s.customers[form.Get("customer")].Deleted {
		return missing()
	}
	if s.managed && form.Get("managed_payments[enabled]") != "false" {
		// The words are those in https://github.com/QuantumNous/new-api/issues/6857.
		const says = "Managed Payments is not supported on API version 2023-10-16."
		return http.StatusBadRequest, fmt.Appendf(nil, `{"error":{"type":"invalid_request_error","message":%q}}`, says)
	}
	made := &checkout{ID: s.newID("cs"), Status: "open", Customer: form.Get("customer"), Metadata: nested(form, "metadata"), form: form}
	made.URL = s.URL + "/pages/" + made.ID
	s.checkouts = append(s.checkouts, made)
	return http.StatusOK, s.encode(made)
}

func (s *Stripe) listCheckouts(_ string, form url.Values) (int, []byte) {
	var found list[*checkout]
	for _, session := range s.checkouts {
		if session.Customer == form.Get("customer") && session.Status == form.Get("status") {
			found.Data = append(found.Data, session)
		}
	}
	return http.StatusOK, s.encode(found)
}

func (s *Stripe) openCheckout(id string) *checkout {
	return find(s.checkouts, func(c *checkout) bool { return c.ID == id && c.Status == "open" })
}

func (s *Stripe) expireCheckout(id string, _ url.Values) (int, []byte) {
	session := s.openCheckout(id)
	if session == nil {
		return refusal(http.StatusBadRequest, "not_open")
	}
	session.Status = "expired"
	return http.StatusOK, s.encode(session)
}

func (s *Stripe) newPortal(_ string, form url.Values) (int, []byte) {
	made := &portal{ID: s.newID("bps"), form: form}
	made.URL = s.URL + "/pages/" + made.ID
	s.portals = append(s.portals, made)
	return http.StatusOK, s.encode(made)
}
