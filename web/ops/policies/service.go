// Package policies drafts, checks, reviews, publishes and assigns policies. The
// policy language itself is in proxy/policy.
package policies

import (
	"context"

	"toolgate/models"
	"toolgate/web/internal/core"
)

// recordReader returns records as the actor may see them.
type recordReader interface {
	Record(ctx context.Context, actor core.Actor, seq int64) (models.Record, error)
}

// Service runs the operations on policies.
type Service struct {
	store    *models.Store
	records  recordReader
	maxBytes func() int

	editLocks teamLocks
}

// New returns a Service. maxBytes returns the size limit of a policy.
func New(store *models.Store, records recordReader, maxBytes func() int) *Service {
	return &Service{store: store, records: records, maxBytes: maxBytes}
}
