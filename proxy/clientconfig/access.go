package clientconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"toolgate/proxy/policy"
	"toolgate/proxy/policy/document"
	"toolgate/proxy/wire"
)

// Access is what a client's settings allow of one server's tools. Its names are a policy's patterns.
type Access struct {
	// Only lists the tools that are on. It is nil if all are, and empty if none is.
	Only []string
	// Off lists the tools that are switched off, and Ask those that need a person's consent.
	Off, Ask []string

	// anyCase has a regular expression for each pattern in Off that holds in upper and lower case alike.
	anyCase []string
	approvals
}

// Restricted reports whether any tool is less than freely available.
func (a Access) Restricted() bool { return a.Only != nil || len(a.Off)+len(a.Ask) > 0 }

// Policy returns the recommended policy with these restrictions. tools are the server's, if they are known yet.
func (a Access) Policy(tools []string) (string, error) {
	off := slices.Clone(a.Off)
	anyCase, err := regexp.Compile("(?is)^(?:" + strings.Join(a.anyCase, "|") + ")$")
	if err != nil {
		return "", fmt.Errorf("read the ignored tools: %w", err)
	}
	// Sorted, so that the same tools give the same policy.
	for _, tool := range slices.Sorted(slices.Values(tools)) {
		// Clients' rules spell a name as the model sees it.
		spelled := asModelSeesIt(tool)
		if (spelled != tool && matchesAny(a.Off, spelled)) || (anyCase.MatchString(tool) && !matchesAny(a.Off, tool)) {
			off = append(off, policy.Literal(tool))
		}
	}
	text, err := a.withApprovals(off)
	if err != nil || len(a.anyCase) == 0 {
		return text, err
	}
	// Case matters to `hide`, so it misses the tools that are not known yet.
	return withCondition(text, "tool.name.matches("+strconv.Quote(anyCase.String())+")", policy.Deny)
}

// withCondition adds a rule for all tools. Such a rule can only make a verdict stricter.
func withCondition(text, condition string, verdict policy.Verdict) (string, error) {
	doc, err := document.Parse(text)
	if err != nil {
		return "", fmt.Errorf("read the policy: %w", err)
	}
	editor := document.Edit(doc)
	editor.Append(document.NewMap().WithText("if", condition).WithText("action", verdict.String()), "all_tools", "when")
	if text, err = editor.Result(); err != nil {
		return "", fmt.Errorf("add a condition: %w", err)
	}
	if _, err := policy.Compile(text); err != nil {
		return "", fmt.Errorf("check the condition: %w", err)
	}
	return text, nil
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
	if len(a.anyCase) > 0 {
		notes = append(notes, "As mcp-remote does, it also refuses the ignored names in any other case.")
	}
	return append(notes, a.describeApprovals()...)
}

func (a *Access) switchOff(patterns ...string) {
	for _, pattern := range patterns {
		if !slices.Contains(a.Off, pattern) {
			a.Off = append(a.Off, pattern)
		}
	}
}

// ignore switches off what mcp-remote's --ignore-tool does: * is its only wildcard, and case does not matter.
func (a *Access) ignore(pattern string) {
	a.switchOff(strings.ReplaceAll(policy.Literal(pattern), `\*`, "*"))
	a.anyCase = append(a.anyCase, strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*"))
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

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, name) })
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
