package record

import "strings"

// Records of the first release have no ReasonValuesAt or Continuation, so they are known by their
// wording. These texts describe stored data: they stay as they are when today's wording changes.
const (
	firstReleaseSummaryEnd = ", so the call is denied"
	// FirstReleaseContinuation is the reason of a continuation's record.
	FirstReleaseContinuation = "It continues a call that was already allowed."
)

// SetReason replaces the reason with one that quotes no argument.
func (r *Record) SetReason(reason string) {
	r.Reason = reason
	r.ReasonValuesAt = 0
}

// ReasonWithoutValues returns the reason without the part that may quote the call's arguments.
func (r *Record) ReasonWithoutValues() string {
	if at := r.ReasonValuesAt; at > 0 {
		if at >= len(r.Reason) {
			return r.Reason // it was cut before the values began
		}
		return strings.ToValidUTF8(r.Reason[:at], "") + "."
	}
	if summary, _, found := strings.Cut(r.Reason, firstReleaseSummaryEnd+": "); found {
		return summary + firstReleaseSummaryEnd + "."
	}
	return r.Reason
}
