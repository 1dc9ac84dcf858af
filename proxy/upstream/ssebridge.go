package upstream

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"toolgate/models/background"
	"toolgate/proxy/wire"
)

const (
	maxInitParamsBytes = 1500
	// closedSessionTTL is how long a closed connection's session still answers 404.
	closedSessionTTL = time.Hour
)

// sseBridge makes servers on the old HTTP+SSE transport answer like Streamable
// HTTP ones. Each session is one open connection to the server. The session's id holds
// the client's initialize params, so that another replica can open a connection of its own.
type sseBridge struct {
	client *Client
	mu     sync.Mutex
	conns  map[string]*sseConn
	open   map[string]int // by target
	byTeam map[string]int
	total  int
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
	conn, err := b.resume(ctx, target, id)
	switch {
	case errors.Is(err, errSessionEnded):
		return refusal(http.StatusNotFound, message, "The session has ended."), nil
	case err != nil:
		failure := *describe(ctx, err, b.client.config.MaxMessageBytes)
		failure.NeverSent = true
		return nil, &failure
	case request.Method == http.MethodDelete:
		conn.close()
		return answer(http.StatusNoContent, "", http.NoBody), nil
	case request.Method == http.MethodGet:
		return answer(http.StatusOK, "text/event-stream", conn.subscribe(ctx, nil, request.standby)), nil
	case message.Get("method") == nil || message.Get("id") == nil:
		if err := conn.post(ctx, request.Header, request.Body); err != nil {
			return nil, err
		}
		return answer(http.StatusAccepted, "", http.NoBody), nil
	}
	events := conn.subscribe(ctx, message, false)
	if err := conn.post(ctx, request.Header, request.Body); err != nil {
		events.stop()
		return nil, err
	}
	return answer(http.StatusOK, "text/event-stream", events), nil
}

func (b *sseBridge) initialize(ctx context.Context, target *Target, message wire.Object, raw []byte) (*http.Response, error) {
	id := rand.Text()
	if greeting := message.Get("params"); len(greeting) <= maxInitParamsBytes {
		id += "." + base64.RawURLEncoding.EncodeToString(greeting)
	}
	conn, _, err := b.getOrCreate(target, id)
	if err != nil {
		return nil, err
	}
	reply, err := conn.connect(ctx, message, raw)
	close(conn.ready)
	if err != nil {
		conn.close()
		return nil, err
	}
	response := answer(http.StatusOK, "application/json", io.NopCloser(bytes.NewReader(reply)))
	response.Header.Set(wire.HeaderSession, id)
	return response, nil
}

// resume returns the session's connection, opening one if this replica has none.
func (b *sseBridge) resume(ctx context.Context, target *Target, id string) (*sseConn, error) {
	conn, isNew, err := b.getOrCreate(target, id)
	if err != nil {
		return nil, err
	}
	if isNew {
		if err = reopen(ctx, conn, id); err != nil {
			conn.close()
		}
		close(conn.ready)
	}
	select {
	case <-conn.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err == nil && conn.ctx.Err() != nil {
		err = errSessionEnded
	}
	return conn, err
}

var errSessionEnded = errors.New("the session has ended")

func reopen(ctx context.Context, conn *sseConn, id string) error {
	_, encoded, _ := strings.Cut(id, ".")
	greeting, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || wire.AsObject(greeting) == nil {
		return errSessionEnded
	}
	raw := wire.NewRequest(NewID(), wire.Initialize, wire.AsObject(greeting))
	if _, err := conn.connect(ctx, wire.AsObject(raw), raw); err != nil {
		return err
	}
	return conn.post(ctx, http.Header{}, wire.NewRequest(nil, wire.Initialized, nil))
}

// getOrCreate finds a session's connection, or makes one that the caller must connect.
func (b *sseBridge) getOrCreate(target *Target, id string) (conn *sseConn, isNew bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	key := target.key + id
	conn = b.conns[key]
	if conn != nil && conn.touch(target.allowed) {
		return conn, false, nil
	}
	if err := b.makeRoom(target); err != nil {
		return nil, false, err
	}
	if b.conns == nil {
		b.conns = map[string]*sseConn{}
		b.open = map[string]int{}
		b.byTeam = map[string]int{}
	}
	conn = newSSEConn(b.client, target)
	b.conns[key] = conn
	b.count(target, 1)
	context.AfterFunc(conn.ctx, func() { b.retire(key, conn) })
	return conn, true, nil
}

func (b *sseBridge) retire(key string, conn *sseConn) {
	defer background.Recover(slog.Default(), "retire an SSE connection")
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count(conn.target, -1)
	conn.idle.Stop()
	if mayReopen := !conn.touch(nil); mayReopen {
		if b.conns[key] == conn {
			delete(b.conns, key)
		}
		return
	}
	time.AfterFunc(closedSessionTTL, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.conns[key] == conn {
			delete(b.conns, key)
		}
	})
}

func (b *sseBridge) closeAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, conn := range b.conns {
		conn.close()
	}
}

func answer(status int, contentType string, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{"Content-Type": {contentType}}, Body: body, ContentLength: -1}
}

func refusal(status int, request wire.Object, why string) *http.Response {
	body := wire.NewError(request.Get("id"), &wire.Error{Code: wire.CodeInvalidRequest, Message: why})
	return answer(status, "application/json", io.NopCloser(bytes.NewReader(body)))
}
