package callrisk

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxMembers = 1000
	maxItems   = 1000
	maxKey     = 64
)

type member struct {
	key   string
	value jsontext.Value
}

// object is a JSON object, one level deep. Its values share the call's memory.
type object struct {
	members  []member
	tooLarge bool
}

func readObject(raw []byte) (o object) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if opening, err := decoder.ReadToken(); err != nil || opening.Kind() != '{' {
		return o
	}
	for decoder.PeekKind() == '"' {
		name, err := decoder.ReadToken()
		if err != nil {
			return o
		}
		key := name.String()
		value, err := nextValue(decoder, raw)
		if err != nil {
			return o
		}
		if len(o.members) == maxMembers {
			o.tooLarge = true
			return o
		}
		o.members = append(o.members, member{key, value})
	}
	return o
}

// nextValue returns a part of raw, since the decoder's own result lasts only until its next call.
func nextValue(decoder *jsontext.Decoder, raw []byte) (jsontext.Value, error) {
	value, err := decoder.ReadValue()
	end := int(decoder.InputOffset())
	return raw[max(0, end-len(value)):end], err
}

// all returns the values of a key in any letter case, since some servers match keys loosely.
// exact says that the key is there once, as it is spelt.
func (o object) all(key string) (values []jsontext.Value, exact bool) {
	for _, m := range o.members {
		if strings.EqualFold(m.key, key) {
			values = append(values, m.value)
			exact = m.key == key
		}
	}
	return values, exact && len(values) == 1
}

// at is all for a path into nested objects.
func (o object) at(path []string) (values []jsontext.Value, exact bool) {
	values, exact = o.all(path[0])
	if len(path) == 1 {
		return values, exact
	}
	var nested []jsontext.Value
	for _, value := range values {
		found, sure := readObject(value).at(path[1:])
		nested = append(nested, found...)
		exact = exact && sure
	}
	return nested, exact
}

// texts returns a string, or the strings of a list. whole says that the value holds nothing else.
func texts(value jsontext.Value) (found []string, whole bool) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if value.Kind() == '[' {
		if _, err := decoder.ReadToken(); err != nil {
			return nil, false
		}
	}
	whole = true
	for kind := decoder.PeekKind(); kind != ']' && kind != 0; kind = decoder.PeekKind() {
		if kind != '"' {
			whole = false
			if err := decoder.SkipValue(); err != nil {
				break
			}
			continue
		}
		token, err := decoder.ReadToken()
		if err != nil {
			return found, false
		}
		if len(found) == maxItems {
			return found, false
		}
		found = append(found, token.String())
	}
	return found, whole
}

func isEmpty(value jsontext.Value) bool {
	const longest = 16
	empty := []string{"null", `""`, "[]", "{}", "false"}
	return len(value) <= longest && slices.Contains(empty, strings.Join(strings.Fields(string(value)), ""))
}

// isOn takes anything that some server would read as true.
func isOn(value jsontext.Value) bool {
	const longest = 8
	off := []string{"0", `"0"`, `"false"`, `"no"`}
	return !isEmpty(value) && (len(value) > longest || !slices.Contains(off, strings.ToLower(string(value))))
}

// words splits a name at punctuation and at changes of case.
func words(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func keyWords(key string) []string {
	if len(key) > maxKey {
		return nil
	}
	return words(key)
}

func excerpt(text string) string {
	const longest = 60
	if runes := []rune(text[:min(len(text), 4*longest+4)]); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return text
}
