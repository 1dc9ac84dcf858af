package clientconfig

import (
	"slices"
	"strconv"
	"strings"

	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

const (
	defaultModeKey = "default_tools_approval_mode"
	// writesMode asks about a tool unless its server marks it read-only.
	writesMode = "writes"
)

// approvals is what an Access keeps of Codex's approval modes.
type approvals struct {
	defaultMode string
	// modes has the tools with a mode of their own that asks.
	modes map[string]string
	// exempt names the tools that a "*" in Ask does not cover.
	exempt []string
	// awaitsTools is set while writesMode has to ask about all that it covers.
	awaitsTools bool
}

// asks is true of an unknown mode too.
func asks(mode string) bool { return mode != "" && mode != "auto" && mode != "approve" }

func (a *Access) readCodexApprovals(fields wire.Object) {
	a.defaultMode = fields.Text(defaultModeKey)
	a.modes = map[string]string{}
	a.awaitsTools = a.defaultMode == writesMode
	if asks(a.defaultMode) {
		a.Ask = append(a.Ask, "*")
	}
	for _, tool := range fields.Object("tools") {
		settings := wire.AsObject(tool.Value)
		mode := settings.Text("approval_mode")
		switch {
		case settings.Get("enabled").Kind() == 'f':
			a.switchOff(policy.Literal(tool.Name))
		case asks(mode):
			a.Ask = append(a.Ask, policy.Literal(tool.Name))
			a.modes[tool.Name] = mode
			a.awaitsTools = a.awaitsTools || mode == writesMode
		case mode != "" && asks(a.defaultMode):
			a.exempt = append(a.exempt, tool.Name)
		}
	}
}

// Knowing returns the restrictions for a server with these tools' definitions, which say what is read-only.
func (a Access) Knowing(definitions []wire.Value) Access {
	a.Ask = slices.Clone(a.Ask)
	a.exempt = slices.Clone(a.exempt)
	a.awaitsTools = false
	for _, definition := range definitions {
		tool := wire.AsObject(definition)
		name := tool.Text("name")
		mode, hasOwn := a.modes[name]
		if !hasOwn {
			mode = a.defaultMode
		}
		if mode != writesMode || !tool.Object("annotations").True("readOnlyHint") {
			continue
		}
		a.Ask = slices.DeleteFunc(a.Ask, func(pattern string) bool { return pattern == policy.Literal(name) })
		if asks(a.defaultMode) {
			a.exempt = append(a.exempt, name)
		}
	}
	slices.Sort(a.exempt)
	a.exempt = slices.Compact(a.exempt)
	return a
}

// withApprovals returns the recommended policy with the hidden tools and the approvals.
func (a Access) withApprovals(off []string) (string, error) {
	if len(a.exempt) == 0 {
		return policy.Restrict(policy.Recommended(), a.Only, off, a.Ask)
	}
	text, err := policy.Restrict(policy.Recommended(), a.Only, off, nil)
	if err != nil {
		return "", err
	}
	// With `allow`, an exempt tool would also escape its category's rule.
	quoted := make([]string, len(a.exempt))
	for i, name := range a.exempt {
		quoted[i] = strconv.Quote(name)
	}
	return withCondition(text, "!(tool.name in ["+strings.Join(quoted, ", ")+"])", policy.RequireApproval)
}

func (a Access) describeApprovals() (notes []string) {
	const start = "Its policy requires approval for "
	switch {
	case len(a.exempt) > 0:
		notes = append(notes, start+"every tool except "+strings.Join(a.exempt, ", ")+". The recommended rules decide for those.")
	case slices.Contains(a.Ask, "*"):
		notes = append(notes, start+"every tool.")
	case len(a.Ask) > 0:
		notes = append(notes, start+strings.Join(a.Ask, ", ")+".")
	}
	if a.awaitsTools {
		notes = append(notes, `Not carried over: that the mode "writes" lets read-only tools through, since its tools are not known yet. `+
			"Change its policy once they are.")
	}
	return notes
}

// leftOverOfTools names the settings in Codex's table of tools that an import does not carry over.
func leftOverOfTools(fields wire.Object) (names []string) {
	for _, tool := range fields.Object("tools") {
		settings := wire.AsObject(tool.Value)
		if tool.Value.Kind() != '{' {
			names = append(names, "tools."+tool.Name)
		}
		mode := settings.Text("approval_mode")
		isCarried := asks(mode) || (mode != "" && asks(fields.Text(defaultModeKey)))
		for _, member := range settings {
			if member.Name != "enabled" && (member.Name != "approval_mode" || !isCarried) {
				names = append(names, "tools."+tool.Name+"."+member.Name)
			}
		}
	}
	return names
}
