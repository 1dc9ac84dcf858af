package models

import (
	"fmt"
	"slices"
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

// ReleaseWaiting approves the waiting requests that a new grant covers, oldest first, for one of its calls
// each. It passes over those named in except, and returns how many it approved.
func (tx *TeamTx) ReleaseWaiting(grant Grant, except []string) (released int, err error) {
	waiting, err := sqldb.All[Approval](tx.approvalsWith(Pending).Select("id").Where("grant_key = ?", grant.GrantKey).Order("record_seq"))
	if err != nil {
		return 0, fmt.Errorf("listing waiting requests: %w", err)
	}
	waiting = slices.DeleteFunc(waiting, func(approval Approval) bool { return slices.Contains(except, approval.ID) })
	waiting = waiting[:min(len(waiting), grant.Remaining)]
	covered := Approval{GrantID: grant.ID, Expires: min(grant.Expires, At(tx.Now.Add(ApprovedLife)))}
	for _, approval := range waiting {
		if err := tx.SettleApproval(approval.ID, true, grant.GrantedBy, "Covered by a grant."); err != nil {
			return 0, fmt.Errorf("approving a waiting request: %w", err)
		}
		if err := scopedWrite[Approval](tx).Where("id = ?", approval.ID).Updates(&covered).Error; err != nil {
			return 0, fmt.Errorf("tying a request to its grant: %w", err)
		}
	}
	return len(waiting), scopedWrite[Grant](tx).Where("id = ?", grant.ID).Update("remaining", grant.Remaining-len(waiting)).Error
}

const grantEnded = "The grant that covered it has ended."

// DeleteGrant revokes what is left of a grant, with the approvals that it gave and that are still unused.
func (tx *TeamTx) DeleteGrant(id string) error {
	if err := sqldb.RequireRow(scopedWrite[Grant](tx).Where("id = ?", id).Delete(&Grant{})); err != nil {
		return err
	}
	return tx.endApprovals(scopedWrite[Approval](tx).Where("grant_id = ?", id), Voided, grantEnded)
}

// DeleteGrantsBy is DeleteGrant for all that a member gave.
func (tx *TeamTx) DeleteGrantsBy(member Member) error {
	if err := scopedWrite[Grant](tx).Where("granted_by = ?", member.Email).Delete(&Grant{}).Error; err != nil {
		return err
	}
	return tx.endApprovals(scopedWrite[Approval](tx).Where("grant_id <> '' AND decided_by = ?", member.Email), Voided, grantEnded)
}
