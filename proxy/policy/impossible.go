package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
	"toolgate/proxy/policy/inputschema"
)

// impossibility says why no call that fits the schema can meet a comparison, or have the value that it names. It is "" if one can.
func impossibility(c condition.Comparison, schema *inputschema.Schema) string {
	for _, value := range c.Values {
		found := schema.CheckAt(c.Path, value)
		if len(found) == 0 {
			continue
		}
		why := fmt.Sprintf("%s %s", c.Path, found[0].Message)
		switch c.Operator {
		case "==", "!=", "in":
			return fmt.Sprintf("%s, so it is never %s", why, value.JSON())
		case "<", "<=", ">", ">=":
			if value.Kind == document.Number && !someNumberMeets(schema, c) || value.Kind != document.Number && found[0].Keyword == "type" {
				return fmt.Sprintf("%s, so it is never %s %s", why, c.Operator, value.JSON())
			}
		default:
			if noTextMeets(c.Operator, value.Text, found[0]) {
				return fmt.Sprintf("%s, so %s(%s) never holds", why, c.Operator, value.JSON())
			}
		}
	}
	return boundImpossibility(c, schema)
}

// boundImpossibility finds a comparison with the very bound, such as more than the maximum.
func boundImpossibility(c condition.Comparison, schema *inputschema.Schema) string {
	if c.Operator != "<" && c.Operator != ">" || c.Values[0].Kind != document.Number || someNumberMeets(schema, c) {
		return ""
	}
	return fmt.Sprintf("%s is never %s %s", c.Path, c.Operator, c.Values[0].Text)
}

func noTextMeets(operator, part string, why inputschema.Violation) bool {
	meets := map[string]func(text, part string) bool{
		"contains": strings.Contains, "startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix,
		"matches": func(text, pattern string) bool {
			matched, err := regexp.MatchString(pattern, text)
			return matched || err != nil
		},
	}[operator]
	switch why.Keyword {
	case "type":
		return true
	case "maxLength":
		return operator != "matches"
	case "enum":
		return !slices.ContainsFunc(why.Allowed, func(text string) bool { return meets(text, part) })
	}
	return false
}

// someNumberMeets reports whether a number that the schema admits meets comparisons of one argument.
func someNumberMeets(schema *inputschema.Schema, comparisons ...condition.Comparison) bool {
	meets := func(number decimal.Decimal) bool {
		if slices.ContainsFunc(comparisons, func(c condition.Comparison) bool { return !numberMeets(number, c) }) {
			return false
		}
		found := schema.CheckAt(comparisons[0].Path, document.NewNumber(number.String()))
		return len(found) == 0 || found[0].Keyword == "multipleOf"
	}
	return slices.ContainsFunc(nearby(numbersIn(comparisons)), meets) || slices.ContainsFunc(nearby(schema.Landmarks()), meets)
}

func numbersIn(comparisons []condition.Comparison) (numbers []decimal.Decimal) {
	for _, c := range comparisons {
		for _, value := range c.Values {
			if number, err := condition.ParseDecimal(value.Text); err == nil && value.Kind == document.Number {
				numbers = append(numbers, number)
			}
		}
	}
	return numbers
}

// nearby returns each number with its nearest neighbours. Between two of the numbers, every comparison has one answer.
func nearby(numbers []decimal.Decimal) (samples []decimal.Decimal) {
	one := decimal.NewFromInt(1)
	tiny := decimal.New(1, -18)
	for _, n := range numbers {
		samples = append(samples, n, n.Floor().Add(one), n.Ceil().Sub(one), n.Add(tiny), n.Sub(tiny))
	}
	return samples
}

func numberMeets(number decimal.Decimal, c condition.Comparison) bool {
	return slices.ContainsFunc(numbersIn([]condition.Comparison{c}), func(value decimal.Decimal) bool {
		switch order := number.Cmp(value); {
		case order < 0:
			return strings.HasPrefix(c.Operator, "<") || c.Operator == "!="
		case order > 0:
			return strings.HasPrefix(c.Operator, ">") || c.Operator == "!="
		}
		return slices.Contains([]string{"==", "in", "<=", ">="}, c.Operator)
	})
}

func comparesNumbers(c condition.Comparison) bool {
	return len(numbersIn([]condition.Comparison{c})) == len(c.Values)
}

// necessaryOn returns the comparisons of one argument without which a condition cannot hold.
func necessaryOn(test *condition.Condition, path condition.Path) []condition.Comparison {
	return slices.DeleteFunc(slices.Clone(test.Comparisons()), func(c condition.Comparison) bool {
		return !c.Necessary || !slices.Equal(c.Path, path)
	})
}

// contradictsItself reports whether a condition asks two things of one argument that exclude each other.
func contradictsItself(test *condition.Condition) bool {
	const mostCompared = 20
	if len(test.Comparisons()) > mostCompared {
		return false
	}
	return slices.ContainsFunc(test.Comparisons(), func(c condition.Comparison) bool {
		together := necessaryOn(test, c.Path)
		if len(together) < 2 || !c.Necessary {
			return false
		}
		if c.Operator == "==" && c.Values[0].Kind != document.Number {
			return slices.ContainsFunc(together, func(other condition.Comparison) bool {
				same := other.Values[0].Equal(c.Values[0])
				return other.Operator == "==" && !same || other.Operator == "!=" && same
			})
		}
		together = slices.DeleteFunc(together, func(c condition.Comparison) bool { return !comparesNumbers(c) || len(c.Values) > 1 })
		return len(together) > 1 && !someNumberMeets(inputschema.Parse(nil), together...)
	})
}

// implies reports whether the wider condition is sure to hold whenever the narrower one does.
func implies(narrower, wider *condition.Condition) bool {
	if oneLine(narrower.Source) == oneLine(wider.Source) {
		return true
	}
	if !wider.IsOneComparison() || !comparesNumbers(wider.Comparisons()[0]) {
		return false
	}
	outer := wider.Comparisons()[0]
	return slices.ContainsFunc(necessaryOn(narrower, outer.Path), func(inner condition.Comparison) bool {
		const mostValues = 20
		if !comparesNumbers(inner) || len(inner.Values)+len(outer.Values) > mostValues {
			return false
		}
		return !slices.ContainsFunc(nearby(numbersIn([]condition.Comparison{inner, outer})), func(number decimal.Decimal) bool {
			return numberMeets(number, inner) && !numberMeets(number, outer)
		})
	})
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// notANumber says why a schema's argument cannot be added up, or returns "".
func notANumber(path condition.Path, schema *inputschema.Schema) string {
	if found := schema.CheckAt(path, document.NewNumber("1")); len(found) > 0 && found[0].Keyword == "type" {
		return fmt.Sprintf("%s %s", path, found[0].Message)
	}
	return ""
}
