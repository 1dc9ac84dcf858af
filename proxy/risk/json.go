package risk

import (
	"bytes"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// lenientDecoder accepts what clients accept. A definition that a model will
// read must be judged, however untidy it is.
func lenientDecoder(data []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// members yields an object's members in order, and nothing for another value.
// The values are slices of v.
func members(v jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		if v.Kind() != '{' {
			return
		}
		dec := lenientDecoder(v)
		if _, err := dec.ReadToken(); err != nil {
			return
		}
		for dec.PeekKind() == '"' {
			token, err := dec.ReadToken()
			if err != nil {
				return
			}
			name := token.String()
			value, err := nextValue(dec, v)
			if err != nil || !yield(name, value) {
				return
			}
		}
	}
}

// elements yields an array's elements with their offsets in v, and nothing for
// another value.
func elements(v jsontext.Value) iter.Seq2[int, jsontext.Value] {
	return func(yield func(int, jsontext.Value) bool) {
		if v.Kind() != '[' {
			return
		}
		dec := lenientDecoder(v)
		if _, err := dec.ReadToken(); err != nil {
			return
		}
		for dec.PeekKind() != ']' {
			value, err := nextValue(dec, v)
			if err != nil || !yield(int(dec.InputOffset())-len(value), value) {
				return
			}
		}
	}
}

// nextValue reads a value as a slice of the decoder's input, so that it
// outlives the next read.
func nextValue(dec *jsontext.Decoder, input []byte) (jsontext.Value, error) {
	value, err := dec.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(dec.InputOffset())
	return input[end-len(value) : end], nil
}

// allStrings yields every key and string in v, at any depth.
func allStrings(v jsontext.Value) iter.Seq[string] {
	return func(yield func(string) bool) {
		dec := lenientDecoder(v)
		for {
			token, err := dec.ReadToken()
			if err != nil || token.Kind() == '"' && !yield(token.String()) {
				return
			}
		}
	}
}

// scalarText returns a string's content, or another value's JSON.
func scalarText(v jsontext.Value) string {
	if v.Kind() != '"' {
		return string(v)
	}
	// On invalid UTF-8 the text comes back with replacement characters.
	text, _ := jsontext.AppendUnquote(nil, v)
	return string(text)
}

// proseOf reads a field that should be a string. Some servers send a list of
// lines or a map of languages.
func proseOf(v jsontext.Value) string {
	var parts []string
	switch v.Kind() {
	case '"':
		return scalarText(v)
	case '[':
		for _, line := range elements(v) {
			if line.Kind() == '"' {
				parts = append(parts, scalarText(line))
			}
		}
	case '{':
		for _, text := range members(v) {
			if text.Kind() == '"' {
				parts = append(parts, scalarText(text))
			}
		}
	}
	return strings.Join(parts, "\n")
}

// flagOf reads true or false, quoted or not, and returns nil for anything else.
func flagOf(v jsontext.Value) *bool {
	switch strings.ToLower(strings.TrimSpace(scalarText(v))) {
	case "true":
		return new(true)
	case "false":
		return new(false)
	}
	return nil
}
