package policy

import (
	"cmp"
	"slices"

	"toolgate/proxy/internal/callrisk"
	"toolgate/proxy/internal/sqlrisk"
	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
	"toolgate/proxy/risk"
)

// hint is one item of `arguments`: what an admin says of the tools that match.
type hint struct {
	place
	pattern pattern
	// off keeps the tool's own category for every call.
	off   bool
	named callrisk.Named
}

func (c *compiler) hints(p *Policy, n *document.Node) {
	for _, field := range c.Fields(n, "arguments") {
		h := &hint{place: c.place(pointer("/arguments", field.Key.Text), field.Key)}
		h.pattern = parsePattern(c.name(field.Key, "a tool's name"))
		c.hint(h, field.Value, document.Excerpt(field.Key.Text))
		p.hints = append(p.hints, h)
	}
	// A tool's own name comes before patterns, and longer patterns before shorter ones.
	rank := func(h *hint) int {
		if _, exact := h.pattern.name(); exact {
			return maxToolName
		}
		return len(h.pattern)
	}
	slices.SortStableFunc(p.hints, func(a, b *hint) int { return cmp.Compare(rank(b), rank(a)) })
}

func (c *compiler) hint(h *hint, n *document.Node, what string) {
	if n.IsScalar() {
		c.Problem(n, "%s takes a map, such as {sql: args.query, dialect: postgresql}, not %s", what, n.Describe())
		return
	}
	if !c.Keys(n, what, risk.LanguageSQL, risk.LanguageShell, "dialect", "classify_by") {
		return
	}
	h.off = c.Word(n.Get("classify_by"), "classify_by here", ByDefinition) == ByDefinition
	var dialects []string
	for _, dialect := range sqlrisk.Dialects() {
		dialects = append(dialects, string(dialect))
	}
	h.named.Dialect = c.Word(n.Get("dialect"), "dialect", dialects...)
	for _, language := range []string{risk.LanguageSQL, risk.LanguageShell} {
		stated := n.Get(language)
		if stated == nil {
			continue
		}
		path, err := condition.ParsePath(stated.Text)
		if err != nil {
			c.Problem(stated, "%s cannot be %s: %v", language, stated.Describe(), err)
		}
		h.named.Language = language
		h.named.Path = path
	}
	switch {
	case len(n.Fields) == 0:
		c.Problem(n, "%s is empty; give it sql, shell, dialect or `classify_by: definition`", what)
	case n.Get("classify_by") != nil && len(n.Fields) > 1:
		c.Problem(n.Get("classify_by"), "with `classify_by: definition` no argument is read, so remove the other keys")
	case n.Get(risk.LanguageShell) != nil && len(n.Fields) > 1:
		c.Problem(n.Get(risk.LanguageShell), "shell stands alone: sql and dialect are for a tool that runs SQL")
	}
}

func (p *Policy) hintFor(name string) *hint {
	if len(p.hints) == 0 {
		return nil
	}
	runes := []rune(name)
	for _, h := range p.hints {
		if h.pattern.matches(runes) {
			return h
		}
	}
	return nil
}
