package record

// Outcome is what became of a call after its decision.
type Outcome string

// The outcomes. A forwarded call is Unknown until its answer passes, and stays
// so if none ever does.
const (
	Unknown       Outcome = "unknown"
	OK            Outcome = "ok"
	ToolError     Outcome = "tool_error"
	ProtocolError Outcome = "error"
	InputRequired Outcome = "input_required"
	UpstreamError Outcome = "upstream_error"
	NotSent       Outcome = "not_sent"
	Cancelled     Outcome = "cancelled"
	Blocked       Outcome = "blocked"
	// A held call is Waiting until its outcome becomes its approval's status.
	Waiting Outcome = "pending"
)

// Outcomes lists all that a record can show.
func Outcomes() []Outcome {
	return []Outcome{OK, ToolError, ProtocolError, InputRequired, UpstreamError, NotSent, Cancelled, Unknown, Blocked,
		Waiting, Outcome(Approved), Outcome(Rejected), Outcome(Expired), Outcome(Voided)}
}
