package record

import (
	"toolgate/models/internal/value"
	"toolgate/proxy/risk"
)

// PastCall is the part of a Record that judging its call again needs.
type PastCall struct {
	Seq                                 int64
	Time                                value.Instant
	AgentID, Agent, Member              string
	Session, RequestID                  string
	ServerID, Method, Tool              string
	Category                            risk.Category
	Arguments                           []byte
	ArgumentsCut                        bool
	Verdict, Rule, ApprovalID, Approver string
	Outcome                             Outcome
}

// PastCall returns the record as EachPastCall would.
func (r *Record) PastCall() *PastCall {
	return &PastCall{Seq: r.Seq, Time: r.Time, AgentID: r.AgentID, Agent: r.Agent, Member: r.Member, Session: r.Session,
		RequestID: r.RequestID, ServerID: r.ServerID, Method: r.Method, Tool: r.Tool, Category: r.Category,
		Arguments: []byte(r.Arguments), ArgumentsCut: r.ArgumentsCut(), Verdict: r.Verdict, Rule: r.Rule,
		ApprovalID: r.ApprovalID, Approver: r.Approver, Outcome: r.Outcome}
}
