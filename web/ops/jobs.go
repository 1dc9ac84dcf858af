package ops

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	jobInterval      = time.Minute
	countInterval    = 10 * time.Second
	pruneInterval    = 10 * time.Minute
	refreshesPerTurn = 64
	refreshesAtOnce  = 4
)

// RunJobs does the scheduled work until ctx ends. Every replica runs it: work is
// either claimed in the store or harmless to do twice.
func (s *Service) RunJobs(ctx context.Context) {
	var jobs sync.WaitGroup
	jobs.Go(func() { s.repeat(ctx, "sweep", jobInterval, s.sweep) })
	jobs.Go(func() { s.runAlerts(ctx) })
	jobs.Go(func() { s.runCatalogJobs(ctx) })
	jobs.Go(func() { s.repeat(ctx, "sign checkpoints", jobInterval, s.store.SignHeads) })
	jobs.Go(func() { s.repeat(ctx, "count calls", pruneInterval, s.store.CountCalls) })
	jobs.Go(func() { s.repeat(ctx, "count busy teams' calls", countInterval, s.store.CountBusyTeams) })
	jobs.Go(func() { s.repeat(ctx, "prune records", pruneInterval, s.PruneRecords) })
	jobs.Go(func() { s.repeat(ctx, "end lapsed consents", jobInterval, s.EndLapsedConsents) })
	jobs.Go(func() { s.runBillingJobs(ctx) })
	if s.RefreshEvery > 0 {
		jobs.Go(func() { s.repeat(ctx, "refresh servers", min(jobInterval, s.RefreshEvery), s.refreshStaleServers) })
	}
	jobs.Wait()
	s.WaitForMail()
}

func (s *Service) repeat(ctx context.Context, name string, every time.Duration, job func(context.Context) error) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		if err := job(ctx); err != nil && ctx.Err() == nil {
			s.log.Error("a scheduled job failed", "job", name, "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) sweep(ctx context.Context) error {
	s.signUps.sweep(s.store.Now())
	s.searches.sweep(s.store.Now())
	s.proxy.ForgetIdle()
	return s.store.Sweep(ctx)
}

func (s *Service) refreshStaleServers(ctx context.Context) error {
	for {
		stale, err := s.store.ClaimStaleServers(ctx, s.RefreshEvery, refreshesPerTurn)
		var refreshes errgroup.Group
		refreshes.SetLimit(refreshesAtOnce)
		for _, server := range stale {
			refreshes.Go(func() error {
				_, _ = s.proxy.Refresh(ctx, server.TeamID, server.ID) // a failure shows as the server's health
				return nil
			})
		}
		if _ = refreshes.Wait(); err != nil || len(stale) < refreshesPerTurn {
			return err
		}
	}
}
