package models

import (
	"errors"

	"toolgate/models/internal/sqldb"
)

// Connection gives access to a server: the tokens of an OAuth grant, or a
// connector. Connecting again makes a new one, so an id never changes hands.
type Connection struct {
	ID       string
	TeamID   string
	ServerID string
	// MemberID is "" for the connection that the whole team shares.
	MemberID string
	// MakerID is the member who made it, and who is told if it expires.
	MakerID string
	Authorization
	Socket
	Created Instant
}

// Authorization is the state of a connection's OAuth grant.
type Authorization struct {
	SealedTokens []byte `gorm:"column:tokens"`
	// Scope is what was asked for, and WantedScope what the server has missed since.
	Scope, WantedScope string
	Renewed, Expires   Instant
	// Version rises with each lease, so that one replica at a time uses the refresh token.
	Version     int64
	LeasedUntil Instant
	// Trouble says why the last renewal failed, why the connection expired, or why a connector's server cannot be listed.
	Trouble string
	// Died is when the connection expired.
	Died Instant
	// NoticeDue is when its owner is next to be told that it has expired.
	NoticeDue Instant
}

// State says how the connection is doing, and what is wrong if anything is.
func (c Connection) State() (health Health, detail string) {
	if c.TokenHash != "" {
		return c.socketState()
	}
	if c.Died != 0 {
		return NeedsCredentials, "The connection has ended: " + c.Trouble + "."
	}
	return Healthy, ""
}

// Link is a connection as a member is shown it.
type Link struct {
	Connection
	// Maker is an email address, or "" if that member has left.
	Maker string
	// Own says that the agents of the member who is looking use it.
	Own    bool
	Health Health
	Detail string
}

// Connections lists all the team's connections, oldest first.
func (t *TeamStore) Connections() ([]Connection, error) {
	return sqldb.All[Connection](scoped[Connection](t).Order("created, id"))
}

// ConnectionsOf lists a member's own connections. Those that the team shares are nobody's own.
func (t *TeamStore) ConnectionsOf(memberID string) ([]Connection, error) {
	return sqldb.All[Connection](scoped[Connection](t).Where("member_id = ? AND member_id <> ''", memberID).Order("created, id"))
}

// ConnectionsTo lists a server's connections, oldest first.
func (t *TeamStore) ConnectionsTo(serverID string) ([]Connection, error) {
	return sqldb.All[Connection](scoped[Connection](t).Where("server_id = ?", serverID).Order("created, id"))
}

// Connection finds a connection by id.
func (t *TeamStore) Connection(id string) (Connection, error) {
	return sqldb.One[Connection](scoped[Connection](t).Where("id = ?", id))
}

// ConnectionFor finds a member's connection to a server, or the team's for "".
func (t *TeamStore) ConnectionFor(serverID, memberID string) (Connection, error) {
	return sqldb.One[Connection](scoped[Connection](t).Where("server_id = ? AND member_id = ?", serverID, memberID))
}

func (tx *TeamTx) putConnection(connection *Connection) error {
	connection.TeamID = tx.teamID
	connection.Created = At(tx.Now)
	if err := configWrite[Connection](tx).
		Where("server_id = ? AND member_id = ?", connection.ServerID, connection.MemberID).
		Delete(&Connection{}).Error; err != nil {
		return err
	}
	return tx.db.Create(connection).Error
}

// DeleteConnection removes one connection.
func (tx *TeamTx) DeleteConnection(id string) error {
	return sqldb.RequireRow(configWrite[Connection](tx).Where("id = ?", id).Delete(&Connection{}))
}

// DeleteConnectionsOf removes a member's own connections.
func (tx *TeamTx) DeleteConnectionsOf(memberID string) error {
	if memberID == "" {
		return errors.New("no member was named")
	}
	return configWrite[Connection](tx).Where("member_id = ?", memberID).Delete(&Connection{}).Error
}

// DeleteConnectionsTo removes all of a server's connections.
func (tx *TeamTx) DeleteConnectionsTo(serverID string) error {
	return configWrite[Connection](tx).Where("server_id = ?", serverID).Delete(&Connection{}).Error
}
