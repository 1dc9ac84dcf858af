package replay

import (
	"fmt"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// ledger does in memory what the real one does with limits.
type ledger struct {
	sure windows
	// doubtful holds what calls of unknown fate may have been charged.
	doubtful windows
	keys     map[counter]string
	// flows holds each agent's, by its id.
	flows map[string]policy.Flow
}

type windows map[string]*policy.Window

func (w windows) named(key string) *policy.Window {
	if w[key] == nil {
		w[key] = new(policy.Window)
	}
	return w[key]
}

// counter is what decides a limit's key, which is too slow to hash for each call.
type counter struct {
	rules                      policy.Rules
	rule                       string
	baseline                   bool
	serverID, agentID, session string
}

func newLedger() *ledger {
	return &ledger{sure: windows{}, doubtful: windows{}, keys: map[counter]string{}, flows: map[string]policy.Flow{}}
}

// fate is a decision after limits. One that observe mode let through has the rule
// and the reason that would have stopped it.
type fate struct {
	Verdict           policy.Verdict
	Unknown, Observed bool
	Rule              string
	Line              int
	Baseline          bool
	Reason            string
}

func limitFate(limit policy.Limit, reason string) fate {
	return fate{Rule: limit.Rule, Line: limit.Line, Baseline: limit.Baseline, Reason: reason}
}

func (l *ledger) judge(rules policy.Rules, call policy.Call, past *models.PastCall, unattended bool) fate {
	f := l.decide(rules, call, past, unattended)
	// A call of unknown fate counts as made, which errs towards asking for approval.
	if f.Verdict == policy.Allow || f.Unknown || (f.Verdict == policy.RequireApproval && ran(past)) {
		l.flows[past.AgentID] = l.flows[past.AgentID].After(call.Tool.FlowRole(), policy.FlowStep{Seq: past.Seq, Time: call.Now})
	}
	return f
}

func (l *ledger) decide(rules policy.Rules, call policy.Call, past *models.PastCall, unattended bool) fate {
	key := func(limit policy.Limit) string {
		of := counter{rules, limit.Rule, limit.Baseline, past.ServerID, past.AgentID, past.Session}
		if l.keys[of] == "" {
			l.keys[of] = limit.CounterKey(past.ServerID, past.AgentID, past.Session)
		}
		return l.keys[of]
	}
	decision := rules.Decide(call)
	guard := l.flows[past.AgentID].Tripped(rules.FlowGuards(call.Tool), call.Now)
	if guard != nil && decision.Verdict == policy.Allow {
		applyFlowGuard(&decision, guard)
	}
	result := fateOf(decision)
	switch {
	case decision.Unknown:
		l.doubt(rules.MostCharges(call), key, call)
		return result
	case decision.Verdict == policy.RequireApproval && unattended:
		result.Verdict = policy.Deny
		result.Reason = "It needs approval, and the agent runs unattended."
		return result
	case decision.Verdict == policy.Deny || len(decision.Charges) == 0:
		return result
	}
	// An approver is taken to say yes to what ran, and no to the rest.
	forwarded := (decision.Verdict == policy.Allow || ran(past)) && past.Outcome != models.NotSent
	crowded := l.crowded(decision.Charges, key, call)
	refusal := policy.Admit(decision.Charges, key, l.sure.named, call.Now, forwarded && crowded == nil)
	switch {
	case refusal != nil && !refusal.Charge.ObserveOnly:
		return limitFate(refusal.Charge.Limit, refusal.Reason)
	case crowded != nil:
		if forwarded {
			l.doubt(decision.Charges, key, call)
		}
		reason := fmt.Sprintf("Whether it fits the limit of %s depends on earlier calls whose fate is unknown.", crowded.Limit)
		result = limitFate(crowded.Limit, reason)
		result.Unknown = true
	case refusal != nil && decision.Verdict == policy.Allow:
		result = limitFate(refusal.Charge.Limit, refusal.Reason)
		result.Verdict = policy.Allow
		result.Observed = true
	}
	return result
}

// applyFlowGuard makes an allowed call need approval or, in observe mode, notes that it would.
func applyFlowGuard(decision *policy.Decision, guard *policy.FlowGuard) {
	if !guard.ObserveOnly {
		decision.Verdict = policy.RequireApproval
		decision.Rule = guard.Rule
		decision.Line = guard.Line
		decision.Baseline = guard.Baseline
		decision.Reason = policy.FlowReason
	} else if decision.Observed == nil {
		decision.Observed = &policy.Observation{
			Verdict:  policy.RequireApproval,
			Rule:     guard.Rule,
			Line:     guard.Line,
			Baseline: guard.Baseline,
			Reason:   policy.FlowReason,
		}
	}
}

// fateOf returns a decision's result before any limit is applied.
func fateOf(d policy.Decision) fate {
	result := fate{Verdict: d.Verdict, Unknown: d.Unknown, Rule: d.Rule, Line: d.Line, Baseline: d.Baseline, Reason: d.Reason}
	if seen := d.Observed; seen != nil && d.Verdict == policy.Allow {
		result = fate{
			Verdict:  policy.Allow,
			Unknown:  seen.Unknown,
			Observed: true,
			Rule:     seen.Rule,
			Line:     seen.Line,
			Baseline: seen.Baseline,
			Reason:   seen.Reason,
		}
	}
	if result.Unknown {
		result.Reason = "This rule reads something that the record does not hold, because it was cut, masked or not kept."
	}
	return result
}

func (l *ledger) doubt(charges []policy.Charge, key func(policy.Limit) string, call policy.Call) {
	for i := range charges {
		charges[i].ObserveOnly = true // so that they are added whatever the max
	}
	policy.Admit(charges, key, l.doubtful.named, call.Now, true)
}

// crowded finds a limit that the call would not fit if the doubtful charges were real.
func (l *ledger) crowded(charges []policy.Charge, key func(policy.Limit) string, call policy.Call) *policy.Charge {
	for i := 0; i < len(charges) && len(l.doubtful) > 0; i++ {
		charge := &charges[i]
		name := key(charge.Limit)
		if maybe := l.doubtful[name]; maybe != nil && !charge.ObserveOnly {
			most := maybe.Used(call.Now, charge.Window).Add(l.sure.named(name).Used(call.Now, charge.Window))
			if most.Add(charge.Amount).GreaterThan(charge.Max) {
				return charge
			}
		}
	}
	return nil
}

// effect compares the fate with what happened. It is "" where they agree.
func (f fate) effect(past *models.PastCall) Effect {
	switch was := Was(past); {
	case f.Unknown:
		return Unknown
	case f.Verdict == was && f.Observed:
		return Flagged
	case f.Verdict == was:
		return ""
	case f.Verdict == policy.Deny && ran(past):
		return Denied
	case f.Verdict == policy.Deny:
		return Refused
	case was == policy.Allow:
		return Held
	case was == policy.RequireApproval:
		return Unasked
	case f.Verdict == policy.Allow:
		return Allowed
	}
	return Approvable
}
