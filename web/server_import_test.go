package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"toolgate/proxy/clientconfig"
	"toolgate/proxy/upstream/oauthtest"
	"toolgate/proxy/upstream/upstreamtest"
)

func TestImportingAClientsConfiguration(t *testing.T) {
	v := newOwner(t)
	open := upstreamtest.Start(t, upstreamtest.Modern, upstreamtest.Tool("get_note"))
	tracker := v.tracker(oauthtest.Options{})
	keyed := v.tracker(oauthtest.Options{PlainChallenge: true, ResourceMetadataPath: "-"})
	gone := upstreamtest.Start(t, upstreamtest.Modern)
	gone.Stop()
	config := fmt.Sprintf(`{"mcpServers": {
		"notes":   {"command": "npx", "args": ["mcp-remote", %q, "--header", "X-Key:${KEY}", "--header", "X-Team: blue"],
		            "env": {"KEY": "secret-in-env"}},
		"tracker": {"url": %q},
		"keyed":   {"url": %q, "headers": {"Authorization": "Bearer ${input:key}"}},
		"inside":  {"url": "https://inside.example/mcp"},
		"local":   {"command": "server", "env": {"API_TOKEN": "secret-in-env", "ODD": "kept-nowhere"}},
		"gone":    {"url": %q}, // stays
	}}`, open.URL, tracker.URL, keyed.URL, gone.URL)
	importing := func(more string, want ...clientconfig.Fate) clientconfig.Report {
		t.Helper()
		report := decoded[clientconfig.Report](
			v.api("POST /servers/import", fmt.Sprintf(`{"config":%q%s}`, config, more)).is(http.StatusOK))
		for i, outcome := range report.Servers {
			if outcome.Fate != want[i] {
				t.Errorf("%+v, want %s", outcome, want[i])
			}
		}
		return report
	}
	report := importing("", clientconfig.Registered, clientconfig.NeedsSignIn, clientconfig.NeedsHeaders, clientconfig.NeedsConnector,
		clientconfig.NeedsConnector, clientconfig.Left)
	if strings.Contains(fmt.Sprint(report), "secret-in-env") {
		t.Errorf("a secret is shown: %+v", report)
	}
	if !strings.HasSuffix(report.Servers[3].Command, "--forward https://inside.example/mcp") ||
		!strings.HasSuffix(report.Servers[4].Command, "--env API_TOKEN --env ODD=kept-nowhere -- server") {
		t.Errorf("the commands are %+v", report.Servers[3:5])
	}
	replaced, err := clientconfig.Parse(report.Config, false)
	must(t, err)
	if len(replaced.Entries) != 2 || replaced.Entries[1].Name != "gone" || !strings.Contains(report.Config, "// stays") {
		t.Fatalf("the new configuration is %s", report.Config)
	}
	token := strings.TrimPrefix(replaced.Entries[0].Headers["Authorization"], "Bearer ")
	v.callAt("", token, "notes__get_note", "{}").has("ran get_note")
	if header := open.Received("tools/call")[0].Header; header.Get("X-Team") != "blue" || header.Get("X-Key") != "" {
		t.Errorf("the server got %v", header)
	}
	servers, err := v.ops.Servers.Servers(t.Context(), v.actor)
	must(t, err)
	for _, server := range servers {
		endpoint, err := v.store.Endpoint(server)
		if stored := fmt.Sprint(server, endpoint); err != nil || strings.Contains(stored, "secret-in-env") ||
			strings.Contains(stored, "kept-nowhere") {
			t.Errorf("stored: %+v, %v", endpoint, err)
		}
	}
	v.api("GET /servers/keyed", "").has(`"health":"needs_credentials"`)
	v.api("GET /servers/local", "").has(`"personal":true`)
	v.api("PATCH /servers/keyed", fmt.Sprintf(`{"url":%q}`, open.URL)).is(http.StatusOK).has(`"health":"ok"`)
	v.callAt("", token, "keyed__get_note", "{}").has("ran get_note")

	v.api("DELETE /servers/notes", "").is(http.StatusNoContent)
	importing(`,"headers_from_env":true`, clientconfig.Registered, clientconfig.Existing, clientconfig.Left, clientconfig.Left,
		clientconfig.Left, clientconfig.Left)
	v.callAt("", token, "notes__get_note", "{}")
	if calls := open.Received("tools/call"); calls[len(calls)-1].Header.Get("X-Key") != "secret-in-env" {
		t.Error("the header that was asked for is not sent")
	}
	v.submit(v.path("servers", "new", "import"), url.Values{"config": {`{"env": secret-in-env`}}).
		is(http.StatusUnprocessableEntity).
		has("not valid JSON").
		lacks("secret-in-env")
}

func TestImportingTwiceThroughTheAPIMakesOneAgent(t *testing.T) {
	v := plainOwner(t)
	notes := upstreamtest.Start(t, upstreamtest.Modern, upstreamtest.Tool("get_note"))
	spec := fmt.Sprintf(`{"config":%q}`, `{"mcpServers":{"notes":{"url":"`+notes.URL+`"}}}`)
	token := v.api("POST /servers/import", spec).found(`(tga_\w+)`)
	v.api("POST /servers/import", spec).has(token)
	agents := decoded[struct{ Agents []struct{ ID string } }](v.api("GET /agents", "")).Agents
	if len(agents) != 1 {
		t.Fatalf("there are %d agents", len(agents))
	}
	v.teammate("admin@example.com", "admin").api("POST /servers/import", spec).has("tga_").lacks(token)
	v.api("DELETE /agents/"+agents[0].ID, "").is(http.StatusNoContent)
	v.api("POST /servers/import", spec).has("tga_").lacks(token)
}

func TestASecondImporterJoinsAPersonalServer(t *testing.T) {
	v := newOwner(t)
	const spec = `{"config":"\"files\": {\"command\": \"server\"}"}`
	v.api("POST /servers/import", spec).has(`"status":"needs_connector"`)
	admin := v.teammate("admin@example.com", "admin")
	admin.api("POST /servers/import", spec).has(`"status":"needs_connector"`, `"slug":"files"`, "-- server")
	admin.api("POST /servers/import", spec).has(`"status":"left"`, "already").lacks("tgc_")
	v.api("GET /servers/files/connections", "").has("owner@example.com", "admin@example.com")
}

func TestAnImportKeepsSwitchedOffToolsOff(t *testing.T) {
	v := newOwner(t)
	notes := upstreamtest.Start(t, upstreamtest.Modern,
		upstreamtest.Tool("get_note"), upstreamtest.Tool("get_secret"), upstreamtest.Tool("get_other"))
	importing := func(settings string) (report clientconfig.Report, token string) {
		config := fmt.Sprintf(`{"mcpServers":{"notes":{"httpUrl":%q,%s},"local":{"command":"s"}}}`, notes.URL, settings)
		report = decoded[clientconfig.Report](v.api("POST /servers/import", fmt.Sprintf(`{"config":%q}`, config)).is(http.StatusOK))
		replaced, err := clientconfig.Parse(report.Config, false)
		must(t, err)
		return report, strings.TrimPrefix(replaced.Entries[0].Headers["Authorization"], "Bearer ")
	}
	const settings = `"includeTools":["get_note","get_secret"],"excludeTools":["get_secret"]`
	_, token := importing(settings)
	v.callAt("", token, "notes__get_note", "{}").has("ran get_note")
	v.callAt("", token, "notes__get_secret", "{}").has("hidden by policy")
	v.callAt("", token, "notes__get_other", "{}").has("hidden by policy")

	if report, _ := importing(settings); report.Servers[0].Fate != clientconfig.Existing {
		t.Errorf("the same restrictions again gave %+v", report.Servers[0])
	}

	// The team's policy allows get_note, so the hub must not offer the server to a client that has it off.
	v.api("DELETE /servers/local", "").is(http.StatusNoContent)
	report, token := importing(`"excludeTools":["get_note"]`)
	if report.Servers[0].Fate != clientconfig.Left {
		t.Errorf("other restrictions gave %+v", report.Servers[0])
	}
	v.callAt("", token, "notes__get_note", "{}").lacks("ran get_note")

	// Nor under the team's name for it, where the file has another.
	config := fmt.Sprintf(`{"mcpServers":{"mine":{"httpUrl":%q,"excludeTools":["get_note"]}}}`, notes.URL)
	v.api("POST /servers/import", fmt.Sprintf(`{"config":%q}`, config)).has(`"status":"registered"`, "because the file restricts notes")
}

// importOne imports a file, and returns its first server's outcome and the token for the hub.
func importOne(t *testing.T, v *visitor, config string) (outcome clientconfig.Outcome, token string) {
	t.Helper()
	report := decoded[clientconfig.Report](v.api("POST /servers/import", fmt.Sprintf(`{"config":%q}`, config)).is(http.StatusOK))
	replaced, err := clientconfig.Parse(report.Config, true)
	must(t, err)
	return report.Servers[0], strings.TrimPrefix(replaced.Entries[0].Headers["Authorization"], "Bearer ")
}

func TestAnImportIgnoresToolsInAnyCase(t *testing.T) {
	v := newOwner(t)
	notes := upstreamtest.Start(t, upstreamtest.Modern, upstreamtest.Tool("get_a"), upstreamtest.Tool("get_b"), upstreamtest.Tool("Get_D"))
	config := fmt.Sprintf(`"notes":{"command":"mcp-remote","args":[%q,"--ignore-tool","get_d","--ignore-tool","*_B"]}`, notes.URL)
	_, token := importOne(t, v, config)
	v.callAt("", token, "notes__get_a", "{}").has("ran get_a")
	v.callAt("", token, "notes__get_b", "{}").has("hidden by policy")
	v.callAt("", token, "notes__Get_D", "{}").has("hidden by policy")
	if outcome, _ := importOne(t, v, config); outcome.Fate != clientconfig.Existing {
		t.Errorf("the same file again gave %+v", outcome)
	}
}

func TestAnImportLetsThroughWhatCodexDidNotAskAbout(t *testing.T) {
	v := newOwner(t)
	notes := upstreamtest.Start(t, upstreamtest.Modern, upstreamtest.Tool("get_a"), upstreamtest.Tool("get_b"),
		`{"name":"get_marked","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`)
	const modes = "default_tools_approval_mode='writes'\ntools.get_a.approval_mode='approve'"
	for _, want := range []clientconfig.Fate{clientconfig.Registered, clientconfig.Existing} {
		outcome, token := importOne(t, v, fmt.Sprintf("[mcp_servers.notes]\nurl=%q\n%s", notes.URL, modes))
		if outcome.Fate != want || !strings.Contains(outcome.Notes[0], "every tool except get_a, get_marked.") {
			t.Fatalf("got %+v", outcome)
		}
		v.callAt("", token, "notes__get_a", "{}").has("ran get_a")
		v.callAt("", token, "notes__get_marked", "{}").has("ran get_marked")
	}
}
