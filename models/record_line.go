package models

import (
	"time"

	"toolgate/proxy/risk"
)

// RecordLine is a record as exports and streams carry it. It holds all that the
// hash covers, exactly, so that the hash can be computed again from it.
type RecordLine struct {
	Seq             int64         `json:"seq"`
	Time            time.Time     `json:"time"`
	TeamID          string        `json:"team_id"`
	AgentID         string        `json:"agent_id"`
	Agent           string        `json:"agent"`
	Member          string        `json:"member"`
	Address         string        `json:"address"`
	Client          string        `json:"client"`
	Session         string        `json:"session"`
	RequestID       string        `json:"request_id"`
	ServerID        string        `json:"server_id"`
	Server          string        `json:"server"`
	Method          string        `json:"method"`
	Tool            string        `json:"tool"`
	Category        risk.Category `json:"category"`
	Arguments       string        `json:"arguments"`
	ArgumentsDigest string        `json:"arguments_digest"`
	Verdict         string        `json:"verdict"`
	Observed        string        `json:"observed"`
	Rule            string        `json:"rule"`
	RuleLine        int           `json:"rule_line"`
	PolicyID        string        `json:"policy_id"`
	PolicyVersion   int64         `json:"policy_version"`
	Reason          string        `json:"reason"`
	ApprovalID      string        `json:"approval_id"`
	Approver        string        `json:"approver"`
	Outcome         Outcome       `json:"outcome"`
	Detail          string        `json:"detail"`
	LatencyMicros   int64         `json:"latency_us"`
	Repeats         int64         `json:"repeats"`
	Hash            string        `json:"hash"`
}

// Line returns the record's exported form.
func (r *Record) Line() RecordLine {
	return RecordLine{r.Seq, r.Time.Time(), r.TeamID, r.AgentID, r.Agent, r.Member, r.Address, r.Client, r.Session, r.RequestID,
		r.ServerID, r.Server, r.Method, r.Tool, r.Category, r.Arguments, r.ArgumentsDigest, r.Verdict, r.Observed, r.Rule, r.RuleLine,
		r.PolicyID, r.PolicyVersion, r.Reason, r.ApprovalID, r.Approver, r.Outcome, r.Detail, r.Latency.Microseconds(), r.Repeats, r.Hash}
}

// Record reverses Line.
func (l *RecordLine) Record() Record {
	return Record{
		l.TeamID,
		l.Seq,
		At(l.Time),
		l.AgentID,
		l.Agent,
		l.Member,
		l.Address,
		l.Client,
		l.Session,
		l.RequestID,
		l.ServerID,
		l.Server,
		l.Method,
		l.Tool,
		l.Category,
		l.Arguments,
		l.ArgumentsDigest,
		l.Verdict,
		l.Observed,
		l.Rule,
		l.RuleLine,
		l.PolicyID,
		l.PolicyVersion,
		l.Reason,
		l.ApprovalID,
		l.Approver,
		l.Hash,
		l.Outcome,
		l.Detail,
		time.Duration(l.LatencyMicros) * time.Microsecond,
		l.Repeats,
	}
}
