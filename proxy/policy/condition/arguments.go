package condition

import (
	"errors"
	"reflect"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxMembers   = 100_000 // of one object or list that a rule reads
	scannedUnder = 16      // objects with more keys get an index
)

// slot is a JSON value that is parsed, one level deep, when first read.
type slot struct {
	raw, mask string
	value     ref.Val
}

func (s *slot) get() ref.Val {
	if s.value == nil {
		s.value = s.parse()
	}
	return s.value
}

func (s *slot) parse() ref.Val {
	switch s.raw[0] {
	case '{':
		return s.parseObject()
	case '[':
		return s.parseList()
	case '"':
		text, err := unquote(s.raw)
		if s.mask != "" && strings.Contains(text, s.mask) {
			return unknown()
		}
		return textOrError(text, err)
	case 't', 'f':
		return types.Bool(s.raw == "true")
	case 'n':
		return types.NullValue
	default:
		return number(s.raw)
	}
}

func (s *slot) parseList() ref.Val {
	var items []*slot
	for rest := s.raw[1:]; ; {
		var raw string
		raw, rest = nextValue(rest)
		if raw == "" {
			return list{types.NewDynamicList(slotAdapter{}, items), len(s.raw)}
		}
		if len(items) == maxMembers {
			return types.NewErr("a list has more than %d items", maxMembers)
		}
		items = append(items, &slot{raw: raw, mask: s.mask})
	}
}

func (s *slot) parseObject() ref.Val {
	o := &object{bytes: len(s.raw), members: make([]member, 0, 4)}
	for rest := s.raw[1:]; ; {
		var rawKey, raw string
		rawKey, rest = nextValue(rest)
		if rawKey == "" {
			return o
		}
		raw, rest = nextValue(rest)
		key, err := unquote(rawKey)
		if err != nil || raw == "" {
			return types.NewErr("the arguments are not valid JSON")
		}
		if len(o.members) == maxMembers {
			return types.NewErr("an object has more than %d keys", maxMembers)
		}
		o.members = append(o.members, member{key, foldCase(key), slot{raw: raw, mask: s.mask}})
	}
}

func skipSpace(text string) string { return strings.TrimLeft(text, " \t\r\n") }

// nextValue cuts the next key or value from the inside of valid JSON. It returns
// "" at the closing bracket.
func nextValue(text string) (value, rest string) {
	text = strings.TrimLeft(text, " \t\r\n,:")
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth < 0 {
				return text[:i], text[i:]
			}
		case ',', ':', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return text[:i], text[i:]
			}
		}
	}
	return text, ""
}

func closingQuote(text string, at int) int {
	for {
		next := strings.IndexByte(text[at+1:], '"')
		if next < 0 {
			return len(text)
		}
		at += 1 + next
		if backslashes := at - len(strings.TrimRight(text[:at], `\`)); backslashes%2 == 0 {
			return at
		}
	}
}

func unquote(raw string) (string, error) {
	if len(raw) >= 2 && !strings.Contains(raw, `\`) {
		return raw[1 : len(raw)-1], nil
	}
	text, err := jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw)
	return string(text), err
}

// foldCase goes through upper case so that ſ and ı meet s and i, as they do in
// servers that match keys loosely.
func foldCase(key string) string {
	for i := range len(key) {
		if key[i] >= utf8.RuneSelf {
			return strings.ToLower(strings.ToUpper(key))
		}
	}
	return strings.ToLower(key)
}

type slotAdapter struct{}

func (slotAdapter) NativeToValue(value any) ref.Val {
	if s, ok := value.(*slot); ok {
		return s.get()
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// list is a JSON array, with its size in bytes for costing.
type list struct {
	traits.Lister
	bytes int
}

type member struct {
	key, folded string
	slot
}

// object is a JSON object that refuses to be read by a key that it also, or
// only, holds in another case.
type object struct {
	members []member
	byFold  map[string][]int
	bytes   int
}

func (o *object) lookup(key string) (*slot, error) {
	folded := foldCase(key)
	var found *slot
	for _, i := range o.candidates(folded, make([]int, 0, 2)) {
		if o.members[i].key != key {
			return nil, &caseError{key, o.members[i].key}
		}
		found = &o.members[i].slot
	}
	return found, nil
}

func (o *object) candidates(folded string, found []int) []int {
	if len(o.members) < scannedUnder {
		for i := range o.members {
			if o.members[i].folded == folded {
				found = append(found, i)
			}
		}
		return found
	}
	if o.byFold == nil {
		o.byFold = make(map[string][]int, len(o.members))
		for i, m := range o.members {
			o.byFold[m.folded] = append(o.byFold[m.folded], i)
		}
	}
	return o.byFold[folded]
}

type caseError struct{ read, held string }

func (e *caseError) Error() string {
	return "the rule reads " + excerpt(e.read) + " and the arguments have " + excerpt(e.held) + ", which differs only by case"
}

func (o *object) Find(key ref.Val) (ref.Val, bool) {
	name, ok := key.(types.String)
	if !ok {
		return types.NewErr("an object's keys are text, not %s", typeName(key)), false
	}
	found, err := o.lookup(string(name))
	switch {
	case err != nil:
		return types.WrapErr(err), false
	case found == nil:
		return nil, false
	default:
		return found.get(), true
	}
}

func (o *object) Get(key ref.Val) ref.Val {
	if value, _ := o.Find(key); value != nil {
		return value
	}
	return types.NewErr("no such key: %v", key)
}

func (o *object) Contains(key ref.Val) ref.Val {
	value, found := o.Find(key)
	if !found && value != nil {
		return value
	}
	return types.Bool(found)
}

func (o *object) Iterator() traits.Iterator {
	return types.NewDynamicList(keyAdapter{}, o.members).Iterator()
}

type keyAdapter struct{}

func (keyAdapter) NativeToValue(value any) ref.Val {
	m, _ := value.(member)
	return types.String(m.key)
}

func (o *object) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("an object cannot be converted")
}

func (o *object) ConvertToType(to ref.Type) ref.Val {
	if to == types.TypeType {
		return types.MapType
	}
	return types.NewErr("an object cannot be converted to %s", to.TypeName())
}

func (o *object) Equal(other ref.Val) ref.Val { return equal(o, other) }
func (o *object) Size() ref.Val               { return types.Int(len(o.members)) }
func (o *object) Type() ref.Type              { return types.MapType }
func (o *object) Value() any                  { return o }
