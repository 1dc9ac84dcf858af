package models

import (
	"time"

	"toolgate/models/internal/sqldb"
)

// Grant is an approval given ahead for an agent's next calls of one tool,
// whatever their arguments.
type Grant struct {
	ID        string
	TeamID    string
	GrantKey  string
	AgentID   string
	Agent     string
	ServerID  string
	Server    string
	Tool      string
	Calls     int
	Remaining int
	GrantedBy string
	Created   Instant
	Expires   Instant
}

// Grants lists those that can still be spent, newest first.
func (t *TeamStore) Grants() ([]Grant, error) {
	return sqldb.All[Grant](scoped[Grant](t).Where("remaining > 0 AND expires > ?", At(t.store.db.Now())).Order("created DESC"))
}

// Grant finds a grant by id.
func (t *TeamStore) Grant(id string) (Grant, error) {
	return sqldb.One[Grant](scoped[Grant](t).Where("id = ?", id))
}

// CreateGrant covers further calls like the one that an approval is about.
func (tx *TeamTx) CreateGrant(like Approval, calls int, life time.Duration, by string) (Grant, error) {
	grant := Grant{ID: NewID("grt"), TeamID: tx.teamID, GrantKey: like.GrantKey, AgentID: like.AgentID, Agent: like.Agent,
		ServerID: like.ServerID, Server: like.Server, Tool: like.Tool, Calls: calls, Remaining: calls,
		GrantedBy: by, Created: At(tx.Now), Expires: At(tx.Now.Add(life))}
	return grant, tx.db.Create(&grant).Error
}

// DeleteGrant revokes what is left of a grant.
func (tx *TeamTx) DeleteGrant(id string) error {
	return sqldb.RequireRow(scopedWrite[Grant](tx).Where("id = ?", id).Delete(&Grant{}))
}

// DeleteGrantsBy ends the grants that a member gave.
func (tx *TeamTx) DeleteGrantsBy(member Member) error {
	return scopedWrite[Grant](tx).Where("granted_by = ?", member.Email).Delete(&Grant{}).Error
}
