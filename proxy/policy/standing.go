package policy

// Standing is what the rules say of a tool before its arguments are known.
// It takes no account of observe mode.
type Standing struct {
	Hidden, Held bool
	Verdict      Verdict
	Rule         string
	Line         int
	Baseline     bool
	Source       string // "this tool", "pattern admin_*", "category write", "default", "hide", "unreviewed" or "baseline"
	Reason       string // the author's own, if any
	Conditions   []Condition
	Limits       []Limit
}

// Condition is a `when` rule that may tighten a verdict.
type Condition struct {
	If        string
	Verdict   Verdict
	Reason    string
	Approvers []string
	Rule      string
	Line      int
	Baseline  bool
}

// Standing says what holds for a tool, for tables.
func (r Rules) Standing(tool Tool) Standing {
	if r.Policy == nil {
		return Standing{Source: "no policy", Reason: missingReason}
	}
	var s Standing
	for i, p := range []*Policy{r.Policy, r.Baseline} {
		if p == nil {
			continue
		}
		pl, baseline := p.planFor(tool), i == 1
		if !baseline || pl.verdict < s.Verdict {
			s.Verdict, s.Rule, s.Line, s.Baseline = pl.verdict, pl.decider.rule, pl.decider.line, baseline
			s.Source, s.Reason = pl.decider.source, pl.reason()
		}
		for _, e := range pl.entries {
			for _, w := range e.when {
				s.Conditions = append(s.Conditions, Condition{w.test.Source, w.verdict, w.reason, addApprovers(nil, w.approvers), w.rule, w.line, baseline})
			}
			for _, limit := range e.limits {
				limit.Baseline = baseline
				s.Limits = append(s.Limits, limit)
			}
		}
	}
	if d, withheld := r.withhold(tool); withheld {
		s.Verdict, s.Rule, s.Line, s.Baseline, s.Reason = Deny, d.Rule, d.Line, d.Baseline, ""
		s.Held, s.Hidden, s.Source = d.Rule == holdRule, d.Rule != holdRule, "hide"
		if s.Held {
			s.Source = "unreviewed"
		}
	}
	if s.Baseline {
		s.Source = "baseline"
	}
	return s
}
