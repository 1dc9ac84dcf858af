package proxy

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/models"
	"toolgate/proxy/internal/snapshot"
)

const (
	storeTimeout = 10 * time.Second
	// pollInterval is how long one read of the store serves all of a team's open requests.
	pollInterval = 250 * time.Millisecond
)

// teams holds the teams that have used this replica recently.
type teams struct {
	loader snapshot.Loader
	byID   sync.Map // team id → *team
}

func newTeams(loader snapshot.Loader) *teams {
	ts := &teams{loader: loader}
	loader.Store.OnWrite(func(teamID string) {
		if known, ok := ts.byID.Load(teamID); ok {
			known.(*team).signalWrite()
		}
	})
	return ts
}

func (ts *teams) get(id string) *team {
	known, ok := ts.byID.Load(id)
	if !ok {
		fresh := newTeam(id, ts.loader)
		fresh.onLoad = ts.trimTools
		known, _ = ts.byID.LoadOrStore(id, fresh)
	}
	t := known.(*team)
	t.lastUsed.Store(time.Now().Unix())
	return t
}

func (ts *teams) has(id string) bool {
	_, ok := ts.byID.Load(id)
	return ok
}

func (ts *teams) forgetIdle(idle time.Duration) {
	ts.byID.Range(func(id, known any) bool {
		t := known.(*team)
		if t.calls.Load()+t.streams.Load() == 0 && time.Since(time.Unix(t.lastUsed.Load(), 0)) > idle {
			ts.byID.Delete(id)
		}
		return true
	})
}

// team is what this replica keeps in memory about a team. All of it can be lost without harm.
type team struct {
	id       string
	loader   snapshot.Loader
	onLoad   func(*team)
	snapshot atomic.Pointer[snapshot.Snapshot]
	loading  sync.Mutex
	calls    atomic.Int64
	streams  atomic.Int64
	lastUsed atomic.Int64
	slots    chan struct{}
	lists    listPasses
	hubUse   hubUse
	sending  toolsBeingSent

	turns        chan struct{}
	slowUntil    deadline
	storingTools sync.Mutex

	polling sync.Mutex
	polled  time.Time
	pollErr error

	mu          sync.Mutex
	written     chan struct{}
	cancellable map[string]*request
	lastSeen    map[string]lastSeen
	// unstored holds the contacts that wait for the job which stores them. It is nil while there is no such job.
	unstored []models.Contact
}

func newTeam(id string, loader snapshot.Loader) *team {
	t := &team{
		id: id, loader: loader, onLoad: func(*team) {}, slots: newSlots(loader.Store), written: make(chan struct{}),
		cancellable: map[string]*request{}, lastSeen: map[string]lastSeen{}, turns: newTurns(),
	}
	t.snapshot.Store(new(snapshot.Snapshot))
	return t
}

// current returns a snapshot that was right at some moment after the call began.
func (t *team) current(ctx context.Context) (*snapshot.Snapshot, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	before := t.snapshot.Load()
	version, agentsVersion, err := t.loader.Store.Team(ctx, t.id).Versions()
	if err != nil {
		return nil, fmt.Errorf("reading the configuration's version: %w", err)
	}
	isCurrent := func(s *snapshot.Snapshot) bool {
		// One that was loaded meanwhile may be ahead. Any other that is ahead comes from before a restore.
		recent := s.ConfigVersion == version || (s != before && s.ConfigVersion > version && before.ConfigVersion <= version)
		return recent && s.AgentsVersion >= agentsVersion
	}
	if s := t.snapshot.Load(); isCurrent(s) {
		return s, nil
	}
	t.loading.Lock()
	defer t.loading.Unlock()
	previous := t.snapshot.Load()
	if isCurrent(previous) {
		return previous, nil
	}
	loaded, err := t.loader.Load(ctx, t.id, previous)
	if err != nil {
		return nil, err
	}
	t.snapshot.Store(loaded)
	t.onLoad(t)
	return loaded, nil
}

// poll is current for requests that check each second. However many there are, they share a few
// reads, which also bring cancellations from other replicas. With an error it returns the last known snapshot.
func (t *team) poll(ctx context.Context) (*snapshot.Snapshot, error) {
	t.polling.Lock()
	defer t.polling.Unlock()
	if time.Since(t.polled) > pollInterval {
		t.pollErr = t.readChanges(ctx)
		t.polled = time.Now()
	}
	return t.snapshot.Load(), t.pollErr
}

func (t *team) readChanges(ctx context.Context) error {
	if _, err := t.current(ctx); err != nil {
		return err
	}
	return t.collectCancellations(ctx)
}

// nextWrite is closed when this process next changes the team's data.
func (t *team) nextWrite() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written
}

func (t *team) signalWrite() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.written)
	t.written = make(chan struct{})
}
