package alerts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"toolgate/models"
	"toolgate/models/background"
)

const (
	// recordsPerSearch keeps one search short after an outage. The next goes on from there.
	recordsPerSearch = 100_000
	searchesAtOnce   = 4
	// quietPeriod is how long a problem must be gone before its return is reported.
	quietPeriod = 15 * time.Minute
)

// alertState holds a team's open episodes. It is stored with the deliveries that a
// search makes, so each is announced once whatever crashes and whoever searches.
type alertState struct {
	Bursts  map[string]*burst         `json:"bursts"`  // by agent
	Budgets map[string]models.Instant `json:"budgets"` // by limit, until when
	Servers map[string]*serverState   `json:"servers"`
	Dead    []string                  `json:"dead,omitempty"` // connections
}

// search is one look at what has happened in a team since the last.
type search struct {
	store *models.TeamStore
	team  models.Team
	now   time.Time
	// after and through bound the records that are new.
	after, through int64
	state          alertState
	// watch is what the search leaves for the next.
	watch  models.AlertWatch
	events []event
}

// Find puts what has happened since its last run into the outbox.
func (e *Engine) Find(ctx context.Context) error {
	watches, err := e.Store.DueAlertWatches(ctx)
	if err != nil {
		return fmt.Errorf("list teams to search for alerts: %w", err)
	}
	// One team's failure stops no other search, and each is reported.
	failures := make([]error, len(watches))
	var searches errgroup.Group
	searches.SetLimit(searchesAtOnce)
	for i, watch := range watches {
		searches.Go(func() error {
			failures[i] = background.Catch(func() error { return e.search(ctx, watch) })
			return nil
		})
	}
	_ = searches.Wait() // none returns an error
	return errors.Join(failures...)
}

func (e *Engine) search(ctx context.Context, watch models.AlertWatch) error {
	store := e.Store.Team(ctx, watch.TeamID).Flushed()
	// The team's row is read first, so that whatever changes later causes another search.
	team, err := store.Info()
	if err != nil {
		return fmt.Errorf("load team: %w", err)
	}
	channels, err := store.AlertChannels()
	if err != nil {
		return fmt.Errorf("list channels: %w", err)
	}
	s := &search{
		store:   store,
		team:    team,
		now:     e.Store.Now(),
		after:   watch.Seq,
		through: min(team.LastSeq, watch.Seq+recordsPerSearch),
		watch:   watch,
		state:   alertState{Bursts: map[string]*burst{}, Budgets: map[string]models.Instant{}, Servers: map[string]*serverState{}},
	}
	if err := json.Unmarshal([]byte(watch.Memory), &s.state); err != nil {
		return fmt.Errorf("decode alert state: %w", err)
	}
	s.watch.Seq = s.through
	s.watch.ConfigVersion = team.ConfigVersion
	s.watch.Wake = 0
	if s.through > s.after {
		if err := e.searchRecords(s, channels); err != nil {
			return err
		}
	}
	if err := s.findServerEvents(); err != nil {
		return err
	}
	if err := s.findDeadConnections(); err != nil {
		return err
	}
	return s.end(channels)
}

// searchRecords looks in the new records for those topics that a channel wants.
func (e *Engine) searchRecords(s *search, channels []models.AlertChannel) error {
	wanted := func(topic models.Topic) bool {
		return slices.ContainsFunc(channels, func(channel models.AlertChannel) bool { return channel.Wants(topic) })
	}
	if wanted(models.ApprovalsTopic) {
		if err := s.findApprovals(); err != nil {
			return err
		}
	}
	if wanted(models.DenialsTopic) {
		if err := s.findBursts(); err != nil {
			return err
		}
	}
	if wanted(models.BudgetsTopic) {
		return s.findBudgets(e.limitsOf(s.team, s.now))
	}
	return nil
}

func (s *search) end(channels []models.AlertChannel) error {
	var deliveries []models.AlertDelivery
	for _, found := range s.events {
		found.Data.Team = s.team.Slug
		found.Timestamp = cmp.Or(found.Timestamp, s.now.UTC())
		for _, channel := range channels {
			if !channel.Wants(found.topic) {
				continue
			}
			delivery, err := found.deliveryTo(channel)
			if err != nil {
				return err
			}
			deliveries = append(deliveries, delivery)
		}
	}
	state, err := encode(s.state)
	if err != nil {
		return err
	}
	s.watch.Memory = string(state)
	return s.store.AdvanceAlertWatch(s.watch, deliveries)
}

// wakeAt asks for another search by then, even if nothing happens.
func (s *search) wakeAt(at time.Time) {
	if s.watch.Wake == 0 || models.At(at) < s.watch.Wake {
		s.watch.Wake = models.At(at)
	}
}

func (s *search) findApprovals() error {
	approvals, err := s.store.ApprovalsRaised(s.after, s.through)
	if err != nil {
		return fmt.Errorf("list new approvals: %w", err)
	}
	for _, approval := range approvals {
		s.events = append(s.events, approvalEvent(s.team, approval))
	}
	return nil
}
