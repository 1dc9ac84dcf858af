package tunnel

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"toolgate/models"
	"toolgate/proxy/upstream"
)

const (
	firstRetry   = 2 * time.Second
	longestRetry = 5 * time.Minute
)

// Discover lists a server's tools through a connection.
type Discover func(context.Context, models.Connection) error

// Accept serves a connector that presents a token, for as long as its socket lasts.
func (b *Switchboard) Accept(w http.ResponseWriter, r *http.Request, token string, discover Discover) {
	b.mu.Lock()
	closing := b.closing
	if !closing {
		b.workers.Add(1)
		defer b.workers.Done()
	}
	b.mu.Unlock()
	if closing {
		http.Error(w, "Toolgate is restarting.", http.StatusServiceUnavailable)
		return
	}
	connection, status, why := b.admit(r, token)
	if why != "" {
		http.Error(w, why, status)
		return
	}
	defer func() {
		if err := b.write(
			connection,
			func(tx *models.TeamTx) error { return tx.DetachSocket(connection) },
		); err != nil &&
			!errors.Is(err, models.ErrNotFound) {
			b.log.Warn("a connector's leaving could not be stored", "connection", connection.ID, "error", err)
		}
	}()
	upgraded, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{Subprotocol}})
	if err != nil {
		return // Accept has answered
	}
	s := &socket{Session: multiplex(bytesOf(upgraded), true), connection: connection}
	defer func() { _ = s.Close() }()
	defer b.hold(s)()
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	b.workers.Go(func() { b.list(ctx, connection, discover) })
	select {
	case <-s.CloseChan():
	case <-ctx.Done():
	}
}

// admit checks the request and makes its socket the connection's current one. why is "" if it may go on.
func (b *Switchboard) admit(r *http.Request, token string) (connection models.Connection, status int, why string) {
	if !strings.HasPrefix(token, models.ConnectorTokenPrefix) {
		return connection, http.StatusUnauthorized, "This takes a connector's token, which starts with " + models.ConnectorTokenPrefix + ". The server's Connection page makes one."
	}
	connection, err := b.store.ConnectorByToken(r.Context(), models.HashToken(token))
	if err == nil && (r.Header.Get("Sec-WebSocket-Protocol") != Subprotocol || !strings.EqualFold(r.Header.Get("Upgrade"), "websocket")) {
		return connection, http.StatusUpgradeRequired, "This takes the WebSocket of `toolgate connect`. " +
			"Use this Toolgate's own version, and let any proxy in between pass WebSockets."
	}
	if err == nil {
		connection.SocketID = models.NewID("sock")
		connection.RunID = models.Storable(r.Header.Get(HeaderRun), 64)
		connection.Replica = b.peers.address
		socket := models.Socket{SocketID: connection.SocketID, RunID: connection.RunID, Replica: connection.Replica}
		err = b.write(connection, func(tx *models.TeamTx) error {
			return tx.AttachSocket(connection.ID, socket, r.Header.Get(HeaderTakeOver) != "")
		})
	}
	switch {
	case errors.Is(err, models.ErrNotFound):
		return connection, http.StatusUnauthorized, "The connector's token is unknown or has been revoked. " +
			"The server's Connection page makes a new one."
	case errors.Is(err, models.ErrSocketTaken):
		return connection, http.StatusConflict, "Another connector with this token has taken over."
	case err != nil:
		b.log.Error("a connector could not be let in", "error", err)
		return connection, http.StatusServiceUnavailable, "Toolgate's database is not answering."
	}
	return connection, 0, ""
}

// list keeps trying, since a server's first start may have to download it.
func (b *Switchboard) list(ctx context.Context, connection models.Connection, discover Discover) {
	for pause := firstRetry; ; pause = min(2*pause, longestRetry) {
		err := discover(ctx, connection)
		trouble := ""
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			trouble = upstream.AsFailure(err).Error()
		}
		if b.write(connection, func(tx *models.TeamTx) error { return tx.NoteSocketListed(connection, trouble) }) == nil && err == nil {
			return
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
