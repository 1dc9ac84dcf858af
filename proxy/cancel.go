package proxy

import (
	"context"
	"fmt"
	"time"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// cancelLife is long enough for the replica that holds the request to poll.
const cancelLife = 10 * time.Second

func cancelName(r *request, requestID wire.Value) string {
	return r.agent.ID + " " + r.session.ID + " " + wire.IDKey(requestID)
}

// allowCancel lets a legacy client's notifications/cancelled end this request. A
// modern client cancels by closing its connection.
func allowCancel(r *request) {
	if r.modern || !r.message.WantsReply() {
		return
	}
	t := r.team
	name := cancelName(r, r.message.ID)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cancellable[name] = r
	r.onEnd(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.cancellable[name] == r {
			delete(t.cancellable, name)
		}
	})
}

// cancelNamed ends the request that a notification names, on whichever replica holds it.
func cancelNamed(ctx context.Context, notification *request) error {
	params := notification.message.Params
	if !params.Has("requestId") {
		return nil
	}
	t := notification.team
	name := cancelName(notification, params.Get("requestId"))
	t.mu.Lock()
	open := t.cancellable[name]
	t.mu.Unlock()
	if open != nil {
		open.cancel(errCancelled)
		return nil
	}
	return notification.write(ctx, func(tx *models.TeamTx) error {
		return tx.PutMark(models.Mark{Kind: models.CancelMark, Name: models.Digest(name)}, cancelLife)
	})
}

// collectCancellations ends the requests whose cancellation came to another replica.
func (t *team) collectCancellations(ctx context.Context) error {
	t.mu.Lock()
	none := len(t.cancellable) == 0
	t.mu.Unlock()
	if none {
		return nil
	}
	// Other requests depend on this read, so the one that makes it must not end it by leaving.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	marks, err := t.loader.Store.Team(ctx, t.id).Marks(models.CancelMark)
	if err != nil {
		return fmt.Errorf("reading cancellations: %w", err)
	}
	if len(marks) == 0 {
		return nil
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
