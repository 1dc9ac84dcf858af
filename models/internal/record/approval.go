package record

import (
	"time"

	"toolgate/models/internal/value"
)

// ApprovalStatus is where an approval stands.
type ApprovalStatus string

// The statuses.
const (
	Pending  ApprovalStatus = "pending"
	Approved ApprovalStatus = "approved"
	Rejected ApprovalStatus = "rejected"
	Spent    ApprovalStatus = "spent"
	Expired  ApprovalStatus = "expired"
	Voided   ApprovalStatus = "voided"
)

// At returns the status at a time, allowing for an expiry that no sweep has stored yet.
func (s ApprovalStatus) At(now time.Time, expires value.Instant) ApprovalStatus {
	if (s == Pending || s == Approved) && expires.Passed(now) {
		return Expired
	}
	return s
}
