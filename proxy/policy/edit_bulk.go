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

// InheritActions takes the action out of each tool's own entry and its name out of
// `hide`, so that a pattern or its category decides. Conditions and limits stay.
// Where very many entries change, `tools` is rewritten with its comments on top.
func InheritActions(text string, tools []string) (string, error) {
	wanted := make(map[string]bool, len(tools))
	for _, tool := range tools {
		wanted[tool] = true
	}
	isWanted := func(n *document.Node) bool {
		name, exact := parsePattern(n.Text).name()
		return exact && wanted[name]
	}
	return edit(text, func(e *document.Editor) error {
		unhide(e, isWanted, len(text))
		entries := e.Get("tools")
		if entries == nil {
			return nil
		}
		var paths [][]string
		rest := document.NewMap()
		for _, field := range entries.Fields {
			if isWanted(field.Key) {
				var gone [][]string
				field.Value, gone = withoutAction(field)
				paths = append(paths, gone...)
			}
			if field.Value != nil {
				rest.Fields = append(rest.Fields, document.Field{Key: field.Key, Value: field.Value})
			}
		}
		if len(paths)*len(text) > bulkParseBytes {
			e.Set(rest, "tools")
			return nil
		}
		for _, path := range paths {
			e.Delete(path...)
		}
		return nil
	})
}

// withoutAction returns what is left of a tool's entry, or nil, and the paths that go.
func withoutAction(tool document.Field) (left *document.Node, gone [][]string) {
	left = &document.Node{Kind: document.Map, Inline: tool.Value.Inline}
	for _, field := range tool.Value.Fields {
		if key := field.Key.Text; key == "action" || key == "approvers" || key == "reason" {
			gone = append(gone, []string{"tools", tool.Key.Text, key})
		} else {
			left.With(key, field.Value)
		}
	}
	if len(left.Fields) == 0 {
		return nil, [][]string{{"tools", tool.Key.Text}}
	}
	return left, gone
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
