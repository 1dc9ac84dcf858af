package proxy

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/models"
)

const (
	// maxReloads bounds how often one request follows a changing configuration.
	maxReloads   = 20
	storeTimeout = 10 * time.Second
	// pollSharing is how long one look at the store serves all of a team's open requests.
	pollSharing = 250 * time.Millisecond
	teamIdle    = 15 * time.Minute
)

// team is what this replica keeps in memory about a team. All of it can be lost
// without harm.
type team struct {
	id       string
	snapshot atomic.Pointer[snapshot]
	loading  sync.Mutex
	calls    atomic.Int64
	streams  atomic.Int64
	lastUsed atomic.Int64
	turns    chan struct{}

	polling sync.Mutex
	polled  time.Time
	pollErr error

	mu          sync.Mutex
	written     chan struct{}
	cancellable map[string]*visit
	agentsSeen  map[string]sighting
	contacts    map[way]*contact
	links       map[string]*link
}

func (p *Proxy) team(id string) *team {
	known, ok := p.teams.Load(id)
	if !ok {
		fresh := &team{id: id, turns: newTurns(), written: make(chan struct{}), cancellable: map[string]*visit{},
			agentsSeen: map[string]sighting{}, contacts: map[way]*contact{}, links: map[string]*link{}}
		fresh.snapshot.Store(new(snapshot))
		known, _ = p.teams.LoadOrStore(id, fresh)
	}
	t := known.(*team)
	t.lastUsed.Store(time.Now().Unix())
	return t
}

// current returns a snapshot that was right at some moment after the call began.
func (p *Proxy) current(ctx context.Context, t *team) (*snapshot, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	version, err := p.Store.Team(ctx, t.id).ConfigVersion()
	if err != nil {
		return nil, err
	}
	if s := t.snapshot.Load(); s.ConfigVersion == version {
		return s, nil
	}
	t.loading.Lock()
	defer t.loading.Unlock()
	s := t.snapshot.Load()
	if s.ConfigVersion != version {
		if s, err = p.loadSnapshot(ctx, t.id, s); err != nil {
			return nil, err
		}
		t.snapshot.Store(s)
	}
	return s, nil
}

// poll is current for requests that look each second. However many there are,
// they share a few reads, which also bring cancellations from other replicas.
func (p *Proxy) poll(ctx context.Context, t *team) (*snapshot, error) {
	t.polling.Lock()
	defer t.polling.Unlock()
	if time.Since(t.polled) > pollSharing {
		_, t.pollErr = p.current(ctx, t)
		if t.pollErr == nil {
			t.pollErr = p.collectCancellations(t)
		}
		t.polled = time.Now()
	}
	return t.snapshot.Load(), t.pollErr
}

// nextWrite is closed when this process next changes the team's data.
func (t *team) nextWrite() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written
}

func (t *team) noteWrite() {
	t.mu.Lock()
	defer t.mu.Unlock()
	close(t.written)
	t.written = make(chan struct{})
}

// write changes a team's data even if the client has left meanwhile.
func (p *Proxy) write(ctx context.Context, teamID string, change func(*models.TeamTx) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	return p.Store.Write(ctx, teamID, change)
}

// ForgetIdle frees the memory of teams that have gone quiet.
func (p *Proxy) ForgetIdle() {
	p.teams.Range(func(id, known any) bool {
		t := known.(*team)
		if t.calls.Load()+t.streams.Load() == 0 && time.Since(time.Unix(t.lastUsed.Load(), 0)) > teamIdle {
			p.teams.Delete(id)
		}
		return true
	})
	p.tokens.Range(func(hash, teamID any) bool {
		if _, kept := p.teams.Load(teamID); !kept {
			p.tokens.Delete(hash)
		}
		return true
	})
}
