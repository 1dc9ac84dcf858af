package models

import (
	"context"

	"toolgate/models/internal/sqldb"
)

// APIKey lets a program act as the member who made it, as far as both the
// key's role and the member's present one allow.
type APIKey struct {
	ID        string
	TeamID    string
	MemberID  string
	Maker     string `gorm:"->"`
	Name      string
	Role      Role
	TokenHash string
	TokenHint string
	Created   Instant
	Expires   Instant
	LastUsed  Instant
	// MadeWith names the key that created this one, if any. ParentID is its nearest ancestor that is not revoked.
	MadeWith, ParentID string
}

// APIKeyByHash finds a key before its team is known.
func (s *Store) APIKeyByHash(ctx context.Context, hash string) (APIKey, error) {
	return sqldb.One[APIKey](s.db.Reader.WithContext(ctx).Where("token_hash = ?", hash))
}

// NoteAPIKeyUsed keeps a key's LastUsed roughly current.
func (s *Store) NoteAPIKeyUsed(ctx context.Context, key APIKey) error {
	now := At(s.db.Now())
	if now-key.LastUsed < usePrecision {
		return nil
	}
	return s.db.Writer.WithContext(ctx).Model(&APIKey{}).Where("id = ?", key.ID).Update("last_used", now).Error
}

// APIKeys lists the team's keys with their makers' addresses, oldest first.
func (t *TeamStore) APIKeys() ([]APIKey, error) {
	return sqldb.All[APIKey](scoped[APIKey](t).Order("created").
		Select("api_keys.*, (SELECT email FROM users JOIN members ON members.user_id = users.id WHERE members.id = " +
			"api_keys.member_id) AS maker"),
	)
}

// APIKey finds a key by id.
func (t *TeamStore) APIKey(id string) (APIKey, error) {
	return sqldb.One[APIKey](scoped[APIKey](t).Where("id = ?", id))
}

// CreateAPIKey stores a new key.
func (tx *TeamTx) CreateAPIKey(key *APIKey) error {
	key.ID = NewID("key")
	key.TeamID = tx.teamID
	key.Created = At(tx.Now)
	return tx.db.Create(key).Error
}

// DeleteAPIKey revokes a key. Its children pass to its own parent, whose revocation must still find them.
func (tx *TeamTx) DeleteAPIKey(id string) error {
	key, err := tx.APIKey(id)
	if err != nil {
		return err
	}
	if err := scopedWrite[APIKey](tx).Where("parent_id = ?", id).Update("parent_id", key.ParentID).Error; err != nil {
		return err
	}
	return sqldb.RequireRow(scopedWrite[APIKey](tx).Where("id = ?", id).Delete(&APIKey{}))
}
