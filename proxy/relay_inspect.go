package proxy

import (
	"bytes"
	"context"
	"errors"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// inspectEvent returns the data to pass on for an event. Data that is not a
// message Toolgate can read is dropped, whatever the event's type, since a more
// lenient client might find an unfiltered list in it.
func (r *relayed) inspectEvent(ctx context.Context, event wire.Event) ([]byte, error) {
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
func (r *relayed) inspectAll(ctx context.Context, raw []byte, messages []*wire.Reply) ([]byte, error) {
	var kept []wire.Value
	changed := false
	for _, message := range messages {
		out, err := r.inspect(ctx, r.maskSecrets(r.server, message))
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
func (r *relayed) inspect(ctx context.Context, message *wire.Reply) ([]byte, error) {
	if !message.IsResponse() {
		return r.inspectNotice(ctx, message)
	}
	r.claimTask(ctx, r.server, message)
	if message.Answers(r.replyID()) {
		r.settled = true
		for _, granted := range r.passes {
			granted.answered(ctx, message)
		}
	} else if r.request.Raw == nil {
		r.finishResumed(ctx, message)
	}
	return r.filterResult(ctx, message)
}

func (r *relayed) inspectNotice(ctx context.Context, message *wire.Reply) ([]byte, error) {
	switch {
	case message.Method == wire.ToolsChanged:
		r.refreshSoon(r.server, true)
	case message.Method == wire.ListenStarted && r.request.Method == wire.Listen:
		r.finishAll(models.OK, "")
		r.watcher.announceChanges(r.request.WantsToolChanges())
	case r.behindHeldProgress(message):
		return nil, nil
	default:
		if foreign, err := r.aboutForeignTask(ctx, r.server, message); foreign || err != nil {
			return nil, err
		}
	}
	return message.Raw, nil
}

// filterResult goes by a result's shape and not by the request, because a list
// can come on a resumed stream, or on another request's when ids are reused.
func (r *relayed) filterResult(ctx context.Context, message *wire.Reply) ([]byte, error) {
	result := message.Result
	isToolResult := result.Get("content") != nil && r.request.Method == wire.CallTool && message.Answers(r.request.ID)
	var err error
	switch {
	case isToolResult:
		return message.Raw, nil
	case result.Get("tools") != nil:
		result, err = r.filterTools(ctx, r.server.Slug, result)
	case result.Get("tasks") != nil:
		result, err = r.filterTasks(ctx, r.server, result)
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
func (r *relayed) finishResumed(ctx context.Context, message *wire.Reply) {
	record, err := r.store(ctx).UnansweredRecord(r.agent.ID, r.session.ID, wire.IDKey(message.ID))
	if err == nil {
		outcome, detail := outcomeOf(message)
		detail = r.keptDetail(outcome, detail)
		record.TeamID = r.team.id
		r.proxy.Ledger.Finish(models.Receipt{Record: record},
			models.Result{Outcome: outcome, Detail: detail, Latency: r.proxy.Store.Now().Sub(record.Time.Time())})
	} else if !errors.Is(err, models.ErrNotFound) {
		r.proxy.Log.Warn("a resumed call's outcome stays unknown", "error", err)
	}
}
