package models

import (
	"cmp"
	"fmt"
	"regexp"

	"toolgate/proxy/policy/document"
)

const defaultTeamPolicyBytes = 4 << 20

var possibleAnchor = regexp.MustCompile(`&[^\s&]`)

// Size is what the policy counts towards its team's total. A repeated value takes about the memory of a byte of text.
func (p Policy) Size() int64 { return int64(len(p.Text)) + p.Repeats }

// repeatedValues runs under the team's lock, so it parses only a text that may have aliases.
func repeatedValues(text string) int64 {
	if !possibleAnchor.MatchString(text) {
		return 0
	}
	parsed, err := document.Parse(text)
	if err != nil {
		return 0 // it will not compile either, and so takes no memory
	}
	return int64(parsed.Repeated)
}

// PolicyLimitError says that publishing would take a team's policies over their total.
type PolicyLimitError struct{ Limit, Needed int64 }

func (e *PolicyLimitError) Error() string {
	return fmt.Sprintf("With this change, the team's policies would have %d bytes, which is over the limit of %d "+
		"(--max-team-policy-bytes). Each value that a YAML alias repeats counts as a byte. Shorten a policy, or delete one.",
		e.Needed, e.Limit)
}

// checkPolicyRoom never refuses a text that is no longer than the last, so a team that is over its total can go on, and shrink.
func (t *TeamStore) checkPolicyRoom(growth int64) error {
	if growth <= 0 {
		return nil
	}
	var used int64
	if err := t.policies().Select("COALESCE(SUM(octet_length(v.text) + v.repeats), 0)").Scan(&used).Error; err != nil {
		return fmt.Errorf("measuring the team's policies: %w", err)
	}
	limit := cmp.Or(t.store.maxTeamPolicyBytes, defaultTeamPolicyBytes)
	if needed := used + growth; needed > limit {
		return &PolicyLimitError{Limit: limit, Needed: needed}
	}
	return nil
}
