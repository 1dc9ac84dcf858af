package upstream

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"toolgate/models/background"
	"toolgate/proxy/wire"
)

// readStream reads a call's stream to its response. A legacy server may close the
// stream after an event id; asking for the rest does not repeat the call.
func (c *Client) readStream(ctx context.Context, target *Target, session Session, call Call, response *Response) (*wire.Reply, error) {
	position := streamPosition{pause: 100 * time.Millisecond}
	for {
		reply, err := position.readUntilReply(response, call)
		response.Close()
		if !errors.Is(err, io.EOF) {
			return reply, err
		}
		position.idleResumes++
		if position.lastID == "" || wire.IsModern(session.Revision) || position.idleResumes > maxIdleResumes {
			return nil, &Failure{Cause: CutOff, What: "closed its stream before it had answered"}
		}
		select {
		case <-time.After(position.pause):
		case <-ctx.Done():
			return nil, describe(ctx, ctx.Err(), 0)
		}
		if response, err = c.openStream(ctx, target, session, position.lastID, call.Silence); err != nil {
			// The call itself did leave, whatever became of this request.
			return nil, &Failure{Cause: CutOff, What: "closed its stream and could not be asked for the rest"}
		}
	}
}

func (c *Client) openStream(ctx context.Context, target *Target, session Session, lastID string, silence time.Duration) (*Response, error) {
	header := session.header()
	header.Set("Accept", "text/event-stream")
	if lastID != "" {
		header.Set(wire.HeaderLastEvent, lastID)
	}
	response, err := c.Do(ctx, target, Request{Method: http.MethodGet, Header: header, Silence: silence, standby: true})
	if err == nil && !response.IsStream() {
		response.Close()
		return nil, response.NotMCP()
	}
	return response, err
}

// Listen opens a legacy session's own stream and, in the background, passes on
// what the server sends there until the stream or ctx ends. It then calls ended.
func (c *Client) Listen(ctx context.Context, target *Target, session Session, onMessage func(*wire.Reply), ended func()) error {
	response, err := c.openStream(ctx, target, session, "", 0)
	if err != nil {
		return err
	}
	go func() {
		defer background.Recover(slog.Default(), "read a server's stream")
		defer ended()
		defer response.Close()
		_, _ = new(streamPosition).readUntilReply(response, Call{OnMessage: onMessage}) // any end is just the end
	}()
	return nil
}

type streamPosition struct {
	lastID      string
	pause       time.Duration
	idleResumes int
}

func (p *streamPosition) readUntilReply(response *Response, call Call) (*wire.Reply, error) {
	for {
		event, err := response.Next()
		if err != nil {
			return nil, err
		}
		if event.HasID {
			p.lastID = event.ID
		}
		if millis, err := strconv.Atoi(event.Retry); err == nil {
			p.pause = time.Duration(min(max(millis, 10), 30_000)) * time.Millisecond
		}
		if !event.IsMessage() {
			continue
		}
		p.idleResumes = 0
		messages, _ := wire.ParseReplies(event.Data) // what cannot be read is not passed on
		for _, message := range messages {
			if message.Answers(call.ID) {
				response.Drain()
				return message, nil
			}
			if !message.IsResponse() {
				call.OnMessage(message)
			}
		}
	}
}
