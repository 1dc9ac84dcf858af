package models

import (
	"database/sql"
	"errors"
	"fmt"

	"toolgate/proxy/policy"
)

// flowMark holds an agent's policy.Flow, under the agent's id.
const flowMark MarkKind = "flow"

// FlowCheck is a call's part in the data flow guard. It is settled in the ledger
// because it depends on the agent's earlier calls, on any server and any replica.
type FlowCheck struct {
	Role   policy.FlowRole
	Guards []policy.FlowGuard
	// Unattended agents are denied where others would wait.
	Unattended bool
}

func (b *teamBook) readFlow(agentID string) (flow policy.Flow, err error) {
	var stored string
	var outside, private Instant
	if err = b.row(readMark, b.teamID, string(flowMark), agentID).Scan(&stored); errors.Is(err, sql.ErrNoRows) {
		return flow, nil
	}
	if err != nil {
		return flow, err
	}
	if _, err := fmt.Sscan(stored, &flow.Outside.Seq, &outside, &flow.Private.Seq, &private); err != nil {
		return flow, jobError{err}
	}
	flow.Outside.Time = outside.Time()
	flow.Private.Time = private.Time()
	return flow, nil
}

// guardFlow tightens the verdict if the agent's earlier calls set a guard off.
func (b *teamBook) guardFlow(entry *Entry, receipt *Receipt) (err error) {
	check := entry.Flow
	record := &receipt.Record
	if len(check.Guards) == 0 && check.Role == (policy.FlowRole{}) {
		return nil
	}
	if receipt.flow, err = b.readFlow(record.AgentID); err != nil {
		return err
	}
	guard := receipt.flow.Tripped(check.Guards, b.now)
	receipt.flowTripped = guard != nil
	if guard == nil || (guard.ObserveOnly && (receipt.Verdict != policy.Allow || record.Observed != "")) {
		return nil
	}
	record.Rule = guard.Rule
	record.RuleLine = guard.Line
	record.Reason = policy.FlowReason
	entry.Policies.Blame(record, guard.Baseline)
	switch {
	case guard.ObserveOnly:
		record.Observed = policy.RequireApproval.String()
	case check.Unattended:
		receipt.Verdict = policy.Deny
		record.Reason = record.Reason + " This agent is set to run unattended."
	default:
		receipt.Verdict = policy.RequireApproval
	}
	return nil
}

// extendFlow remembers a call that is about to be forwarded as the next record.
func (b *teamBook) extendFlow(entry *Entry, receipt *Receipt) error {
	if entry.Flow.Role == (policy.FlowRole{}) {
		return nil
	}
	flow := receipt.flow.After(entry.Flow.Role, policy.FlowStep{Seq: b.lastSeq + 1, Time: b.now})
	agentID := receipt.Record.AgentID
	stored := fmt.Sprint(flow.Outside.Seq, At(flow.Outside.Time), flow.Private.Seq, At(flow.Private.Time))
	return b.exec(writeMark, b.teamID, string(flowMark), agentID, agentID, stored, int64(At(b.now.Add(policy.MaxFlowWindow))))
}
