package policy

import (
	"slices"

	"toolgate/proxy/policy/document"
)

// bulkParseBytes bounds the parsing that one bulk change may cause, since each
// splice parses the text again.
const bulkParseBytes = 2 << 20

// HideTools adds names to `hide`.
func HideTools(text string, tools []string) (string, error) {
	names := make([]*document.Node, len(tools))
	for i, tool := range tools {
		names[i] = document.NewString(Literal(tool))
	}
	return edit(text, func(e *document.Editor) error {
		addHidden(e, names)
		return nil
	})
}

// InheritActions sets each tool's own entry to inherit and takes its name out of
// `hide`, so that a pattern or its category decides. Conditions and limits stay.
// Where very many entries change, `tools` is rewritten with its comments on top.
func InheritActions(text string, tools []string) (string, error) {
	isWanted := namesAnyOf(setOf(tools))
	return edit(text, func(e *document.Editor) error {
		unhide(e, isWanted, len(text))
		rewriteEntries(e, isWanted, len(text), func(own *document.Node) *document.Node {
			left := inheriting(own, "approvers", "reason")
			if len(left.Fields) == 1 {
				return nil
			}
			return left
		})
		return nil
	})
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func namesAnyOf(tools map[string]bool) func(*document.Node) bool {
	return func(n *document.Node) bool {
		name, exact := parsePattern(n.Text).name()
		return exact && tools[name]
	}
}

// inheriting returns a tool's entry with the action inherit, and without some keys.
func inheriting(own *document.Node, dropped ...string) *document.Node {
	left := (&document.Node{Kind: document.Map, Inline: own.Inline}).WithText("action", ActionInherit)
	for _, field := range own.Fields {
		if key := field.Key.Text; key != "action" && !slices.Contains(dropped, key) {
			left.With(key, field.Value)
		}
	}
	return left
}

// rewriteEntries replaces the entries of the wanted tools. rewrite may set an action and drop keys, or return nil to drop the entry.
func rewriteEntries(e *document.Editor, isWanted func(*document.Node) bool, textBytes int, rewrite func(*document.Node) *document.Node) {
	entries := e.Get("tools")
	if entries == nil {
		return
	}
	var changed []document.Field
	all := document.NewMap()
	for _, field := range entries.Fields {
		if isWanted(field.Key) {
			field.Value = rewrite(field.Value)
			changed = append(changed, field)
		}
		if field.Value != nil {
			all.Fields = append(all.Fields, field)
		}
	}
	if len(changed)*textBytes > bulkParseBytes {
		e.Set(all, "tools")
		return
	}
	for _, tool := range changed {
		path := []string{"tools", tool.Key.Text}
		if tool.Value == nil {
			e.Delete(path...)
			continue
		}
		for _, old := range entries.Get(tool.Key.Text).Fields {
			if tool.Value.Get(old.Key.Text) == nil {
				e.Delete(below(path, old.Key.Text)...)
			}
		}
		e.Set(tool.Value.Get("action"), below(path, "action")...)
	}
}

func unhide(e *document.Editor, matches func(*document.Node) bool, textBytes int) {
	hidden := e.Get("hide").Elements()
	rest := slices.DeleteFunc(slices.Clone(hidden), matches)
	if (len(hidden)-len(rest))*textBytes > bulkParseBytes {
		e.Set(document.NewList(rest...), "hide")
		return
	}
	for i, name := range slices.Backward(hidden) {
		if matches(name) {
			e.DeleteElement(i, "hide")
		}
	}
}
