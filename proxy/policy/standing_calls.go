package policy

import (
	"slices"
	"strings"

	"toolgate/proxy/risk"
)

// OnlyObserves reports whether observe mode lets through some call of the tool that the rules would stop.
func (r Rules) OnlyObserves(tool Tool) bool {
	if r.Policy == nil || r.Hides(tool) {
		return false
	}
	return slices.ContainsFunc(r.usualCategories(tool), func(category risk.Category) bool {
		return r.verdictFor(tool, category, true) != r.verdictFor(tool, category, false)
	})
}

// verdictFor returns the verdict, before conditions, for a call that gets the category.
func (r Rules) verdictFor(tool Tool, category risk.Category, enforcedOnly bool) Verdict {
	verdict := Allow
	for _, p := range [...]*Policy{r.Policy, r.Baseline} {
		if p != nil && (!p.observing || !enforcedOnly) {
			verdict = min(verdict, p.planFor(p.variant(tool, category)).verdict)
		}
	}
	return verdict
}

// ByCall is the Summary of a tool whose calls get different verdicts.
const ByCall = "by_call"

// Summary is Word, or "by_call" where the verdict depends on the category that a call gets.
func (s Standing) Summary() string {
	if len(s.ByCall) > 0 {
		return ByCall
	}
	return s.Word()
}

// Loosest returns the verdict for the most harmless of the tool's calls.
func (s Standing) Loosest() Verdict {
	loosest := s.Verdict
	for _, each := range s.ByCall {
		loosest = max(loosest, each.Verdict)
	}
	return loosest
}

// hasLooserVerdict reports whether some call gets a looser verdict than it did, before conditions and limits.
func (s Standing) hasLooserVerdict(earlier Standing) bool {
	if s.Verdict > earlier.Verdict || earlier.Hidden && !s.Hidden {
		return true
	}
	return slices.ContainsFunc(slices.Concat(s.ByCall, earlier.ByCall), func(each CallStanding) bool {
		return s.verdictFor(each.Category) > earlier.verdictFor(each.Category)
	})
}

func (s Standing) verdictFor(category risk.Category) Verdict {
	for _, each := range s.ByCall {
		if each.Category == category {
			return each.Verdict
		}
	}
	return s.Verdict
}

// DescribeByCall says which calls get which verdict, as in "allow for read, write; approval for execute".
func (s Standing) DescribeByCall() string {
	var parts []string
	for _, verdict := range []Verdict{Allow, RequireApproval, Deny} {
		var categories []string
		for _, each := range s.ByCall {
			if each.Verdict == verdict {
				categories = append(categories, string(each.Category))
			}
		}
		if len(categories) > 0 {
			parts = append(parts, strings.TrimPrefix(verdict.String(), "require_")+" for "+strings.Join(categories, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

// CallStanding is the verdict for those of a tool's calls that get one category.
type CallStanding struct {
	Category risk.Category `json:"category"`
	Verdict  Verdict       `json:"verdict"`
}

// byCall returns nil for a tool whose calls all get the same verdict, before conditions and flags such as force.
func (r Rules) byCall(tool Tool) []CallStanding {
	var found []CallStanding
	differs := false
	for _, category := range r.usualCategories(tool) {
		verdict := r.verdictFor(tool, category, false)
		found = append(found, CallStanding{category, verdict})
		differs = differs || verdict != found[0].Verdict
	}
	if !differs {
		return nil
	}
	return found
}

func (r Rules) usualCategories(tool Tool) []risk.Category {
	variants := slices.Concat(r.Policy.variants(tool), r.Baseline.variants(tool))
	return slices.DeleteFunc(risk.Categories(), func(category risk.Category) bool {
		return category != tool.Category && !slices.ContainsFunc(variants, func(variant Tool) bool { return variant.Category == category })
	})
}

// variant returns the tool as this policy sees a call of the category.
func (p *Policy) variant(tool Tool, category risk.Category) Tool {
	for _, variant := range p.variants(tool) {
		if variant.Category == category {
			return variant
		}
	}
	return tool
}

// usualEntries returns the entries that bear on any of a tool's usual calls.
func (p *Policy) usualEntries(tool Tool) []*entry {
	entries := slices.Clone(p.planFor(tool).entries)
	for _, variant := range p.variants(tool) {
		for _, e := range p.planFor(variant).entries {
			if !slices.Contains(entries, e) {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

// UsualLimits is a Standing's Limits, with those of every category that the tool's calls usually get.
func (r Rules) UsualLimits(tool Tool) (limits []Limit) {
	for i, p := range [...]*Policy{r.Policy, r.Baseline} {
		if p == nil {
			continue
		}
		var s Standing
		s.addGuards(&plan{entries: p.usualEntries(tool)}, i == 1)
		limits = append(limits, s.Limits...)
	}
	return limits
}

// Mildest returns the tool under the least severe category that its calls can get.
func (r Rules) Mildest(tool Tool) Tool { return r.Policy.variants(tool)[0] }
