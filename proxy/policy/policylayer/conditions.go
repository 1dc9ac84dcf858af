package policylayer

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
)

// allHold writes CEL that is true when every condition is.
func (c *converter) allHold(conditions []*document.Node) (string, bool) {
	before := len(c.Problems)
	var tests []string
	for _, n := range conditions {
		if !c.isCondition(n) {
			continue
		}
		if path, ok := c.path(n.Get("path")); ok {
			c.noticeOnce(n, "a call is now denied when an argument that a condition reads has the wrong type or is spelled in another case")
			tests = append(tests, c.comparison(path.String(), n.Get("op"), n.Get("value")))
		}
	}
	return strings.Join(tests, " && "), len(c.Problems) == before
}

func (c *converter) isCondition(n *document.Node) bool {
	const what = "a condition"
	return c.Keys(n, what, "path", "op", "value") && c.Require(n, what, "path", "op", "value")
}

func (c *converter) path(n *document.Node) (condition.Path, bool) {
	steps := strings.Split(strings.TrimSpace(n.Text), ".")
	if len(steps) < 2 || steps[0] != "args" || slices.Contains(steps, "") {
		c.Problem(n, "a path must lead into the arguments, as args.amount does; %s cannot be converted", n.Describe())
		return nil, false
	}
	return steps[1:], true
}

// comparison keeps Intercept's meaning: a missing or null argument fails every
// operator but exists, and equality is that of printed forms.
func (c *converter) comparison(path string, op, value *document.Node) string {
	given := "given(" + path + ")"
	signs := map[string]string{"eq": "==", "neq": "!=", "lt": "<", "lte": "<=", "gt": ">", "gte": ">="}
	switch word := c.Word(op, "op", "eq", "neq", "in", "not_in", "lt", "lte", "gt", "gte", "regex", "contains", "exists"); word {
	case "eq", "neq":
		return fmt.Sprintf("%s && string(%s) %s %s", given, path, signs[word], c.printed(value))
	case "in", "not_in":
		if value.Kind != document.List {
			c.Problem(value, "%s takes a list, not %s", word, value.Describe())
		}
		items := make([]string, len(value.Items))
		for i, item := range value.Items {
			items[i] = c.printed(item)
		}
		test := fmt.Sprintf("string(%s) in [%s]", path, strings.Join(items, ", "))
		if word == "not_in" {
			test = "!(" + test + ")"
		}
		return given + " && " + test
	case "lt", "lte", "gt", "gte":
		return fmt.Sprintf("%s && %s %s %s", given, path, signs[word], c.number(value))
	case "regex":
		return fmt.Sprintf("%s && %s.matches(%s)", given, path, strconv.Quote(c.scalar(value)))
	case "contains":
		return fmt.Sprintf(
			"%[1]s && (type(%[2]s) == list ? %[2]s.exists(item, string(item) == %[3]s) : %[2]s.contains(%[3]s))",
			given,
			path,
			c.printed(value),
		)
	case "exists":
		if c.Word(value, "the value for exists", "true", "false") == "false" {
			return "!" + given
		}
	}
	return given
}

func (c *converter) scalar(value *document.Node) string {
	if !value.IsScalar() {
		c.Problem(value, "only text, a number or a boolean can be converted here, not %s", value.Describe())
	}
	return value.Text
}

func (c *converter) printed(value *document.Node) string {
	if value.Kind != document.Number {
		return strconv.Quote(c.scalar(value))
	}
	number := c.number(value)
	if strings.Contains(number, ".") {
		return "string(" + number + ")"
	}
	return strconv.Quote(number)
}

func (c *converter) number(value *document.Node) string {
	number, err := condition.ParseDecimal(strings.TrimSpace(value.Text))
	if err != nil {
		c.Problem(value, "the value must be a number, not %s", value.Describe())
	}
	return number.String()
}
