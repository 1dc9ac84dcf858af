package throttle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/models"
)

// Allowance is a throttle that all replicas share: so many attempts at one thing in a span.
type Allowance struct {
	Name  string
	Limit int
	Span  time.Duration
}

// Attempt counts against each allowance in order, and stops at one that is used up.
func Attempt(ctx context.Context, store *models.Store, allowances ...Allowance) error {
	for _, allowance := range allowances {
		wait, err := store.TakeAttempt(ctx, allowance.Name, allowance.Limit, allowance.Span)
		if err != nil {
			return fmt.Errorf("count attempt: %w", err)
		}
		if wait > 0 {
			return throttled(wait)
		}
	}
	return nil
}

// Guess counts an attempt before check runs, so that racing guesses are counted
// too, and refunds it if check passes.
func Guess(ctx context.Context, store *models.Store, allowances []Allowance, check func() error) error {
	if err := Attempt(ctx, store, allowances...); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	var failures []error
	for _, each := range allowances {
		failures = append(failures, store.ReturnAttempt(ctx, each.Name))
	}
	return errors.Join(failures...)
}
