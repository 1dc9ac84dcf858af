package models

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"toolgate/models/ledger"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
)

// ServerPolicy is one of a server's policies as published, with the baseline on top.
type ServerPolicy struct {
	Name     string
	Rules    policy.Rules
	Versions ledger.PolicyVersions
	// Assigned is false for a named policy that nobody has.
	Assigned bool
}

// ServerPolicies are all of one server's, with the default first.
type ServerPolicies []ServerPolicy

// Title names the policy in a sentence.
func (p ServerPolicy) Title() string {
	if p.Name == DefaultPolicy {
		return "the server's default policy"
	}
	return "the named policy " + p.Name
}

// Differing returns the named policies that treat a tool otherwise than the default does.
func (all ServerPolicies) Differing(tool Tool) (differing ServerPolicies) {
	subject := tool.ForPolicy()
	for i := 1; i < len(all); i++ {
		usual := all[0].Rules.Standing(subject)
		own := all[i].Rules.Standing(subject)
		if usual.Word() != own.Word() || !slices.Equal(usual.ByCall, own.ByCall) ||
			all[0].Rules.Enforced(subject) != all[i].Rules.Enforced(subject) ||
			len(usual.Lost(own))+len(own.Lost(usual)) > 0 {
			differing = append(differing, all[i])
		}
	}
	return differing
}

// Admitting returns the policies under which a call of the tool can run, with approval or without.
func (all ServerPolicies) Admitting(tool Tool) ServerPolicies {
	return slices.DeleteFunc(slices.Clone(all), func(p ServerPolicy) bool { return p.Rules.Enforced(tool.ForPolicy()) == policy.Deny })
}

// Outcome says in a sentence or two what the policies do with a tool.
func (all ServerPolicies) Outcome(tool Tool) string {
	const mostNamed = 4
	if len(all) == 0 {
		return ""
	}
	usual := all[0].treatment(tool)
	var others []string
	for _, named := range all[1:] {
		if own := named.treatment(tool); own != usual {
			others = append(others, fmt.Sprintf("%s under %s", own, named.Title()))
		}
	}
	if len(others) == 0 {
		return fmt.Sprintf("%.80s is %s for everyone.", tool.Name, usual)
	}
	if len(others) > mostNamed {
		others = append(others[:mostNamed], fmt.Sprintf("treated otherwise under %d more", len(others)-mostNamed))
	}
	return fmt.Sprintf("%.80s is %s under %s, but %s.", tool.Name, usual, all[0].Title(), strings.Join(others, ", "))
}

func (p ServerPolicy) treatment(tool Tool) string {
	standing := p.Rules.Standing(tool.ForPolicy())
	enforced := p.Rules.Enforced(tool.ForPolicy())
	words := map[policy.Verdict]string{policy.Allow: "allowed", policy.RequireApproval: "subject to approval", policy.Deny: "denied"}
	switch {
	case standing.Hidden:
		return "hidden"
	case standing.Held:
		return "held for review"
	case p.Rules.OnlyObserves(tool.ForPolicy()):
		return words[enforced] + " because of observe mode"
	case len(standing.ByCall) > 0:
		return "judged call by call"
	}
	return words[enforced]
}

// OutlivingRule is a rule that keeps a tool looser than its category now calls for.
type OutlivingRule struct {
	Policy  ServerPolicy
	Line    int
	Message string
}

// Outliving finds the rules for a tool's name, or for a pattern, that escape its category although
// that category is a dangerous one, or a more dangerous one than when the tool was last accepted.
func (all ServerPolicies) Outliving(tool Tool) (found []OutlivingRule) {
	was := tool.Category
	if tool.PinnedDefinition != "" {
		was = cmp.Or(tool.OverrideCategory, tool.PinnedCategory())
	}
	rose := slices.Index(risk.Categories(), tool.Category) > slices.Index(risk.Categories(), was)
	for _, each := range all {
		exception, escapes := each.Rules.Policy.Exception(tool.ForPolicy())
		if !escapes || !rose && !exception.IsRisky(tool.Category) {
			continue
		}
		class := "is " + string(tool.Category)
		if rose {
			class = fmt.Sprintf("was %s and is now %s", was, tool.Category)
		}
		message := fmt.Sprintf("This tool %s, but keeps its own rule in %s: %s, where other %s tools get %s.",
			class, each.Title(), exception.Verdict, tool.Category, exception.CategoryVerdict)
		found = append(found, OutlivingRule{Policy: each, Line: exception.Line, Message: message})
	}
	return found
}
