package ledger

import (
	"fmt"

	"toolgate/models/internal/value"
	"toolgate/proxy/policy"
)

// FlowCheck is a call's part in the data flow guard. It is decided in the ledger
// because it depends on the agent's earlier calls, on any server and any replica.
type FlowCheck struct {
	Role   policy.FlowRole
	Guards []policy.FlowGuard
	// Unattended agents are denied where others would wait.
	Unattended bool
}

func (c *FlowCheck) applies() bool { return len(c.Guards) > 0 || c.Role != (policy.FlowRole{}) }

func (w *pendingWrites) readFlow(agentID string) (flow policy.Flow, err error) {
	stored, err := w.mark(markKey{flowMark, agentID}, w.tx.queryRow)
	if err != nil {
		return flow, fmt.Errorf("reading the agent's data flow: %w", err)
	}
	if stored == nil {
		return flow, nil
	}
	var outside, private value.Instant
	if _, err := fmt.Sscan(*stored, &flow.Outside.Seq, &outside, &flow.Private.Seq, &private); err != nil {
		return flow, jobError{fmt.Errorf("decoding the agent's data flow: %w", err)}
	}
	flow.Outside.Time = outside.Time()
	flow.Private.Time = private.Time()
	if flow.Rewind(w.now) {
		return flow, w.writeFlow(agentID, flow)
	}
	return flow, nil
}

func (w *pendingWrites) writeFlow(agentID string, flow policy.Flow) error {
	stored := fmt.Sprint(flow.Outside.Seq, micros(flow.Outside.Time), flow.Private.Seq, micros(flow.Private.Time))
	w.noteMark(markKey{flowMark, agentID}, &stored)
	return w.tx.exec(writeMark, w.teamID, flowMark, agentID, agentID, stored, micros(w.now.Add(policy.MaxFlowWindow)))
}

// checkFlow tightens the verdict if the agent's earlier calls trip a guard.
func (w *pendingWrites) checkFlow(entry *Entry, receipt *Receipt) error {
	check := entry.Flow
	if !check.applies() {
		return nil
	}
	r := &receipt.Record
	flow, err := w.readFlow(r.AgentID)
	if err != nil {
		return err
	}
	guard := flow.Tripped(check.Guards, w.now)
	receipt.flow = flow
	receipt.flowTripped = guard != nil
	if guard == nil || (guard.ObserveOnly && (receipt.Verdict != policy.Allow || r.Observed != "")) {
		return nil
	}
	r.Rule = guard.Rule
	r.RuleLine = guard.Line
	r.SetReason(policy.FlowReason)
	entry.Policies.Attribute(r, guard.Baseline)
	switch {
	case guard.ObserveOnly:
		r.Observed = policy.RequireApproval.String()
	case check.Unattended:
		receipt.Verdict = policy.Deny
		r.Reason += " This agent is set to run unattended."
	default:
		receipt.Verdict = policy.RequireApproval
		receipt.flowHolds = true
	}
	return nil
}

// extendFlow remembers a call that is about to be forwarded as the next record.
func (w *pendingWrites) extendFlow(entry *Entry, receipt *Receipt) error {
	if entry.Flow.Role == (policy.FlowRole{}) {
		return nil
	}
	flow := receipt.flow.After(entry.Flow.Role, policy.FlowStep{Seq: w.lastSeq + 1, Time: w.now})
	return w.writeFlow(receipt.Record.AgentID, flow)
}
