package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
	"toolgate/proxy/policy/inputschema"
	"toolgate/proxy/risk"
)

// Operator is a comparison that the condition builder offers.
type Operator struct {
	Name       string // for BuildCondition
	Label      string // for people: "is more than"
	TakesValue bool
	// Language is set for a comparison that parses the argument as SQL or as a command line.
	Language string

	types    string // the schema types that it suits; "" is all
	template string // CEL, with PATH and VALUE to fill in
	list     bool
}

func operators() []Operator {
	const scalars, numbers, text = "string integer number boolean", "integer number", "string"
	return []Operator{
		{Name: "eq", Label: "is", types: scalars, template: "PATH == VALUE"},
		{Name: "neq", Label: "is not", types: scalars, template: "PATH != VALUE"},
		{Name: "gt", Label: "is more than", types: numbers, template: "PATH > VALUE"},
		{Name: "gte", Label: "is at least", types: numbers, template: "PATH >= VALUE"},
		{Name: "lt", Label: "is less than", types: numbers, template: "PATH < VALUE"},
		{Name: "lte", Label: "is at most", types: numbers, template: "PATH <= VALUE"},
		{Name: "in", Label: "is one of", types: text + " " + numbers, template: "PATH in VALUE", list: true},
		{Name: "not_in", Label: "is none of", types: text + " " + numbers, template: "!(PATH in VALUE)", list: true},
		{Name: "contains", Label: "contains", types: text, template: "PATH.contains(VALUE)"},
		{Name: "starts_with", Label: "starts with", types: text, template: "PATH.startsWith(VALUE)"},
		{Name: "ends_with", Label: "ends with", types: text, template: "PATH.endsWith(VALUE)"},
		{Name: "matches", Label: "matches the regular expression", types: text, template: "PATH.matches(VALUE)"},
		{Name: "inside_folder", Label: "is a path inside", types: text, template: "inFolder(PATH, VALUE)"},
		{Name: "outside_folder", Label: "is a path outside", types: text, template: "!inFolder(PATH, VALUE)"},
		{Name: "url_outside", Label: "is a URL outside the domain", types: text, template: "!inDomain(urlHost(PATH), VALUE)"},
		{
			Name:     "email_outside",
			Label:    "is an email address outside the domain",
			types:    text,
			template: "!inDomain(emailDomain(PATH), VALUE)",
		},
		{Name: "includes", Label: "includes", types: "array", template: "PATH.exists(item, string(item) == VALUE)"},
		{Name: "more_items", Label: "has more items than", types: "array", template: "size(PATH) > VALUE"},
		{Name: "given", Label: "is given", template: "given(PATH)"},
		{Name: "missing", Label: "is missing", template: "!given(PATH)"},
	}
}

// Operators lists the comparisons that suit an Argument's Type; all of them for "".
func Operators(schemaType string) []Operator {
	var suited []Operator
	for _, op := range append(operators(), programOperators()...) {
		op.TakesValue = strings.Contains(op.template, "VALUE")
		if op.types == "" || schemaType == "" || slices.Contains(strings.Fields(op.types), schemaType) {
			suited = append(suited, op)
		}
	}
	return suited
}

// BuildCondition writes CEL from a form's fields. The value is read as the
// argument's type, and as a list parted by commas for in and not_in. Where an
// optional argument is missing, "is not", "is none of" and the "outside" tests
// hold and the others do not; a missing required one denies the call.
func BuildCondition(argument Argument, operator, value string) (string, error) {
	path, err := condition.ParsePath(argument.Path)
	if err != nil {
		return "", err
	}
	suited := Operators(argument.Type)
	i := slices.IndexFunc(suited, func(op Operator) bool { return op.Name == operator })
	if i < 0 {
		return "", fmt.Errorf("the operator %q does not apply to %s", operator, path)
	}
	op := suited[i]
	literal := ""
	if op.TakesValue {
		if literal, err = op.literal(argument.Type, value); err != nil {
			return "", err
		}
	}
	template := op.template
	switch negative := strings.Contains(template, "!"); {
	case argument.Required || !op.TakesValue && op.Language == "":
	case negative:
		template = "!given(PATH) || " + template
	default:
		template = "given(PATH) && " + template
	}
	source := strings.NewReplacer("PATH", path.String(), "VALUE", literal).Replace(template)
	if _, err := condition.Compile(source, condition.Tool); err != nil {
		return "", err
	}
	return source, nil
}

// BuildToolCondition is BuildCondition for an argument of a tool. It refuses a value that the tool's schema
// makes impossible, and takes an argument that the schema lacks as optional and of any type.
func BuildToolCondition(tool Tool, argumentPath, operator, value string) (string, error) {
	argument := Argument{Path: argumentPath}
	for _, described := range Arguments(tool.InputSchema) {
		if described.Path == argumentPath {
			argument = described
		}
	}
	source, err := BuildCondition(argument, operator, value)
	if err != nil {
		return "", err
	}
	test, err := condition.Compile(source, condition.Tool)
	if err != nil {
		return "", err
	}
	path, err := condition.ParsePath(argumentPath)
	if err != nil {
		return "", err
	}
	schema := inputschema.Parse(tool.InputSchema)
	if why := cmp.Or(firstImpossibility(test, schema), listImpossibility(schema, path, operator, value)); why != "" {
		return "", fmt.Errorf("by the tool's schema, %s", why)
	}
	return source, nil
}

// listImpossibility is impossibility for the comparisons that look into a list.
func listImpossibility(schema *inputschema.Schema, path condition.Path, operator, value string) string {
	const longestTried = 1000
	switch operator {
	case "includes":
		// The comparison goes by how an item is printed, so the item may be of another type than text.
		found := schema.CheckAt(path, document.NewList(document.NewString(value)))
		if item, err := document.ParseJSON(value); err == nil && len(found) > 0 && item.Kind != document.String {
			found = schema.CheckAt(path, document.NewList(item))
		}
		if len(found) > 0 && len(found[0].Path) > len(path) {
			return fmt.Sprintf("each item of %s %s, so none is %q", path, found[0].Message, value)
		}
	case "more_items":
		count, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil || count < 0 {
			return fmt.Sprintf("%s never has %s items", path, value)
		}
		list := document.NewList(slices.Repeat([]*document.Node{{}}, min(count, longestTried)+1)...)
		if found := schema.CheckAt(path, list); len(found) > 0 && found[0].Keyword == "maxItems" {
			return fmt.Sprintf("%s %s", path, found[0].Message)
		}
	}
	return ""
}

func (op Operator) literal(schemaType, value string) (string, error) {
	switch {
	case op.Name == "more_items":
		schemaType = "integer"
	case op.types == "string" || op.types == "array":
		schemaType = "string"
		if op.Language == risk.LanguageSQL {
			value = strings.ToLower(value) // as sql() gives names
		}
		if value == "" {
			return "", errors.New("enter a value to compare with")
		}
	case schemaType == "" && !strings.Contains(op.types, "string"):
		schemaType = "number"
	}
	if !op.list {
		return typedLiteral(schemaType, value)
	}
	var items []string
	for item := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == '\n' }) {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		literal, err := typedLiteral(schemaType, item)
		if err != nil {
			return "", err
		}
		items = append(items, literal)
	}
	if len(items) == 0 {
		return "", errors.New("enter the values, separated by commas")
	}
	return "[" + strings.Join(items, ", ") + "]", nil
}

// typedLiteral goes by the value's look where the schema gives no type.
func typedLiteral(schemaType, value string) (string, error) {
	word := strings.ToLower(strings.TrimSpace(value))
	number, err := condition.ParseDecimal(word)
	switch {
	case schemaType == "string":
		return strconv.Quote(value), nil
	case (schemaType == "boolean" || schemaType == "") && (word == "true" || word == "false"):
		return word, nil
	case schemaType == "boolean":
		return "", fmt.Errorf("the value must be true or false, not %q", value)
	case err != nil && schemaType == "":
		return strconv.Quote(value), nil
	case err != nil:
		return "", fmt.Errorf("the value must be a number in plain digits, not %q", value)
	case schemaType == "integer" && !number.IsInteger():
		return "", fmt.Errorf("the value must be a whole number, not %q", value)
	default:
		return number.String(), nil
	}
}
