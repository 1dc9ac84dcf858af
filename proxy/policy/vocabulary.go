package policy

import (
	"slices"
	"strings"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
	"toolgate/proxy/risk"
)

// checkVocabulary catches a misspelt category, risk or signal, with which a
// condition would never hold.
func (c *compiler) checkVocabulary(source *document.Node, test *condition.Condition) {
	for _, literal := range test.Literals {
		var words []string
		report := c.Problem
		switch literal.Variable {
		case "tool.category":
			for _, category := range risk.Categories() {
				words = append(words, string(category))
			}
		case "tool.risk":
			words = []string{string(risk.Low), string(risk.Medium), string(risk.High), string(risk.Critical)}
		case "tool.signals":
			// Signals change with the classifier, and an upgrade must not void a published policy.
			words = risk.SignalNames()
			report = c.Notice
		}
		if words == nil || slices.Contains(words, literal.Text) {
			continue
		}
		at := *source
		at.Start = c.doc.Within(source, literal.Character)
		report(&at, "%s takes %s, and never %s%s", literal.Variable, strings.Join(words, ", "),
			document.Excerpt(literal.Text), suggestNearest(literal.Text, words))
	}
}
