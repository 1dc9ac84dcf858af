package sample

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"toolgate/models"
)

// maxRows keeps a toy from becoming free storage.
const maxRows = 200

type product struct {
	ID         string `json:"id"`
	Name       string `json:"name"`
	PriceCents int64  `json:"price_cents"`
}

type order struct {
	ID            string `json:"id"`
	ProductID     string `json:"product_id"`
	PaidCents     int64  `json:"paid_cents"`
	RefundedCents int64  `json:"refunded_cents"`
}

type shop struct {
	Products []product `json:"products"`
	Orders   []order   `json:"orders"`
	LastID   int       `json:"last_id"`
	JobRuns  int       `json:"job_runs"`
}

func openingStock() shop {
	return shop{
		Products: []product{{"p1", "Enamel mug", 1400}, {"p2", "Pour-over kettle", 6500}, {"p3", "Espresso machine", 89900}},
		Orders:   []order{{"o1", "p1", 2800, 0}, {"o2", "p2", 6500, 0}, {"o3", "p3", 89900, 0}},
		LastID:   3,
	}
}

func load(team *models.TeamStore) (shop, error) {
	state, err := team.SampleShop()
	if err != nil || state == "" {
		return openingStock(), err
	}
	var stored shop
	if err := json.Unmarshal([]byte(state), &stored); err != nil {
		return shop{}, fmt.Errorf("read the stored shop: %w", err)
	}
	return stored, nil
}

func (s *Server) read(ctx context.Context) (shop, error) { return load(s.store.Team(ctx, teamOf(ctx))) }

func (s *Server) change(ctx context.Context, apply func(*shop) error) error {
	return s.store.Write(ctx, teamOf(ctx), func(tx *models.TeamTx) error {
		current, err := load(&tx.TeamStore)
		if err != nil {
			return err
		}
		if err := apply(&current); err != nil {
			return err
		}
		state, err := json.Marshal(current)
		if err != nil {
			return err
		}
		return tx.SetSampleShop(string(state))
	})
}

func (s *shop) addProduct(name string, priceCents int64) (product, error) {
	switch {
	case name == "" || len(name) > 100:
		return product{}, fmt.Errorf("a product's name has 1 to 100 bytes, not %d", len(name))
	case priceCents <= 0:
		return product{}, fmt.Errorf("the price must be above zero, not %d", priceCents)
	case len(s.Products) >= maxRows:
		return product{}, fmt.Errorf("the sample shop holds at most %d products", maxRows)
	}
	s.LastID++
	s.Products = append(s.Products, product{ID: fmt.Sprintf("p%d", s.LastID), Name: name, PriceCents: priceCents})
	return s.Products[len(s.Products)-1], nil
}

func (s *shop) deleteProduct(id string) (product, error) {
	at := slices.IndexFunc(s.Products, func(p product) bool { return p.ID == id })
	if at < 0 {
		return product{}, fmt.Errorf("there is no product %q; list_products shows the ids", id)
	}
	deleted := s.Products[at]
	s.Products = slices.Delete(s.Products, at, at+1)
	return deleted, nil
}

// refund returns all that is left of an order when amountCents is nil.
func (s *shop) refund(orderID string, amountCents *int64) (order, error) {
	at := slices.IndexFunc(s.Orders, func(o order) bool { return o.ID == orderID })
	if at < 0 {
		return order{}, fmt.Errorf("there is no order %q; list_orders shows the ids", orderID)
	}
	refunded := &s.Orders[at]
	left := refunded.PaidCents - refunded.RefundedCents
	amount := left
	if amountCents != nil {
		amount = *amountCents
	}
	if amount <= 0 || amount > left {
		return order{}, fmt.Errorf("%d cents cannot be refunded: order %s has %d left", amount, orderID, left)
	}
	refunded.RefundedCents += amount
	return *refunded, nil
}
