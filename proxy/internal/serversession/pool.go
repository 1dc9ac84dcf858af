// Package serversession keeps the hub's sessions with legacy servers: one for each client session,
// and one for all of an agent's requests that have none. They are kept in the store, so
// that a restart or another replica continues with the same server state.
package serversession

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	storedLife = 24 * time.Hour
	// idleLife is how long a replica keeps an unused session in memory, with its stream open.
	idleLife     = 5 * time.Minute
	storeTimeout = 10 * time.Second
)

// Owner says whose session with which server is meant, and how to open it.
type Owner struct {
	TeamID, AgentID, ServerID string
	// ClientSession is "" for a client that has none.
	ClientSession string
	Target        *upstream.Target
	// Revision and Capabilities are what the client told the hub.
	Revision     string
	Capabilities wire.Object
	MaxTools     int
	// OnToolsChanged is called when the server announces a change of its tools.
	OnToolsChanged func()
	// Allowed says whether the session's stream may stay open.
	Allowed upstream.Access
}

func (o *Owner) markName() string {
	return models.Digest(o.AgentID, o.ClientSession, o.ServerID, o.Target.Key())
}

// Pool holds the sessions that this replica has used recently.
type Pool struct {
	store    *models.Store
	upstream *upstream.Client
	jobs     *background.Group
	log      *slog.Logger

	maxPerTeam, maxPerReplica int

	mu sync.Mutex
	// byTeam holds each team's sessions by name, and count is how many they are in all.
	byTeam map[string]map[string]*Session
	count  int
}

// NewPool returns an empty pool. Its streams end when jobs is closed.
func NewPool(store *models.Store, client *upstream.Client, jobs *background.Group, log *slog.Logger) *Pool {
	return &Pool{
		store: store, upstream: client, jobs: jobs, log: log,
		maxPerTeam: maxPerTeam, maxPerReplica: maxPerReplica, byTeam: map[string]map[string]*Session{},
	}
}

// End ends an owner's session at the server, if there is one.
func (p *Pool) End(ctx context.Context, owner *Owner) {
	name := owner.markName()
	p.mu.Lock()
	p.forget(p.byTeam[owner.TeamID][name])
	p.mu.Unlock()
	if stored, err := load(p.store.Team(ctx, owner.TeamID), name); err == nil && stored.ID != "" {
		p.endAtServer(owner.Target, stored.Session)
	}
}

func (p *Pool) endAtServer(target *upstream.Target, session upstream.Session) {
	p.jobs.Go("end a session with a server", func(ctx context.Context) { p.upstream.End(ctx, target, session) })
}

// storedSession is the value of a session's mark.
type storedSession struct {
	upstream.Session
	// Tools names those that the server has turned on in this session.
	Tools []string `json:"tools,omitempty"`
}

func save(tx *models.TeamTx, owner *Owner, session storedSession) error {
	plain, err := json.Marshal(session)
	if err != nil {
		return fmt.Errorf("encoding the session: %w", err)
	}
	mark := models.Mark{Kind: models.LinkMark, Name: owner.markName(), AgentID: owner.AgentID, ServerID: owner.ServerID}
	return tx.PutSealedMark(mark, plain, storedLife)
}

// load returns the zero value if no session is stored.
func load(store *models.TeamStore, name string) (session storedSession, err error) {
	plain, err := store.SealedMark(models.LinkMark, name)
	if errors.Is(err, models.ErrNotFound) {
		return session, nil
	}
	if err != nil {
		return session, fmt.Errorf("reading the stored session: %w", err)
	}
	if err := json.Unmarshal(plain, &session); err != nil {
		return session, fmt.Errorf("decoding the stored session: %w", err)
	}
	return session, nil
}

// create opens a session and stores it, unless another replica has been quicker.
func (p *Pool) create(ctx context.Context, owner *Owner, name string, expired upstream.Session) (upstream.Session, error) {
	opened, _, err := p.upstream.Handshake(ctx, owner.Target, owner.Revision, owner.Capabilities)
	if err != nil || opened.ID == "" {
		return opened, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	var kept upstream.Session
	err = p.store.Write(ctx, owner.TeamID, func(tx *models.TeamTx) error {
		stored, err := load(&tx.TeamStore, name)
		if err != nil {
			return err
		}
		if stored.ID != "" && stored.Session != expired {
			kept = stored.Session
			return nil
		}
		kept = opened
		return save(tx, owner, storedSession{Session: opened})
	})
	if kept != opened {
		p.endAtServer(owner.Target, opened)
	}
	return kept, err
}
