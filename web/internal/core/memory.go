package core

import (
	"context"
	"fmt"

	"toolgate/proxy/budget"
)

// copiesOfShown is about how often stored text is copied on its way into a page or a reply.
const copiesOfShown = 6

type budgetKey struct{}

// WithBudget marks the context of a request whose large reads count against a budget.
func WithBudget(ctx context.Context, inFlight *budget.Budget) context.Context {
	return budget.ForRequest(context.WithValue(ctx, budgetKey{}, inFlight))
}

// Reserve counts stored text that is about to be read. The caller releases the lease, or lets it last as long as the request.
func Reserve(ctx context.Context, teamID string, bytes int64) (*budget.Lease, error) {
	inFlight, _ := ctx.Value(budgetKey{}).(*budget.Budget)
	lease := new(budget.Lease)
	lease.Start(inFlight, teamID)
	if err := lease.AddWork(copiesOfShown * bytes); err != nil {
		return nil, &Error{Kind: Throttled, Message: fmt.Sprintf("This is too large to load now, because %v. Try again in a moment.", err)}
	}
	return lease, nil
}

// ReserveForRequest is Reserve until the request has been answered.
func ReserveForRequest(ctx context.Context, teamID string, bytes int64) error {
	lease, err := Reserve(ctx, teamID, bytes)
	if err == nil {
		lease.ReleaseWith(ctx)
	}
	return err
}
