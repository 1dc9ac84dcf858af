// Package publiccatalog reads the public catalogue for pages and the API, and schedules
// its upkeep. Filling it is in package catalog. It knows nothing of teams.
package publiccatalog

import (
	"context"
	"log/slog"
	"time"

	"toolgate/models"
	catalogstore "toolgate/models/catalog"
	"toolgate/web/internal/throttle"
	"toolgate/web/ops/catalog"
	"toolgate/web/ops/jobs"
)

// Service runs the operations on the public catalogue.
type Service struct {
	store        *models.Store
	maxTools     int
	syncSettings func() *catalog.Settings
	log          *slog.Logger
	searches     *throttle.Local
	index        catalogstore.Index
}

// New returns a Service. syncSettings returns nil unless the catalogue is to be synced daily.
func New(store *models.Store, maxTools int, syncSettings func() *catalog.Settings, log *slog.Logger) *Service {
	return &Service{store: store, maxTools: maxTools, syncSettings: syncSettings, log: log, searches: throttle.NewLocal(time.Minute)}
}

// Jobs keeps the search index warm, the assessments current and, if the operator asks, the catalogue synced.
func (s *Service) Jobs() []jobs.Job {
	refreshIndex := func(ctx context.Context) error { return s.index.Refresh(ctx, s.store.Catalog()) }
	return []jobs.Job{
		{Name: "index the catalogue", Every: time.Minute, Run: refreshIndex},
		{Name: "update the catalogue", Every: time.Minute, Run: s.updateCatalog},
		s.searches.SweepJob("sweep the search throttle", s.store.Now),
	}
}
