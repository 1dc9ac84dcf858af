// Package limits reports how much of each rate limit and budget is in use. It only reads.
package limits

import (
	"context"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/policy"
)

// gateway is what this package needs of the proxy.
type gateway interface {
	EachBudget(ctx context.Context, teamID string, visit func(proxy.Budget) error) error
}

// limitSource returns a function that lists a tool's limits for an agent.
type limitSource func(*models.TeamStore, models.Tool) (func(models.Agent) ([]policy.Limit, error), error)

// Service runs the operations on limits.
type Service struct {
	store       *models.Store
	gateway     gateway
	agentLimits limitSource
}

// New returns a Service.
func New(store *models.Store, gateway gateway, agentLimits limitSource) *Service {
	return &Service{store: store, gateway: gateway, agentLimits: agentLimits}
}
