package policy

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
	"toolgate/proxy/policy/inputschema"
)

const (
	maxSchemaDepth = 6
	maxArguments   = 500
	maxSchemaSteps = 10_000 // references can make a small schema describe a vast tree
)

// Argument is a value that a condition can read, as a tool's schema describes it.
type Argument struct {
	Path        string // such as args.address.city
	Type        string // string, integer, number, boolean, array or object; "" if the schema is not clear
	Description string
	Required    bool
	Enum        []string
}

// Arguments lists what an input schema describes, nested objects included, in
// its own order. A schema that cannot be read describes nothing.
func Arguments(inputSchema []byte) []Argument {
	var arguments []Argument
	var walk func(s *shape, path condition.Path, required bool)
	walk = func(s *shape, path condition.Path, required bool) {
		for _, name := range s.names {
			if len(arguments) == maxArguments {
				return
			}
			child := s.properties[name]
			at := append(slices.Clip(path), name)
			needed := required && slices.Contains(s.required, name)
			arguments = append(arguments, Argument{at.String(), child.typeName(), child.description, needed, child.enum})
			walk(child, at, needed)
		}
	}
	walk(readShape(inputSchema), nil, true)
	return arguments
}

// shape is a JSON Schema with its references and alternatives folded in. It is
// read leniently and in order, since servers' schemas are often not valid.
type shape struct {
	types, enum, required, names []string
	description                  string
	properties                   map[string]*shape
}

type shapeReader struct {
	root  *document.Node
	steps int
}

func readShape(schema []byte) *shape {
	s := &shape{}
	if root, err := document.ParseJSON(string(schema)); err == nil {
		(&shapeReader{root: root}).fold(s, root, 0, true)
	}
	return s
}

func (r *shapeReader) fold(s *shape, n *document.Node, depth int, certain bool) {
	r.steps++
	if n == nil || n.Kind != document.Map || depth > maxSchemaDepth || r.steps > maxSchemaSteps {
		return
	}
	s.types = append(s.types, scalarTexts(n.Get("type"))...)
	s.enum = slices.Concat(s.enum, scalarTexts(n.Get("enum")), scalarTexts(n.Get("const")))
	s.description = cmp.Or(s.description, strings.Join(scalarTexts(n.Get("description")), " "))
	if certain {
		s.required = append(s.required, scalarTexts(n.Get("required"))...)
	}
	if properties := n.Get("properties"); properties != nil {
		for _, field := range properties.Fields {
			r.fold(s.property(field.Key.Text), field.Value, depth+1, true)
		}
	}
	if ref := n.Get("$ref"); ref != nil {
		r.fold(s, inputschema.Resolve(r.root, ref.Text), depth+1, certain)
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		for _, branch := range n.Get(key).Elements() {
			r.fold(s, branch, depth, certain && key == "allOf")
		}
	}
}

func scalarTexts(n *document.Node) (texts []string) {
	for _, item := range n.Elements() {
		if item.IsScalar() {
			texts = append(texts, item.Text)
		}
	}
	return texts
}

func (s *shape) property(name string) *shape {
	if s.properties == nil {
		s.properties = map[string]*shape{}
	}
	if s.properties[name] == nil {
		s.names = append(s.names, name)
		s.properties[name] = &shape{}
	}
	return s.properties[name]
}

func (s *shape) typeName() string {
	types := slices.Compact(slices.Sorted(slices.Values(s.types)))
	types = slices.DeleteFunc(types, func(name string) bool { return name == "null" })
	switch {
	case len(types) == 1:
		return types[0]
	case slices.Equal(types, []string{"integer", "number"}):
		return "number"
	default:
		return ""
	}
}

func (s *shape) isScalar() bool {
	return slices.Contains([]string{"string", "integer", "number", "boolean"}, s.typeName())
}

// lacks reports whether a path's last key is missing from an object whose keys
// the schema lists, and returns those keys.
func (s *shape) lacks(path condition.Path) (siblings []string, lacks bool) {
	for _, key := range path[:len(path)-1] {
		s = s.properties[key]
		if s == nil || len(s.names) == 0 && !s.isScalar() {
			return nil, false // a condition's shorter path is reported instead
		}
	}
	if len(s.names) == 0 && len(s.types) == 0 || s.properties[path[len(path)-1]] != nil {
		return nil, false
	}
	return slices.Sorted(slices.Values(s.names)), true
}

// schemaCache goes by the schema's text, since tools of different servers may share a name.
type schemaCache map[string]*readSchema

type readSchema struct {
	shape  *shape
	values *inputschema.Schema
}

func (c schemaCache) of(tool Tool) *readSchema {
	found := c[string(tool.InputSchema)]
	if found == nil {
		found = &readSchema{shape: readShape(tool.InputSchema), values: inputschema.Parse(tool.InputSchema)}
		c[string(tool.InputSchema)] = found
	}
	return found
}
