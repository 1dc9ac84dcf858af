package proxy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

// repairable holds, for each way in which real servers get a tool wrong, the members beside its name.
var repairable = []string{
	`"inputSchema":{}`,
	`"description":"It has no schema."`,
	`"inputSchema":null`,
	`"inputSchema":[]`,
	`"inputSchema":{"anyOf":[{"type":"object","required":["a"]},{"type":"object","required":["b"]}]}`,
	`"inputSchema":{"type":["object","null"]}`,
	`"inputSchema":{"type":"object","properties":null,"required":null}`,
	`"inputSchema":{"type":"object","properties":[],"required":true}`,
	`"inputSchema":{"type":"object","properties":{"a":true,"b":false,"c":null},"required":["a",7]}`,
	`"inputSchema":{"type":"object"},"description":null,"title":7,"annotations":null,"_meta":[],"icons":null,"outputSchema":null`,
	`"inputSchema":{"type":"object"},"annotations":{"readOnlyHint":"true","title":null},"icons":[{"src":null},{"src":"a","sizes":"1x1"}]`,
}

// uncompilable holds schemas for the one property of an outputSchema.
var uncompilable = []string{
	`{"$ref":"#/$defs/missing"}`,
	`{"$ref":"https://schemas.example/a.json"}`,
	`{"type":"int"}`,
	`{"type":"string","required":true}`,
	`{"enum":[]}`,
	`{"nullable":true}`,
	`{"id":"a"}`,
	`{"type":"number","exclusiveMinimum":true}`,
	`{"type":"array","items":null}`,
	`{"pattern":"("}`,
	`{"pattern":"^a\\_b$"}`,
	`{"pattern":"(?i)a"}`,
	`{"pattern":"(?P<n>a)"}`,
	`{"pattern":"[\\w-.]"}`,
	`{"pattern":"a{"}`,
	`{"patternProperties":{"\\A":{}}}`,
	`{"type":"string","maxLength":null}`,
	`{"$ref":"#/properties/a"}`,
	`{"$ref":"#/properties/a/$defs/x%20y","$defs":{"x y":{"$ref":"#/properties/a/$defs/x%20y"}}}`,
	`{"pattern":"(?=a)?b"}`,
	`{"pattern":"\\b+a"}`,
	`{"pattern":"^*a"}`,
	`{"pattern":"(?<n>a)(?<n>b)"}`,
	`{"type":"string","formatExclusiveMinimum":"2020-01-01"}`,
	`{"type":"string","format":"date","formatExclusiveMaximum":5}`,
	`{"$anchor":"1 bad"}`,
}

// compilable schemas must keep their place.
var compilable = []string{
	`{"$ref":"#/properties/b"}`, `{"$ref":"#"}`, `{"type":["string","null"],"default":null}`, `{"type":"string","nullable":true}`,
	`{"pattern":"^(?!\\.)[a-z0-9_\\-.]+@\\w{2,}\\u00e9$"}`, `{"type":"object","properties":{"id":{},"type":{},"pattern":{}}}`,
	`{"type":"string","format":"date-time"}`, `{"type":"array","items":[{"type":"string"}]}`,
	`{"pattern":"^(?=(a)+)(?<n>b)?\\$+?$"}`, `{"type":"array","items":{"$ref":"#/properties/a"}}`,
}

// addMalformedServer registers the server "odd", and returns the names that the hub should list for it.
func (w *world) addMalformedServer() (tools, withOutput []string) {
	definitions := []string{`{"name":"get_text","inputSchema":{"type":"string"}}`, `{"name":"get_word","inputSchema":"object"}`}
	add := func(members string) string {
		name := fmt.Sprint("get_", len(definitions))
		definitions = append(definitions, fmt.Sprintf(`{"name":%q,%s}`, name, members))
		tools = append(tools, "odd__"+name)
		return "odd__" + name
	}
	const output = `"inputSchema":{"type":"object"},"outputSchema":{"$id":"same","type":"object","properties":{"a":%s,"b":{}}}`
	for _, members := range repairable {
		add(members)
	}
	for _, schema := range uncompilable {
		add(fmt.Sprintf(output, schema))
	}
	for _, schema := range compilable {
		withOutput = append(withOutput, add(fmt.Sprintf(output, schema)))
	}
	odd := upstreamtest.Start(w.t, w.door.server, definitions...)
	answerList(odd, "prompts/list", `"prompts":[{"name":"greet","description":null,"arguments":null},{"description":"No name."},7,`+
		`{"name":"ask","arguments":[{"name":"who","required":"yes"}]},{"name":"bad","arguments":[{}]}]`)
	answerList(odd, "resources/list", `"resources":[{"uri":"a:1","name":"one","mimeType":null,"size":"big","annotations":{"priority":7}},`+
		`{"uri":"a:2","annotations":{"lastModified":"2025-01-01T00:00:00,5Z"}},{"name":"nowhere"}]`)
	answerList(
		odd,
		"resources/templates/list",
		`"resourceTemplates":[{"uriTemplate":"a:{n}","name":"any","description":null},{"name":"x"}]`,
	)
	w.addServer("odd", models.Streamable, odd.URL)
	return tools, withOutput
}

func answerList(server *upstreamtest.Server, method, members string) {
	server.On(method, func(x *upstreamtest.Exchange) { x.Result("{" + members + "}") })
}

type typescriptView struct {
	Tools, WithOutput, Prompts, Resources, Templates []string
	Error                                            string
}

func (w *world) listWithTypeScript(path, transport string) (view typescriptView) {
	w.t.Helper()
	prefix := os.Getenv("TOOLGATE_TEST_NPM_PREFIX")
	if prefix == "" {
		storetest.Missing(w.t, "no TypeScript SDK: run the tests through .ci/with-peers")
	}
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	printed, err := exec.CommandContext(ctx, "node", "testdata/typescript_client.mjs", prefix, w.url+path, w.token, transport).Output()
	storetest.Must(w.t, err)
	storetest.Must(w.t, json.Unmarshal(printed, &view))
	return view
}

func TestTheTypeScriptClientAcceptsTheHubsListsBesideAMalformedServer(t *testing.T) {
	through(t, []door{hub2025}, func(t *testing.T, w *world, _ *client) {
		tools, withOutput := w.addMalformedServer()
		contains(t, w.listWithTypeScript("/mcp/acme/odd", "http").Error, "inputSchema") // a relay is as strict as the server itself
		view := w.listWithTypeScript("/mcp/acme", "http")
		equal(t, "error", view.Error, "")
		equal(t, "tools", strings.ReplaceAll(strings.Join(view.Tools, " "), "shop__", ""), strings.Join(tools, " ")+" "+visibleTools)
		equal(t, "tools that keep their outputSchema", fmt.Sprint(view.WithOutput), fmt.Sprint(withOutput))
		equal(t, "the rest", fmt.Sprint(view.Prompts, view.Resources, view.Templates), "[odd__greet odd__ask] [one a:2] [any]")
	})
}

func TestRepairedToolsCanBeCalledAndTheAdminIsToldWhy(t *testing.T) {
	through(t, hubs, func(t *testing.T, w *world, c *client) {
		tools, _ := w.addMalformedServer()
		listed := c.request("tools/list", "")
		contains(t, listed.raw, `{"name":"odd__get_2","inputSchema":{"type":"object"}}`, `"properties":{"a":{},"b":{"not":{}},"c":{}}`)
		lacks(t, listed.raw, "get_text", "get_word", `"description":null`, "$defs/missing")
		c.post(strings.Replace(c.callMessage("get_2", `{}`), "shop__get_2", tools[0], 1)).wantRan()
		server, err := w.read().ServerBySlug("odd")
		storetest.Must(t, err)
		contains(t, strings.Join(server.Profile.Notices, "\n"),
			`leaves out the tool "get_text", because clients would refuse the whole list: its inputSchema has the type "string"`,
			`leaves out the prompt "bad"`, `leaves out the resource "nowhere"`, `repairs the tool "get_11"`, "its description is null",
			"a $ref points nowhere", "repairs or leaves out")
		equal(t, "notices of the sound server", len(w.server.Profile.Notices), 0)
	})
}

func TestAClientOfTheOldSSETransportIsToldAtOnce(t *testing.T) {
	through(t, []door{relay2025, relaySSE, hub2025}, func(t *testing.T, w *world, c *client) {
		refused := c.with("Mcp-Session-Id").with("Mcp-Protocol-Version").start(http.MethodGet, "").finish()
		equal(t, "status", refused.status, http.StatusMethodNotAllowed)
		contains(t, refused.Error.Message, "Streamable HTTP", `from "sse" to "http"`)
		contains(t, w.listWithTypeScript(c.path, "sse").Error, "405")
	})
}
