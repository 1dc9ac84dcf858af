package discovery

import (
	"context"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/route"
)

const (
	// refreshInterval is the least time between discoveries that agents cause.
	refreshInterval = 10 * time.Second
	// connectorInterval replaces it where each discovery starts a process on someone's machine.
	connectorInterval = 2 * time.Minute
	// announcedInterval replaces it for a server that says its tools have changed.
	announcedInterval = time.Second
	// refreshWait is the longest that a request waits for a refresh.
	refreshWait = 300 * time.Millisecond
)

// RefreshSoon starts a refresh in the background unless one was made recently. It returns a channel
// that is closed when that is done or has taken longer than refreshWait, or nil if there is none to wait for.
func (s *Service) RefreshSoon(key route.Key, transport models.Transport) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.status(key)
	interval := refreshInterval
	if transport == models.Connector && known.health == models.Healthy {
		interval = connectorInterval
	}
	if known.refreshing == nil && time.Since(known.refreshed) >= interval {
		s.startRefresh(key, known)
		known.checking = known.refreshing
	}
	return known.refreshing
}

// Checking returns the channel of the last refresh that RefreshSoon started, or nil.
func (s *Service) Checking(key route.Key) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.status(key).checking
}

// ToolsChanged refreshes a server that has announced a change, after any refresh that is under way.
func (s *Service) ToolsChanged(key route.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.status(key)
	if known.refreshing != nil {
		known.refreshAgain = true
		return
	}
	s.startRefresh(key, known)
}

// startRefresh must be called with the mutex held.
func (s *Service) startRefresh(key route.Key, known *status) {
	worthWaiting, done := context.WithTimeout(s.config.Jobs.Context(), refreshWait)
	delay := announcedInterval - time.Since(known.refreshed)
	started := s.config.Jobs.Go("refresh a server", func(ctx context.Context) {
		defer done()
		defer s.endRefresh(key, known)
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
		_, _ = s.refresh(ctx, key, false) // a failure shows as the server's health
	})
	if !started {
		done()
		return
	}
	known.refreshing = worthWaiting.Done()
}

func (s *Service) endRefresh(key route.Key, known *status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	known.refreshing = nil
	known.refreshed = time.Now()
	if known.refreshAgain {
		known.refreshAgain = false
		s.startRefresh(key, known)
	}
}
