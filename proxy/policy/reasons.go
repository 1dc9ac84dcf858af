package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
)

// allowsOtherCalls reports whether the tool would get a looser verdict with other arguments.
func (j *evaluator) allowsOtherCalls(p *Policy, verdict Verdict) bool {
	return slices.ContainsFunc(p.variants(j.call.Tool), func(variant Tool) bool { return p.planFor(variant).verdict > verdict })
}

// reasonForArguments says what it is about this call that stops it. It leaves out what the evidence quotes.
func (j *evaluator) reasonForArguments(d Decision, pl *plan) Decision {
	d.OfArguments = true
	why := "the call is classed as " + string(j.view.tool.Category)
	evidence, _, _ := strings.Cut(j.view.evidence, ": ")
	if signal, bySignal := strings.CutPrefix(pl.decider.source, signalSource); bySignal {
		why = "the call has the signal " + signal
	}
	if evidence != "" {
		why += " (" + evidence + ")"
	}
	d.Reason = fmt.Sprintf("The policy does not allow these arguments for %s: %s.", document.Excerpt(j.call.Tool.Name), why)
	if d.Verdict == RequireApproval {
		d.Reason = fmt.Sprintf("A person must approve calling %s with these arguments: %s.", document.Excerpt(j.call.Tool.Name), why)
	}
	if authors := pl.reason(); authors != "" {
		d.Reason += " " + authors
	}
	return d
}

// reason is the author's: that of an entry which says that it inherits, or else of the one whose action decides.
func (pl *plan) reason() string {
	for _, e := range pl.entries {
		if e == pl.decider {
			break
		}
		if e.inherits && e.reason != "" {
			return e.reason
		}
	}
	if pl.decider.states {
		return pl.decider.reason
	}
	return ""
}

// readsArguments reports whether a condition looks at the arguments, or at the category that they gave the call.
func (j *evaluator) readsArguments(test *condition.Condition) bool {
	return test.Uses("args") || j.view.evidence != "" && (test.Uses("tool.category") || test.Uses("tool.risk") || test.Uses("tool.signals"))
}

func denyOnError(at place, what string, err error) Decision {
	summary := what + ", so the call is denied"
	return Decision{
		Rule: at.rule, Line: at.line, Unknown: errors.Is(err, condition.ErrUnknown),
		Reason: fmt.Sprintf("%s: %v.", summary, err), ReasonValuesAt: len(summary),
	}
}

// reasonFor explains a verdict, followed by the author's reason if there is one.
func (j *evaluator) reasonFor(at place, verdict Verdict, reason string, approvers []string) Decision {
	d := Decision{Verdict: verdict, Rule: at.rule, Line: at.line, Approvers: approvers}
	switch verdict {
	case Allow:
		d.Reason = allowedReason
		return d
	case RequireApproval:
		d.Reason = "A person must approve " + j.call.subject() + "."
	default:
		d.Reason = "The policy does not allow " + j.call.subject() + "."
	}
	if reason != "" {
		d.Reason += " " + reason
	}
	return d
}

func (c *Call) subject() string {
	switch c.Kind {
	case KindTool:
		return "calling " + document.Excerpt(c.Tool.Name)
	case KindResource:
		return "reading " + document.Excerpt(c.Name)
	case KindPrompt:
		return "using the prompt " + document.Excerpt(c.Name)
	default:
		return "the unknown method " + document.Excerpt(c.Name)
	}
}
