package finder

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"toolgate/proxy/source/internal/syntax"
)

const (
	maxProperties  = 200
	maxSchemaDepth = 4
)

// Schema is the part of a JSON Schema that classifying needs.
type Schema struct {
	Type        string     `json:"type,omitempty"`
	Description string     `json:"description,omitempty"`
	Enum        []string   `json:"enum,omitempty"`
	Properties  Properties `json:"properties,omitempty"`
	Required    []string   `json:"required,omitempty"`

	optional bool
}

// Property is one member of an object.
type Property struct {
	Name   string
	Schema Schema
}

// Properties keep the source's order.
type Properties []Property

// MarshalJSON writes them as an object.
func (p Properties) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(p))
	for i, property := range p {
		member, err := json.Marshal(map[string]Schema{property.Name: property.Schema})
		if err != nil {
			return nil, err
		}
		members[i] = member[1 : len(member)-1]
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

func (s *Schema) add(name string, property Schema) {
	s.Type = "object"
	taken := slices.ContainsFunc(s.Properties, func(p Property) bool { return p.Name == name })
	if name == "" || taken || len(s.Properties) == maxProperties {
		return
	}
	s.Properties = append(s.Properties, Property{name, property})
	if !property.optional {
		s.Required = append(s.Required, name)
	}
}

func (s *Schema) addAll(other Schema) {
	for _, property := range other.Properties {
		s.add(property.Name, property.Schema)
	}
}

// inputSchema reads a tool's arguments from a JSON Schema, a Zod schema or shape, a model's class, or a call that converts one.
func (e *evaluator) inputSchema(v value) Schema {
	found := e.schema(v, 0)
	return Schema{Type: "object", Properties: found.Properties, Required: found.Required}
}

func (e *evaluator) schema(v value, depth int) Schema {
	defer e.leave()
	if !e.enter() || depth > maxSchemaDepth {
		return Schema{}
	}
	made := e.resolvedSchema(e.resolve(v), depth)
	// The project's own converter may build its result in ways that cannot be followed.
	if call := e.follow(v); depth == 0 && len(made.Properties) == 0 && call.is(syntax.Call) && len(e.results(call)) > 0 {
		return e.schema(call.item(0), depth)
	}
	return made
}

func (e *evaluator) resolvedSchema(v value, depth int) Schema {
	switch {
	case v.is(syntax.Class):
		return e.classSchema(v.Node, depth)
	case v.is(syntax.String):
		return schemaInText(v.Text)
	case v.is(syntax.List):
		return e.listedParameters(v)
	case v.is(syntax.Call):
		return e.calledSchema(v, depth)
	case v.is(syntax.Object) && e.isJSONSchema(v):
		return e.jsonSchema(v, depth)
	}
	return e.shape(v, depth)
}

func (e *evaluator) isJSONSchema(object value) bool {
	return e.resolve(e.first(object, "type")).is(syntax.String) || e.resolve(e.first(object, "properties")).is(syntax.Object) ||
		e.resolve(e.first(object, "description")).is(syntax.String)
}

// shape reads an object whose keys are the arguments' names.
func (e *evaluator) shape(object value, depth int) (made Schema) {
	if object.is(syntax.Call) {
		return e.calledSchema(object, depth)
	}
	for _, each := range e.entries(object) {
		made.add(each.key, e.schema(each.value, depth+1))
	}
	return made
}

func (e *evaluator) texts(list value) (texts []string) {
	for _, each := range e.elements(list) {
		if text, whole := e.text(each); whole && len(texts) < maxProperties {
			texts = append(texts, text)
		}
	}
	return texts
}

func (e *evaluator) jsonSchema(object value, depth int) Schema {
	made := Schema{Description: e.prose(e.first(object, "description")), Enum: e.texts(e.first(object, "enum"))}
	required := e.texts(e.first(object, "required"))
	for _, each := range e.entries(e.resolve(e.first(object, "properties"))) {
		property := e.schema(each.value, depth+1)
		property.optional = !slices.Contains(required, each.key)
		made.add(each.key, property)
	}
	made.Type, _ = e.text(e.first(object, "type"))
	return made
}

// schemaInText reads the names and descriptions of a schema that is written as JSON.
func schemaInText(text string) (made Schema) {
	var parsed struct {
		Properties map[string]struct{ Description string }
		Required   []string
	}
	if json.Unmarshal([]byte(text), &parsed) != nil {
		return made
	}
	for _, name := range slices.Sorted(maps.Keys(parsed.Properties)) {
		made.add(name, Schema{Description: parsed.Properties[name].Description, optional: !slices.Contains(parsed.Required, name)})
	}
	return made
}

var zodTypes = map[string]string{
	"string": "string", "number": "number", "int": "integer", "boolean": "boolean", "array": "array", "record": "object",
	"enum": "string", "nativeenum": "string", "literal": "string",
}

// isZod reports whether a value is a chain of calls that starts at z, or at a library like it.
func (e *evaluator) isZod(v value) bool {
	for range maxDepth {
		if !v.is(syntax.Call) || v.Target.Kind != syntax.Member {
			return false
		}
		if slices.Contains([]string{"z", "zod", "coerce", "Type", "v"}, v.Target.Target.LastName()) {
			return true
		}
		v = e.resolve(v.at(v.Target.Target))
	}
	return false
}

// calledSchema reads a chain such as z.string().optional().describe("…") from its end.
func (e *evaluator) calledSchema(call value, depth int) (made Schema) {
	name := strings.ToLower(call.callee())
	if call.Target.Kind == syntax.Member {
		made = e.schema(call.at(call.Target.Target), depth)
	}
	switch name {
	case "object", "strictobject", "looseobject", "extend", "merge":
		made.Type = "object"
		made.addAll(e.shape(e.resolve(call.item(0)), depth))
	case "describe":
		made.Description = e.prose(call.item(0))
	case "optional", "default", "nullish":
		made.optional = true
	case "enum", "nativeenum":
		made.Enum = e.texts(call.item(0))
	case "partial":
		made.Required = nil
	}
	if made.Type == "" {
		made.Type = zodTypes[name]
	}
	// Anything else that is given a schema converts it, as zodToJsonSchema does.
	if made.Type == "" && len(call.Items) > 0 && name != "describe" && name != "default" {
		converted := e.schema(call.item(0), depth)
		converted.optional = converted.optional || made.optional
		return converted
	}
	return made
}
