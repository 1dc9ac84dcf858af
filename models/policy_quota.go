package models

import (
	"cmp"
	"fmt"
)

const defaultTeamPolicyBytes = 4 << 20

// PolicyLimitError says that publishing would take a team's policies over their total.
type PolicyLimitError struct{ Limit, Needed int64 }

func (e *PolicyLimitError) Error() string {
	return fmt.Sprintf("With this change, the team's policies would have %d bytes, which is over the limit of %d "+
		"(--max-team-policy-bytes). Shorten a policy, or delete one.", e.Needed, e.Limit)
}

// checkPolicyRoom never refuses a text that is no longer than the last, so a team that is over its total can go on, and shrink.
func (t *TeamStore) checkPolicyRoom(growth int) error {
	if growth <= 0 {
		return nil
	}
	var used int64
	if err := t.policies().Select("COALESCE(SUM(octet_length(v.text)), 0)").Scan(&used).Error; err != nil {
		return fmt.Errorf("measuring the team's policies: %w", err)
	}
	limit := cmp.Or(t.store.maxTeamPolicyBytes, defaultTeamPolicyBytes)
	if needed := used + int64(growth); needed > limit {
		return &PolicyLimitError{Limit: limit, Needed: needed}
	}
	return nil
}
