package alerts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
)

const (
	nearlySpent = 0.8
	// A rate limit over this long or longer is a budget of calls. Shorter ones fill and empty all day.
	budgetWindow = time.Hour
)

// LimitSource returns a function that lists a tool's limits for an agent.
type LimitSource func(*models.TeamStore, models.Tool) (func(models.Agent) ([]policy.Limit, error), error)

// limitCache avoids compiling a team's policies at each search, until its configuration changes.
type limitCache struct {
	source  LimitSource
	version int64
	known   map[[3]string][]policy.Limit
	used    atomic.Int64
}

// limitsOf hands the team's cache to its search, of which a replica runs one at a time.
func (e *Engine) limitsOf(team models.Team, now time.Time) *limitCache {
	stored, _ := e.limits.Load(team.ID)
	cache, _ := stored.(*limitCache)
	if cache == nil || cache.version != team.ConfigVersion {
		cache = &limitCache{source: e.Limits, version: team.ConfigVersion, known: map[[3]string][]policy.Limit{}}
		e.limits.Store(team.ID, cache)
	}
	cache.used.Store(now.Unix())
	return cache
}

// Sweep forgets old deliveries, and the limits of teams that have gone quiet.
func (e *Engine) Sweep(ctx context.Context) error {
	e.limits.Range(func(teamID, cache any) bool {
		if cache.(*limitCache).used.Load() < e.Store.Now().Add(-quietPeriod).Unix() {
			e.limits.Delete(teamID)
		}
		return true
	})
	return e.Store.SweepAlerts(ctx)
}

func (c *limitCache) of(store *models.TeamStore, call models.ToolUse) ([]policy.Limit, error) {
	key := [3]string{call.AgentID, call.ServerID, call.Tool}
	if limits, known := c.known[key]; known {
		return limits, nil
	}
	limits, err := c.read(store, call)
	// What has been deleted has no budget, and neither has a policy that no longer compiles.
	if _, broken := errors.AsType[policy.Problems](err); err != nil && !broken && !errors.Is(err, models.ErrNotFound) {
		return nil, err
	}
	c.known[key] = limits
	return limits, nil
}

func (c *limitCache) read(store *models.TeamStore, call models.ToolUse) ([]policy.Limit, error) {
	tool, err := store.ToolByName(call.ServerID, call.Tool)
	if err != nil {
		return nil, fmt.Errorf("load tool: %w", err)
	}
	agent, err := store.Agent(call.AgentID)
	if err != nil {
		return nil, fmt.Errorf("load agent: %w", err)
	}
	limitsFor, err := c.source(store, tool)
	if err != nil {
		return nil, err
	}
	return limitsFor(agent)
}

// findBudgets looks only at counters that the new records were charged to: no other can have risen.
func (s *search) findBudgets(cache *limitCache) error {
	maps.DeleteFunc(s.state.Budgets, func(_ string, until models.Instant) bool { return until.Passed(s.now) })
	calls, err := s.store.ToolUses(s.after, s.through)
	if err != nil {
		return fmt.Errorf("list called tools: %w", err)
	}
	windows := map[string]*policy.Window{}
	for _, call := range calls {
		limits, err := cache.of(s.store, call)
		if err != nil {
			return err
		}
		for _, limit := range limits {
			if err := s.checkBudget(call, limit, windows); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkBudget adds an event if a limit is nearly spent. windows holds the counters that were read so far.
func (s *search) checkBudget(call models.ToolUse, limit policy.Limit, windows map[string]*policy.Window) (err error) {
	// An agent's sessions share an episode, since it can open any number of them.
	episode := limit.CounterKey(call.ServerID, call.AgentID, "") + " " + limit.Max.String()
	if s.state.Budgets[episode] != 0 || (limit.Sum == "" && limit.Window < budgetWindow) {
		return nil
	}
	key := limit.CounterKey(call.ServerID, call.AgentID, call.Session)
	if windows[key] == nil {
		if windows[key], err = s.store.Window(key); err != nil {
			return fmt.Errorf("read counter: %w", err)
		}
	}
	use := models.LimitUse{Limit: limit, Used: windows[key].Used(s.now, limit.Window)}
	if use.Used.IsPositive() && use.Share() >= nearlySpent {
		s.events = append(s.events, budgetEvent(s.team, call, use))
		s.state.Budgets[episode] = models.At(s.now.Add(max(limit.Window, quietPeriod)))
	}
	return nil
}
