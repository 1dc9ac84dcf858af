package models

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// Transport is how a server is reached.
type Transport string

// The transports.
const (
	Streamable Transport = "streamable_http"
	LegacySSE  Transport = "sse"
	Sample     Transport = "sample"
	// Connector servers dial in, through `toolgate connect`.
	Connector Transport = "connector"
	// Builtin is the server that stands for the clients' own tools. Their hooks ask Toolgate, and nothing is forwarded.
	Builtin Transport = "builtin"
)

// BuiltinSlug is the slug of a team's Builtin server.
const BuiltinSlug = "builtin"

// Health is how the last contact with a server went.
type Health string

// The states of health.
const (
	Healthy          Health = "ok"
	Down             Health = "down"
	NeedsCredentials Health = "needs_credentials"
	// NotConnected servers wait for someone to connect, which is no fault.
	NotConnected Health = "not_connected"
)

// Server is an MCP server that a team has registered.
type Server struct {
	ID        string
	TeamID    string
	Slug      string
	Name      string
	Transport Transport
	// DisplayURL and HeaderNames are what may be shown of the sealed endpoint.
	DisplayURL     string
	HeaderNames    []string `gorm:"serializer:json"`
	SealedEndpoint []byte   `gorm:"column:endpoint"`
	// Issuer names the authorization server of a server that is connected to with OAuth.
	Issuer            string
	SealedOAuthClient []byte `gorm:"column:oauth_client"`
	// Personal servers are reached through a connection of each member's own.
	Personal bool
	// PerWindow servers are started by each window of a client, through `toolgate run`.
	PerWindow bool
	// Undiscovered servers were registered before they could be reached, so their
	// first discovery counts as the registration.
	Undiscovered bool
	// FailOpen lets hooks allow calls while they cannot reach Toolgate.
	FailOpen bool
	Mode     Mode
	Profile  Profile `gorm:"serializer:json"`
	// ToolsVersion lets a snapshot keep its tools when only something else changed.
	ToolsVersion int64
	Health       Health
	HealthDetail string
	Checked      Instant
	Created      Instant
}

// UsesOAuth reports whether the server's connections are OAuth grants.
func (s Server) UsesOAuth() bool { return s.Issuer != "" }

// NeedsConnection reports whether the server is reached only through a Connection.
func (s Server) NeedsConnection() bool { return s.UsesOAuth() || s.Transport == Connector }

// Holder returns the MemberID of the connection that a member uses.
func (s Server) Holder(memberID string) string {
	if s.Personal {
		return memberID
	}
	return ""
}

// Endpoint is where a server is and what opens it. URLs carry keys as often as
// headers do, so both are sealed.
type Endpoint struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
	// Launch is the end of a connector's command, to show to people. No connector is ever sent it.
	Launch string `json:"launch,omitempty"`
}

// Endpoint unseals a server's address and credentials.
func (s *Store) Endpoint(server Server) (Endpoint, error) {
	var endpoint Endpoint
	plain, err := s.keys.Unseal(server.SealedEndpoint, "endpoint "+server.ID)
	if err != nil {
		return endpoint, fmt.Errorf("unsealing the endpoint of %s: %w", server.Slug, err)
	}
	return endpoint, json.Unmarshal(plain, &endpoint)
}

func (s *Store) sealEndpoint(server *Server, endpoint Endpoint) error {
	plain, err := json.Marshal(endpoint)
	server.SealedEndpoint = s.keys.Seal(plain, "endpoint "+server.ID)
	server.HeaderNames = append([]string{}, slices.Sorted(maps.Keys(endpoint.Headers))...)
	return err
}

// Servers lists the team's servers by slug.
func (t *TeamStore) Servers() ([]Server, error) {
	return sqldb.All[Server](scoped[Server](t).Order("slug"))
}

// ServerNames is Servers with only what tells them apart, which is much less to read.
func (t *TeamStore) ServerNames() ([]Server, error) {
	return sqldb.All[Server](scoped[Server](t).Select("id", "slug", "name", "transport"))
}

// Server finds a server by id.
func (t *TeamStore) Server(id string) (Server, error) {
	return sqldb.One[Server](scoped[Server](t).Where("id = ?", id))
}

// ServerBySlug finds a server by the name in its URL.
func (t *TeamStore) ServerBySlug(slug string) (Server, error) {
	return sqldb.One[Server](scoped[Server](t).Where("slug = ?", slug))
}

// CreateServer stores a new server.
func (tx *TeamTx) CreateServer(server *Server, endpoint Endpoint) error {
	server.ID = NewID("srv")
	server.TeamID = tx.teamID
	server.Mode = Active
	server.Health = Healthy
	server.Created = At(tx.Now)
	server.Checked = At(tx.Now)
	if err := tx.store.sealEndpoint(server, endpoint); err != nil {
		return err
	}
	return configWrite[Server](tx).Create(server).Error
}

// MoveServer stores a server's new name, and how it is reached.
func (tx *TeamTx) MoveServer(server *Server, endpoint Endpoint) error {
	if err := tx.store.sealEndpoint(server, endpoint); err != nil {
		return err
	}
	return sqldb.RequireRow(configWrite[Server](tx).Where("id = ?", server.ID).
		Select("Name", "Transport", "DisplayURL", "HeaderNames", "SealedEndpoint", "Personal", "FailOpen").Updates(server))
}

// SetServerProfile stores what discovery learned.
func (tx *TeamTx) SetServerProfile(id string, profile Profile) error {
	return sqldb.RequireRow(configWrite[Server](tx).Where("id = ?", id).Select("Profile").Updates(&Server{Profile: profile}))
}

// SetServerDiscovered notes that a server's first tools have been pinned.
func (tx *TeamTx) SetServerDiscovered(id string) error {
	return sqldb.RequireRow(configWrite[Server](tx).Where("id = ?", id).Update("undiscovered", false))
}

// SetServerMode moves a server's switch.
func (tx *TeamTx) SetServerMode(id string, mode Mode) error {
	return sqldb.RequireRow(configWrite[Server](tx).Where("id = ?", id).Update("mode", mode))
}

// SetServerHealth notes how a contact went. No decision depends on it.
func (tx *TeamTx) SetServerHealth(id string, health Health, detail string) error {
	return sqldb.RequireRow(scopedWrite[Server](tx).Where("id = ?", id).Select("Health", "HealthDetail").
		Updates(&Server{Health: health, HealthDetail: Storable(detail, 1000)}))
}

// SetServerChecked notes that discovery has just run.
func (tx *TeamTx) SetServerChecked(id string) error {
	return sqldb.RequireRow(scopedWrite[Server](tx).Where("id = ?", id).Update("checked", At(tx.Now)))
}

// DeleteServer removes a server with its tools and policies. Records stay.
func (tx *TeamTx) DeleteServer(id string) error {
	if err := tx.noteServerRemoved(id); err != nil {
		return err
	}
	if err := sqldb.RequireRow(configWrite[Server](tx).Where("id = ?", id).Delete(&Server{})); err != nil {
		return err
	}
	tx.changed = anythingChanged // its groups go with it
	return scopedWrite[Policy](tx).Where("server_id = ?", id).Delete(&Policy{}).Error
}

// ClaimStaleServers takes up to limit servers, of any team, that have not been
// checked for the given time. No two replicas get the same one.
func (s *Store) ClaimStaleServers(ctx context.Context, age time.Duration, limit int) ([]Server, error) {
	now := s.db.Now()
	stale, err := sqldb.All[Server](s.db.Reader.WithContext(ctx).Select("id", "team_id", "checked").
		Where("checked < ?", At(now.Add(-age))).Order("checked").Limit(limit))
	if err != nil {
		return nil, fmt.Errorf("listing stale servers: %w", err)
	}
	var claimed []Server
	for _, server := range stale {
		result := s.db.Writer.WithContext(ctx).Model(&Server{}).
			Where("id = ? AND checked = ?", server.ID, server.Checked).Update("checked", At(now))
		if result.Error != nil {
			return claimed, result.Error
		}
		if result.RowsAffected == 1 {
			claimed = append(claimed, server)
		}
	}
	return claimed, nil
}

// MarkToolsChanged makes every replica read a server's tools again.
func (tx *TeamTx) MarkToolsChanged(serverID string) error {
	return configWrite[Server](tx).Where("id = ?", serverID).Update("tools_version", gorm.Expr("tools_version + 1")).Error
}
