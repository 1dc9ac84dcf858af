// Package approvals lists, approves and rejects held calls, and manages grants. Holding
// a call and spending its approval is the proxy's work.
package approvals

import (
	"context"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// recordReader returns records as the actor may see them.
type recordReader interface {
	Record(ctx context.Context, actor core.Actor, seq int64) (models.Record, error)
	LatestRecords(ctx context.Context, actor core.Actor, filter models.RecordFilter) ([]models.Record, error)
	DecidingPolicy(ctx context.Context, actor core.Actor, record models.Record) (models.Policy, error)
}

// gateway is what this package needs of the proxy.
type gateway interface {
	Obstacle(ctx context.Context, approval models.Approval, session string, arguments []byte) (string, error)
}

// Service runs the operations on approvals.
type Service struct {
	store   *models.Store
	records recordReader
	gateway gateway
}

// New returns a Service.
func New(store *models.Store, records recordReader, gateway gateway) *Service {
	return &Service{store: store, records: records, gateway: gateway}
}
