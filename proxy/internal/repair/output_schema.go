package repair

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"toolgate/proxy/wire"
)

// maxSchemaDepth bounds the work of checking one schema.
const maxSchemaDepth = 48

// outputSchema leaves out a schema that a client could not compile. Clients compile all of them when
// they list the tools, and results pass without one, so it is removed if it may be invalid.
func (r *Result) outputSchema() {
	r.dropUnless(object, "outputSchema")
	schema := r.Object.Object("outputSchema")
	if schema == nil {
		return
	}
	// Clients cache schemas by their id, which another server's may share.
	if schema.Get("$id") != nil {
		schema = schema.Without("$id")
		r.Object = r.Object.With("outputSchema", schema.JSON())
	}
	if err := checkSchema(schema.JSON()); err != nil {
		r.note("its outputSchema cannot be compiled (%.120s)", err)
		r.Object = r.Object.Without("outputSchema")
	}
}

// checkSchema checks what is particular to the TypeScript client's validator, and leaves the
// types of keywords and the targets of references to a JSON Schema library.
func checkSchema(value wire.Value) error {
	portable, err := checkKeywords(value, 0)
	if err != nil {
		return err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(portable, &schema); err != nil {
		return errors.New("a keyword has a value of the wrong type")
	}
	schema.Schema = ""
	if _, err := schema.Resolve(nil); err != nil {
		return errors.New("a $ref points nowhere, or a keyword is invalid")
	}
	if hasRefLoop(value) {
		return errors.New("a $ref leads back to itself")
	}
	return nil
}

var (
	typeNames = []string{`"null"`, `"boolean"`, `"object"`, `"array"`, `"number"`, `"integer"`, `"string"`}
	// These keywords hold a schema or a list of them, and a schema for each name.
	schemaKeywords = strings.Fields(`items prefixItems additionalItems unevaluatedItems contains additionalProperties
		unevaluatedProperties propertyNames allOf anyOf oneOf not if then else`)
	schemaMapKeywords = strings.Fields("properties patternProperties dependentSchemas dependencies $defs definitions")
)

// checkKeywords returns the schema with its patterns in Go's syntax.
func checkKeywords(value wire.Value, depth int) (wire.Value, error) {
	if depth > maxSchemaDepth {
		return nil, errors.New("it is nested too deeply")
	}
	if is(value, "n") {
		return nil, errors.New("a schema in it is null")
	}
	if is(value, array) {
		items := wire.AsArray(value)
		for i := range items {
			var err error
			if items[i], err = checkKeywords(items[i], depth+1); err != nil {
				return nil, err
			}
		}
		return wire.Array(items...), nil
	}
	schema := wire.AsObject(value)
	if schema == nil {
		return value, nil
	}
	for i, keyword := range schema {
		var err error
		if schema[i].Value, err = checkKeyword(schema, keyword, depth); err != nil {
			return nil, err
		}
	}
	return schema.JSON(), nil
}

func checkKeyword(schema wire.Object, keyword wire.Member, depth int) (wire.Value, error) {
	name := keyword.Name
	value := keyword.Value
	switch {
	case slices.Contains(schemaKeywords, name):
		return checkKeywords(value, depth+1)
	case slices.Contains(schemaMapKeywords, name) && is(value, object):
		return checkSchemaMap(keyword, depth)
	case name == "pattern":
		pattern, _ := wire.AsString(value)
		converted, err := goPattern(pattern)
		if err != nil || !is(value, text) {
			return nil, errors.New("a pattern is not a regular expression that JavaScript accepts")
		}
		return wire.String(converted), nil
	case isRefused(schema, name, value):
		return nil, fmt.Errorf("its %.30q is not accepted there", name)
	}
	return value, nil
}

func checkSchemaMap(keyword wire.Member, depth int) (wire.Value, error) {
	schemas := wire.AsObject(keyword.Value)
	for i, each := range schemas {
		var err error
		if keyword.Name == "patternProperties" {
			if schemas[i].Name, err = goPattern(each.Name); err != nil {
				return nil, errors.New("a pattern is not a regular expression that JavaScript accepts")
			}
		}
		if schemas[i].Value, err = checkKeywords(each.Value, depth+1); err != nil {
			return nil, err
		}
	}
	return schemas.JSON(), nil
}

func isRefused(schema wire.Object, name string, value wire.Value) bool {
	switch name {
	case "id", "$id", "$async", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$dynamicRef", "$recursiveRef",
		"formatMinimum", "formatMaximum", "formatExclusiveMinimum", "formatExclusiveMaximum":
		return true
	case "type":
		names := wire.AsArray(value)
		if !is(value, array) {
			names = []wire.Value{value}
		}
		return slices.ContainsFunc(names, func(name wire.Value) bool { return !slices.Contains(typeNames, string(name)) })
	case "enum":
		return len(wire.AsArray(value)) == 0
	case "nullable":
		return !is(value, "t") || schema.Get("type") == nil
	case "default", "const", "title", "description", "examples":
		return false
	}
	return is(value, "n")
}
