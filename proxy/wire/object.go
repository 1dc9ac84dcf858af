// Package wire reads and writes MCP's JSON-RPC messages, server-sent events and
// mirrored headers. It does no I/O of its own and knows nothing of teams or
// policies. Values stay the bytes that came in, so nothing is rounded or lost.
package wire

import (
	"bytes"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is raw JSON. It usually aliases the message that it was read from.
type Value = jsontext.Value

// Member is one name and value of an Object.
type Member struct {
	Name  string
	Value Value
}

// Object is a JSON object split one level deep, in its original order.
type Object []Member

type splitter struct {
	source  bytes.Buffer
	decoder jsontext.Decoder
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

// split calls visit for each member or element of raw, which must be one value
// of the wanted kind. It checks grammar only; strictness is the caller's choice.
func split(raw []byte, want jsontext.Kind, visit func(name string, value Value)) bool {
	s := splitters.Get().(*splitter)
	defer func() {
		s.source = bytes.Buffer{}
		s.decoder.Reset(&s.source)
		splitters.Put(s)
	}()
	// The decoder reads a bytes.Buffer in place, so values are never copied.
	s.source = *bytes.NewBuffer(raw)
	d := &s.decoder
	d.Reset(&s.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, err := d.ReadToken(); err != nil || open.Kind() != want {
		return false
	}
	for d.PeekKind() != '}' && d.PeekKind() != ']' {
		var name string
		if want == '{' {
			token, err := d.ReadToken()
			if err != nil {
				return false
			}
			name = token.String()
		}
		value, err := d.ReadValue()
		if err != nil {
			return false
		}
		end := int(d.InputOffset())
		visit(name, raw[end-len(value):end:end])
	}
	if _, err := d.ReadToken(); err != nil {
		return false
	}
	return len(bytes.Trim(raw[d.InputOffset():], " \t\r\n")) == 0
}

// MaxWidth bounds the keys of an object, and the elements of a server's list. Splitting takes
// many times the memory of tiny values, so the size of a message alone does not bound that.
const MaxWidth = 100_000

// IsCrowded reports whether raw may hold more than MaxWidth values, at any depth.
func IsCrowded(raw []byte) bool {
	return len(raw) > MaxWidth && bytes.Count(raw, []byte(",")) >= MaxWidth
}

// AsObject splits raw. It returns nil for anything that is not one JSON object of at most MaxWidth keys.
func AsObject(raw []byte) Object {
	if Value(raw).Kind() != '{' {
		return nil
	}
	object := make(Object, 0, 4)
	collect := func(name string, value Value) {
		if len(object) <= MaxWidth {
			object = append(object, Member{name, value})
		}
	}
	if !split(raw, '{', collect) || len(object) > MaxWidth {
		return nil
	}
	return object
}

// AsArray splits raw. It returns nil for anything that is not one JSON array.
func AsArray(raw []byte) []Value { return FirstElements(raw, len(raw)) }

// FirstElements is AsArray for at most limit elements.
func FirstElements(raw []byte, limit int) []Value {
	if Value(raw).Kind() != '[' {
		return nil
	}
	elements := []Value{}
	collect := func(_ string, value Value) {
		if len(elements) < limit {
			elements = append(elements, value)
		}
	}
	if !split(raw, '[', collect) {
		return nil
	}
	return elements
}

// AsString decodes a JSON string.
func AsString(raw Value) (string, bool) {
	if raw.Kind() != '"' {
		return "", false
	}
	var scratch [64]byte
	text, err := jsontext.AppendUnquote(scratch[:0], raw)
	return string(text), err == nil
}

// Get returns the named member's value, or nil.
func (o Object) Get(name string) Value {
	for _, member := range o {
		if member.Name == name {
			return member.Value
		}
	}
	return nil
}

// Has reports whether the named member is present and not null.
func (o Object) Has(name string) bool {
	value := o.Get(name)
	return value != nil && value.Kind() != 'n'
}

// Text returns the named member if it is a string, or "".
func (o Object) Text(name string) string {
	text, _ := AsString(o.Get(name))
	return text
}

// True reports whether the named member is the literal true.
func (o Object) True(name string) bool { return o.Get(name).Kind() == 't' }

// Object returns the named member if it is an object, or nil.
func (o Object) Object(name string) Object { return AsObject(o.Get(name)) }

// With returns a copy in which the named member has the value.
func (o Object) With(name string, value Value) Object {
	changed := slices.Clone(o)
	for i := range changed {
		if changed[i].Name == name {
			changed[i].Value = value
			return changed
		}
	}
	return append(changed, Member{name, value})
}

// Without returns a copy that lacks the named members.
func (o Object) Without(names ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(m Member) bool { return slices.Contains(names, m.Name) })
}

// JSON joins the members again.
func (o Object) JSON() Value {
	size := 2
	for _, member := range o {
		size += len(member.Name) + len(member.Value) + 4
	}
	out := append(make([]byte, 0, size), '{')
	for i, member := range o {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(appendString(out, member.Name), ':')
		out = append(out, member.Value...)
	}
	return append(out, '}')
}

// Array joins values into a JSON array.
func Array(values ...Value) Value {
	out := []byte{'['}
	for i, value := range values {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, value...)
	}
	return append(out, ']')
}

// String encodes text as JSON.
func String(text string) Value { return appendString(nil, text) }

func appendString(out []byte, text string) []byte {
	// The only error is invalid UTF-8, which has then been replaced by U+FFFD.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

// Canonical returns one spelling for values that differ only in key order, space
// or string escapes. Numbers keep their spelling, so none is rounded.
func Canonical(raw Value) (Value, error) {
	return jsontext.AppendFormat(nil, raw, jsontext.ReorderRawObjects(true))
}
