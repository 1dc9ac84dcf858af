package inputschema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
)

const (
	shownChoices = 8
	maxPattern   = 1000
)

func numberOf(n *document.Node) (decimal.Decimal, bool) {
	if n == nil || n.Kind != document.Number {
		return decimal.Decimal{}, false
	}
	value, err := condition.ParseDecimal(n.Text)
	return value, err == nil
}

func countOf(n *document.Node) (int, bool) {
	if n == nil || n.Kind != document.Number {
		return 0, false
	}
	count, err := strconv.Atoi(n.Text)
	return count, err == nil
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return strconv.Itoa(count) + " " + noun
}

// fitsType returns how to call a type, and whether a value has it. Every value has an unknown type.
func fitsType(name string, value *document.Node) (wording string, fits bool) {
	switch name {
	case "string":
		return "text", value.Kind == document.String
	case "number":
		return "a number", value.Kind == document.Number
	case "integer":
		number, readable := numberOf(value)
		return "a whole number", value.Kind == document.Number && (!readable || number.IsInteger())
	case "boolean":
		return "true or false", value.Kind == document.Bool
	case "array":
		return "a list", value.Kind == document.List
	case "object":
		return "an object", value.Kind == document.Map
	case "null":
		return "null", value.Kind == document.Null
	}
	return "", true
}

func (c checker) checkType(schema, value *document.Node) []Violation {
	var wanted []string
	for _, name := range schema.Get("type").Elements() {
		c.steps--
		wording, fits := fitsType(name.Text, value)
		if fits {
			return nil
		}
		wanted = append(wanted, wording)
	}
	if len(wanted) > 1 {
		wanted = slices.DeleteFunc(wanted, func(wording string) bool { return wording == "null" })
	}
	if len(wanted) == 0 {
		return nil
	}
	return c.violation("type", "must be %s", strings.Join(wanted, " or "))
}

func sameValue(a, b *document.Node) bool {
	first, firstIsNumber := numberOf(a)
	second, secondIsNumber := numberOf(b)
	if firstIsNumber && secondIsNumber {
		return first.Equal(second)
	}
	return a.Equal(b)
}

func (c checker) checkEnum(schema, value *document.Node) []Violation {
	choices := schema.Get("enum").Elements()
	if only := schema.Get("const"); only != nil {
		choices = []*document.Node{only}
	}
	c.steps -= len(choices)
	if len(choices) == 0 || slices.ContainsFunc(choices, func(choice *document.Node) bool { return sameValue(choice, value) }) {
		return nil
	}
	var shown, allowed []string
	for i, choice := range choices {
		switch {
		case i == shownChoices:
			shown = append(shown, "…")
		case i < shownChoices && (choice.Kind == document.Number || choice.Kind == document.Bool):
			shown = append(shown, choice.Text)
		case i < shownChoices:
			shown = append(shown, choice.Describe())
		}
		if choice.Kind == document.String {
			allowed = append(allowed, choice.Text)
		}
	}
	found := c.violation("enum", "must be one of %s", strings.Join(shown, ", "))
	found[0].Allowed = allowed
	return found
}

func (c checker) checkNumber(schema, value *document.Node) []Violation {
	number, ok := numberOf(value)
	if !ok {
		return nil
	}
	// Draft 4 marks a bound as exclusive with a flag beside it.
	for _, bound := range []struct {
		keyword, wording string
		applies          bool
		broken           func(decimal.Decimal) bool
	}{
		{"exclusiveMinimum", "more than", true, number.LessThanOrEqual},
		{"minimum", "more than", isTrue(schema.Get("exclusiveMinimum")), number.LessThanOrEqual},
		{"minimum", "at least", true, number.LessThan},
		{"exclusiveMaximum", "less than", true, number.GreaterThanOrEqual},
		{"maximum", "less than", isTrue(schema.Get("exclusiveMaximum")), number.GreaterThanOrEqual},
		{"maximum", "at most", true, number.GreaterThan},
		{"multipleOf", "a multiple of", true, func(step decimal.Decimal) bool { return step.IsPositive() && !number.Mod(step).IsZero() }},
	} {
		if limit, stated := numberOf(schema.Get(bound.keyword)); stated && bound.applies && bound.broken(limit) {
			return c.violation(bound.keyword, "must be %s %s", bound.wording, limit)
		}
	}
	return nil
}

func (c checker) checkSize(schema *document.Node, minKeyword, maxKeyword string, size int, noun string) []Violation {
	if least, ok := countOf(schema.Get(minKeyword)); ok && size < least {
		return c.violation(minKeyword, "must have at least %s", counted(least, noun))
	}
	if most, ok := countOf(schema.Get(maxKeyword)); ok && size > most {
		return c.violation(maxKeyword, "must have at most %s", counted(most, noun))
	}
	return nil
}

func (c checker) checkText(schema *document.Node, text string) []Violation {
	c.steps -= len(text) / 64
	if found := c.checkSize(schema, "minLength", "maxLength", utf8.RuneCountInString(text), "character"); found != nil {
		return found
	}
	source := schema.Get("pattern")
	if source == nil || source.Kind != document.String || len(source.Text) > maxPattern {
		return nil
	}
	c.steps -= len(source.Text) * (1 + len(text)/64)
	if c.steps < 0 {
		return nil
	}
	// Go lacks some of JavaScript's syntax, such as lookahead.
	pattern, err := regexp.Compile(source.Text)
	if err != nil || pattern.MatchString(text) {
		return nil
	}
	return c.violation("pattern", "must match the pattern %.120s", source.Text)
}
