package risk_test

import (
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"toolgate/proxy/risk"
)

func TestReadDefinitions(t *testing.T) {
	const (
		first  = `{"name":"a","description":"café // #1, ]","inputSchema":{"properties":{"id":{}}}}`
		second = `{"name":"b"}`
		array  = "[" + first + ",\n" + second + "]"
	)
	encoded := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(array)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"array":           array,
		"result":          `{"tools":` + array + `,"nextCursor":"x"}`,
		"envelope":        `{"jsonrpc":"2.0","id":1,"result":{"tools":` + array + `}}`,
		"pages":           `{"tools":[` + first + `]} {"tools":[` + second + `]}`,
		"lines":           first + "\r\n\r\n" + second + "\r\n",
		"joined files":    "\uFEFF" + first + "\n\uFEFF" + second,
		"comments":        "// tools\n[" + first + ", /* next */ " + second + ", // last\n]",
		"event stream":    "event: message\ndata: {\"result\":{\"tools\":" + array + "}}\n\n",
		"fenced":          "```json\n" + array + "\n```",
		"input_schema":    strings.Replace(array, "inputSchema", "input_schema", 1),
		"functions":       `[{"type":"function","function":` + strings.Replace(first, "inputSchema", "parameters", 1) + `},` + second + `]`,
		"UTF-16":          encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16, no mark": encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
		"Windows-1252":    encoded(charmap.Windows1252),
	} {
		data := []byte(text)
		tools, err := risk.ReadDefinitions(data)
		if err != nil || len(tools) != 2 || tools[0].Description != "café // #1, ]" || len(tools[0].Parameters()) != 1 ||
			string(tools[1].Raw) != second {
			t.Errorf("%s: got %+v, %v", name, tools, err)
		}
		if string(data) != text {
			t.Errorf("%s: the input was changed", name)
		}
	}
}

func TestReadDefinitionsNamesLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                                     "the input is empty",
		"{\"name\":\"a\"}\n{\"title\":\"b\"}":     `line 2: tool 2: the tool has no "name"`,
		"{\"tools\":[\n\n{\"name\":7}]}":          `line 3: tool 1: the tool's "name" must be a string, not a number`,
		"[\n\"a\"]":                               "line 2: tool 1: a tool must be a JSON object, not a string",
		"{\n\"tools\":{}}":                        `line 2: "tools" must be a list`,
		"[\n{\"name\":\"a\"}\n":                   "line 2: the JSON ends too early",
		"[\n{'name':'a'}]":                        "straight double quotes",
		"[{\"name\":\"a\"}\n{\"name\":\"b\"}]":    "line 2: not valid JSON",
		`{"error":{"code":1,"message":"no key"}}`: "error reply, not a tool list: no key",
	} {
		if _, err := risk.ReadDefinitions([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestParseDefinitionWithOddTypes(t *testing.T) {
	def := parse(
		t,
		`{"name":"a","Name":"b","title":7,"description":["one","two"],"inputSchema":"{\"properties\":{\"id\":{}}}","annotations":[]}`,
	)
	if def.Name != "a" || def.Title != "" || def.Description != "one\ntwo" || len(def.Parameters()) != 1 ||
		def.Annotations != (risk.Annotations{}) {
		t.Errorf("got %+v", def)
	}
}

func TestParameters(t *testing.T) {
	got := tool("a", "", `{"required":["zone"],"properties":{
		"zone":{"$ref":"#/$defs/zone"},
		"ids":{"type":"array","items":{"type":"integer"},"description":"Which ones"},
		"note":{"anyOf":[{"type":"string"},{"type":"null"}]},
		"loop":{"$ref":"#/$defs/loop"}},
		"oneOf":[{"properties":{"extra":true},"required":["extra"]}],
		"$defs":{"zone":{"type":"string","enum":["north",2]},"loop":{"$ref":"#/$defs/loop"}}}`).Parameters()
	want := []risk.Parameter{
		{Name: "zone", Type: "string", Required: true, Enum: []string{"north", "2"}},
		{Name: "ids", Type: "array of integer", Description: "Which ones"},
		{Name: "note", Type: "string or null"},
		{Name: "loop"},
		{Name: "extra"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
