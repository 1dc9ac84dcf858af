package discovery

import (
	"context"
	"errors"
	"maps"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/route"
	"toolgate/proxy/upstream"
)

const storeTimeout = 10 * time.Second

// status is this replica's recent experience of one route to a server.
type status struct {
	health   models.Health
	reported time.Time
	// refreshing is set while a discovery is under way.
	refreshing   <-chan struct{}
	checking     <-chan struct{}
	refreshed    time.Time
	refreshAgain bool
}

// status must be called with the mutex held.
func (s *Service) status(key route.Key) *status {
	known := s.statuses[key]
	if known == nil {
		known = new(status)
		s.statuses[key] = known
	}
	return known
}

// ForgetIdle frees the memory of servers that have not been used for the given time.
func (s *Service) ForgetIdle(idle time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.statuses, func(_ route.Key, known *status) bool {
		return known.refreshing == nil && time.Since(known.reported) > idle && time.Since(known.refreshed) > idle
	})
}

// ReportExchange updates a server's health from how an exchange with it ended.
func (s *Service) ReportExchange(ctx context.Context, key route.Key, err error) {
	if health, detail := healthAfter(err); health != "" {
		s.setHealth(ctx, key, health, detail)
	}
}

// FailedRecently reports whether a server failed so recently that it is not worth waiting for.
func (s *Service) FailedRecently(key route.Key) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	known := s.status(key)
	return known.health != "" && known.health != models.Healthy && time.Since(known.reported) < refreshInterval
}

// healthAfter returns what an exchange shows of a server's health, or "" for nothing.
func healthAfter(err error) (health models.Health, detail string) {
	if err == nil {
		return models.Healthy, ""
	}
	failure, isFailure := errors.AsType[*upstream.Failure](err)
	if !isFailure {
		return "", ""
	}
	switch failure.Cause {
	case upstream.Unauthorized:
		return models.NeedsCredentials, failure.Error()
	case upstream.Unreachable, upstream.Refused:
		return models.Down, failure.Error()
	}
	return "", ""
}

// setHealth stores a change of health. It checks the stored value once a minute too, since
// another replica may have seen otherwise. One member's own connection is not the server's health.
func (s *Service) setHealth(ctx context.Context, key route.Key, health models.Health, detail string) {
	s.mu.Lock()
	known := s.status(key)
	due := known.health != health || time.Since(known.reported) > time.Minute
	if due {
		known.health = health
		known.reported = time.Now()
	}
	s.mu.Unlock()
	if !due || key.MemberID != "" {
		return
	}
	if err := s.storeHealth(ctx, key, health, detail); err != nil && !errors.Is(err, models.ErrNotFound) {
		s.config.Log.Warn("a server's health could not be stored", "server", key.ServerID, "error", err)
	}
}

func (s *Service) storeHealth(ctx context.Context, key route.Key, health models.Health, detail string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	stored, err := s.config.Store.Team(ctx, key.TeamID).Server(key.ServerID)
	if err != nil {
		return err
	}
	// A server counts as healthy only once its tools are known.
	if stored.Health == health || (health == models.Healthy && stored.Undiscovered) {
		return nil
	}
	return s.config.Store.Write(ctx, key.TeamID, func(tx *models.TeamTx) error { return tx.SetServerHealth(key.ServerID, health, detail) })
}
