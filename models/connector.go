package models

import (
	"context"
	"errors"
	"slices"
	"time"

	"toolgate/models/internal/sqldb"
)

// ConnectorTokenPrefix starts the token of `toolgate connect`.
const ConnectorTokenPrefix = "tgc_"

const (
	connectorOffline = "Its connector is offline, so calls fail until toolgate connect is running and can reach Toolgate."
	// idsPerQuery stays far below either database's limit on parameters.
	idsPerQuery = 500
)

// ErrSocketTaken means that another connector with the same token is connected.
var ErrSocketTaken = errors.New("another connector with this token is connected")

// Socket is the state of a connection that is a connector.
type Socket struct {
	TokenHash, TokenHint string
	// SocketID names the open WebSocket, and is "" while the connector is away.
	SocketID string
	// RunID names the connector's process, and Replica is where other replicas reach the socket.
	RunID, Replica string
	Seen           Instant
	// Listed says that discovery has worked through this socket.
	Listed bool
}

func (c Connection) socketState() (Health, string) {
	switch {
	case c.Seen == 0:
		return NotConnected, "Its connector has not been started yet."
	case c.SocketID == "":
		return Down, connectorOffline
	case c.Trouble != "":
		return Down, c.Trouble
	case !c.Listed:
		return NotConnected, "Its connector is connected, and Toolgate is listing its tools."
	}
	return Healthy, ""
}

// PutConnector stores a connector's token in place of whatever connection its member had to the server.
func (tx *TeamTx) PutConnector(connection *Connection, token Token) error {
	connection.ID = NewID("con")
	connection.TokenHash = token.Hash
	connection.TokenHint = token.Hint
	return tx.putConnection(connection)
}

// ConnectorByToken finds the connection, of any team, whose token has this hash.
func (s *Store) ConnectorByToken(ctx context.Context, hash string) (Connection, error) {
	return sqldb.One[Connection](s.db.Reader.WithContext(ctx).Where("token_hash = ? AND token_hash <> ''", hash))
}

// AttachSocket makes a socket its connection's current one. A connector that has just
// been started takes over, and one that is only coming back gives way to another.
func (tx *TeamTx) AttachSocket(id string, socket Socket, takeOver bool) error {
	current, err := tx.Connection(id)
	if err != nil {
		return err
	}
	if !takeOver && current.SocketID != "" && current.RunID != socket.RunID {
		return ErrSocketTaken
	}
	socket.Seen = At(tx.Now)
	return scopedWrite[Connection](tx).
		Where("id = ?", id).
		Select("SocketID", "RunID", "Replica", "Seen", "Listed", "Trouble").
		Updates(&Connection{Socket: socket}).Error
}

// NoteSocketListed stores how discovery through a socket went: failure is "" if it worked.
func (tx *TeamTx) NoteSocketListed(connection Connection, failure string) error {
	noted := Connection{Socket: Socket{Listed: failure == ""}, Authorization: Authorization{Trouble: Storable(failure, 500)}}
	return scopedWrite[Connection](tx).
		Where("id = ? AND socket_id = ?", connection.ID, connection.SocketID).
		Select("Listed", "Trouble").
		Updates(&noted).Error
}

// DetachSocket notes that a socket has ended, unless another has taken its place.
func (tx *TeamTx) DetachSocket(connection Connection) error {
	result := scopedWrite[Connection](tx).Where("id = ? AND socket_id = ?", connection.ID, connection.SocketID).
		Select("SocketID", "Seen").Updates(&Connection{Socket: Socket{Seen: At(tx.Now)}})
	if result.RowsAffected == 0 || connection.MemberID != "" {
		return result.Error
	}
	return tx.SetServerHealth(connection.ServerID, Down, connectorOffline)
}

// CurrentSockets returns the socket id of each of the connections that still exists.
func (s *Store) CurrentSockets(ctx context.Context, connectionIDs []string) (map[string]string, error) {
	current := map[string]string{}
	for ids := range slices.Chunk(connectionIDs, idsPerQuery) {
		connections, err := sqldb.All[Connection](s.db.Reader.WithContext(ctx).Select("id", "socket_id").Where("id IN ?", ids))
		if err != nil {
			return nil, err
		}
		for _, connection := range connections {
			current[connection.ID] = connection.SocketID
		}
	}
	return current, nil
}

// NoteSocketsAlive says that the replica which holds the connections' sockets still runs.
func (s *Store) NoteSocketsAlive(ctx context.Context, connectionIDs []string) error {
	for ids := range slices.Chunk(connectionIDs, idsPerQuery) {
		if err := s.db.Writer.WithContext(ctx).
			Model(&Connection{}).
			Where("id IN ? AND socket_id <> ''", ids).
			Update("seen", At(s.db.Now())).Error; err != nil {
			return err
		}
	}
	return nil
}

// OrphanedSockets lists the connections, of any team, whose replica has been silent that long.
func (s *Store) OrphanedSockets(ctx context.Context, silence time.Duration) ([]Connection, error) {
	return sqldb.All[Connection](
		s.db.Reader.WithContext(ctx).Where("socket_id <> '' AND seen < ?", At(s.db.Now().Add(-silence))).Limit(idsPerQuery),
	)
}
