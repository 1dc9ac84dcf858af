package models

import "context"

// APIKey lets a program act as the member who made it.
type APIKey struct {
	ID        string
	TeamID    string
	MemberID  string
	Name      string
	TokenHash string
	TokenHint string
	Created   Instant
}

// APIKeyByHash finds a key before its team is known.
func (s *Store) APIKeyByHash(ctx context.Context, hash string) (APIKey, error) {
	return one[APIKey](s.reader.WithContext(ctx).Where("token_hash = ?", hash))
}

// APIKeys lists the team's keys, oldest first.
func (t *TeamStore) APIKeys() ([]APIKey, error) { return all[APIKey](own[APIKey](t).Order("created")) }

// APIKey finds a key by id.
func (t *TeamStore) APIKey(id string) (APIKey, error) {
	return one[APIKey](own[APIKey](t).Where("id = ?", id))
}

// CreateAPIKey stores a new key.
func (tx *TeamTx) CreateAPIKey(key *APIKey) error {
	key.ID, key.TeamID, key.Created = NewID("key"), tx.teamID, At(tx.Now)
	return tx.db.Create(key).Error
}

// DeleteAPIKey revokes a key.
func (tx *TeamTx) DeleteAPIKey(id string) error {
	return touched(edit[APIKey](tx).Where("id = ?", id).Delete(&APIKey{}))
}
