package models

import (
	"fmt"

	"toolgate/models/internal/sqldb"
)

// PolicyHistory lists a policy's versions without their text, newest first, from
// below the given version if it is set.
func (t *TeamStore) PolicyHistory(policyID string, before int64, limit int) ([]PolicyVersion, error) {
	query := scoped[PolicyVersion](t).Omit("text").Where("policy_id = ?", policyID).Order("version DESC").Limit(limit)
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
	return sqldb.All[PolicySummary](
		t.policies().Select("policies.id, server_id, name, policies.version, v.author, v.created").Order("name"),
	)
}

// EachPolicyVersion visits every version that the team ever published, one in memory at a time.
func (t *TeamStore) EachPolicyVersion(visit func(PolicyVersion) error) error {
	versions, err := sqldb.All[PolicyVersion](scoped[PolicyVersion](t).Select("policy_id", "version").Order("policy_id, version"))
	if err != nil {
		return fmt.Errorf("listing policy versions: %w", err)
	}
	for _, listed := range versions {
		version, err := t.PolicyVersion(listed.PolicyID, listed.Version)
		if err != nil {
			return fmt.Errorf("reading a policy version: %w", err)
		}
		if err := visit(version); err != nil {
			return err
		}
	}
	return nil
}
