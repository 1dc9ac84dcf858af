package servers

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/web/ops/jobs"
)

const (
	// idleConnection is how long a connection may go unused before it is renewed anyway,
	// since many refresh tokens lapse when they are not used.
	idleConnection    = 24 * time.Hour
	renewalsPerRun    = 32
	refreshesPerBatch = 64
	refreshesAtOnce   = 4
)

// Jobs lists the scheduled work. refreshEvery is how often each server is compared
// with its pins; 0 is never.
func (s *Service) Jobs(refreshEvery func() time.Duration) []jobs.Job {
	list := []jobs.Job{
		{Name: "renew idle connections", Every: time.Minute, Run: s.RenewIdleConnections},
		{Name: "reclassify tools", Every: time.Hour, Run: s.store.ReclassifyTools},
	}
	if refreshEvery() <= 0 {
		return list
	}
	refresh := func(ctx context.Context) error { return s.refreshStaleServers(ctx, refreshEvery()) }
	return append(list, jobs.Job{Name: "refresh servers", Every: min(time.Minute, refreshEvery()), Run: refresh})
}

// RenewIdleConnections keeps unused connections alive, and finds those that have died.
func (s *Service) RenewIdleConnections(ctx context.Context) error {
	idle, err := s.store.IdleConnections(ctx, idleConnection, renewalsPerRun)
	if err != nil {
		return fmt.Errorf("list idle connections: %w", err)
	}
	for _, connection := range idle {
		_, _ = s.oauth.Bearer(connection).Token(ctx) // a failure is stored with the connection
	}
	return nil
}

func (s *Service) refreshStaleServers(ctx context.Context, maxAge time.Duration) error {
	for {
		stale, err := s.store.ClaimStaleServers(ctx, maxAge, refreshesPerBatch)
		// Servers that were claimed before an error are refreshed too, since no other replica will.
		s.refreshAll(ctx, stale)
		if err != nil {
			return fmt.Errorf("claim stale servers: %w", err)
		}
		if len(stale) < refreshesPerBatch {
			return nil
		}
	}
}

func (s *Service) refreshAll(ctx context.Context, servers []models.Server) {
	var refreshes errgroup.Group
	refreshes.SetLimit(refreshesAtOnce)
	for _, server := range servers {
		refreshes.Go(func() error {
			defer background.Recover(s.log, "refresh a server")
			_, _ = s.discovery.Refresh(ctx, server.TeamID, server.ID) // a failure shows as the server's health
			return nil
		})
	}
	_ = refreshes.Wait() // none returns an error
}
