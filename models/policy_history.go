package models

import "toolgate/models/internal/sqldb"

// PolicyHistory lists a policy's versions without their text, newest first, from
// below the given version if it is set.
func (t *TeamStore) PolicyHistory(policyID string, before int64, limit int) ([]PolicyVersion, error) {
	query := own[PolicyVersion](t).Omit("text").Where("policy_id = ?", policyID).Order("version DESC").Limit(limit)
	if before > 0 {
		query = query.Where("version < ?", before)
	}
	return sqldb.All[PolicyVersion](query)
}

// PolicySummary is a policy with who last published it, and without its text.
type PolicySummary struct {
	ID       string
	ServerID string
	Name     string
	Version  int64
	Author   string
	Created  Instant
}

// PolicySummaries lists all the team's policies by name.
func (t *TeamStore) PolicySummaries() ([]PolicySummary, error) {
	return sqldb.All[PolicySummary](t.policies().Select("policies.id, server_id, name, policies.version, v.author, v.created").Order("name"))
}
