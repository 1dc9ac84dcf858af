package models

import (
	"database/sql"
	"fmt"

	"toolgate/models/internal/sqldb"
)

// RemovedServer is what stays of a server, so that its records can still be found.
type RemovedServer struct {
	TeamID  string
	ID      string
	Slug    string
	Removed Instant
}

func (tx *TeamTx) noteServerRemoved(id string) error {
	server, err := tx.Server(id)
	if err != nil {
		return err
	}
	return tx.db.Create(&RemovedServer{TeamID: tx.teamID, ID: id, Slug: server.Slug, Removed: At(tx.Now)}).Error
}

// RecordNames is all that a filter of the audit log can name, whether or not it still exists.
type RecordNames struct {
	// Agents includes the revoked ones, and those that make calls from the dashboard.
	Agents         []Agent
	RemovedServers []RemovedServer
	// Members and Approvers are the addresses in the records.
	Members, Approvers []string
}

// RemovedServers lists the servers that the team has removed, by name and then the latest first.
func (t *TeamStore) RemovedServers() ([]RemovedServer, error) {
	return sqldb.All[RemovedServer](scoped[RemovedServer](t).Order("slug, removed DESC"))
}

// AllAgents lists the agents that the team ever had, oldest first.
func (t *TeamStore) AllAgents() ([]Agent, error) {
	return sqldb.All[Agent](scoped[Agent](t).Order("created, id"))
}

// RecordNames lists what can be named by someone who sees all records or, if member is set, only that member's.
func (t *TeamStore) RecordNames(member *Member) (names RecordNames, err error) {
	t = t.Flushed()
	agents := scoped[Agent](t).Order("created, id")
	servers := scoped[RemovedServer](t).Order("slug, removed DESC").
		Where("removed >= (?)", scoped[Record](t).Select("time").Order("seq").Limit(1))
	if member != nil {
		agents = agents.Where("member_id = ?", member.ID)
		servers = servers.Where("EXISTS (?)", scoped[Record](t).Select("1").
			Where("member = ? AND server = removed_servers.slug AND server_id = removed_servers.id", member.Email))
	}
	if names.Agents, err = sqldb.All[Agent](agents); err != nil {
		return names, fmt.Errorf("listing agents: %w", err)
	}
	if names.RemovedServers, err = sqldb.All[RemovedServer](servers); err != nil {
		return names, fmt.Errorf("listing removed servers: %w", err)
	}
	if member != nil {
		return names, nil
	}
	if names.Members, err = t.distinctInRecords("member"); err != nil {
		return names, err
	}
	if names.Approvers, err = t.distinctInRecords("approver"); err != nil {
		return names, err
	}
	var answered []string
	if err := scoped[Approval](t).Where("decided_by <> ''").Distinct().Pluck("decided_by", &answered).Error; err != nil {
		return names, fmt.Errorf("listing approvers: %w", err)
	}
	names.Approvers = append(names.Approvers, answered...)
	return names, nil
}

// distinctInRecords steps from value to value along a column's index, where DISTINCT would read every record.
func (t *TeamStore) distinctInRecords(column string) (values []string, err error) {
	query := fmt.Sprintf(`WITH RECURSIVE found(value) AS (SELECT CAST('' AS TEXT) UNION ALL
		SELECT (SELECT MIN(%[1]s) FROM records WHERE team_id = @team AND %[1]s <> '' AND %[1]s > found.value)
		FROM found WHERE value IS NOT NULL) SELECT value FROM found WHERE value <> ''`, column)
	if err := t.db.Raw(query, sql.Named("team", t.teamID)).Scan(&values).Error; err != nil {
		return nil, fmt.Errorf("listing each %s in the records: %w", column, err)
	}
	return values, nil
}

// NameApprovers fills in who answered each held call. The stored record cannot say, since its hash was made before the answer.
func (t *TeamStore) NameApprovers(records []Record) error {
	held := map[string][]*Record{}
	var ids []string
	for i := range records {
		if r := &records[i]; r.Outcome == Outcome(Approved) || r.Outcome == Outcome(Rejected) {
			held[r.ApprovalID] = append(held[r.ApprovalID], r)
			ids = append(ids, r.ApprovalID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	approvals, err := sqldb.All[Approval](scoped[Approval](t).Select("id", "decided_by").Where("id IN ?", ids))
	if err != nil {
		return fmt.Errorf("reading who answered: %w", err)
	}
	for _, approval := range approvals {
		for _, r := range held[approval.ID] {
			r.Approver = approval.DecidedBy
		}
	}
	return nil
}
