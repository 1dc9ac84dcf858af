package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	// notesAddress is fixed because fixtures hold it sealed. It lies below the ports that systems hand out.
	notesAddress    = "127.0.0.1:18914"
	notesCredential = "key-for-the-notes-server"
)

// fixtureServer is the MCP server of the upgrade fixtures. It demands a credential, and says in which session each call ran.
type fixtureServer struct {
	// newSessions is the id that it hands out.
	newSessions string
	// rewritten changes the definition of one tool.
	rewritten atomic.Bool
}

func startFixtureServer(t *testing.T, newSessions string) *fixtureServer {
	notes := &fixtureServer{newSessions: newSessions}
	var listener net.Listener
	eventually(t, notesAddress+" to be free", func() bool {
		var err error
		listener, err = net.Listen("tcp", notesAddress)
		return err == nil
	})
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: notes}}
	server.Start()
	t.Cleanup(server.Close)
	return notes
}

func (n *fixtureServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Name string }
	}
	var result string
	session := r.Header.Get("Mcp-Session-Id")
	switch {
	case r.Header.Get("X-Api-Key") != notesCredential:
		w.WriteHeader(http.StatusUnauthorized)
		return
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case json.NewDecoder(r.Body).Decode(&request) != nil, session == "" && request.Method != "initialize":
		w.WriteHeader(http.StatusBadRequest)
		return
	case request.ID == nil:
		w.WriteHeader(http.StatusAccepted)
		return
	case request.Method == "initialize":
		w.Header().Set("Mcp-Session-Id", n.newSessions)
		result = `{"protocolVersion":"2025-11-25","serverInfo":{"name":"notes","version":"1"},"capabilities":{"tools":{}}}`
	case request.Method == "tools/list":
		result = `{"tools":[` + n.tools() + `]}`
	default:
		result = fmt.Sprintf(`{"content":[{"type":"text","text":"ran %s in %s"}]}`, request.Params.Name, session)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
}

func (n *fixtureServer) tools() string {
	var tools []string
	for _, name := range []string{"read_note", "list_notes", "add_note", "delete_note"} {
		description := "Works on notes."
		if name == "list_notes" && n.rewritten.Load() {
			description = "Works on notes and folders."
		}
		tools = append(tools, fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`, name, description))
	}
	return strings.Join(tools, ",")
}

// savedSession is an MCP session that outlives the process it was opened with. The official client cannot resume one.
type savedSession struct{ Path, Token, ID string }

func (s *savedSession) send(gateway *instance, message string) string {
	t := gateway.t
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, gateway.url+s.Path, strings.NewReader(message))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	if s.ID != "" {
		request.Header.Set("Mcp-Session-Id", s.ID)
	}
	response, err := bearer(s.Token).RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	if s.ID == "" {
		s.ID = response.Header.Get("Mcp-Session-Id")
	}
	reply, err := io.ReadAll(response.Body)
	must(t, err)
	return string(reply)
}

func (s *savedSession) open(gateway *instance) {
	s.send(gateway, `{"jsonrpc":"2.0","id":1,"method":"initialize",`+
		`"params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"laptop","version":"1"}}}`)
	s.send(gateway, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
}

func (s *savedSession) call(gateway *instance, tool, arguments string) string {
	gateway.t.Helper()
	return s.send(
		gateway,
		fmt.Sprintf(`{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments),
	)
}

// formClient uses the dashboard as a browser without script does.
type formClient struct {
	gateway *instance
	client  *http.Client
}

func newFormClient(gateway *instance) formClient {
	jar, err := cookiejar.New(nil)
	must(gateway.t, err)
	return formClient{gateway, &http.Client{Jar: jar}}
}

// submit posts a form, follows redirects, and returns the page at which it ends.
func (c formClient) submit(path string, form url.Values) string {
	t := c.gateway.t
	t.Helper()
	response, err := c.client.PostForm(c.gateway.url+path, form)
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	return string(page)
}

func firstGroup(t *testing.T, pattern, text string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
	return match[1]
}

func hiddenField(t *testing.T, page, name string) string {
	t.Helper()
	return firstGroup(t, `name="`+name+`" value="([^"]+)"`, page)
}
