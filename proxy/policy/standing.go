package policy

import (
	"fmt"
	"slices"
	"strings"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/risk"
)

// Standing is what the rules say of a tool before its arguments are known.
// It takes no account of observe mode.
type Standing struct {
	Hidden, Held bool
	Verdict      Verdict
	Rule         string
	Line         int
	Baseline     bool
	Source       string // "this tool", "pattern admin_*", "category write", "signal merges", "default", "hide", "unreviewed" or "baseline"
	Reason       string // the author's own, if any
	Approvers    []string
	Conditions   []Condition
	Limits       []Limit
	// ByCall is set where the verdict depends on the category that a call gets. Verdict is then that of the tool's own.
	ByCall []CallStanding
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

	test *condition.Condition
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
		pl := p.planFor(tool)
		baseline := i == 1
		s.Approvers = joinApprovers(s.Verdict, s.Approvers, pl.verdict, pl.approvers)
		if !baseline || pl.verdict < s.Verdict {
			s.Verdict = pl.verdict
			s.Rule = pl.decider.rule
			s.Line = pl.decider.line
			s.Baseline = baseline
			s.Source = pl.decider.source
			s.Reason = pl.reason()
		}
		s.addGuards(pl, baseline)
	}
	s.ByCall = r.byCall(tool)
	if d, withheld := r.withhold(tool); withheld {
		s.ByCall = nil
		s.Verdict = Deny
		s.Rule = d.Rule
		s.Line = d.Line
		s.Baseline = d.Baseline
		s.Reason = ""
		s.Held = d.Rule == HoldRule
		s.Hidden = d.Rule != HoldRule
		s.Source = "hide"
		if s.Held {
			s.Source = "unreviewed"
		}
	}
	if s.Baseline {
		s.Source = "baseline"
	}
	return s
}

func (s *Standing) addGuards(pl *plan, baseline bool) {
	for _, e := range pl.entries {
		s.Conditions = slices.Grow(s.Conditions, len(e.when))
		s.Limits = slices.Grow(s.Limits, len(e.limits))
		for _, w := range e.when {
			s.Conditions = append(
				s.Conditions,
				Condition{w.test.Source, w.verdict, w.reason, addApprovers(nil, w.approvers), w.rule, w.line, baseline, w.test},
			)
		}
		for _, limit := range e.limits {
			limit.Baseline = baseline
			s.Limits = append(s.Limits, limit)
		}
	}
}

// CategoryStanding says what a category's own entry, or else the default, gives its tools.
func (p *Policy) CategoryStanding(category risk.Category) Standing {
	return p.planForSection(p.categories[category]).standing()
}

func (pl *plan) standing() Standing {
	s := Standing{Verdict: pl.verdict, Rule: pl.decider.rule, Line: pl.decider.line, Source: pl.decider.source, Reason: pl.reason()}
	s.Approvers = pl.approvers
	s.addGuards(pl, false)
	return s
}

// Enforced returns what happens to a tool's calls before conditions and limits: the loosest verdict, if that
// depends on the call. Unlike Standing, it takes account of observe mode.
func (r Rules) Enforced(tool Tool) Verdict {
	if r.Policy == nil || r.Hides(tool) {
		return Deny
	}
	loosest := Deny
	for _, category := range r.usualCategories(tool) {
		loosest = max(loosest, r.verdictFor(tool, category, true))
	}
	return loosest
}

// Exception is a rule for a tool's name, or for a pattern, that is looser than the rule for the tool's category.
type Exception struct {
	Verdict, CategoryVerdict Verdict
	Line                     int
}

// IsRisky reports whether the exception lets a tool that runs code, deletes or pays do so unasked.
func (e Exception) IsRisky(category risk.Category) bool {
	return e.Verdict == Allow && (category.Level() == risk.High || category.Level() == risk.Critical)
}

// Exception reports whether a tool escapes the rule for its category.
func (p *Policy) Exception(tool Tool) (Exception, bool) {
	if p == nil {
		return Exception{}, false
	}
	own := p.planFor(tool)
	shared := p.planForSection(p.categories[tool.Category])
	found := Exception{Verdict: own.verdict, CategoryVerdict: shared.verdict, Line: own.decider.line}
	return found, own.hiddenBy == nil && own.verdict > shared.verdict
}

// Word returns the verdict, or "hidden" or "held" for a tool that is not listed.
func (s Standing) Word() string {
	switch {
	case s.Hidden:
		return "hidden"
	case s.Held:
		return "held"
	}
	return s.Verdict.String()
}

// String describes the condition, as in "deny if args.force".
func (c Condition) String() string {
	what := "deny"
	if c.Verdict == RequireApproval {
		what = strings.TrimSuffix("approval by "+strings.Join(c.Approvers, " and "), " by ")
	}
	return what + " if " + oneLine(c.If)
}

// Section returns the verdict for resources or prompts, before conditions.
func (p *Policy) Section(kind Kind) Verdict {
	if p == nil {
		return Deny
	}
	return p.planForCall(&Call{Kind: kind}).verdict
}

// HoldsUnreviewed reports whether, as a server's policy, it holds new and changed tools.
func (p *Policy) HoldsUnreviewed() bool { return p == nil || p.unreviewed != "allow" }

// StandingKey is equal for two tools whose standings under these rules have the same verdicts, approvers, conditions and limits.
// Unlike Standing, it costs no more for an entry that has many rules.
func (r Rules) StandingKey(tool Tool) string {
	if r.Policy == nil {
		return ""
	}
	d, withheld := r.withhold(tool)
	key := fmt.Append(nil, withheld, d.Rule == HoldRule, r.byCall(tool))
	for _, p := range []*Policy{r.Policy, r.Baseline} {
		if p == nil {
			continue
		}
		pl := p.planFor(tool)
		key = fmt.Appendf(key, "|%d%q", pl.verdict, pl.approvers)
		for _, e := range pl.guarding() {
			key = fmt.Appendf(key, "%p", e)
		}
	}
	return string(key)
}
