// Package audit searches, summarizes, verifies, exports and prunes a team's records
// and its admin log. It never adds a record.
package audit

import (
	"context"
	"time"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/web/ops/jobs"
)

// gateway is what this package needs of the proxy.
type gateway interface {
	EachAccess(ctx context.Context, teamID string, visit func(proxy.Access) error) error
}

// Service runs the operations on the audit log.
type Service struct {
	store   *models.Store
	gateway gateway
	billed  bool
}

// New returns a Service. With billed, a team's plan also limits how long its records are kept.
func New(store *models.Store, gateway gateway, billed bool) *Service {
	return &Service{store: store, gateway: gateway, billed: billed}
}

// Jobs lists the scheduled work.
func (s *Service) Jobs() []jobs.Job {
	return []jobs.Job{
		{Name: "sign checkpoints", Every: time.Minute, Run: s.store.SignHeads},
		{Name: "count calls", Every: 10 * time.Minute, Run: s.store.CountCalls},
		{Name: "count busy teams' calls", Every: 10 * time.Second, Run: s.store.CountBusyTeams},
		{Name: "prune records", Every: 10 * time.Minute, Run: s.PruneRecords},
	}
}
