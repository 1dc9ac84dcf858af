package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream"
)

const (
	checkEvery     = time.Second
	heartbeatEvery = 10 * time.Second
	// orphanedAfter is how long a replica may miss its heartbeat before its sockets count as ended.
	orphanedAfter = 35 * time.Second
	storeTimeout  = 10 * time.Second
	// finishTime is how long calls may still take on a socket that is being left.
	finishTime = 10 * time.Second
)

// Switchboard holds the sockets of the connectors that have dialled this replica, and
// reaches all others through the replicas that hold them.
type Switchboard struct {
	store *models.Store
	log   *slog.Logger
	peers *peers

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	stirred chan struct{}

	mu      sync.Mutex
	closing bool
	sockets map[*socket]bool
	newest  map[string]*socket // by connection
	teams   map[string]int     // how many sockets each has
}

type socket struct {
	Session
	connection models.Connection
	calls      atomic.Int64
	leaving    sync.Once
}

// Listen starts a switchboard, which other replicas reach at peerAddr.
func Listen(store *models.Store, log *slog.Logger, peerAddr string) (*Switchboard, error) {
	b := &Switchboard{store: store, log: log, stirred: make(chan struct{}, 1),
		sockets: map[*socket]bool{}, newest: map[string]*socket{}, teams: map[string]int{}}
	var err error
	if b.peers, err = listenToPeers(peerAddr, store.Keys(), b.openHere); err != nil {
		return nil, err
	}
	b.ctx, b.stop = context.WithCancel(context.Background())
	store.OnWrite(b.stir)
	b.workers.Go(b.watch)
	return b, nil
}

// Close sends each connector on to another replica, lets calls finish, and ends the sockets.
func (b *Switchboard) Close() {
	b.mu.Lock()
	b.closing = true
	b.mu.Unlock()
	var leaving sync.WaitGroup
	for _, s := range b.held() {
		leaving.Go(func() {
			s.askToMove()
			s.leave()
		})
	}
	leaving.Wait()
	b.stop()
	b.peers.close()
	b.workers.Wait()
}

func (b *Switchboard) held() []*socket {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.sockets))
}

func (b *Switchboard) hold(s *socket) (release func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	id := s.connection.ID
	teamID := s.connection.TeamID
	b.sockets[s] = true
	b.newest[id] = s
	b.teams[teamID]++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.sockets, s)
		if b.newest[id] == s {
			delete(b.newest, id)
		}
		b.teams[teamID]--
		if b.teams[teamID] == 0 {
			delete(b.teams, teamID)
		}
	}
}

func away(why string) error {
	return &upstream.Failure{Cause: upstream.Unreachable, NeverSent: true, What: "is away: " + why}
}

// Open returns a stream to a connector. It fails at once if that is away.
func (b *Switchboard) Open(ctx context.Context, line upstream.Line) (net.Conn, error) {
	if conn := b.openHere(line); conn != nil {
		return conn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	connection, err := b.store.Team(ctx, line.TeamID).Connection(line.ConnectionID)
	switch {
	case err != nil && !errors.Is(err, models.ErrNotFound):
		return nil, &upstream.Failure{
			Cause:     upstream.Abandoned,
			NeverSent: true,
			What:      "was not called, because Toolgate's database is not answering",
		}
	case connection.Seen == 0:
		return nil, &upstream.Failure{
			Cause:     upstream.Disconnected,
			NeverSent: true,
			Reconnect: true,
			What:      "waits for its connector, which has not been started yet",
		}
	case connection.SocketID == "":
		return nil, away("its connector (`toolgate connect`) is not running or cannot reach Toolgate")
	}
	conn, err := b.peers.open(connection.Replica, line)
	if err != nil {
		b.log.Warn(
			"the replica that holds a connector did not pass a call on; if it is running, check --peer-addr",
			"replica",
			connection.Replica,
			"error",
			err,
		)
		return nil, away("Toolgate has lost touch with its connector, which comes back by itself if it is running")
	}
	return conn, nil
}

// openHere returns nil unless this replica holds the connector's socket.
func (b *Switchboard) openHere(line upstream.Line) net.Conn {
	b.mu.Lock()
	s := b.newest[line.ConnectionID]
	b.mu.Unlock()
	if s == nil || s.connection.TeamID != line.TeamID {
		return nil
	}
	conn, err := s.Open()
	if err != nil {
		return nil
	}
	if line.Standing {
		return stream{Conn: conn}
	}
	s.calls.Add(1)
	return stream{Conn: conn, closed: sync.OnceFunc(func() { s.calls.Add(-1) })}
}

func (s *socket) askToMove() {
	if conn, err := s.Open(); err == nil {
		defer func() { _ = stream{Conn: conn}.Close() }()
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		// A connector that does not hear it redials when the socket ends.
		_, _ = fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: connector\r\nContent-Length: 0\r\n\r\n", MovePath)
		_, _ = conn.Read(make([]byte, 1))
	}
}

// leave ends the socket once its calls have finished.
func (s *socket) leave() {
	s.leaving.Do(func() {
		for deadline := time.Now().Add(finishTime); s.calls.Load() > 0 && !s.IsClosed() && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
		}
		_ = s.Close()
	})
}

// stir spares this replica's own changes the wait for the next check.
func (b *Switchboard) stir(teamID string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.teams[teamID] > 0 {
		select {
		case b.stirred <- struct{}{}:
		default:
		}
	}
}

func (b *Switchboard) watch() {
	checks := time.NewTicker(checkEvery)
	heartbeats := time.NewTicker(heartbeatEvery)
	defer checks.Stop()
	defer heartbeats.Stop()
	for {
		job := b.check
		select {
		case <-checks.C:
		case <-b.stirred:
		case <-heartbeats.C:
			job = b.heartbeat
		case <-b.ctx.Done():
			return
		}
		ctx, cancel := context.WithTimeout(b.ctx, storeTimeout)
		if err := job(ctx, b.held()); err != nil && b.ctx.Err() == nil {
			b.log.Warn("the connectors could not be checked", "error", err)
		}
		cancel()
	}
}

func connectionIDs(sockets []*socket) []string {
	ids := make([]string, len(sockets))
	for i, s := range sockets {
		ids[i] = s.connection.ID
	}
	return ids
}

// check cuts the sockets whose token has ended, and leaves those that a newer one replaces.
func (b *Switchboard) check(ctx context.Context, held []*socket) error {
	current, err := b.store.CurrentSockets(ctx, connectionIDs(held))
	if err != nil {
		return err
	}
	for _, s := range held {
		if socketID, exists := current[s.connection.ID]; !exists {
			_ = s.Close()
		} else if socketID != s.connection.SocketID {
			b.mu.Lock()
			if b.newest[s.connection.ID] == s {
				delete(b.newest, s.connection.ID)
			}
			b.mu.Unlock()
			go s.leave()
		}
	}
	return nil
}

// heartbeat vouches for this replica's sockets, and ends those of replicas that have died.
func (b *Switchboard) heartbeat(ctx context.Context, held []*socket) error {
	if err := b.store.NoteSocketsAlive(ctx, connectionIDs(held)); err != nil {
		return err
	}
	orphans, err := b.store.OrphanedSockets(ctx, orphanedAfter)
	for _, orphan := range orphans {
		err = cmp.Or(err, b.write(orphan, func(tx *models.TeamTx) error { return tx.DetachSocket(orphan) }))
	}
	return err
}

// write also works while the switchboard closes.
func (b *Switchboard) write(connection models.Connection, change func(*models.TeamTx) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	return b.store.Write(ctx, connection.TeamID, change)
}
