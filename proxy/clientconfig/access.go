package clientconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

// Access is what a client's settings allow of one server's tools. Its names are a policy's patterns.
type Access struct {
	// Only lists the tools that are on. It is nil if all are, and empty if none is.
	Only []string
	// Off lists the tools that are switched off, and Ask those that need a person's consent.
	Off, Ask []string
}

// Restricted reports whether any tool is less than freely available.
func (a Access) Restricted() bool { return a.Only != nil || len(a.Off)+len(a.Ask) > 0 }

// Policy returns the recommended policy with these restrictions. tools are the server's, if they are known yet.
func (a Access) Policy(tools []string) (string, error) {
	off := slices.Clone(a.Off)
	for _, tool := range tools {
		// Clients' rules spell a name as the model sees it.
		spelled := asModelSeesIt(tool)
		if spelled != tool && slices.ContainsFunc(a.Off, func(pattern string) bool { return matches(pattern, spelled) }) {
			off = append(off, policy.Literal(tool))
		}
	}
	return policy.Restrict(policy.Recommended(), a.Only, off, a.Ask)
}

// Describe says what the restrictions became.
func (a Access) Describe() (notes []string) {
	switch {
	case a.Only == nil:
	case len(a.Only) == 0:
		notes = append(notes, "Its policy hides every tool, since none was switched on.")
	default:
		notes = append(notes, "Its policy hides every tool except "+strings.Join(a.Only, ", ")+".")
	}
	if len(a.Off) > 0 {
		notes = append(notes, "Its policy hides "+strings.Join(a.Off, ", ")+".")
	}
	if len(a.Ask) > 0 {
		notes = append(notes, "Its policy requires approval for "+strings.Join(a.Ask, ", ")+".")
	}
	return notes
}

func (a *Access) switchOff(patterns ...string) {
	for _, pattern := range patterns {
		if !slices.Contains(a.Off, pattern) {
			a.Off = append(a.Off, pattern)
		}
	}
}

// keepOnly narrows the tools that are on.
func (a *Access) keepOnly(patterns []string) {
	switch {
	case slices.Contains(patterns, "*"):
	case a.Only == nil:
		a.Only = append([]string{}, patterns...)
	default:
		a.Only = slices.DeleteFunc(a.Only, func(name string) bool { return !slices.Contains(patterns, name) })
	}
}

// accessOf reads the restrictions in an entry itself.
func accessOf(fields wire.Object) (access Access, err error) {
	for _, member := range fields {
		on := slices.Contains([]string{"includeTools", "enabled_tools", "enabledTools"}, member.Name) ||
			(member.Name == "tools" && member.Value.Kind() == '[')
		off := slices.Contains([]string{"excludeTools", "disabled_tools", "disabledTools"}, member.Name)
		if (!on && !off) || member.Value.Kind() == 'n' {
			continue
		}
		names := textsOf(member.Value)
		if member.Value.Kind() != '"' && (member.Value.Kind() != '[' || len(names) != len(wire.AsArray(member.Value))) {
			return access, fmt.Errorf("Its %s must be a list of tools' names.", member.Name)
		}
		for i, name := range names {
			name, _, _ = strings.Cut(name, "(") // Gemini CLI takes name(anything) for the name
			names[i] = policy.Literal(name)
		}
		switch {
		case off:
			access.switchOff(names...)
		case member.Name != "tools" || !slices.Contains(names, `\*`):
			access.keepOnly(names)
		}
	}
	access.readCodexApprovals(fields)
	return access, nil
}

func (a *Access) readCodexApprovals(fields wire.Object) {
	asks := func(mode string) bool { return mode != "" && mode != "auto" && mode != "approve" }
	if asks(fields.Text("default_tools_approval_mode")) {
		a.Ask = append(a.Ask, "*")
	}
	for _, tool := range fields.Object("tools") {
		settings := wire.AsObject(tool.Value)
		if settings.Get("enabled").Kind() == 'f' {
			a.switchOff(policy.Literal(tool.Name))
		} else if asks(settings.Text("approval_mode")) {
			a.Ask = append(a.Ask, policy.Literal(tool.Name))
		}
	}
}

var unsafeForModels = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func asModelSeesIt(name string) string { return unsafeForModels.ReplaceAllString(name, "_") }

func isPattern(text string) bool { return strings.ContainsAny(text, "*?") }

// positionsAfter returns the places in a pattern with * and ? that reading a text can lead to.
func positionsAfter(pattern, text string) (positions []int) {
	reached := make([]bool, len(pattern)+1)
	reached[0] = true
	for _, char := range []byte(text) {
		next := make([]bool, len(reached))
		for i := range len(pattern) {
			switch {
			case !reached[i]:
			case pattern[i] == '*':
				next[i] = true
				reached[i+1] = true
			case pattern[i] == '?', pattern[i] == char:
				next[i+1] = true
			}
		}
		reached = next
	}
	for i, isReached := range reached {
		if isReached {
			positions = append(positions, i)
		}
	}
	return positions
}

func matches(pattern, name string) bool {
	return slices.ContainsFunc(positionsAfter(pattern, name), func(i int) bool { return strings.Trim(pattern[i:], "*") == "" })
}

// after returns the patterns for what must follow a prefix, for the whole to match a pattern.
func after(pattern, prefix string) (rests []string) {
	for _, i := range positionsAfter(pattern, prefix) {
		if i < len(pattern) {
			rests = append(rests, pattern[i:])
		}
	}
	return rests
}
