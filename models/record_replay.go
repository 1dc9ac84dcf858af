package models

import (
	"errors"

	"gorm.io/gorm"

	"toolgate/proxy/risk"
)

// continuedReason is all that sets a continuation's record apart from a call's.
const continuedReason = "It continues a call that was already allowed."

// PastCall is the part of a Record that judging its call again needs.
type PastCall struct {
	Seq                                 int64
	Time                                Instant
	AgentID, Agent, Member              string
	Session, RequestID                  string
	ServerID, Method, Tool              string
	Category                            risk.Category
	Arguments                           []byte
	ArgumentsCut                        bool
	Verdict, Rule, ApprovalID, Approver string
	Outcome                             Outcome
}

// CallSpan is a stretch of the records in which a policy judged a new call.
type CallSpan struct {
	// ServerID is "" for all servers.
	ServerID string
	// After and Through bound the seq. After is 0 if no older call is left out.
	After, Through int64
}

func (t *TeamStore) pastCalls(span CallSpan) *gorm.DB {
	query := own[Record](
		t,
	).Where("seq > ? AND seq <= ? AND substr(rule, 1, 1) = '/' AND reason <> ?", span.After, span.Through, continuedReason)
	if span.ServerID != "" {
		query = query.Where("server_id = ?", span.ServerID)
	}
	return query
}

// LatestCalls returns the span of the newest records of calls, at most so many.
func (t *TeamStore) LatestCalls(serverID string, most int) (CallSpan, error) {
	t = t.Flushed()
	team, err := t.Info()
	span := CallSpan{ServerID: serverID, Through: team.LastSeq}
	if err != nil || team.LastSeq <= int64(most) {
		return span, err
	}
	newestLeftOut, err := one[Record](t.pastCalls(span).Select("seq").Order("seq DESC").Offset(most))
	if errors.Is(err, ErrNotFound) {
		return span, nil
	}
	span.After = newestLeftOut.Seq
	return span, err
}

// ApprovalsThatRan returns the ids of the approvals that a call in the span ran on.
func (t *TeamStore) ApprovalsThatRan(span CallSpan) ([]string, error) {
	var ids []string
	// "seq + 0" keeps the planner on the small index of approvals.
	err := own[Record](t).Where("approval_id <> '' AND verdict = 'allow' AND seq + 0 > ? AND seq + 0 <= ?", span.After, span.Through).
		Pluck("approval_id", &ids).Error
	return ids, err
}

// EachPastCall visits a span's records, oldest first, a page at a time. It holds
// no connection during a visit, so that a replay never starves the proxy of them.
func (t *TeamStore) EachPastCall(span CallSpan, visit func([]*PastCall) error) error {
	const pageSeqs = 2000
	t = t.Flushed()
	for page := span; page.After < span.Through; page.After = page.Through {
		page.Through = min(page.After+pageSeqs, span.Through)
		calls, err := t.scanPastCalls(page)
		if err == nil {
			err = visit(calls)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// scanPastCalls does without GORM's reflection, which would take most of a replay's time.
func (t *TeamStore) scanPastCalls(span CallSpan) (calls []*PastCall, err error) {
	rows, err := t.pastCalls(span).Select(`seq, time, agent_id, agent, member, session, request_id, server_id, method, tool,
		category, arguments, arguments_digest, verdict, rule, approval_id, approver, outcome`).Order("seq").Rows()
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var c PastCall
		var digest string
		err := rows.Scan(
			&c.Seq,
			(*int64)(&c.Time),
			&c.AgentID,
			&c.Agent,
			&c.Member,
			&c.Session,
			&c.RequestID,
			&c.ServerID,
			&c.Method,
			&c.Tool,
			(*string)(&c.Category),
			&c.Arguments,
			&digest,
			&c.Verdict,
			&c.Rule,
			&c.ApprovalID,
			&c.Approver,
			(*string)(&c.Outcome),
		)
		if err != nil {
			return nil, err
		}
		calls = append(calls, &c)
		c.ArgumentsCut = digest != ""
	}
	return calls, rows.Err()
}

// PastCall returns the record as EachPastCall would.
func (r *Record) PastCall() *PastCall {
	return &PastCall{Seq: r.Seq, Time: r.Time, AgentID: r.AgentID, Agent: r.Agent, Member: r.Member, Session: r.Session,
		RequestID: r.RequestID, ServerID: r.ServerID, Method: r.Method, Tool: r.Tool, Category: r.Category,
		Arguments: []byte(r.Arguments), ArgumentsCut: r.ArgumentsCut(), Verdict: r.Verdict, Rule: r.Rule,
		ApprovalID: r.ApprovalID, Approver: r.Approver, Outcome: r.Outcome}
}

// UnattendedAgents returns the ids of the agents, revoked ones too, that take approval as deny.
func (t *TeamStore) UnattendedAgents() ([]string, error) {
	var ids []string
	err := own[Agent](t).Where("unattended").Pluck("id", &ids).Error
	return ids, err
}
