package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const notesKey = "notes-key-4f9a1c77e2"

// notesServer is a real MCP server that needs a key, lists its tools two to a
// page, and remembers which calls reached it.
type notesServer struct {
	url string
	mu  sync.Mutex
	ran []string
}

func newNotesServer(t *testing.T) *notesServer { return notesServerWith(t, "") }

// notesServerWith ends the description of search_notes with more text.
func notesServerWith(t *testing.T, more string) *notesServer {
	notes := &notesServer{}
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, &mcp.ServerOptions{PageSize: 2})
	type input struct {
		Title string `json:"title,omitempty"`
	}
	for name, description := range map[string]string{
		"list_notes": "List the notes.", "search_notes": "Search notes. <script>alert(1)</script>" + more, "create_note": "Create a note.",
		"get_secrets": "Get the stored passwords.", "delete_note": "Delete a note for good.", "run_script": "Run a script.",
	} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Description: description},
			func(context.Context, *mcp.CallToolRequest, input) (*mcp.CallToolResult, any, error) {
				notes.mu.Lock()
				defer notes.mu.Unlock()
				notes.ran = append(notes.ran, name)
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran " + name}}}, nil, nil
			})
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/mcp":
			w.Header().Set("Content-Type", "text/html")
			_, _ = fmt.Fprint(w, "<h1>Notes</h1>")
		case r.Header.Get("Authorization") != "Bearer "+notesKey:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(func() {
		listening.CloseClientConnections()
		listening.Close()
	})
	notes.url = listening.URL
	return notes
}

func (n *notesServer) calls() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.ran)
}

func (n *notesServer) spec() string {
	return fmt.Sprintf(`{"name":"Notes","url":%q,"headers":{"Authorization":"Bearer %s"}}`, n.url+"/mcp", notesKey)
}

func closedPort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return listener.Addr().String()
}

// journey is a newcomer's first minutes, in a browser and with a real client.
type journey struct {
	*browser
	notes   *notesServer
	home    string
	session *mcp.ClientSession
}

func TestMainJobInABrowser(t *testing.T) {
	notes := notesServerWith(t, "\u202e")
	toolgate := start(t)
	j := &journey{browser: newBrowser(t), notes: notes, home: toolgate.url + "/t/acme-labs"}
	j.open(toolgate.url)
	j.inspect("front-unbilled")
	j.press("Sign up")
	j.signUp()
	j.registerServer()
	j.setRules()
	j.connectClient()
	j.callUnderRules()
	j.answerApprovals()
	j.readAudit()
	j.trySample()

	want := []string{"run_script", "create_note", "create_note", "delete_note"}
	if got := notes.calls(); !slices.Equal(got, want) {
		t.Errorf("the server ran %v, want %v", got, want)
	}
	j.press("Sign out")
	j.open(j.home + "/audit")
	j.sees("Sign in")
	toolgate.kill()
	if strings.Contains(toolgate.log.String(), notesKey) || strings.Contains(toolgate.log.String(), "tga_") {
		t.Error("a secret is in the log")
	}
}

func (j *journey) signUp() {
	j.inspect("signup")
	j.fill("#email", "Owner@Example.com")
	j.fill("#password", testPassword)
	j.fill("#team", "Acme Labs")
	j.press("Sign up")
	j.sees("Get started", "owner@example.com")
	j.inspect("overview-empty")
}

func (j *journey) registerServer() {
	j.press("Add a server")
	j.fill("#name", "Notes")
	j.fill("#headers", "Authorization: Bearer not-the-right-key")
	for _, attempt := range []struct{ url, message string }{
		{"npx -y some-server", "a command that starts a local server"},
		{"postgres://app@localhost/shop", "a database address"},
		{"ftp://localhost/mcp", "starts with ftp://"},
		{"http://" + closedPort(j.t) + "/mcp", "nothing is listening"},
		{j.notes.url, "is not an MCP server"},
		{j.notes.url + "/mcp", "needs credentials"},
	} {
		j.fill("#url", attempt.url)
		j.press("Add the server")
		j.sees(attempt.message)
		if kept := j.text(
			"#url",
		) + j.text(
			"#name",
		) + j.text(
			"#headers",
		); kept != attempt.url+"NotesAuthorization: Bearer not-the-right-key" {
			j.t.Fatalf("the form lost what was typed: %q", kept)
		}
	}
	j.inspect("add-server")
	j.fill("#headers", "Authorization: Bearer "+notesKey)
	j.press("Add the server")
	j.sees("1–6 of 6 tools", "<script>alert(1)</script>⟨U+202E⟩")
	j.until("the recommended rule for a destructive tool", `[...document.querySelectorAll("tr")].some(
		(row) => /delete_note.*destructive.*critical.*approval/s.test(row.innerText))`)
	j.inspect("server")
	// The invisible character makes the tool look poisoned, so it is held from the start.
	j.open(j.home + "/review")
	j.sees("search_notes", "It looks poisoned")
	j.press("Accept")
	j.sees("Accepted.")
	j.open(j.home + "/servers/notes/settings")
	j.inspect("server-settings")
	if strings.Contains(j.eval("document.documentElement.outerHTML"), notesKey) {
		j.t.Error("the server's key is in a page")
	}
}

func (j *journey) setRules() {
	for _, rule := range []struct{ tool, choice, field, value string }{
		{"run_script", "Allow", "", ""},
		{"search_notes", "Deny", "#reason", "Use list_notes instead."},
		{"get_secrets", "Hide", "", ""},
		{"list_notes", "Require approval", "", ""},
		{"create_note", "Rate-limit", "#max", "2"},
	} {
		j.open(j.home + "/servers/notes")
		j.press(rule.tool)
		j.press(rule.choice)
		if rule.field != "" {
			j.fill(rule.field, rule.value)
		}
		if rule.field == "#max" {
			j.choose("[name=window]", "hour")
		}
		j.press("Publish the rule")
		j.sees("The rule is published")
	}
}

func (j *journey) connectClient() {
	j.press("Agents")
	j.fill("#name", "Laptop")
	j.press("Create the agent")
	j.sees("Copy the token now", "Waiting for the first call", "cannot reach it")
	token := j.text("#token")
	url := j.text("#proxy-url")
	j.inspect("connect")
	for _, client := range []struct{ label, mark string }{{"Claude Desktop", "mcp-remote"}, {"Cursor", `"mcpServers"`},
		{"VS Code", `"servers"`}, {"Codex", "codex mcp add"}, {"Gemini CLI", `"httpUrl"`}, {"Claude Code", "claude mcp add"}} {
		j.press(client.label)
		j.until(
			client.label+"'s snippet",
			fmt.Sprintf(
				`((s) => s.includes(%q) && (%t || !s.includes("mcp-remote")))(snippet.innerText)`,
				client.mark,
				client.mark == "mcp-remote",
			),
		)
		contains(j.t, j.text("#snippet"), token, url)
	}
	j.session = connect(j.t, url, token)
	j.sees("test-client 1 has connected")
	contains(j.t, j.call("run_script"), "ran run_script")
	j.sees("It works")
	j.open(j.eval("location.href"))
	if strings.Contains(j.eval("document.documentElement.outerHTML"), token) {
		j.t.Error("the token was shown a second time")
	}
	j.open(j.eval("location.origin + location.pathname") + "/settings")
	j.inspect("agent-settings")
	j.press("Agents")
	j.inspect("agents")
}

func (j *journey) call(tool string) string {
	return callText(j.t.Context(), j.session, "notes__"+tool, `{"title":"Quarterly plan"}`)
}

func (j *journey) callUnderRules() {
	listed, err := j.session.ListTools(j.t.Context(), nil)
	must(j.t, err)
	if len(listed.Tools) != 5 || slices.ContainsFunc(listed.Tools, func(tool *mcp.Tool) bool { return tool.Name == "notes__get_secrets" }) {
		j.t.Errorf("%d tools are listed, want all but the hidden one", len(listed.Tools))
	}
	contains(j.t, j.call("get_secrets"), "Policy violation:")
	contains(j.t, j.call("search_notes"), "Policy violation:", "Use list_notes instead.")
	contains(j.t, j.call("create_note")+j.call("create_note"), "ran create_noteran create_note")
	contains(j.t, j.call("create_note"), "Policy violation:", "2 calls an hour")
	j.open(j.home + "/servers/notes")
	j.press("create_note")
	j.sees("2 of 2")
	j.inspect("tool")
}

func (j *journey) answerApprovals() {
	j.press("Approvals")
	j.sees("Nothing is waiting")
	answers := make(chan string)
	go func() { answers <- j.call("delete_note") }()
	j.sees("wants to call delete_note", "Quarterly plan")
	j.inspect("approvals")
	j.press("Approve")
	contains(j.t, <-answers, "ran delete_note")

	go func() { answers <- j.call("list_notes") }()
	j.sees("wants to call list_notes")
	j.fill("[name=note]", "Not during the audit.")
	j.press("Reject")
	contains(j.t, <-answers, "Policy violation:", "Not during the audit.")
}

func (j *journey) readAudit() {
	j.press("Audit log")
	j.sees("10 records")
	for _, row := range []string{
		`run_script.*allow.*/tools/run_script.*ok`, `get_secrets.*deny.*/hide.*blocked`, `search_notes.*deny.*/tools/search_notes.*blocked`,
		`create_note.*deny.*/tools/create_note/rate_limit.*blocked`, `delete_note.*approval.*/categories/destructive.*approved`,
		`delete_note.*allow.*ok`, `list_notes.*approval.*rejected`,
	} {
		j.until(
			"a record like "+row,
			fmt.Sprintf(`[...document.querySelectorAll("tr")].some((row) => new RegExp(%q, "s").test(row.innerText))`, row),
		)
	}
	j.inspect("audit")
	j.press("search_notes")
	j.sees("1 record")
	j.press("/tools/search_notes")
	contains(j.t, j.text(":target"), "deny")
	j.open(j.home + "/audit/8")
	j.sees("Approved by owner@example.com", "Quarterly plan")
	j.inspect("record")
}

func (j *journey) trySample() {
	j.open(j.home + "/servers/new")
	j.press("Try the sample server")
	j.sees("read", "other", "write", "execute", "destructive", "financial")
	j.press("refund_order")
	j.fill("#arg0", "o2")
	j.fill("#arg1", "500")
	j.press("Call the tool")
	j.sees("Approval pending:")
	j.inspect("try")
	j.press("Review the request")
	j.press("Approve")
	j.inspect("approval")
	j.press("Run the approved call")
	j.sees(`"refunded_cents": 500`)
	j.press("Overview")
	j.inspect("overview")
	j.press("Settings")
	j.fill("#name", "Deploys")
	j.press("Create a key")
	contains(j.t, j.text("#new-key"), "tgk_")
	j.inspect("settings")
	j.press("Admin log")
	j.sees("api_key.create", "approval.approve", "policy.publish", "server.add")
	j.inspect("admin-log")
}
