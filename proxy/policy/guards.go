package policy

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolgate/proxy/policy/document"
	"toolgate/proxy/risk"
	"toolgate/proxy/secrets"
)

// The keys under `guards`, and the value that turns each off.
const (
	SecretsInArguments = "secrets_in_arguments"
	SecretsInResults   = "secrets_in_results"
	DataFlow           = "data_flow"
	GuardOff           = "off"
)

// MaxFlowWindow is how long a call is remembered for the data flow guard.
const MaxFlowWindow = 30 * 24 * time.Hour

type guards struct {
	arguments        *whenRule // without a test
	masksResults     bool
	flow             place
	flowWindow       time.Duration
	argumentsSetting string
}

func (c *compiler) guards(n *document.Node) (g guards) {
	if n == nil || n.Kind == document.Null || !c.Keys(n, "guards", SecretsInArguments, SecretsInResults, DataFlow) {
		return g
	}
	on := func(key string) *document.Node {
		// Tools that follow YAML 1.1 write off as false.
		value := n.Get(key)
		if value != nil && !slices.Contains([]string{GuardOff, "false"}, strings.ToLower(strings.TrimSpace(value.Text))) {
			return value
		}
		return nil
	}
	if value := on(SecretsInArguments); value != nil {
		g.arguments = &whenRule{place: c.place(pointer("/guards", SecretsInArguments), value)}
		g.argumentsSetting = c.Word(value, SecretsInArguments, "deny", "require_approval", GuardOff)
		if g.argumentsSetting == "require_approval" {
			g.arguments.verdict = RequireApproval
		}
	}
	g.masksResults = c.Word(on(SecretsInResults), SecretsInResults, "mask", GuardOff) == "mask"
	if value := on(DataFlow); value != nil {
		var err error
		if g.flowWindow, err = ParseWindow(value.Text); err != nil || g.flowWindow > MaxFlowWindow {
			c.Problem(value, "%s must be off or a time of at most 30 days, such as 1h, not %s", DataFlow, value.Describe())
		}
		g.flow = c.place(pointer("/guards", DataFlow), value)
	}
	return g
}

// onSecret returns the verdict that the guards give a call with a secret in it.
func (g guards) onSecret() Verdict {
	if g.arguments == nil {
		return Allow
	}
	return g.arguments.verdict
}

// Guard returns a guard's value as SetGuard takes it.
func (p *Policy) Guard(key string) string {
	switch {
	case key == SecretsInArguments:
		return cmp.Or(p.guards.argumentsSetting, GuardOff)
	case key == SecretsInResults && p.guards.masksResults:
		return "mask"
	case key == DataFlow && p.guards.flowWindow > 0:
		return FormatWindow(p.guards.flowWindow)
	}
	return GuardOff
}

// SetGuard writes one key under `guards`.
func SetGuard(text, key, value string) (string, error) {
	return edit(text, func(e *document.Editor) error {
		e.Set(document.NewString(value), "guards", key)
		return nil
	})
}

// applySecretsGuard takes a masked value in a record as proof that a secret was there.
func (j *evaluator) applySecretsGuard(d Decision, rule *whenRule) Decision {
	call := j.call
	if rule == nil || d.rank() == 0 {
		return d
	}
	if j.secretKind == nil {
		j.secretKind = new(secretIn(call))
	}
	switch {
	case *j.secretKind != "":
		why := fmt.Sprintf("Its arguments contain what looks like a secret (%s).", *j.secretKind)
		met := j.reasonFor(rule.place, rule.verdict, why, nil)
		met.OfArguments = true
		return tighten(d, met)
	case call.ArgsUnknown, call.MaskedValue != "" && bytes.Contains(call.Args, []byte(secrets.NotKept)):
		return tighten(d, Decision{Rule: rule.rule, Line: rule.line, Unknown: true, Reason: "The record does not include the arguments."})
	}
	return d
}

func secretIn(call *Call) (kind string) {
	if call.MaskedValue != "" {
		kept := bytes.ReplaceAll(call.Args, []byte(secrets.NotKept), nil)
		if bytes.Contains(kept, []byte(call.MaskedValue)) || strings.Contains(call.Name, call.MaskedValue) {
			return "masked in the record"
		}
		return ""
	}
	_, kind, err := secrets.MaskJSONPaced(call.Args, call.Pace)
	if err != nil {
		return "the search was stopped"
	}
	if kind == "" && call.Kind == KindResource {
		_, kind = secrets.MaskText(call.Name)
	}
	return kind
}

// MasksResults reports whether secrets are to be masked in what the server sends.
func (r Rules) MasksResults() bool {
	masks := func(p *Policy) bool { return p != nil && p.guards.masksResults && !p.observing }
	return masks(r.Policy) || masks(r.Baseline)
}

// WatchesFlow reports whether the policy needs agents' earlier calls remembered.
func (p *Policy) WatchesFlow() bool { return p != nil && p.guards.flowWindow > 0 }

// FlowStep is a call that an agent made. The zero value is none.
type FlowStep struct {
	Seq  int64
	Time time.Time
}

// Flow is the last time that an agent took in outside content, and the last that it read private data.
type Flow struct{ Outside, Private FlowStep }

// FlowRole says what a tool adds to its caller's Flow.
type FlowRole struct{ Outside, Private bool }

// FlowRole goes by the tool's signals.
func (t Tool) FlowRole() FlowRole {
	return FlowRole{slices.Contains(t.Signals, risk.SignalOutsideContent), slices.Contains(t.Signals, risk.SignalPrivateData)}
}

// WithSignals returns the tool with the signals that one call adds to its own.
func (t Tool) WithSignals(ofCall []string) Tool {
	if len(ofCall) > 0 {
		t.Signals = slices.Concat(t.Signals, ofCall)
	}
	return t
}

// After returns the flow once a tool with this role has been called.
func (f Flow) After(role FlowRole, step FlowStep) Flow {
	if role.Outside {
		f.Outside = step
	}
	if role.Private {
		f.Private = step
	}
	return f
}

// Rewind moves steps from well after now to now, as Window.Rewind does with charges, and reports whether there were any.
func (f *Flow) Rewind(now time.Time) (moved bool) {
	for _, step := range []*FlowStep{&f.Outside, &f.Private} {
		if step.Time.After(now.Add(clockTolerance)) {
			step.Time = now
			moved = true
		}
	}
	return moved
}

// FlowGuard asks for approval of a tool that sends data out, if its agent's flow is complete.
type FlowGuard struct {
	Window      time.Duration
	Rule        string
	Line        int
	Baseline    bool
	ObserveOnly bool
}

// FlowGuards lists the guards that watch calls of a tool.
func (r Rules) FlowGuards(tool Tool) (watching []FlowGuard) {
	for i, p := range [...]*Policy{r.Policy, r.Baseline} {
		if p.WatchesFlow() && slices.Contains(tool.Signals, risk.SignalSendsData) {
			watching = append(watching, FlowGuard{p.guards.flowWindow, p.guards.flow.rule, p.guards.flow.line, i == 1, p.observing})
		}
	}
	return watching
}

// Tripped returns the guard that the flow sets off, an enforced one first, or nil.
func (f Flow) Tripped(watching []FlowGuard, now time.Time) (tripped *FlowGuard) {
	for i, guard := range watching {
		recent := func(step FlowStep) bool { return step.Seq != 0 && now.Sub(step.Time) < guard.Window }
		if recent(f.Outside) && recent(f.Private) && (tripped == nil || tripped.ObserveOnly) {
			tripped = &watching[i]
		}
	}
	return tripped
}

// FlowReason explains a tripped FlowGuard to the model.
const FlowReason = "This tool sends data out, and the agent has lately both taken in outside content and read private data, " +
	"so a person must approve it."
