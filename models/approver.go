package models

import "slices"

// ApprovalBar is what keeps a member from approving a request.
type ApprovalBar uint8

// The bars.
const (
	NoBar ApprovalBar = iota
	BarredByRole
	BarredByGroups
	BarredAsRequester
)

// ApprovalTerms are what settles who may approve one request.
type ApprovalTerms struct {
	// Groups are those that the rule asks the approver to be in.
	Groups []string
	// RequesterID is the member whose agent made the call, if any.
	RequesterID string
	// SelfApproval is the team's setting, and Approvers the number of its members who may approve.
	SelfApproval bool
	Approvers    int
}

// Bar says what keeps a member from approving. The only approver of a team may approve their own calls.
func (t ApprovalTerms) Bar(member Member) ApprovalBar {
	switch {
	case !member.Can(Approve):
		return BarredByRole
	case slices.ContainsFunc(t.Groups, func(group string) bool { return !slices.Contains(member.Groups, group) }):
		return BarredByGroups
	case member.ID == t.RequesterID && !t.SelfApproval && t.Approvers > 1:
		return BarredAsRequester
	}
	return NoBar
}
