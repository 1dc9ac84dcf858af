package billing

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/stripe/stripe-go/v76"
	"github.com/stripe/stripe-go/v76/webhook"

	"toolgate/models"
)

// ErrBadEvent marks a webhook request that is not a recent event signed by Stripe.
var ErrBadEvent = errors.New("this is not an event that Stripe signed in the last five minutes")

// event is the little that has kept its place in every version of Stripe's API.
type event struct {
	Data struct {
		Object struct {
			ID, Object string
			// Customer is an id, an object or null.
			Customer json.RawMessage
		}
	}
}

// HandleEvent takes an event only as a signal that something about a customer has changed.
// Any other error than ErrBadEvent means that Stripe should send it again.
func (b *Biller) HandleEvent(ctx context.Context, payload []byte, signature string) error {
	if err := webhook.ValidatePayload(payload, signature, b.webhookSecret); err != nil {
		return fmt.Errorf("%w: %w", ErrBadEvent, err)
	}
	var received event
	if err := json.Unmarshal(payload, &received); err != nil {
		return fmt.Errorf("%w: %w", ErrBadEvent, err)
	}
	team, err := b.store.TeamOfCustomer(ctx, received.customer())
	if err == nil {
		err = b.Sync(ctx, team.ID)
	}
	if errors.Is(err, models.ErrNotFound) {
		return nil // the Stripe account may sell other things too
	}
	return err
}

// customer returns "" for an event that is about none.
func (e event) customer() string {
	object := e.Data.Object
	if object.Object == "customer" {
		return object.ID
	}
	if id, isID := stripe.ParseID(object.Customer); isID {
		return id
	}
	var expanded struct{ ID string }
	_ = json.Unmarshal(object.Customer, &expanded) // what is no object has no id
	return expanded.ID
}
