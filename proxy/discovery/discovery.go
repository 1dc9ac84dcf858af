// Package discovery lists what servers offer, compares their tools with the pins, and
// keeps their health. It decides no call and serves no request.
package discovery

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/budget"
	"toolgate/proxy/internal/route"
	"toolgate/proxy/risk"
	"toolgate/proxy/upstream"
)

// Config is what a Service needs.
type Config struct {
	Store    *models.Store
	Upstream *upstream.Client
	Log      *slog.Logger
	// Jobs runs the refreshes that no request waits for.
	Jobs *background.Group
	// MaxTools returns the most tools that one server may have.
	MaxTools func() int
}

// Service discovers servers.
type Service struct {
	config Config

	mu       sync.Mutex
	statuses map[route.Key]*status
	turns    sync.Map // team id → chan struct{}
	room     *semaphore.Weighted
}

// New returns a Service.
func New(config Config) *Service {
	return &Service{config: config, statuses: map[route.Key]*status{}, room: semaphore.NewWeighted(roomBytes)}
}

// Result is a server's discovery with its tools classified.
type Result struct {
	*upstream.Discovery
	classified []models.Tool
	maxTools   int
	target     *upstream.Target
	plan       *models.ToolPlan
}

// Discover asks a server what it offers. Its error is an *upstream.Failure.
func (s *Service) Discover(ctx context.Context, teamID string, transport models.Transport, endpoint models.Endpoint) (*Result, error) {
	target, err := upstream.NewTarget(teamID, transport, endpoint)
	if err != nil {
		return nil, err
	}
	return s.discover(ctx, teamID, target)
}

func (s *Service) discover(ctx context.Context, teamID string, target *upstream.Target) (*Result, error) {
	maxTools := s.config.MaxTools()
	discovery, err := s.config.Upstream.DiscoverAll(ctx, target, maxTools)
	if err != nil {
		return nil, err
	}
	found := &Result{Discovery: discovery, maxTools: maxTools, target: target}
	if !target.HasCredentials() {
		found.Profile.Auth = risk.AuthNone
	}
	for _, definition := range discovery.Tools {
		if ctx.Err() != nil {
			return nil, &upstream.Failure{Cause: upstream.Abandoned, What: "was still being listed when the request ended"}
		}
		s.inTurn(teamID, func() {
			if tool, err := models.ClassifyTool(definition); err == nil {
				found.classified = append(found.classified, tool)
			}
		})
	}
	s.inTurn(teamID, found.addRepairNotices)
	return found, nil
}

// inTurn leaves half of the processors to other teams, however many of this team's servers are being listed.
func (s *Service) inTurn(teamID string, work func()) {
	known, ok := s.turns.Load(teamID)
	if !ok {
		known, _ = s.turns.LoadOrStore(teamID, make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)))
	}
	turns := known.(chan struct{})
	turns <- struct{}{}
	defer func() { <-turns }()
	work()
}

// ProbeAuth adds how the server answers without credentials. It is for when a
// person asks, since a server may take repeated refusals for an attack.
func (s *Service) ProbeAuth(ctx context.Context, found *Result) {
	if found.target.HasCredentials() {
		found.Profile.Auth = s.config.Upstream.ProbeAuth(budget.Unmarked(ctx), found.target)
	}
}

// needsVersion changes when Toolgate learns to ask about another capability, so that every server is asked again.
const needsVersion = "with MCP Apps"

// FindNeeds adds which tools depend on a client's capabilities, asking the server
// only if its tools are not those of the earlier profile. If that fails, all are
// offered as before, and the next refresh tries again.
func (s *Service) FindNeeds(ctx context.Context, found *Result, earlier models.Profile) {
	profile := &found.Profile
	profile.Needs = earlier.Needs
	profile.NeedsOf = earlier.NeedsOf
	names := models.Digest(append(slices.Sorted(slices.Values(found.Names())), needsVersion)...)
	if names == earlier.NeedsOf {
		return
	}
	needs, err := s.config.Upstream.FindNeeds(ctx, found.target, found.Discovery, found.maxTools)
	if err != nil {
		return
	}
	if len(needs) == 0 {
		needs = nil // as it reads back from the store
	}
	profile.Needs = needs
	profile.NeedsOf = names
}

// Plan does the comparing for Store ahead of its transaction. A server that is not stored yet has no id.
func (r *Result) Plan(store *models.TeamStore, stored models.Server, trusted bool) (err error) {
	r.plan, err = store.PlanToolSync(r.toolSync(stored, trusted))
	return err
}

// Store saves a discovery. Only at registration are its tools trusted, unless they look poisoned.
func (r *Result) Store(tx *models.TeamTx, stored models.Server, trusted bool) (changes models.ToolChanges, err error) {
	if !reflect.DeepEqual(stored.Profile, r.Profile) {
		if err := tx.SetServerProfile(stored.ID, r.Profile); err != nil {
			return changes, fmt.Errorf("storing the server's profile: %w", err)
		}
	}
	if err := tx.SetServerHealth(stored.ID, models.Healthy, ""); err != nil {
		return changes, fmt.Errorf("storing the server's health: %w", err)
	}
	if err := tx.SetServerChecked(stored.ID); err != nil {
		return changes, fmt.Errorf("marking the server as checked: %w", err)
	}
	if trusted && stored.Undiscovered {
		if err := tx.SetServerDiscovered(stored.ID); err != nil {
			return changes, fmt.Errorf("marking the server as discovered: %w", err)
		}
	}
	if err := r.storeLists(tx, stored.ID); err != nil {
		return changes, fmt.Errorf("storing the server's lists: %w", err)
	}
	sync := r.toolSync(stored, trusted)
	sync.Plan = r.plan
	return tx.SyncTools(sync)
}

func (r *Result) toolSync(stored models.Server, trusted bool) models.ToolSync {
	return models.ToolSync{
		ServerID: stored.ID, Seen: r.classified, Complete: r.Complete, MaxTools: r.maxTools,
		Trusted: trusted, BuiltIn: stored.Transport == models.Sample || stored.Transport == models.Builtin,
	}
}
