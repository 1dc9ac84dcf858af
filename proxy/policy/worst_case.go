package policy

import "slices"

// MostCharges returns the most that a call whose Decision is Unknown could have
// cost. An amount that cannot be read counts as its budget's whole max.
func (r Rules) MostCharges(call Call) []Charge {
	var charges []Charge
	j := evaluator{call: &call}
	for i, p := range [...]*Policy{r.Policy, r.Baseline} {
		if p == nil {
			continue
		}
		entries := j.planUnder(p).entries
		if j.view.unknown {
			entries = p.usualEntries(call.Tool)
		}
		for _, e := range entries {
			for _, limit := range e.limits {
				limit.Baseline = i == 1
				amount, err := limit.amount(&j)
				if err != nil {
					amount = limit.Max
				}
				charges = append(charges, Charge{Limit: limit.For(call.Member.ID), Amount: amount, ObserveOnly: p.observing})
			}
		}
	}
	return charges
}

// NamesCounters reports whether calls to other servers can use up one of the policy's limits.
func (p *Policy) NamesCounters() bool {
	return p != nil && slices.ContainsFunc(p.entries(), func(e *entry) bool {
		return slices.ContainsFunc(e.limits, func(l Limit) bool { return l.Counter != "" })
	})
}

// RulesPerCall estimates how many conditions and limits one call goes through: those of every entry that tools
// share, and those of the largest entry for a single tool.
func (p *Policy) RulesPerCall() int {
	if p == nil {
		return 0
	}
	total := 0
	for _, e := range p.entries() {
		total += len(e.when) + len(e.limits)
	}
	largest := 0
	for _, e := range p.exact {
		total -= len(e.when) + len(e.limits)
		largest = max(largest, len(e.when)+len(e.limits))
	}
	return total + largest
}
