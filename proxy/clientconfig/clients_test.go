package clientconfig

import (
	"fmt"
	"strings"
	"testing"
)

// The settings in these tests are those of Gemini CLI's docs/tools/mcp-server.md, OpenCode's mcp-servers.mdx and
// permissions.mdx, Zed's docs/src/ai/mcp.md and tool-permissions.md, and Codex's RawMcpServerConfig.

func mustParse(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Parse(text, false)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return config
}

func TestEachClientsOwnForm(t *testing.T) {
	for _, test := range []struct {
		text   string
		client Client
		want   string
	}{
		{`"a":{"httpUrl":"https://a.example","headers":{"Authorization":"Bearer $token"}}`, Gemini,
			"https://a.example map[] [Authorization]"},
		{`"a":{"command":"s","trust":true,"args":["$HOME/x"],"env":{"A":"$B","T":"%TEMP%"}}`, Gemini,
			`--env A="${B:?}" --env T="${TEMP:?}" -- s ~/x B,TEMP`},
		{`"a":{"url":"https://a.example","headers":{"X-Key":"$MY_KEY","X-Pw":"pa$SWORD"}}`, Cursor,
			"https://a.example map[X-Pw:pa$SWORD] [X-Key]"},
		{`"a":{"command":"sh","args":["-c","run it $NOW"]}`, ClaudeDesktop, `-- sh -c 'run it $NOW'`},
		{`{"mcp":{"a":{"type":"local","command":["npx","-y","s"],"environment":{"A":"{env:B}"}}}}`, OpenCode,
			`--env A="${B:?}" -- npx -y s B`},
		{`{"mcp":{"a":{"type":"remote","url":"https://a.example","headers":{"K":"{file:~/.key}"}}}}`, OpenCode,
			"https://a.example map[] [K]"},
		{`{"context_servers":{"a":{"command":{"path":"s","args":["x"],"env":{"A":"1"}},"settings":{}}}}`, Zed, "--env A=1 -- s x"},
		{`{"context_servers":{"a":{"url":"https://a.example","headers":{"K":"v"}}}}`, Zed, "https://a.example map[K:v] []"},
		{"[mcp_servers.a]\ncommand = 'sh'\nargs = ['-c', 'x ${A}']\nenv_vars = ['B']\n[mcp_servers.a.env]\nA = '1'", Codex,
			"--env A=1 --env B -- sh -c 'x ${A}' B"},
		{"```toml\n[mcp_servers.\"a b\"]\nurl = 'https://a.example'\nbearer_token_env_var = 'T'\nhttp_headers = {K = 'v'}\n```", Codex,
			"https://a.example map[K:v] [Authorization]"},
		{`{"servers":{"a":{"command":"s","sandboxEnabled":true}}}`, VSCode,
			"It runs in the client's sandbox, which a connector does not have."},
		{`"a":{"command":"s","excludeTools":{"x":true}}`, Gemini, "Its excludeTools must be a list of tools' names."},
	} {
		config := mustParse(t, test.text)
		if got := describe(config.Entries[0]); got != test.want || config.Client != test.client {
			t.Errorf("%s gave %s for %s; want %s", test.text, got, config.Client, test.want)
		}
	}
}

func TestRestrictionsAreRead(t *testing.T) {
	const listed = `"mcpServers":{"a":{"command":"s"}}`
	const openCode = `"mcp":{"a":{"type":"local","command":["s"]}}`
	for text, want := range map[string]string{
		`"a":{"command":"s","includeTools":["x","y(z)"],"excludeTools":["y"]}`:                      "only [x y] off [y]",
		`"a":{"command":"s","includeTools":[]}`:                                                     "only []",
		`"a":{"command":"s","disabledTools":["x*"]}`:                                                `off [x\*]`,
		`"a":{"command":"s","tools":["*"]}`:                                                         "",
		`"a":{"command":"npx","args":["mcp-remote","https://a.example","--ignore-tool","delete*"]}`: "off [delete*]",
		`{` + listed + `,"tools":{"exclude":["mcp_a_x","mcp_b_y","z","write_file"]}}`:               "off [x z]",
		`{` + listed + `,"mcp":{"allowed":["b"]}}`:                                                  "disabled",
		`{` + listed + `,"mcp":{"allowed":[]}}`:                                                     "",
		`{` + listed + `,"mcp":{"allowed":["a"],"excluded":["a"]}}`:                                 "disabled",
		`{` + listed + `,"permissions":{"deny":["mcp__a__x","mcp__ab","Bash(rm *)"]}}`:              "off [x]",
		`{` + listed + `,"permissions":{"deny":["mcp__a"]}}`:                                        "off [*]",
		`{` + listed + `,"projects":{"/p":{"disabledMcpServers":["a"]}}}`:                           "disabled",
		`{` + listed + `,"deniedMcpServers":[{"serverName":"a"}]}`:                                  "disabled",
		`{` + openCode + `,"tools":{"a_del*":false,"bash":false},"permission":{"a_x":"deny"}}`:      "off [del* x]",
		`{` + openCode + `,"permission":{"*":"deny","a_get*":"allow"}}`:                             "only [get*]",
		`{` + openCode + `,"tools":{"a*":false},"agent":{"b":{"tools":{"a*":true}}}}`:               "",
		`{"context_servers":{"a":{"command":"s"}},"agent":{"tool_permissions":{"tools":{"mcp:a:x":{"default":"deny"}}},` +
			`"profiles":{"write":{"context_servers":{"a":{"tools":{"y":false,"z":true}}}}}}}`: "off [x y]",
		"[mcp_servers.a]\ncommand='s'\nenabled_tools=['x','y']\n" +
			"disabled_tools=['y']\ntools.x.approval_mode='prompt'": "only [x y] off [y] ask [x]",
		"[mcp_servers.a]\ncommand='s'\nenabled=false": "disabled",
	} {
		entry := mustParse(t, text).Entries[0]
		got := ""
		if entry.Disabled {
			got = "disabled"
		}
		if entry.Access.Only != nil {
			got += fmt.Sprint(" only ", entry.Access.Only)
		}
		if len(entry.Access.Off) > 0 {
			got += fmt.Sprint(" off ", entry.Access.Off)
		}
		if len(entry.Access.Ask) > 0 {
			got += fmt.Sprint(" ask ", entry.Access.Ask)
		}
		if _, err := entry.Access.Policy(nil); err != nil || strings.TrimSpace(got) != want {
			t.Errorf("%s gave %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestWhatIsNotCarriedOverIsNamed(t *testing.T) {
	entry := mustParse(t, `"a":{"command":"s","timeout":5,"trust":true,"novel":"hunter2","autoApprove":[]}`).Entries[0]
	if got := strings.Join(entry.Notes, " "); got != "Not carried over: timeout, trust, novel." {
		t.Errorf("the notes are %q", got)
	}
}

func replaceFirst(t *testing.T, text string) string {
	t.Helper()
	config := mustParse(t, text)
	config.Entries[0].Slug = "slug"
	return config.Replace(config.Entries[:1], config.Client.Remote("https://gate.example", "t"))
}

func TestAClientsOwnRulesFollowItsToolsToTheHub(t *testing.T) {
	for text, want := range map[string]string{
		`{"mcpServers":{"a":{"command":"s"}},"mcp":{"allowed":["a"]}}`:             `"allowed":["a","toolgate"]`,
		`{"mcpServers":{"a":{"command":"s"}},"mcp":{"allowed":[]}}`:                `"allowed":[]`,
		`{"mcpServers":{"a":{"command":"s"}},"mcp":{"excluded":["toolgate"]}}`:     `"toolgate-2":{"httpUrl"`,
		`{"mcpServers":{"a":{"command":"s"}},"permissions":{"ask":["mcp__a__x"]}}`: `["mcp__a__x","mcp__toolgate__slug__x"]`,
		`{"mcp":{"a":{"command":["s"]}},"permission":{"*":"deny","a_*":"ask","a_x":"allow"}}`: `"*":"deny","a_*":"ask",` +
			`"toolgate_slug__*":"ask","a_x":"allow","toolgate_slug__x":"allow"}`,
		`{"context_servers":{"a":{"command":"s"}},` +
			`"agent":{"profiles":{"p":{"context_servers":{"a":{"tools":{"x":true}}}}}}}`: `"toolgate":` +
			`{"tools":{"slug__x":true}}`,
	} {
		got := replaceFirst(t, text)
		if !strings.Contains(strings.Join(strings.Fields(got), ""), want) {
			t.Errorf("%s became %s, without %s", text, got, want)
		}
		mustParse(t, got)
	}
}

func TestReplaceKeepsTheRestOfATOMLFile(t *testing.T) {
	got := replaceFirst(t, `model = "m" # mine

[mcp_servers.gone]
command = "s"
args = [
  "[not.a.table]",
]

# This one stays.
[mcp_servers.kept]
url = "https://a.example"

[mcp_servers.gone.env]
TOKEN = "secret"
`)
	want := `model = "m" # mine

# This one stays.
[mcp_servers.kept]
url = "https://a.example"

[mcp_servers.toolgate]
url = "https://gate.example"
http_headers = { Authorization = "Bearer t" }`
	if got != want {
		t.Errorf("got %s", got)
	}
	for _, text := range []string{
		`mcp_servers = { gone = { command = "s" }, kept = { command = "s" } }`,
		"mcp_servers.gone.command = 's'\nmcp_servers.kept.command = 's'",
		"[mcp_servers]\ngone = { command = 's' }\nkept = { command = 's' }",
	} {
		if again := mustParse(t, replaceFirst(t, text)).Entries; len(again) != 2 || again[0].Name != "kept" || again[1].Name != "toolgate" {
			t.Errorf("%s became %+v", text, again)
		}
	}
}
