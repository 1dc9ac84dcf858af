package models

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"toolgate/proxy/risk"
	"toolgate/proxy/secrets"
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

// recordColumns is in the order of Record's fields.
const recordColumns = `team_id, seq, time, agent_id, agent, member, address, client, session, request_id, server_id, server, method, tool,
	category, arguments, arguments_digest, verdict, observed, rule, rule_line, policy_id, policy_version, reason, approval_id, approver,
	hash, outcome, detail, latency, repeats`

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

// KeepArguments puts up to maxBytes of the arguments in the record, with their
// secrets masked, or with none of their values.
func (r *Record) KeepArguments(arguments []byte, maxBytes int, keysOnly bool) {
	// More is searched than is kept, so that the cut splits no secret unseen.
	const margin, unsafeEnd = 4096, 256
	var kept []byte
	whole := true
	if keysOnly {
		kept = secrets.KeysOnly(arguments)
	} else {
		whole = len(arguments) <= maxBytes+margin
		kept, _ = secrets.MaskJSON(arguments[:min(len(arguments), maxBytes+margin)])
	}
	r.Arguments = string(kept)
	if whole && len(kept) <= maxBytes {
		return
	}
	if !whole {
		maxBytes = max(0, min(maxBytes, len(kept)-unsafeEnd))
	}
	digested := arguments
	if keysOnly {
		digested = kept // a digest of the values could confirm a guess at them
	}
	sum := sha256.Sum256(digested)
	r.Arguments = cutAtRune(r.Arguments, maxBytes)
	r.ArgumentsDigest = hex.EncodeToString(sum[:])
}

// ArgumentsWhole reports whether Arguments is all that the call had: not cut, masked or left out.
func (r *Record) ArgumentsWhole() bool {
	return !r.ArgumentsCut() && !strings.Contains(r.Arguments, secrets.Marker)
}

// WithoutValues shortens a reason that says why a rule could not be checked, which may quote an argument.
func WithoutValues(reason string) string {
	if general, _, quotes := strings.Cut(reason, ", so the call is denied: "); quotes {
		return general + ", so the call is denied."
	}
	return reason
}

// ArgumentsCut reports whether Arguments holds only the start.
func (r *Record) ArgumentsCut() bool { return r.ArgumentsDigest != "" }

// ChainHash returns the record's hash, given that of the record before it.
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
