package upstream

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"toolgate/proxy/wire"
)

const (
	maxLinesPerServer = 512
	maxGreetingBytes  = 1500
	// closedMemory is how long a closed line's session still answers 404.
	closedMemory = time.Hour
)

// sseBridge makes servers on the old HTTP+SSE transport answer like Streamable
// HTTP ones. Each session is one open line to the server. The session's id holds
// the client's greeting, so that another replica can open a line of its own.
type sseBridge struct {
	client *Client
	mu     sync.Mutex
	lines  map[string]*sseLine
	open   map[string]int // by target
}

func (b *sseBridge) roundTrip(ctx context.Context, target *Target, request Request) (*http.Response, error) {
	message := wire.AsObject(request.Body)
	if message.Text("method") == wire.Initialize {
		return b.initialize(ctx, target, message, request.Body)
	}
	id := request.Header.Get(wire.HeaderSession)
	if id == "" {
		return refusal(http.StatusBadRequest, message, "This server needs a session: send initialize first."), nil
	}
	line, err := b.resume(ctx, target, id)
	switch {
	case errors.Is(err, errLineEnded):
		return refusal(http.StatusNotFound, message, "The session has ended."), nil
	case err != nil:
		failure := *describe(ctx, err, b.client.config.MaxMessageBytes)
		failure.NeverSent = true
		return nil, &failure
	case request.Method == http.MethodDelete:
		line.close()
		return answer(http.StatusNoContent, "", http.NoBody), nil
	case request.Method == http.MethodGet:
		return answer(http.StatusOK, "text/event-stream", line.expect(ctx, nil)), nil
	case message.Get("method") == nil || message.Get("id") == nil:
		if err := line.post(ctx, request.Header, request.Body); err != nil {
			return nil, err
		}
		return answer(http.StatusAccepted, "", http.NoBody), nil
	}
	events := line.expect(ctx, message)
	if err := line.post(ctx, request.Header, request.Body); err != nil {
		events.stop()
		return nil, err
	}
	return answer(http.StatusOK, "text/event-stream", events), nil
}

func (b *sseBridge) initialize(ctx context.Context, target *Target, message wire.Object, raw []byte) (*http.Response, error) {
	id := rand.Text()
	if greeting := message.Get("params"); len(greeting) <= maxGreetingBytes {
		id += "." + base64.RawURLEncoding.EncodeToString(greeting)
	}
	line, _, err := b.claim(target, id)
	if err != nil {
		return nil, err
	}
	reply, err := line.connect(ctx, message, raw)
	close(line.ready)
	if err != nil {
		line.close()
		return nil, err
	}
	response := answer(http.StatusOK, "application/json", io.NopCloser(bytes.NewReader(reply)))
	response.Header.Set(wire.HeaderSession, id)
	return response, nil
}

// resume returns the session's line, opening one if this replica has none.
func (b *sseBridge) resume(ctx context.Context, target *Target, id string) (*sseLine, error) {
	line, isNew, err := b.claim(target, id)
	if err != nil {
		return nil, err
	}
	if isNew {
		if err = reopen(ctx, line, id); err != nil {
			line.close()
		}
		close(line.ready)
	}
	select {
	case <-line.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err == nil && line.ctx.Err() != nil {
		err = errLineEnded
	}
	return line, err
}

var errLineEnded = errors.New("the session has ended")

func reopen(ctx context.Context, line *sseLine, id string) error {
	_, encoded, _ := strings.Cut(id, ".")
	greeting, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || wire.AsObject(greeting) == nil {
		return errLineEnded
	}
	raw := wire.NewRequest(NewID(), wire.Initialize, wire.AsObject(greeting))
	if _, err := line.connect(ctx, wire.AsObject(raw), raw); err != nil {
		return err
	}
	return line.post(ctx, http.Header{}, wire.NewRequest(nil, wire.Initialized, nil))
}

// claim finds a session's line, or makes one that the caller must connect.
func (b *sseBridge) claim(target *Target, id string) (line *sseLine, isNew bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := target.key + id
	line = b.lines[key]
	if line != nil && line.wake() {
		return line, false, nil
	}
	if b.open[target.key] >= maxLinesPerServer && !b.restLongestIdle(target) {
		return nil, false, &Failure{
			Cause:     Unreachable,
			NeverSent: true,
			What:      fmt.Sprintf("already has the limit of %d open sessions", maxLinesPerServer),
		}
	}
	if b.lines == nil {
		b.lines = map[string]*sseLine{}
		b.open = map[string]int{}
	}
	line = newSSELine(b.client, target)
	b.lines[key] = line
	b.open[target.key]++
	context.AfterFunc(line.ctx, func() { b.retire(key, line) })
	return line, true, nil
}

// restLongestIdle makes room, since many clients never end their sessions.
func (b *sseBridge) restLongestIdle(target *Target) bool {
	var longest *sseLine
	var earliest time.Time
	for _, line := range b.lines {
		if since, idle := line.idleSince(); idle && line.target.key == target.key && (longest == nil || since.Before(earliest)) {
			longest = line
			earliest = since
		}
	}
	return longest != nil && longest.rest()
}

func (b *sseBridge) retire(key string, line *sseLine) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open[line.target.key]--
	if b.open[line.target.key] == 0 {
		delete(b.open, line.target.key)
	}
	line.idle.Stop()
	time.AfterFunc(closedMemory, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.lines[key] == line {
			delete(b.lines, key)
		}
	})
}

func (b *sseBridge) closeAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, line := range b.lines {
		line.close()
	}
}

func answer(status int, contentType string, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Body: body, ContentLength: -1}
}

func refusal(status int, request wire.Object, why string) *http.Response {
	body := wire.NewError(request.Get("id"), &wire.Error{Code: wire.CodeInvalidRequest, Message: why})
	return answer(status, "application/json", io.NopCloser(bytes.NewReader(body)))
}
