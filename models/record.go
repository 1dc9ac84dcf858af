package models

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"toolgate/proxy/risk"
)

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

// Record is one decision in the audit log. All but the last four fields are
// covered by Hash and never change.
type Record struct {
	TeamID    string
	Seq       int64
	Time      Instant
	AgentID   string
	Agent     string
	Member    string
	Address   string
	Client    string
	Session   string
	RequestID string
	ServerID  string
	Server    string
	Method    string
	// Tool is also a prompt's name or a resource's URI.
	Tool      string
	Category  risk.Category
	Arguments string
	// ArgumentsDigest is the SHA-256 of the whole arguments, set only if they were cut.
	ArgumentsDigest string
	Verdict         string
	// Observed is the verdict that a policy in observe mode would have given.
	Observed string
	// Rule is a JSON pointer into the policy, or a word such as "paused" for a
	// rule of Toolgate's own.
	Rule          string
	RuleLine      int
	PolicyID      string
	PolicyVersion int64
	Reason        string
	ApprovalID    string
	Approver      string
	Hash          string

	Outcome Outcome
	Detail  string
	Latency time.Duration
	// Repeats counts the further refusals that share this record.
	Repeats int64
}

// KeepArguments puts up to maxBytes of the arguments in the record.
func (r *Record) KeepArguments(arguments []byte, maxBytes int) {
	if len(arguments) <= maxBytes {
		r.Arguments = string(arguments)
		return
	}
	sum := sha256.Sum256(arguments)
	r.Arguments, r.ArgumentsDigest = cutAtRune(string(arguments[:maxBytes+1]), maxBytes), hex.EncodeToString(sum[:])
}

// ArgumentsCut reports whether Arguments holds only the start.
func (r *Record) ArgumentsCut() bool { return r.ArgumentsDigest != "" }

// ChainHash gives the record's hash, given that of the record before it.
func (r *Record) ChainHash(previous string) string {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	return Digest("record/1", previous, r.TeamID, number(r.Seq), number(int64(r.Time)),
		r.AgentID, r.Agent, r.Member, r.Address, r.Client, r.Session, r.RequestID, r.ServerID, r.Server,
		r.Method, r.Tool, string(r.Category), r.Arguments, r.ArgumentsDigest, r.Verdict, r.Observed,
		r.Rule, number(int64(r.RuleLine)), r.PolicyID, number(r.PolicyVersion), r.Reason, r.ApprovalID, r.Approver)
}

func (r *Record) makeStorable() {
	const maxText = 2048
	for _, text := range []*string{&r.Client, &r.RequestID, &r.Method, &r.Tool, &r.Rule, &r.Reason, &r.Detail} {
		*text = Storable(*text, maxText)
	}
	r.Arguments = Storable(r.Arguments, len(r.Arguments))
}

// RecordFilter picks records. Empty fields match all.
type RecordFilter struct {
	Server, Tool, AgentID, Verdict, Outcome, Category, Member, Session, ApprovalID string
	// Before and After bound the seq, both exclusive.
	Before, After int64
	OldestFirst   bool
	Limit         int
}

// Records lists the matching records, newest first unless the filter says otherwise.
func (t *TeamStore) Records(filter RecordFilter) ([]Record, error) {
	query := own[Record](t).Limit(filter.Limit)
	for _, match := range []struct{ condition, value string }{
		{"server = ?", filter.Server}, {"tool = ?", filter.Tool}, {"agent_id = ?", filter.AgentID},
		{"verdict = ?", filter.Verdict}, {"outcome = ?", filter.Outcome}, {"category = ?", filter.Category},
		{"member = ?", filter.Member}, {"session = ?", filter.Session}, {"approval_id <> '' AND approval_id = ?", filter.ApprovalID},
	} {
		if match.value != "" {
			query = query.Where(match.condition, match.value)
		}
	}
	if filter.Before > 0 {
		query = query.Where("seq < ?", filter.Before)
	}
	if filter.After > 0 {
		query = query.Where("seq > ?", filter.After)
	}
	if filter.OldestFirst {
		return all[Record](query.Order("seq"))
	}
	return all[Record](query.Order("seq DESC"))
}

// Record finds a record by its number.
func (t *TeamStore) Record(seq int64) (Record, error) {
	return one[Record](own[Record](t).Where("seq = ?", seq))
}

// UnansweredRecord finds the call that a response on a resumed stream answers,
// among the agent's recent ones.
func (t *TeamStore) UnansweredRecord(agentID, session, requestID string) (Record, error) {
	const recent = 5000
	latest := own[Record](t).Select("seq", "time", "session", "request_id", "outcome").
		Where("agent_id = ?", agentID).Order("seq DESC").Limit(recent)
	return one[Record](t.db.Table("(?) AS latest", latest).
		Where("session = ? AND request_id = ? AND outcome = ?", session, Storable(requestID, 2048), Unknown).Order("seq DESC"))
}
