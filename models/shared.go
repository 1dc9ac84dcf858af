package models

import (
	"time"

	"toolgate/models/internal/record"
	"toolgate/models/internal/value"
)

// The types below are defined one level down, so that the ledger and the catalogue can use
// them without importing this package. These are their public names.
type (
	// Instant is a time as microseconds since 1970. Zero means never.
	Instant = value.Instant
	// Profile is what discovery learned of a server, apart from its tools.
	Profile = value.Profile
	// Record is one decision in the audit log.
	Record = record.Record
	// RecordLine is a record as exports and streams carry it.
	RecordLine = record.RecordLine
	// PastCall is the part of a Record that judging its call again needs.
	PastCall = record.PastCall
	// Outcome is what became of a call after its decision.
	Outcome = record.Outcome
	// ApprovalStatus is where an approval stands.
	ApprovalStatus = record.ApprovalStatus
)

// The outcomes of a call.
const (
	Unknown       = record.Unknown
	OK            = record.OK
	ToolError     = record.ToolError
	ProtocolError = record.ProtocolError
	InputRequired = record.InputRequired
	UpstreamError = record.UpstreamError
	NotSent       = record.NotSent
	Cancelled     = record.Cancelled
	Blocked       = record.Blocked
	Waiting       = record.Waiting
)

// The statuses of an approval.
const (
	Pending  = record.Pending
	Approved = record.Approved
	Rejected = record.Rejected
	Spent    = record.Spent
	Expired  = record.Expired
	Voided   = record.Voided
)

// Outcomes lists all that a record can show.
func Outcomes() []Outcome { return record.Outcomes() }

// RecordHeadings returns the headings of the cells that Record.Cells returns.
func RecordHeadings() []string { return record.Headings() }

// At converts a time.
func At(t time.Time) Instant { return value.At(t) }

// NewID makes a random id whose prefix says what it names.
func NewID(prefix string) string { return value.NewID(prefix) }

// Digest hashes a list of texts so that no other list has the same result.
func Digest(parts ...string) string { return value.Digest(parts...) }

// Storable makes untrusted text fit a text column.
func Storable(text string, maxBytes int) string { return value.Storable(text, maxBytes) }
