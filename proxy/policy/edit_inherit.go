package policy

import (
	"maps"
	"slices"

	"toolgate/proxy/policy/document"
)

// A tool that is named without an action is allowed under `default: deny`. That keeps written allowlists
// short, but a form must never bring it about. So forms mark such an entry with `action: inherit`.

// allowsByName reports whether a tool is allowed only because the policy names it.
func (p *Policy) allowsByName(tool Tool) bool {
	own := p.exact[tool.Name]
	return own != nil && !own.states && p.planFor(tool).decider == own
}

// markInheriting gives a tool's entry, which is about to get rules, the action that it has in effect.
func markInheriting(e *document.Editor, path []string, before *Policy, tool Tool) {
	if e.Get(below(path, "action")...) == nil && !before.allowsByName(tool) {
		e.Set(document.NewString(ActionInherit), below(path, "action")...)
	}
}

// KeepInheriting marks the tools that a change from one text to another would newly allow just because they
// are named, as a stricter default or a category's lost action can. tools gives the categories that are known.
func KeepInheriting(before, after string, tools []Tool) (string, error) {
	was, err := Compile(before)
	if err != nil {
		return "", err
	}
	now, err := Compile(after)
	if err != nil {
		return "", err
	}
	known := toolsByName(tools)
	tools = slices.Clone(tools)
	for _, name := range slices.Sorted(maps.Keys(now.exact)) {
		if _, listed := known[name]; !listed {
			tools = append(tools, ToolNamed(name, ""))
		}
	}
	lifted := map[string]bool{}
	for _, tool := range tools {
		if now.allowsByName(tool) && !was.allowsByName(tool) {
			lifted[tool.Name] = true
		}
	}
	if len(lifted) == 0 {
		return after, nil
	}
	return edit(after, func(e *document.Editor) error {
		rewriteEntries(e, namesAnyOf(lifted), len(after), func(own *document.Node) *document.Node { return inheriting(own) })
		return nil
	})
}
