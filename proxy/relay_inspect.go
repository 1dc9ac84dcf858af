package proxy

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"toolgate/models"
	"toolgate/models/ledger"
	"toolgate/proxy/secrets"
	"toolgate/proxy/wire"
)

// inspectEvent returns the data to pass on for an event. Data that is not a
// message Toolgate can read is dropped, whatever the event's type, since a more
// lenient client might find an unfiltered list in it.
func (r *relay) inspectEvent(ctx context.Context, event wire.Event) ([]byte, error) {
	if len(bytes.TrimSpace(event.Data)) == 0 {
		return event.Data, nil
	}
	messages, unreadable := wire.ParseReplies(event.Data)
	if unreadable != nil {
		return nil, nil //nolint:nilerr // the stream goes on without it
	}
	return r.inspectAll(ctx, event.Data, messages)
}

// inspectAll returns raw itself unless one of its messages had to change.
func (r *relay) inspectAll(ctx context.Context, raw []byte, messages []*wire.Reply) ([]byte, error) {
	var kept []wire.Value
	changed := false
	for _, message := range messages {
		out, err := r.inspect(ctx, maskSecrets(ctx, r.request, r.server, message))
		if err != nil {
			return nil, err
		}
		changed = changed || !bytes.Equal(out, message.Raw)
		if out != nil {
			kept = append(kept, out)
		}
	}
	switch {
	case !changed:
		return raw, nil
	case len(kept) == 0:
		return nil, nil
	case wire.Value(raw).Kind() == '[':
		return wire.Array(kept...), nil
	}
	return kept[0], nil
}

// inspect returns what the client may see of one message, or nil.
func (r *relay) inspect(ctx context.Context, message *wire.Reply) ([]byte, error) {
	if !message.IsResponse() {
		return r.inspectNotification(ctx, message)
	}
	r.claimTask(ctx, message)
	if message.Answers(r.replyID()) {
		r.answered = true
		for _, authorized := range r.calls {
			authorized.answered(ctx, message)
		}
		message = r.stopListLoop(message)
	} else if r.message.Raw == nil {
		r.finishResumed(ctx, message)
	}
	return r.filterResult(ctx, message)
}

func (r *relay) inspectNotification(ctx context.Context, message *wire.Reply) ([]byte, error) {
	switch {
	case message.Method == wire.ToolsChanged && r.local == nil:
		r.proxy.discovery.ToolsChanged(r.routeTo(r.server))
	case message.Method == wire.ListenStarted && r.message.Method == wire.Listen:
		r.finishAll(ctx, models.OK, "")
		r.watcher.makeLongLived(r.message.WantsToolChanges())
	case r.behindHeldProgress(message):
		return nil, nil
	default:
		if foreign, err := r.aboutForeignTask(ctx, message); foreign || err != nil {
			return nil, err
		}
	}
	return message.Raw, nil
}

// filterResult goes by a result's shape and not by the request, because a list
// can come on a resumed stream, or on another request's when ids are reused.
func (r *relay) filterResult(ctx context.Context, message *wire.Reply) ([]byte, error) {
	result := message.Result
	isToolResult := result.Get("content") != nil && r.message.Method == wire.CallTool && message.Answers(r.message.ID)
	var err error
	switch {
	case isToolResult:
		return message.Raw, nil
	case result.Get("tools") != nil:
		result, err = r.filterTools(ctx, result)
	case result.Get("tasks") != nil:
		result, err = r.filterTasks(ctx, result)
	case result.Text("cacheScope") != "public":
		return message.Raw, nil
	}
	if err != nil {
		return nil, err
	}
	// What one agent may see is no other's, so no shared cache may keep it.
	if result.Has("cacheScope") {
		result = result.With("cacheScope", wire.String("private"))
	}
	return message.WithResult(result), nil
}

// finishResumed fills in the outcome of a call whose client came back for the response.
func (r *relay) finishResumed(ctx context.Context, message *wire.Reply) {
	record, err := r.store(ctx).UnansweredRecord(r.agent.ID, r.session.ID, wire.IDKey(message.ID))
	if errors.Is(err, models.ErrNotFound) {
		return
	}
	if err != nil {
		r.log().Warn("a resumed call's outcome stays unknown", "error", err)
		return
	}
	record.TeamID = r.team.id
	outcome, detail := outcomeOf(message)
	if detail != "" && !r.recordedWhole(ctx, record.Seq) {
		detail = "" // the secrets that it might repeat are no longer known
	}
	r.proxy.Ledger.Finish(ledger.Receipt{Record: record}, ledger.Result{
		Outcome: outcome,
		Detail:  r.storableDetail(ctx, outcome, detail),
		Latency: r.proxy.Store.Now().Sub(record.Time.Time()),
	})
}

// recordedWhole reports whether a record is known to hold all that its call had.
func (r *relay) recordedWhole(ctx context.Context, seq int64) bool {
	record, err := r.store(ctx).Record(seq)
	return err == nil && record.ArgumentsWhole() && !strings.Contains(record.Tool, secrets.Marker)
}
