package wire_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"toolgate/proxy/wire"
)

// reader is one of the ways in which a server might read a message.
type reader struct{ anyCase, lastWins bool }

func (r reader) member(object []byte, name string) (found json.RawMessage) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		key, err := decoder.Token()
		var value json.RawMessage
		if err != nil || decoder.Decode(&value) != nil {
			return nil
		}
		if (key == name || (r.anyCase && strings.EqualFold(key.(string), name))) && (found == nil || r.lastWins) {
			found = value
		}
	}
	return found
}

func (r reader) text(object []byte, name string) (text string) {
	_ = json.Unmarshal(r.member(object, name), &text) // what is no string reads as ""
	return text
}

// tree spells a value with each object's repeated keys resolved.
func (r reader) tree(value []byte) string {
	var members map[string]json.RawMessage
	var elements []json.RawMessage
	spelt := map[string]string{}
	switch {
	case len(value) == 0 || string(value) == "null":
		return "null"
	case json.Unmarshal(value, &members) == nil:
		for name := range members {
			spelt[name] = r.tree(reader{lastWins: r.lastWins}.member(value, name))
		}
	case json.Unmarshal(value, &elements) == nil:
		for i, element := range elements {
			spelt[fmt.Sprint(i)] = r.tree(element)
		}
	default:
		return string(value)
	}
	return fmt.Sprint(spelt)
}

func everyReader() []reader {
	return []reader{{false, false}, {false, true}, {true, false}, {true, true}}
}

type failer interface{ Fatalf(string, ...any) }

// readsOneWay reports whether the message was accepted, and fails if it should not have been.
func readsOneWay(t failer, message []byte) bool {
	request, refused := wire.ParseRequest(message, 16)
	if refused != nil {
		if !json.Valid(wire.NewError(request.ID, refused)) {
			t.Fatalf("the refusal of %q is not JSON", message)
		}
		return false
	}
	if !json.Valid(message) {
		t.Fatalf("%q is accepted and is not JSON", message)
	}
	for _, r := range everyReader() {
		method := r.text(message, "method")
		params := r.member(message, "params")
		name := request.Name
		arguments := r.tree(request.Arguments)
		switch strings.ToLower(strings.TrimSpace(method)) {
		case wire.CallTool, wire.GetPrompt:
			name = r.text(params, "name")
			arguments = r.tree(r.member(params, "arguments"))
		case wire.ReadResource, wire.Subscribe:
			name = r.text(params, "uri")
		}
		if method != request.Method || name != request.Name || arguments != (reader{}).tree(request.Arguments) {
			t.Fatalf("%+v reads %q as %q %q %s", r, message, method, name, arguments)
		}
	}
	return true
}

// object draws the members that are meant, now and then misspelt or with a twin.
func object(t *rapid.T, values map[string]func() string, names ...string) string {
	var members []string
	for _, name := range names {
		odd := rapid.SampledFrom(
			[]string{name, strings.ToUpper(name), strings.ToUpper(name[:1]) + name[1:], strings.ReplaceAll(name, "s", "ſ"),
				fmt.Sprintf(`\u%04x%s`, name[0], name[1:]), name + " ", name + `\u0000`, "other"},
		)
		keys := []string{name}
		switch rapid.IntRange(0, 11).Draw(t, "twist") {
		case 10:
			keys = []string{odd.Draw(t, "key")}
		case 11:
			keys = append(keys, odd.Draw(t, "twin"))
		}
		for _, key := range keys {
			members = append(members, `"`+key+`":`+values[name]())
		}
	}
	return "{" + strings.Join(rapid.Permutation(members).Draw(t, "order"), ",") + "}"
}

func TestWhatIsAcceptedReadsOneWay(t *testing.T) {
	t.Parallel()
	accepted := 0
	refused := 0
	rapid.Check(t, func(t *rapid.T) {
		oneOf := func(values ...string) func() string {
			return func() string { return rapid.SampledFrom(values).Draw(t, "value") }
		}
		values := map[string]func() string{
			"jsonrpc": oneOf(`"2.0"`),
			"id":      oneOf(`1`, `"a"`, `9007199254740993`),
			"method":  oneOf(`"tools/call"`, `"tools\/call"`, `"prompts/get"`, `"resources/read"`, `"ping"`, `"Tools/Call"`),
			"name": oneOf(
				`"get"`,
				`"drop"`,
				`"dr\u006fp"`,
			),
			"uri":    oneOf(`"a:b"`, `"c:d"`),
			"amount": oneOf(`1`, `1e999`, `[{"a":1}]`, `[{"a":1,"a":2}]`),
		}
		values["arguments"] = func() string { return object(t, values, "amount") }
		values["params"] = func() string { return object(t, values, "name", "uri", "arguments") }
		for range 20 {
			if readsOneWay(t, []byte(object(t, values, "jsonrpc", "id", "method", "params"))) {
				accepted++
			} else {
				refused++
			}
		}
	})
	if min(accepted, refused) < 100 {
		t.Errorf("%d accepted and %d refused prove little", accepted, refused)
	}
}

func FuzzParseRequest(f *testing.F) {
	for _, params := range []string{`{"name":"a","arguments":{"n":[1,{"m":2}]}}`, `{"name":"a","Name":"b"}`, `{"name":"a","argumentſ":{}}`,
		`{"name":"a","n\u0061me":"b"}`, `{"uri":"a:b","name":"a","arguments":null,"_meta":{"progressToken":1}}`} {
		for _, method := range []string{wire.CallTool, wire.ReadResource, wire.Listen} {
			f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":` + params + `}`))
		}
	}
	f.Fuzz(func(t *testing.T, message []byte) { readsOneWay(t, message) })
}

// A list that any reader finds in a server's message must be the one that is filtered.
func FuzzParseReply(f *testing.F) {
	for _, result := range []string{
		`{"tools":[{"name":"a"}]}`, `{"content":[],"tools":[],"tools":[1]}`, `{"Tools":[1]}`, `{},"Result":{"tools":[1]}`,
	} {
		f.Add([]byte(`{"jsonrpc":"2.0","id":1,"result":` + result + `}`))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		reply, err := wire.ParseReply(message)
		if err != nil {
			return
		}
		for _, r := range everyReader() {
			if tools := r.member(r.member(message, "result"), "tools"); !bytes.Equal(tools, reply.Result.Get("tools")) {
				t.Fatalf("%+v finds the tools %s in %q", r, tools, message)
			}
		}
	})
}

func TestMirroredHeadersPassTheirOwnCheck(t *testing.T) {
	t.Parallel()
	mirrored := wire.MirroredParams([]byte(`{"properties":{"a":{"properties":{"b":{"x-mcp-header":"inner"}}}}}`))
	texts := rapid.OneOf(rapid.StringMatching(`[^\x00]{1,20}`), rapid.SampledFrom([]string{" a", "=?base64?YQ==?=", "=?base64?="}))
	values := rapid.OneOf(
		rapid.Map(texts, wire.String),
		rapid.Map(rapid.Int64(), wire.Int),
		rapid.Just(wire.Value("4.2e1")),
		rapid.Map(rapid.Bool(), wire.Bool),
	)
	rapid.Check(t, func(t *rapid.T) {
		meta := wire.Fields(wire.MetaRevision, wire.String(wire.RevisionModern)).With(wire.MetaCapabilities, wire.Value(`{}`))
		arguments := wire.Fields("a", wire.Fields("b", values.Draw(t, "value")).JSON())
		params := wire.Fields("name", wire.String(texts.Draw(t, "name"))).With("arguments", arguments.JSON()).With("_meta", meta.JSON())
		header := http.Header{}
		wire.Mirror(header, wire.CallTool, params, mirrored)
		request, refused := wire.ParseRequest(wire.NewRequest(wire.Int(1), wire.CallTool, params), 16)
		if refused != nil || request.CheckHeaders(header) != nil || request.CheckParamHeaders(header, mirrored) != nil {
			t.Fatalf("%v is refused for %s", header, params.JSON())
		}
		header["Mcp-Param-Inner"][0] += "x"
		if request.CheckParamHeaders(header, mirrored) == nil {
			t.Fatalf("%v is accepted for %s", header, params.JSON())
		}
	})
}
