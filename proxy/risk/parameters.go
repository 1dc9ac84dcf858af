package risk

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Parameter is one top-level argument of a tool.
type Parameter struct {
	Name        string   `json:"name"`
	Type        string   `json:"type"`
	Description string   `json:"description"`
	Required    bool     `json:"required"`
	Enum        []string `json:"enum,omitempty"`
}

const (
	// maxSchemaDepth stops references that loop.
	maxSchemaDepth = 6
	// maxSchemaWork bounds the bytes that are read again through references
	// and alternatives, which a schema can make exponential.
	maxSchemaWork = 4 << 20
)

// Parameters lists the tool's arguments in the schema's order. Arguments of
// alternative shapes (oneOf, anyOf) are merged, and none of those is required.
func (d Definition) Parameters() []Parameter {
	return readSchema(d.InputSchema).parameters
}

// schema is an input schema, flattened.
type schema struct {
	parameters []Parameter
	// nested holds the members of arguments that are objects or lists of them.
	nested []Parameter
}

type schemaReader struct {
	schema
	definitions map[string]jsontext.Value
	position    map[string]int
	required    map[string]bool
	work        int
}

func readSchema(root jsontext.Value) schema {
	if len(root) == 0 {
		return schema{}
	}
	r := schemaReader{
		definitions: map[string]jsontext.Value{},
		position:    map[string]int{},
		required:    map[string]bool{},
		work:        maxSchemaWork + 4*len(root),
	}
	for key, group := range members(root) {
		if key == "$defs" || key == "definitions" {
			for name, value := range members(group) {
				r.definitions["#/"+key+"/"+name] = value
			}
		}
	}
	r.readObject(root, true, 0)
	for i, p := range r.parameters {
		r.parameters[i].Required = p.Required || r.required[p.Name]
	}
	return r.schema
}

func (r *schemaReader) spendBudget(node jsontext.Value, depth int) bool {
	if depth > maxSchemaDepth || len(node) > r.work {
		return false
	}
	r.work -= len(node)
	return true
}

// readObject collects the arguments of one shape. binding says whether every
// call must have that shape.
func (r *schemaReader) readObject(node jsontext.Value, binding bool, depth int) {
	if !r.spendBudget(node, depth) {
		return
	}
	for key, value := range members(node) {
		switch key {
		case "properties":
			for name, property := range members(value) {
				at, seen := r.position[name]
				if !seen {
					at = len(r.parameters)
					r.position[name] = at
					r.parameters = append(r.parameters, Parameter{Name: name})
				}
				r.describe(&r.parameters[at], property, depth)
			}
		case "required":
			for _, name := range elements(value) {
				r.required[scalarText(name)] = r.required[scalarText(name)] || binding
			}
		case "$ref":
			r.readObject(r.definitions[scalarText(value)], binding, depth+1)
		case "allOf", "anyOf", "oneOf":
			for _, shape := range elements(value) {
				r.readObject(shape, binding && key == "allOf", depth+1)
			}
		}
	}
}

func (r *schemaReader) describe(p *Parameter, node jsontext.Value, depth int) {
	if !r.spendBudget(node, depth) {
		return
	}
	var item Parameter
	for key, value := range members(node) {
		switch key {
		case "type":
			for name := range strings.SplitSeq(proseOf(value), "\n") {
				p.addType(name)
			}
		case "description":
			p.Description = cmp.Or(p.Description, proseOf(value))
		case "required":
			p.Required = p.Required || value.Kind() == 't'
		case "const":
			p.Enum = append(p.Enum, scalarText(value))
		case "enum":
			for _, choice := range elements(value) {
				p.Enum = append(p.Enum, scalarText(choice))
			}
		case "items":
			item.Name = p.Name
			r.describe(&item, value, depth+1)
		case "properties":
			for name, property := range members(value) {
				member := Parameter{Name: name}
				r.describe(&member, property, depth+1)
				r.nested = append(r.nested, member)
			}
		case "$ref":
			r.describe(p, r.definitions[scalarText(value)], depth+1)
		case "allOf", "anyOf", "oneOf":
			for _, shape := range elements(value) {
				r.describe(p, shape, depth+1)
			}
		}
	}
	if p.Type == "array" && item.Type != "" {
		p.Type = "array of " + item.Type
	}
	p.Enum = append(p.Enum, item.Enum...)
}

// addType joins alternatives as "string or null".
func (p *Parameter) addType(name string) {
	const longest = 120
	switch {
	case p.Type == "":
		p.Type = name
	case name != "" && len(p.Type) < longest && !slices.Contains(strings.Split(p.Type, " or "), name):
		p.Type += " or " + name
	}
}
