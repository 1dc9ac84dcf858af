package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/models"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	linkLife = 24 * time.Hour
	// linkIdle is how long a replica keeps an unused link in memory, with its stream open.
	linkIdle = 5 * time.Minute
	// listenPatience is how long a call waits for the server's own stream to open.
	listenPatience = 500 * time.Millisecond
)

// link is the hub's session with a legacy server: one for each client session,
// and one for all of an agent's requests that have none. It is kept in the store,
// so that a restart or another replica carries on with the same server state.
type link struct {
	name    string
	opening chan struct{} // a lock that a request can give up on
	session upstream.Session
	idle    *time.Timer
	// streamEnded is set when the server closes its own stream, which the next call reopens.
	streamEnded atomic.Bool

	mu            sync.Mutex
	callers       []*visit
	stopListening context.CancelFunc
}

func (v *visit) linkName(target *server, reached *upstream.Target) string {
	return models.Digest(v.agent.ID, v.session.ID, target.ID, reached.Key())
}

// speaksModern reports whether the hub talks to a server under a modern revision for this visit.
func (v *visit) speaksModern(target *server) bool {
	return target.Profile.Modern && (v.modern || target.Profile.LegacyRevision == "")
}

// declaredTo returns the client's capabilities that the hub passes on to a server: none across eras.
func (v *visit) declaredTo(target *server) wire.Object {
	if v.speaksModern(target) {
		return only(v.request.Meta.Object(wire.MetaCapabilities), "sampling", "elicitation", "roots")
	}
	return wire.AsObject(v.session.Capabilities)
}

// converse runs talk in a session with the server, in the client's own revision
// if the server has it. The link is nil under a modern revision.
func (v *visit) converse(ctx context.Context, target *server, talk func(*upstream.Target, *link, upstream.Session) error) error {
	reached, err := v.reach(target)
	if err != nil {
		return err
	}
	if v.speaksModern(target) {
		return talk(reached, nil, upstream.Session{Revision: wire.RevisionModern})
	}
	via := v.team.link(v.linkName(target, reached))
	var forgotten upstream.Session
	for {
		session, err := via.open(ctx, v, target, reached, forgotten)
		if failure, ok := errors.AsType[*upstream.Failure](err); ok {
			v.refreshSoon(target, false) // it may have moved on to another revision
			return &upstream.Failure{Cause: failure.Cause, What: failure.What, NeverSent: true, Reconnect: failure.Reconnect}
		}
		if err != nil {
			v.proxy.Log.Error("the hub's session with a server could not be read or stored", "server", target.ID, "error", err)
			return &upstream.Failure{
				Cause:     upstream.Abandoned,
				What:      "was not called, because Toolgate's database is not answering",
				NeverSent: true,
			}
		}
		// A server that does not know the session has not run the request.
		if err = talk(reached, via, session); err == nil || upstream.AsFailure(err).Cause != upstream.SessionGone || forgotten.ID != "" {
			return err
		}
		forgotten = session
	}
}

func (t *team) link(name string) *link {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.links[name]; known != nil {
		known.idle.Reset(linkIdle)
		return known
	}
	fresh := &link{name: name, opening: make(chan struct{}, 1)}
	fresh.idle = time.AfterFunc(linkIdle, func() { t.dropLink(name, false) })
	t.links[name] = fresh
	return fresh
}

func (t *team) dropLink(name string, evenInUse bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.links[name]
	if known == nil {
		return
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	if len(known.callers) > 0 && !evenInUse {
		known.idle.Reset(linkIdle)
		return
	}
	known.idle.Stop()
	delete(t.links, name)
	if known.stopListening != nil {
		known.stopListening()
	}
}

// open returns the link's session: the one in memory, else the stored one, else a
// new one. It never gives the forgotten one.
func (l *link) open(
	ctx context.Context,
	v *visit,
	target *server,
	reached *upstream.Target,
	forgotten upstream.Session,
) (upstream.Session, error) {
	select {
	case l.opening <- struct{}{}:
		defer func() { <-l.opening }()
	case <-ctx.Done():
		return upstream.Session{}, &upstream.Failure{Cause: upstream.TimedOut, What: "did not answer in time"}
	}
	if l.session.Revision != "" && l.session != forgotten {
		if l.streamEnded.Swap(false) {
			l.listen(v, target, reached)
		}
		return l.session, nil
	}
	session, err := v.storedLink(v.store(ctx), l.name)
	if err == nil && (session.Revision == "" || session == forgotten) {
		session, err = v.newLink(ctx, target, reached, l.name, forgotten)
	}
	if err != nil {
		return session, err
	}
	l.session = session
	if session.ID != "" {
		l.listen(v, target, reached)
	}
	return session, nil
}

func (v *visit) storedLink(store *models.TeamStore, name string) (session upstream.Session, err error) {
	plain, err := store.SealedMark(models.LinkMark, name)
	if errors.Is(err, models.ErrNotFound) {
		return session, nil
	}
	if err != nil {
		return session, err
	}
	err = json.Unmarshal(plain, &session)
	return session, err
}

// newLink opens a session and stores it, unless another replica has been quicker.
func (v *visit) newLink(
	ctx context.Context,
	target *server,
	reached *upstream.Target,
	name string,
	forgotten upstream.Session,
) (upstream.Session, error) {
	session, _, err := v.proxy.Upstream.Handshake(
		ctx,
		reached,
		cmp.Or(v.session.Revision, wire.RevisionLegacy),
		wire.AsObject(v.session.Capabilities),
	)
	if err != nil || session.ID == "" {
		return session, err
	}
	plain, err := json.Marshal(session)
	if err != nil {
		return session, err
	}
	mark := models.Mark{Kind: models.LinkMark, Name: name, AgentID: v.agent.ID, ServerID: target.ID}
	var kept upstream.Session
	err = v.proxy.write(ctx, v.team.id, func(tx *models.TeamTx) (err error) {
		kept, err = v.storedLink(&tx.TeamStore, name)
		if err != nil || (kept.ID != "" && kept != forgotten) {
			return err
		}
		kept = session
		return tx.PutSealedMark(mark, plain, linkLife)
	})
	if kept != session {
		v.proxy.chore(func(ctx context.Context) { v.proxy.Upstream.End(ctx, reached, session) })
	}
	return kept, err
}

// listen opens the server's own stream, on which it announces changed tools, and
// on which some servers put the requests that belong to a call.
func (l *link) listen(v *visit, target *server, reached *upstream.Target) {
	p := v.proxy
	t := v.team
	by := v.wayTo(target)
	session := l.session
	ctx, stop := context.WithCancel(p.choresCtx)
	l.mu.Lock()
	if l.stopListening != nil {
		l.stopListening()
	}
	l.stopListening = stop
	l.mu.Unlock()
	onMessage := func(message *wire.Reply) {
		if message.Method == wire.ToolsChanged {
			p.refreshBy(t, by, true)
		} else if caller := l.newestCaller(); caller == nil || message.Method == wire.Progress || !caller.passMessage(target, message) {
			p.Upstream.Decline(ctx, reached, session, message)
		}
	}
	l.streamEnded.Store(false)
	ended := func() {
		if ctx.Err() == nil {
			l.streamEnded.Store(true)
		}
	}
	opened := make(chan struct{})
	go func() {
		defer close(opened)
		_ = p.Upstream.Listen(ctx, reached, session, onMessage, ended) // many servers have no such stream
	}()
	if len(wire.AsObject(v.session.Capabilities)) > 0 {
		select {
		case <-opened:
		case <-time.After(listenPatience):
		}
	}
}

// attend marks a visit as waiting on the link, until the function it returns is called.
func (l *link) attend(v *visit) (leave func()) {
	if l == nil {
		return func() {}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.callers = append(l.callers, v)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.callers = slices.DeleteFunc(l.callers, func(caller *visit) bool { return caller == v })
	}
}

func (l *link) newestCaller() *visit {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.callers) == 0 {
		return nil
	}
	return l.callers[len(l.callers)-1]
}

// endHubSession ends a client's session, and the hub's sessions with servers on its behalf.
func (v *visit) endHubSession(ctx context.Context) error {
	err := v.proxy.write(ctx, v.team.id, func(tx *models.TeamTx) error {
		return tx.PutMark(models.Mark{Kind: models.EndedMark, Name: v.session.ID}, time.Unix(v.session.Expires, 0).Sub(tx.Now))
	})
	if err != nil {
		return err
	}
	for _, target := range v.snapshot.servers {
		reached, err := v.reach(target)
		if err != nil {
			continue
		}
		v.team.dropLink(v.linkName(target, reached), true)
		if session, err := v.storedLink(v.store(ctx), v.linkName(target, reached)); err == nil && session.ID != "" {
			v.proxy.chore(func(ctx context.Context) { v.proxy.Upstream.End(ctx, reached, session) })
		}
	}
	v.out.answer(http.StatusNoContent, nil)
	return nil
}
