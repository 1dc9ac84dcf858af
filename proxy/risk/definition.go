package risk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Definition is a tool as its server describes it.
type Definition struct {
	Name        string
	Title       string
	Description string
	InputSchema jsontext.Value
	Annotations Annotations
	// Raw is the whole definition as sent.
	Raw jsontext.Value
}

// Annotations are a server's own claims about a tool. Nil means not stated.
type Annotations struct {
	Title           string `json:"title,omitempty"`
	ReadOnlyHint    *bool  `json:"readOnlyHint,omitempty"`
	DestructiveHint *bool  `json:"destructiveHint,omitempty"`
	IdempotentHint  *bool  `json:"idempotentHint,omitempty"`
	OpenWorldHint   *bool  `json:"openWorldHint,omitempty"`
}

// ParseDefinition reads one tool. It needs only a name that is a string, and
// makes what it can of other fields with odd types. The result shares no
// memory with raw.
func ParseDefinition(raw []byte) (Definition, error) {
	raw = bytes.Clone(bytes.TrimSpace(raw))
	dec := lenientDecoder(raw)
	if err := dec.SkipValue(); err != nil {
		return Definition{}, fmt.Errorf("the tool is not valid JSON: %w", err)
	}
	if _, err := dec.ReadToken(); !errors.Is(err, io.EOF) {
		return Definition{}, errors.New("more text follows the tool's definition")
	}
	def := Definition{Raw: raw}
	if def.Raw.Kind() != '{' {
		return Definition{}, fmt.Errorf("a tool must be a JSON object, not %s", kindName(def.Raw))
	}

	fields := fieldsOf(def.Raw)
	name := fields.get("name")
	switch {
	case name == nil:
		return Definition{}, errors.New(`the tool has no "name"`)
	case name.Kind() != '"':
		return Definition{}, fmt.Errorf(`the tool's "name" must be a string, not %s`, kindName(name))
	}
	def.Name = scalarText(name)
	if strings.TrimSpace(def.Name) == "" {
		return Definition{}, errors.New(`the tool's "name" is empty`)
	}
	def.Title = proseOf(fields.get("title"))
	def.Description = proseOf(fields.get("description"))
	def.InputSchema = schemaOf(fields.get("inputSchema"))
	if def.InputSchema == nil {
		def.InputSchema = schemaOf(fields.get("parameters"))
	}

	hints := fieldsOf(fields.get("annotations"))
	def.Annotations = Annotations{
		Title:           proseOf(hints.get("title")),
		ReadOnlyHint:    flagOf(hints.get("readOnlyHint")),
		DestructiveHint: flagOf(hints.get("destructiveHint")),
		IdempotentHint:  flagOf(hints.get("idempotentHint")),
		OpenWorldHint:   flagOf(hints.get("openWorldHint")),
	}
	return def, nil
}

// schemaOf accepts a schema as an object, or as a string that holds one.
func schemaOf(v jsontext.Value) jsontext.Value {
	if v.Kind() == '"' {
		v = jsontext.Value(scalarText(v))
		if !v.IsValid() {
			return nil
		}
	}
	if v.Kind() != '{' {
		return nil
	}
	return v
}

type field struct {
	name  string
	value jsontext.Value
}

type fields []field

func fieldsOf(object jsontext.Value) fields {
	var all fields
	for name, value := range members(object) {
		all = append(all, field{name, value})
	}
	return all
}

// get finds a field by its name in the protocol, or failing that by another
// spelling such as input_schema. The last of a repeated name wins, as it does
// in most clients.
func (all fields) get(name string) jsontext.Value {
	var exact, loose jsontext.Value
	for _, f := range all {
		if f.name == name {
			exact = f.value
		} else if len(f.name) >= len(name) && strings.EqualFold(strings.Map(dropSeparator, f.name), name) {
			loose = f.value
		}
	}
	if exact != nil {
		return exact
	}
	return loose
}

func dropSeparator(r rune) rune {
	if r == '_' || r == '-' || r == ' ' {
		return -1
	}
	return r
}

func kindName(v jsontext.Value) string {
	switch v.Kind() {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case '"':
		return "a string"
	case '0':
		return "a number"
	}
	return string(v)
}
