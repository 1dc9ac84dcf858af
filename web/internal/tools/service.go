// Package tools lists, searches, pins and reclassifies a team's tools, and calls one
// from the dashboard. Whatever publishes a policy is in package policies.
package tools

import (
	"context"

	"toolgate/models"
	"toolgate/proxy"
)

// gateway is what this package needs of the proxy.
type gateway interface {
	Try(ctx context.Context, trial proxy.Trial) (proxy.TrialResult, error)
}

// Service runs the operations on tools.
type Service struct {
	store        *models.Store
	gateway      gateway
	maxJSONDepth int
}

// New returns a Service.
func New(store *models.Store, gateway gateway, maxJSONDepth int) *Service {
	return &Service{store: store, gateway: gateway, maxJSONDepth: maxJSONDepth}
}
