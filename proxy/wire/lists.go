package wire

// ListKey returns the name of the array in a list's result, or "" if the method is no list.
func ListKey(method string) string {
	switch method {
	case ListTools:
		return "tools"
	case ListPrompts:
		return "prompts"
	case ListResources:
		return "resources"
	case ListTemplates:
		return "resourceTemplates"
	}
	return ""
}
