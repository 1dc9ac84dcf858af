package policylayer

import (
	"toolgate/proxy/policy/document"
)

func (c *converter) denyIf(rule, entry *document.Node, everyTool bool) {
	if !c.Keys(rule, "a deny_if rule", "conditions", "on_deny") {
		return
	}
	reason := c.Text(rule.Get("on_deny"), "on_deny")
	conditions := rule.Get("conditions").Elements()
	if len(conditions) == 0 {
		always(entry, rule, "deny", reason, everyTool)
	} else if test, ok := c.allHold(conditions); ok {
		c.noticeOnce(
			rule,
			"a condition on an argument that the call leaves out is false, so such a call gets past deny_if; "+
				"add a rule with !given(…) if it should not",
		)
		addWhen(entry, rule, test, "deny", reason)
	}
}

func (c *converter) require(rule, entry *document.Node) {
	const what = "a require rule"
	if !c.Keys(rule, what, "conditions", "on_deny") || !c.Require(rule, what, "conditions") {
		return
	}
	c.noticeOnce(rule, "require is read as: deny unless all of its conditions are true")
	c.denyUnless(entry, rule, rule.Get("conditions").Elements(), c.Text(rule.Get("on_deny"), "on_deny"))
}

func (c *converter) denyUnless(entry, at *document.Node, conditions []*document.Node, reason string) {
	if test, ok := c.allHold(conditions); ok && len(conditions) > 0 {
		addWhen(entry, at, "!("+test+")", "deny", reason)
	}
}

func (c *converter) hostedLimit(n, entry *document.Node) {
	const what = "a limit"
	if !c.Keys(n, what, "counter", "window", "max", "scope", "increment_from", "on_deny") || !c.Require(n, what, "max", "window") {
		return
	}
	c.Word(n.Get("scope"), "a limit's scope", "grant")
	c.noticeOnce(n, "a grant is an agent in Toolgate, so these limits count for each agent")
	limit := document.NewInlineMap().At(n).With("max", n.Get("max")).With("window", n.Get("window")).WithText("per", "agent")
	// A name reaches across servers here, so it is kept only where it joins limits.
	if name := c.Text(n.Get("counter"), "counter"); c.counters[name] > 1 {
		limit.WithText("counter", name)
		c.noticeOnce(n, "limits with the same counter name share one count, also with other servers' policies that use the name")
	}
	sum := n.Get("increment_from")
	if sum != nil && sum.Kind == document.Null {
		sum = nil
	}
	c.addLimit(entry, limit.WithText("reason", c.Text(n.Get("on_deny"), "on_deny")), sum)
}
