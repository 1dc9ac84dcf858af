package models

import (
	"context"

	"toolgate/models/internal/sqldb"
)

// OAuthClient is an MCP client as it described itself when a member let it in.
type OAuthClient struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// A confidential client has one of these three, to prove itself with.
	SecretHash string `json:"secret_hash,omitempty"`
	KeysURL    string `json:"keys_url,omitempty"`
	Keys       string `json:"keys,omitempty"`
	// Unverified says that ID is the URL of a metadata document that could not be fetched.
	Unverified bool `json:"unverified,omitempty"`
	// NetworkHash stands for the network from which it last replaced its refresh token.
	NetworkHash string `json:"network_hash,omitempty"`
}

// Consent is the OAuth side of an agent: first its code, then its refresh token.
type Consent struct {
	AgentID string
	TeamID  string
	Client  OAuthClient `gorm:"serializer:json"`
	// Resource is the one proxy URL that its access tokens open.
	Resource    string
	RedirectURI string
	Challenge   string
	CodeHash    string
	// FamilyHash is of the part that all its refresh tokens share, by which a spent
	// one is still recognised. It is empty until the code is redeemed.
	FamilyHash  string
	RefreshHash string
	// PreviousHash is of the first token that the latest quick run of refreshes spent.
	PreviousHash string
	Rotated      Instant
	// Expires is that of the code, and then of the refresh token.
	Expires Instant
}

// ConsentByCode finds a consent before its team is known.
func (s *Store) ConsentByCode(ctx context.Context, hash string) (Consent, error) {
	return sqldb.One[Consent](s.db.Reader.WithContext(ctx).Where("code_hash = ?", hash))
}

// ConsentByFamily is ConsentByCode for a refresh token.
func (s *Store) ConsentByFamily(ctx context.Context, hash string) (Consent, error) {
	return sqldb.One[Consent](s.db.Reader.WithContext(ctx).Where("family_hash = ?", hash))
}

// LapsedConsents lists, of any team, those that their client can no longer use.
func (s *Store) LapsedConsents(ctx context.Context, limit int) ([]Consent, error) {
	return sqldb.All[Consent](s.db.Reader.WithContext(ctx).Where("expires <= ?", At(s.db.Now())).Limit(limit))
}

// Consent finds an agent's consent.
func (t *TeamStore) Consent(agentID string) (Consent, error) {
	return sqldb.One[Consent](scoped[Consent](t).Where("agent_id = ?", agentID))
}

// CreateConsent stores the consent of a new agent.
func (tx *TeamTx) CreateConsent(consent Consent) error {
	consent.TeamID = tx.teamID
	return tx.db.Create(&consent).Error
}

// SetRefreshToken stores a consent's turn to its next refresh token.
func (tx *TeamTx) SetRefreshToken(consent Consent) error {
	return sqldb.RequireRow(scopedWrite[Consent](tx).Where("agent_id = ?", consent.AgentID).
		Select("Client", "FamilyHash", "RefreshHash", "PreviousHash", "Rotated", "Expires").Updates(&consent))
}

// DeleteConsent forgets an agent's code and refresh tokens.
func (tx *TeamTx) DeleteConsent(agentID string) error {
	return scopedWrite[Consent](tx).Where("agent_id = ?", agentID).Delete(&Consent{}).Error
}
