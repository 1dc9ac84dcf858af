package proxy

import (
	"context"
	"errors"
	"sync"
	"time"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/internal/decide"
	"toolgate/proxy/internal/snapshot"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	watchEvery = time.Second
	// maxUnchecked is how long a request stays open while its access cannot be checked.
	maxUnchecked = 30 * time.Second
)

// watcher checks an open request each second. It is a timer and not a
// goroutine, so a call that ends within the second costs next to nothing.
type watcher struct {
	request     *request
	ctx         context.Context
	began       time.Time
	lastChecked time.Time
	longLived   bool

	mu    sync.Mutex
	timer *time.Timer
	// toolsChanged is the notification to send when what the agent sees changes.
	toolsChanged []byte
	// visible is the digest of the tools that the agent saw at the ConfigVersion visibleAt.
	visible   string
	visibleAt int64
	// connected reports whether a long-lived stream's connection still exists.
	connected func(*snapshot.Snapshot) bool
	// client ends when the client of a call to the server with this slug leaves, and clientLeft is when that was seen.
	client     context.Context
	server     string
	clientLeft time.Time
}

// watch ends the request if its agent loses access, and keeps its stream alive.
func watch(ctx context.Context, r *request) *watcher {
	w := &watcher{request: r, ctx: ctx, began: time.Now(), lastChecked: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(watchEvery, w.onTimer)
	r.onEnd(func() { w.timer.Stop() })
	return w
}

// makeLongLived makes the request a stream that closes when Toolgate drains,
// and that hears of changes to the agent's tools if asked.
func (w *watcher) makeLongLived(announceToolChanges bool) {
	if w.longLived {
		return
	}
	w.longLived = true
	r := w.request
	stop := context.AfterFunc(r.proxy.draining, func() { r.cancel(errDraining) })
	r.onEnd(func() { stop() })
	if !announceToolChanges {
		return
	}
	var params wire.Object
	if r.modern {
		params = wire.Fields("_meta", wire.Fields(wire.MetaSubscription, r.message.ID).JSON())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.toolsChanged = wire.NewRequest(nil, wire.ToolsChanged, params)
}

// noteVisibleTools notes what the agent sees as its stream opens, for makeLongLived.
func (w *watcher) noteVisibleTools() {
	r := w.request
	w.mu.Lock()
	defer w.mu.Unlock()
	w.visible = r.snapshot.VisibleDigest(r.agent, r.identity.server)
	w.visibleAt = r.snapshot.ConfigVersion
}

// endOnDisconnect closes a long-lived stream when the connection that it runs through is gone.
func (w *watcher) endOnDisconnect(server *snapshot.Server, through *upstream.Target) {
	memberID := w.request.agent.MemberID
	w.mu.Lock()
	defer w.mu.Unlock()
	w.connected = func(s *snapshot.Snapshot) bool {
		latest := s.BySlug[server.Slug]
		if !server.NeedsConnection() || latest == nil || w.request.local != nil {
			return true
		}
		target, err := latest.Routes.For(memberID)
		return err == nil && target.Key() == through.Key()
	}
}

// outliveClient bounds a call that goes on after its client has left. A server's keep-alives would
// otherwise hold its place among the team's calls for ever.
func (w *watcher) outliveClient(client context.Context, server string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.client = client
	w.server = server
}

// isAbandoned reports whether nobody waits for a call that is paused, or has had as long as a silent server gets.
func (w *watcher) isAbandoned(s *snapshot.Snapshot, agent *snapshot.Agent) bool {
	if w.client == nil || w.client.Err() == nil {
		return false
	}
	if w.clientLeft.IsZero() {
		w.clientLeft = time.Now()
	}
	server := s.BySlug[w.server]
	limit := w.request.proxy.Limits.ServerSilence
	return server == nil || decide.PauseReason(s, agent, server) != "" || (limit > 0 && time.Since(w.clientLeft) > limit)
}

// onTimer ends a request whose check panics, since nothing would check it again.
func (w *watcher) onTimer() {
	err := background.Catch(func() error {
		w.check()
		return nil
	})
	if err != nil {
		w.request.proxy.Log.Error("an open request could not be checked", "error", err)
		w.request.cancel(errStoreDown)
	}
}

func (w *watcher) check() {
	r := w.request
	s, err := r.team.poll(w.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.lastChecked = time.Now()
	}
	agent, refused := r.identity.agentIn(s, r.proxy.Store.Now())
	switch {
	case refused != nil, errors.Is(err, models.ErrNotFound):
		r.cancel(errAccessLost)
	case time.Since(w.lastChecked) > maxUnchecked:
		r.cancel(errStoreDown)
	case w.connected != nil && !w.connected(s):
		r.cancel(errDisconnected)
	case w.isAbandoned(s, agent):
		r.cancel(errAbandoned)
	}
	if refused != nil || w.ctx.Err() != nil {
		return
	}
	w.announceToolChanges(s, agent)
	w.keepAlive()
	w.timer.Reset(watchEvery)
}

func (w *watcher) announceToolChanges(s *snapshot.Snapshot, agent *snapshot.Agent) {
	if w.toolsChanged == nil || s.ConfigVersion == w.visibleAt {
		return
	}
	w.visibleAt = s.ConfigVersion
	if visible := s.VisibleDigest(agent, w.request.identity.server); visible != w.visible {
		w.visible = visible
		w.request.out.Send(wire.Event{Type: "message", Data: w.toolsChanged})
	}
}

func (w *watcher) keepAlive() {
	r := w.request
	interval := r.proxy.Limits.KeepAlive
	// On a relay the server's own first byte passes. On the hub nothing else would
	// tell a client that a long call is alive.
	if r.identity.server == "" && r.out.CanStream() && time.Since(w.began) >= interval && !r.out.IsStreaming() {
		r.out.Send(wire.Event{})
	}
	r.out.KeepAlive(interval)
}
