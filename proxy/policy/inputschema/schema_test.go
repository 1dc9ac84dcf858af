package inputschema

import (
	"fmt"
	"testing"
)

func TestCheckNamesEachValueThatDoesNotFit(t *testing.T) {
	for _, c := range []struct{ property, value, want string }{
		{`{"type":"integer"}`, `1e2`, "[]"},
		{`{"type":["integer","null"]}`, `1.5`, "[a must be a whole number.]"},
		{`{"type":"string","nullable":true}`, `null`, "[]"},
		{`{"maximum":9007199254740992}`, `9007199254740993`, "[a must be at most 9007199254740992.]"},
		{`{"minimum":0,"exclusiveMinimum":true}`, `0`, "[a must be more than 0.]"},
		{`{"multipleOf":0.01}`, `19.99`, "[]"},
		{`{"enum":[1,"b"]}`, `1.0`, "[]"},
		{`{"const":"b"}`, `"c"`, `[a must be one of "b".]`},
		{`{"maxLength":2}`, `"äö"`, "[]"},
		{`{"pattern":"^(?!x)"}`, `"x"`, "[]"},
		{`{"items":{"required":["id"]},"uniqueItems":true}`, `[{"id":1},{}]`, "[a.1.id is required.]"},
		{`{"anyOf":[{"type":"null"},{"type":"string","minLength":2}]}`, `"x"`, "[a must have at least 2 characters.]"},
		{`{"type":"float","required":true,"minimum":"3"}`, `1`, "[]"},
		{`{"$ref":"other.json"}`, `1`, "[]"},
		{`{"allOf":[{"$ref":"#/properties/a"},{"$ref":"#/properties/a"}]}`, `1`, "[]"},
	} {
		found := Parse([]byte(`{"properties":{"a":` + c.property + `}}`)).Check([]byte(`{"a":` + c.value + `}`))
		if got := fmt.Sprint(found); got != c.want {
			t.Errorf("%s against %s: got %s, want %s", c.value, c.property, got, c.want)
		}
	}
}
