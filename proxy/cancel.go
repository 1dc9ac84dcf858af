package proxy

import (
	"context"
	"time"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// cancelLife is long enough for the replica that holds the request to look.
const cancelLife = 10 * time.Second

func (v *visit) cancelName(requestID wire.Value) string {
	return v.agent.ID + " " + v.session.ID + " " + wire.IDKey(requestID)
}

// allowCancel lets a legacy client's notifications/cancelled end this visit. A
// modern client cancels by closing its connection.
func (v *visit) allowCancel() {
	if v.modern || !v.request.WantsReply() {
		return
	}
	t := v.team
	name := v.cancelName(v.request.ID)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancellable[name] = v
	v.onEnd(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.cancellable[name] == v {
			delete(t.cancellable, name)
		}
	})
}

// passCancel ends the request that this notification names, on whichever replica holds it.
func (v *visit) passCancel(ctx context.Context) error {
	if !v.request.Params.Has("requestId") {
		return nil
	}
	name := v.cancelName(v.request.Params.Get("requestId"))
	v.team.mu.Lock()
	open := v.team.cancellable[name]
	v.team.mu.Unlock()
	if open != nil {
		open.cancel(errCancelled)
		return nil
	}
	return v.proxy.write(ctx, v.team.id, func(tx *models.TeamTx) error {
		return tx.PutMark(models.Mark{Kind: models.CancelMark, Name: models.Digest(name)}, cancelLife)
	})
}

func (p *Proxy) collectCancellations(t *team) error {
	t.mu.Lock()
	none := len(t.cancellable) == 0
	t.mu.Unlock()
	if none {
		return nil
	}
	ctx, cancel := context.WithTimeout(p.choresCtx, storeTimeout)
	defer cancel()
	marks, err := p.Store.Team(ctx, t.id).Marks(models.CancelMark)
	if len(marks) == 0 {
		return err
	}
	sent := make(map[string]time.Time, len(marks))
	for _, mark := range marks {
		sent[mark.Name] = mark.Expires.Time().Add(-cancelLife)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, open := range t.cancellable {
		// An older mark is about an earlier request with the same id.
		if at, ok := sent[models.Digest(name)]; ok && models.At(at) >= models.At(open.started) {
			open.cancel(errCancelled)
		}
	}
	return nil
}
