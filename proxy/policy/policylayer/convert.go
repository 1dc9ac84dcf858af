// Package policylayer converts PolicyLayer's hosted JSON and Intercept YAML to
// Toolgate's language. It works on trees, keeps their positions for messages,
// and leaves checking the result to its caller.
package policylayer

import (
	"slices"

	"toolgate/proxy/policy/document"
)

// foreignKeys are the keys of an entry that only PolicyLayer's forms have.
func foreignKeys() []string { return []string{"rules", "deny_if", "require", "limits"} }

type converter struct {
	*document.Report
	told     map[string]bool
	counters map[string]int // how many hosted limits give each counter name
}

// Convert returns a tree in Toolgate's language, and whether it had to change it.
// literal writes a tool's name so that no wildcard is read in it.
func Convert(root *document.Node, report *document.Report, literal func(string) string) (*document.Node, bool) {
	entries := []*document.Node{root.Get("all_tools")}
	if tools := root.Get("tools"); tools != nil {
		for _, field := range tools.Fields {
			entries = append(entries, field.Value)
		}
	}
	if !slices.ContainsFunc(entries, isForeign) {
		return root, false
	}
	c := &converter{Report: report, told: map[string]bool{}, counters: map[string]int{}}
	for _, entry := range entries {
		for _, limit := range entry.Get("limits").Elements() {
			if name := limit.Get("counter"); name != nil {
				c.counters[name.Text]++
			}
		}
	}
	c.Notice(root, "this document is in PolicyLayer's format and was converted; the stored text is the result, without the comments")
	out := document.NewMap().At(root)
	out.Fields = slices.Clone(root.Fields)
	everyTool := c.entry(root.Get("all_tools"), document.NewMap().At(root), true)
	tools := document.NewMap().At(root)
	for _, field := range c.Fields(root.Get("tools"), "tools") {
		if field.Key.Text == "*" {
			c.noticeOnce(field.Key, `"*" became all_tools: it adds rules to every tool and allows none`)
			c.entry(field.Value, everyTool, true)
			continue
		}
		entry := c.entry(field.Value, document.NewMap().At(field.Key), false)
		if entry.Get("action") == nil && root.Get("categories") == nil {
			entry.Fields = append(document.NewMap().At(entry).WithText("action", "allow").Fields, entry.Fields...)
		}
		tools.Fields = append(tools.Fields, document.Field{Key: document.NewString(literal(field.Key.Text)).At(field.Key), Value: entry})
	}
	out.With("tools", tools)
	if root.Get("all_tools") != nil || len(everyTool.Fields) > 0 {
		out.With("all_tools", everyTool)
	}
	c.keepUngoverned(out, literal)
	return out, true
}

func isForeign(entry *document.Node) bool {
	return slices.ContainsFunc(foreignKeys(), func(key string) bool { return entry.Get(key) != nil })
}

// keepUngoverned keeps the meaning of what PolicyLayer has no rules for.
func (c *converter) keepUngoverned(out *document.Node, literal func(string) string) {
	if hide := out.Get("hide"); hide != nil && hide.Kind == document.List {
		names := document.NewList().At(hide)
		for _, name := range hide.Items {
			if name.Kind == document.String && name.Text != "*" && literal(name.Text) != name.Text {
				c.Notice(
					name,
					"PolicyLayer has no patterns, so %s hides only a tool of that exact name; remove the backslashes to make it a pattern",
					name.Describe(),
				)
				name = document.NewString(literal(name.Text)).At(name)
			}
			names.Items = append(names.Items, name)
		}
		out.With("hide", names)
	}
	for _, key := range []string{"resources", "prompts"} {
		if out.Get(key) == nil {
			out.With(key, document.NewInlineMap().At(out).WithText("action", "allow"))
			c.noticeOnce(out, "PolicyLayer does not govern resources or prompts, so both are allowed")
		}
	}
	if out.Get("unreviewed") == nil {
		c.noticeOnce(
			out,
			"Toolgate holds a new or changed tool until it is reviewed; write `unreviewed: allow` to let such tools through as before",
		)
	}
}

// noticeOnce gives a notice once, where its cause first appears.
func (c *converter) noticeOnce(at *document.Node, message string) {
	if !c.told[message] {
		c.told[message] = true
		c.Notice(at, "%s", message)
	}
}

// entry adds the rules of one tool, or of every tool, to out.
func (c *converter) entry(n, out *document.Node, everyTool bool) *document.Node {
	if n == nil || !c.Keys(n, "a tool's entry", append(foreignKeys(), "action", "reason", "approvers", "when", "rate_limit", "budget")...) {
		return out
	}
	for _, field := range n.Fields { // Toolgate's own keys may stand beside PolicyLayer's
		switch key := field.Key.Text; key {
		case "action", "reason", "approvers":
			out.With(key, field.Value)
		case "when", "rate_limit", "budget":
			add(out, key, field.Value.Elements()...)
		}
	}
	for _, rule := range n.Get("rules").Elements() {
		c.interceptRule(rule, out, everyTool)
	}
	for _, rule := range n.Get("deny_if").Elements() {
		c.denyIf(rule, out, everyTool)
	}
	for _, rule := range n.Get("require").Elements() {
		c.require(rule, out)
	}
	for _, limit := range n.Get("limits").Elements() {
		c.hostedLimit(limit, out)
	}
	return out
}

func add(entry *document.Node, key string, items ...*document.Node) {
	if entry.Get(key) == nil {
		entry.With(key, document.NewList().At(entry))
	}
	entry.Get(key).Items = append(entry.Get(key).Items, items...)
}

func addWhen(entry, at *document.Node, test, action, reason string) {
	add(entry, "when", document.NewMap().At(at).WithText("if", test).WithText("action", action).WithText("reason", reason))
}

// always applies an action to every call of an entry.
func always(entry, at *document.Node, action, reason string, everyTool bool) {
	if everyTool || entry.Get("action") != nil {
		addWhen(entry, at, "true", action, reason)
		return
	}
	entry.With("action", document.NewString(action).At(at)).WithText("reason", reason)
}

// addLimit adds a budget if there is an argument to add up, and else a rate.
func (c *converter) addLimit(entry, limit, sum *document.Node) {
	c.noticeOnce(limit, "windows slide in Toolgate: capacity is restored as calls age, not all at once when a UTC minute, hour or day ends")
	if sum == nil {
		add(entry, "rate_limit", limit)
	} else if path, ok := c.path(sum); ok {
		c.noticeOnce(sum, "a budget adds exact decimals, and denies a call whose amount is missing, negative or not a number")
		add(entry, "budget", limit.With("sum", document.NewString(path.String()).At(sum)))
	}
}
