package models

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gorm.io/gorm"

	"toolgate/models/internal/sqldb"
)

// Registration is how Toolgate came by its client id at an authorization server.
type Registration string

// The kinds of registration.
const (
	TypedClient    Registration = "typed"
	DocumentClient Registration = "metadata_document"
	DynamicClient  Registration = "dynamic"
)

// OAuthApp is who Toolgate is to one authorization server, for one resource.
type OAuthApp struct {
	Issuer   string `json:"issuer"`
	Resource string `json:"resource"`
	TokenURL string `json:"token_url"`
	// RevocationURL is "" where tokens cannot be revoked.
	RevocationURL string `json:"revocation_url"`
	// SendsIssuer says that an authorization response must name the issuer.
	SendsIssuer bool `json:"sends_issuer"`
	// ListedIssuer is set when the server lists its authorization server under an address
	// other than Issuer, and an admin has confirmed that the two are the same.
	ListedIssuer string `json:"listed_issuer,omitempty"`

	// Registration is "" until the first member connects.
	Registration  Registration `json:"registration"`
	Registered    Instant      `json:"registered"`
	ID            string       `json:"id"`
	Secret        string       `json:"secret"`
	SecretExpires Instant      `json:"secret_expires"`
	SecretInBody  bool         `json:"secret_in_body"`
	RedirectURI   string       `json:"redirect_uri"`
	// RegisteredScope is what a dynamic registration named, if anything.
	RegisteredScope string `json:"registered_scope,omitempty"`

	// Scope and NoDocument are an admin's choices: what to ask for in place of what
	// the server names, and not to use the client metadata document.
	Scope      string `json:"scope"`
	NoDocument bool   `json:"no_document"`
}

// Tokens are a connection's secrets. They keep the client that they were issued
// to, since only that one can renew them.
type Tokens struct {
	Access  string   `json:"access"`
	Refresh string   `json:"refresh"`
	Client  OAuthApp `json:"client"`
}

func sealJSON[T any](keys *Keyring, value T, binding string) ([]byte, error) {
	plain, err := json.Marshal(value)
	return keys.Seal(plain, binding), err
}

func unsealJSON[T any](keys *Keyring, sealed []byte, binding string) (value T, err error) {
	plain, err := keys.Unseal(sealed, binding)
	if err != nil {
		return value, fmt.Errorf("unsealing the %s: %w", binding, err)
	}
	err = json.Unmarshal(plain, &value)
	return value, err
}

// OAuthApp unseals a server's client. It is the zero value for a server without OAuth.
func (s *Store) OAuthApp(server Server) (OAuthApp, error) {
	if !server.UsesOAuth() {
		return OAuthApp{}, nil
	}
	return unsealJSON[OAuthApp](s.keys, server.SealedOAuthClient, "oauth client "+server.ID)
}

// SetOAuthApp stores a server's client. The zero value turns OAuth off.
func (tx *TeamTx) SetOAuthApp(server *Server, client OAuthApp) (err error) {
	server.Issuer = client.Issuer
	server.SealedOAuthClient = nil
	if server.UsesOAuth() {
		if server.SealedOAuthClient, err = sealJSON(tx.store.keys, client, "oauth client "+server.ID); err != nil {
			return err
		}
	}
	return sqldb.RequireRow(configWrite[Server](tx).Where("id = ?", server.ID).Select("Issuer", "SealedOAuthClient").Updates(server))
}

// Tokens unseals a connection's tokens.
func (s *Store) Tokens(connection Connection) (Tokens, error) {
	return unsealJSON[Tokens](s.keys, connection.SealedTokens, "connection "+connection.ID)
}

// PutOAuthConnection stores a grant in place of whatever connection its member had to the server.
func (tx *TeamTx) PutOAuthConnection(connection *Connection, tokens Tokens) (err error) {
	connection.ID = NewID("con")
	connection.Renewed = At(tx.Now)
	if connection.SealedTokens, err = sealJSON(tx.store.keys, tokens, "connection "+connection.ID); err != nil {
		return err
	}
	return tx.putConnection(connection)
}

func (t *TeamStore) unchanged(connection Connection) *gorm.DB {
	return scoped[Connection](t).Where("id = ? AND version = ?", connection.ID, connection.Version)
}

// LeaseConnection takes the right to use a connection's refresh token, without the
// team's lock. It returns ErrNotFound if the connection has changed since it was read.
func (t *TeamStore) LeaseConnection(connection *Connection, life time.Duration) error {
	read := t.unlocked().unchanged(*connection)
	connection.Version++
	connection.LeasedUntil = At(t.store.db.Now().Add(life))
	connection.Trouble = ""
	return sqldb.RequireRow(read.Select("Version", "LeasedUntil", "Trouble").Updates(connection))
}

// RenewConnection ends a lease with new tokens.
func (t *TeamStore) RenewConnection(connection Connection, tokens Tokens, expires Instant) (err error) {
	held := t.unlocked().unchanged(connection)
	if connection.SealedTokens, err = sealJSON(t.store.keys, tokens, "connection "+connection.ID); err != nil {
		return err
	}
	connection.Version++
	connection.LeasedUntil = 0
	connection.Renewed = At(t.store.db.Now())
	connection.Expires = expires
	return sqldb.RequireRow(held.Select("SealedTokens", "Version", "LeasedUntil", "Renewed", "Expires").Updates(&connection))
}

// BackOffConnection ends a lease that failed, and keeps the next one off for a while.
func (t *TeamStore) BackOffConnection(connection Connection, reason string, delay time.Duration) error {
	held := t.unlocked().unchanged(connection)
	connection.LeasedUntil = At(t.store.db.Now().Add(delay))
	connection.Trouble = Storable(reason, 500)
	return held.Select("LeasedUntil", "Trouble").Updates(&connection).Error
}

// ExpireConnection notes that a connection needs its owner, unless it has changed
// since it was read. Its tokens are dropped.
func (tx *TeamTx) ExpireConnection(connection Connection, why string) error {
	expired := Authorization{Version: connection.Version + 1, Trouble: Storable(why, 500), Died: At(tx.Now), NoticeDue: At(tx.Now)}
	err := sqldb.RequireRow(
		tx.unchanged(connection).
			Select("SealedTokens", "Version", "LeasedUntil", "Trouble", "Died", "NoticeDue").
			Updates(&Connection{Authorization: expired}),
	)
	tx.changed = anythingChanged
	if err != nil || connection.MemberID != "" {
		return err
	}
	return tx.SetServerHealth(connection.ServerID, NeedsCredentials, "The team's connection has ended: "+why+".")
}

// WantScope notes the scopes that the next authorization is to add.
func (t *TeamStore) WantScope(id, scope string) error {
	return scoped[Connection](t.unlocked()).Where("id = ?", id).Update("wanted_scope", scope).Error
}

// IdleConnections lists live OAuth connections, of any team, whose access token ran out that long ago.
func (s *Store) IdleConnections(ctx context.Context, idle time.Duration, limit int) ([]Connection, error) {
	now := s.db.Now()
	return sqldb.All[Connection](
		s.db.Reader.WithContext(ctx).Where("died = 0 AND expires > 0 AND expires < ? AND leased_until < ?", At(now.Add(-idle)), At(now)).
			Order("leased_until, expires").Limit(limit),
	)
}

// ClaimExpiryNotices takes the expired connections, of any team, whose owners are due to be
// told. Each comes due again after retry, unless MarkExpiryNoticeSent is called.
func (s *Store) ClaimExpiryNotices(ctx context.Context, retry time.Duration, limit int) (claimed []Connection, err error) {
	now := s.db.Now()
	due, err := sqldb.All[Connection](
		s.db.Reader.WithContext(ctx).Where("notice_due > 0 AND notice_due <= ?", At(now)).Order("notice_due").Limit(limit),
	)
	if err != nil {
		return nil, fmt.Errorf("listing ended connections: %w", err)
	}
	for _, connection := range due {
		result := s.db.Writer.WithContext(ctx).Model(&Connection{}).Where("id = ? AND notice_due = ?", connection.ID, connection.NoticeDue).
			Update("notice_due", At(now.Add(retry)))
		if result.Error != nil {
			return claimed, result.Error
		}
		if result.RowsAffected == 1 {
			claimed = append(claimed, connection)
		}
	}
	return claimed, nil
}

// MarkExpiryNoticeSent stores that the owner of an expired connection has been told.
func (t *TeamStore) MarkExpiryNoticeSent(id string) error {
	return scoped[Connection](t.unlocked()).Where("id = ?", id).Update("notice_due", 0).Error
}
