package proxy

import (
	"context"
	"errors"
	"io"

	"toolgate/models"
	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// maxHeldEvents bounds the events that are not messages and may come before a handshake's response.
const maxHeldEvents = 16

func (r *relay) returnBody(ctx context.Context, response *upstream.Response) error {
	body, err := response.Body()
	if err != nil {
		return err
	}
	messages, unreadable := wire.ParseReplies(body)
	if !r.message.WantsReply() && unreadable != nil && response.OK() {
		r.finishAll(ctx, models.OK, "")
		r.out.Answer(response.Status, nil)
		return nil
	}
	if unreadable != nil {
		return response.NotMCP()
	}
	if body, err = r.inspectAll(ctx, body, messages); err != nil {
		return err
	}
	if failure := messages[0].Error; !r.answered && failure != nil {
		r.finishAll(ctx, models.ProtocolError, failure.Message)
		// A held call's stream is open by now, and only an id can end the client's wait.
		if r.out.IsStreaming() {
			body = wire.NewError(r.replyID(), failure)
		}
	} else if !r.answered && r.message.WantsReply() {
		return &upstream.Failure{Cause: upstream.NotMCP, What: "answered with a message that is not the response to this request"}
	}
	r.finishAll(ctx, models.OK, "")
	if err := r.issueSession(response); err != nil {
		return err
	}
	r.out.Answer(response.Status, body)
	return nil
}

func (r *relay) returnStream(ctx context.Context, response *upstream.Response) error {
	if !r.isHandshake() {
		r.out.Send()
	}
	var heldBack []wire.Event
	resumable := false
	for !r.answered {
		event, err := response.Next()
		if errors.Is(err, io.EOF) {
			return r.endStream(response, heldBack, resumable)
		}
		if err != nil {
			return err
		}
		resumable = resumable || (event.ID != "" && !r.modern)
		event.Data, err = r.inspectEvent(ctx, event)
		if err != nil {
			return err
		}
		heldBack = append(heldBack, event)
		// A handshake's status is held back until the server proves alive.
		if r.isHandshake() && !event.IsMessage() && len(heldBack) < maxHeldEvents {
			continue
		}
		if err := r.sendEvents(response, heldBack); err != nil {
			return err
		}
		heldBack = nil
	}
	response.Drain()
	return nil
}

// endStream handles a stream that the server closed before it had sent the response.
func (r *relay) endStream(response *upstream.Response, heldBack []wire.Event, resumable bool) error {
	if r.message.WantsReply() && !resumable && r.message.Method != wire.Listen {
		return &upstream.Failure{Cause: upstream.CutOff, What: "closed its stream before it had answered"}
	}
	return r.sendEvents(response, heldBack)
}

func (r *relay) sendEvents(response *upstream.Response, events []wire.Event) error {
	if err := r.issueSession(response); err != nil {
		return err
	}
	r.out.Send(events...)
	return nil
}

// issueSession gives every legacy client a session, even where the server keeps
// none, so that limits and records can tell an agent's sessions apart.
func (r *relay) issueSession(response *upstream.Response) error {
	if r.message.Method != wire.Initialize || r.modern || !response.OK() {
		return nil
	}
	started := session{Upstream: response.Header.Get(wire.HeaderSession), Cookies: upstream.Cookies(response.Header)}
	return startSession(r.request, started)
}
