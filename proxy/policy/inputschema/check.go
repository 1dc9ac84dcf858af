package inputschema

import (
	"fmt"
	"slices"
	"strconv"

	"toolgate/proxy/policy/document"
)

// checker stands at one place in a value.
type checker struct {
	*Schema
	// partial says that the value is only a part of a call, so nothing counts as missing.
	partial bool
	path    []string
	depth   int
}

func (c checker) run(value *document.Node) []Violation {
	found := c.check(c.root, value)
	if c.steps < 0 {
		return nil
	}
	return found
}

func (c checker) below(key string) checker {
	c.path = append(slices.Clip(c.path), key)
	return c
}

func (c checker) violation(keyword, format string, args ...any) []Violation {
	return []Violation{{Path: c.path, Keyword: keyword, Message: fmt.Sprintf(format, args...)}}
}

func (c checker) check(schema, value *document.Node) []Violation {
	c.depth++
	c.steps--
	switch {
	case schema == nil || c.steps < 0 || c.depth > maxDepth:
		return nil
	case schema.Kind == document.Bool && schema.Text == "false":
		return c.violation("false", "is not expected here")
	case schema.Kind != document.Map || value.Kind == document.Null && isTrue(schema.Get("nullable")):
		return nil
	}
	c.steps -= len(schema.Fields)
	if found := c.checkType(schema, value); found != nil {
		return found
	}
	if found := c.checkEnum(schema, value); found != nil {
		return found
	}
	found := c.checkByKind(schema, value)
	if ref := schema.Get("$ref"); ref != nil {
		found = append(found, c.check(Resolve(c.root, ref.Text), value)...)
	}
	for _, branch := range schema.Get("allOf").Elements() {
		found = append(found, c.check(branch, value)...)
	}
	// Servers often write oneOf for alternatives that overlap, so it is read as anyOf.
	for _, keyword := range []string{"anyOf", "oneOf"} {
		found = append(found, c.checkAlternatives(schema.Get(keyword).Elements(), value)...)
	}
	return found
}

func (c checker) checkByKind(schema, value *document.Node) []Violation {
	switch value.Kind {
	case document.Number:
		return c.checkNumber(schema, value)
	case document.String:
		return c.checkText(schema, value.Text)
	case document.List:
		return c.checkList(schema, value)
	case document.Map:
		return c.checkObject(schema, value)
	default:
		return nil
	}
}

// checkAlternatives explains a failure by the one alternative of the value's type, if there is just one.
func (c checker) checkAlternatives(branches []*document.Node, value *document.Node) []Violation {
	var first []Violation
	var ofItsType [][]Violation
	for _, branch := range branches {
		found := c.check(branch, value)
		if len(found) == 0 {
			return nil
		}
		if first == nil {
			first = found
		}
		if found[0].Keyword != "type" || len(found[0].Path) != len(c.path) {
			ofItsType = append(ofItsType, found)
		}
	}
	switch len(ofItsType) {
	case 0:
		return first
	case 1:
		return ofItsType[0]
	}
	return c.violation("anyOf", "must have one of the forms that the schema lists")
}

func (c checker) checkList(schema, list *document.Node) []Violation {
	var found []Violation
	if !c.partial {
		found = c.checkSize(schema, "minItems", "maxItems", len(list.Items), "item")
	} else if most, ok := countOf(schema.Get("maxItems")); ok && len(list.Items) > most {
		found = c.violation("maxItems", "must have at most %s", counted(most, "item"))
	}
	leading := schema.Get("prefixItems").Elements()
	rest := schema.Get("items")
	if rest != nil && rest.Kind == document.List {
		leading = rest.Items
		rest = schema.Get("additionalItems")
	}
	for i, item := range list.Items {
		itemSchema := rest
		if i < len(leading) {
			itemSchema = leading[i]
		}
		found = append(found, c.below(strconv.Itoa(i)).check(itemSchema, item)...)
	}
	if isTrue(schema.Get("uniqueItems")) && !c.partial && hasDuplicates(list.Items) {
		found = append(found, c.violation("uniqueItems", "must not have the same item twice")...)
	}
	return found
}

func hasDuplicates(items []*document.Node) bool {
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		seen[item.JSON()] = true
	}
	return len(seen) < len(items)
}

func (c checker) checkObject(schema, object *document.Node) []Violation {
	var found []Violation
	for _, name := range schema.Get("required").Elements() {
		c.steps--
		if !c.partial && name.Kind == document.String && object.Get(name.Text) == nil {
			found = append(found, c.below(name.Text).violation("required", "is required")...)
		}
	}
	for _, field := range object.Fields {
		property := schema.Get("properties", field.Key.Text)
		if property == nil && schema.Get("patternProperties") == nil {
			property = schema.Get("additionalProperties")
		}
		found = append(found, c.below(field.Key.Text).check(property, field.Value)...)
	}
	return found
}

func isTrue(n *document.Node) bool { return n != nil && n.Kind == document.Bool && n.Text == "true" }
