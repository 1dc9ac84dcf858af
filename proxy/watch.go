package proxy

import (
	"context"
	"errors"
	"sync"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

const (
	watchEvery = time.Second
	// blindLimit is how long a request stays open while its access cannot be checked.
	blindLimit = 30 * time.Second
)

var errDisconnected = errors.New("The connection to the server has ended.")

// watcher looks after an open request each second. It is a timer and not a
// goroutine, so a call that ends within the second costs next to nothing.
type watcher struct {
	visit    *visit
	ctx      context.Context
	began    time.Time
	lastGood time.Time
	standing bool

	mu    sync.Mutex
	timer *time.Timer
	// toolsChanged is the notification to send when what the agent sees changes.
	toolsChanged []byte
	seen         string
	seenIn       *snapshot
	// connected reports whether a standing stream's connection still stands.
	connected func(*snapshot) bool
}

// watch ends the visit if its agent loses access, and keeps its stream alive.
func (v *visit) watch(ctx context.Context) *watcher {
	w := &watcher{visit: v, ctx: ctx, began: time.Now(), lastGood: time.Now()}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(watchEvery, w.look)
	v.onEnd(func() { w.timer.Stop() })
	return w
}

// announceChanges makes the visit a standing stream: it hears of changes to the
// agent's tools if asked, and closes when Toolgate drains.
func (w *watcher) announceChanges(wanted bool) {
	if w.standing {
		return
	}
	w.standing = true
	v := w.visit
	stop := context.AfterFunc(v.proxy.draining, func() { v.cancel(errDraining) })
	v.onEnd(func() { stop() })
	if !wanted {
		return
	}
	var params wire.Object
	if v.modern {
		params = wire.Fields("_meta", wire.Fields(wire.MetaSubscription, v.request.ID).JSON())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.toolsChanged = wire.NewRequest(nil, wire.ToolsChanged, params)
	w.seen = v.snapshot.visibleDigest(v.agent, v.identity.server)
	w.seenIn = v.snapshot
}

// endWith closes a standing stream when the connection that it runs through is gone.
func (w *watcher) endWith(opened *server, through *upstream.Target) {
	memberID := w.visit.agent.MemberID
	w.mu.Lock()
	defer w.mu.Unlock()
	w.connected = func(s *snapshot) bool {
		latest := s.bySlug[opened.Slug]
		if !opened.NeedsConnection() || latest == nil {
			return true
		}
		target, err := latest.reachedBy(memberID)
		return err == nil && target.Key() == through.Key()
	}
}

func (w *watcher) look() {
	v := w.visit
	s, err := v.proxy.poll(w.ctx, v.team)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		w.lastGood = time.Now()
	}
	caller, refused := v.identity.agentIn(s, v.proxy.Store.Now())
	switch {
	case refused != nil, errors.Is(err, models.ErrNotFound):
		v.cancel(errAccessLost)
	case time.Since(w.lastGood) > blindLimit:
		v.cancel(errStoreDown)
	case w.connected != nil && !w.connected(s):
		v.cancel(errDisconnected)
	}
	if refused != nil || w.ctx.Err() != nil {
		return
	}
	if w.toolsChanged != nil && s != w.seenIn {
		if visible := s.visibleDigest(caller, v.identity.server); visible != w.seen {
			w.seen = visible
			v.out.send(wire.Event{Type: "message", Data: w.toolsChanged})
		}
		w.seenIn = s
	}
	if v.identity.server == "" && v.out.canStream && time.Since(w.began) >= v.proxy.Limits.KeepAlive && !v.out.isStreaming() {
		// On a relay the server's own first byte passes. On the hub nothing else would
		// tell a client that a long call is alive.
		v.out.send(wire.Event{})
	}
	v.out.keepAlive(v.proxy.Limits.KeepAlive)
	w.timer.Reset(watchEvery)
}
