package ops

import (
	"context"
	"errors"
	"time"
)

// allowance is a throttle that all replicas share: so many attempts at one thing in a span.
type allowance struct {
	name  string
	limit int
	span  time.Duration
}

// attempt counts against each allowance in turn, and stops at one that is used up.
func (s *Service) attempt(ctx context.Context, allowances ...allowance) error {
	for _, each := range allowances {
		if wait, err := s.store.TakeAttempt(ctx, each.name, each.limit, each.span); err != nil {
			return err
		} else if wait > 0 {
			return throttled(wait)
		}
	}
	return nil
}

// guess counts an attempt before check runs, so that racing guesses are counted
// too, and gives it back if check passes.
func (s *Service) guess(ctx context.Context, allowances []allowance, check func() error) error {
	if err := s.attempt(ctx, allowances...); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	var failures []error
	for _, each := range allowances {
		failures = append(failures, s.store.ReturnAttempt(ctx, each.name))
	}
	return errors.Join(failures...)
}
