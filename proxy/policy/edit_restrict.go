package policy

import "toolgate/proxy/policy/document"

// Restrict narrows a policy that has no rules for tools yet. It hides the tools in hidden and, unless only
// is nil, those that are not in only. The tools in asked require approval. All three hold names or patterns.
func Restrict(text string, only, hidden, asked []string) (string, error) {
	return edit(text, func(e *document.Editor) error {
		if only != nil {
			e.Set(document.NewStrings(only...), "hide_except")
		}
		if len(hidden) > 0 {
			e.Set(document.NewStrings(hidden...), "hide")
		}
		if len(asked) > 0 {
			tools := document.NewMap()
			for _, pattern := range asked {
				tools.With(pattern, document.NewInlineMap().WithText("action", RequireApproval.String()))
			}
			e.Set(tools, "tools")
		}
		return nil
	})
}
