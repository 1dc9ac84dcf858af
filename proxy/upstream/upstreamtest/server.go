// Package upstreamtest is an MCP server on loopback that records what it
// receives and answers as a test scripts it. It shares no parser with the proxy.
package upstreamtest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Kind is the one way in which a Server can be talked to.
type Kind string

// The kinds.
const (
	Legacy Kind = "2025"
	Modern Kind = "2026"
	OldSSE Kind = "sse"
)

const capabilities = `"capabilities":{"tools":{"listChanged":true},"prompts":{},"resources":{},"completions":{}}`

// Request is what a Server received.
type Request struct {
	// Method is the JSON-RPC method, else "response", "GET" or "DELETE".
	Method string `json:"method"`
	Params struct {
		Name      string          `json:"name"`
		URI       string          `json:"uri"`
		Cursor    string          `json:"cursor"`
		Arguments json.RawMessage `json:"arguments"`
		Meta      struct {
			ProgressToken json.RawMessage `json:"progressToken"`
		} `json:"_meta"`
	} `json:"params"`
	ID      json.RawMessage `json:"id"`
	Body    string          `json:"-"`
	URI     string          `json:"-"`
	Header  http.Header     `json:"-"`
	Session string          `json:"-"`
}

// Server is a recording MCP server that closes with its test.
type Server struct {
	URL    string
	kind   Kind
	server *httptest.Server

	mu       sync.Mutex
	tools    []string
	scripts  map[string]func(*Exchange)
	received []Request
	sessions map[string]*session
}

type session struct {
	events chan string
	ended  chan struct{}
}

// Tool returns a plain definition.
func Tool(name string) string {
	return fmt.Sprintf(`{"name":%q,"inputSchema":{"type":"object"}}`, name)
}

// Start starts a server that lists the given tool definitions.
func Start(t testing.TB, kind Kind, tools ...string) *Server {
	s := &Server{kind: kind, tools: tools, scripts: map[string]func(*Exchange){}, sessions: map[string]*session{}}
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.server.URL + "/mcp"
	t.Cleanup(s.Stop)
	return s
}

// Stop cuts all connections and stops listening.
func (s *Server) Stop() {
	_ = s.server.Config.Close() // it may be closed already
	s.server.Close()
}

// On scripts the answer to a Request.Method, or to all for "*". Nil restores the default.
func (s *Server) On(method string, script func(*Exchange)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scripts[method] = script
}

// SetTools replaces the list.
func (s *Server) SetTools(definitions ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools = definitions
}

// Received lists the requests of one Request.Method, or all for "".
func (s *Server) Received(method string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.received), func(r Request) bool { return method != "" && r.Method != method })
}

// ForgetSessions acts as a restart does.
func (s *Server) ForgetSessions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, open := range s.sessions {
		close(open.ended)
		delete(s.sessions, id)
	}
}

// Broadcast sends a message on every session's own stream.
func (s *Server) Broadcast(message string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.sessions {
		open.events <- message
	}
}

func (s *Server) newSession() (string, *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := "upstream-" + rand.Text()
	s.sessions[id] = &session{events: make(chan string, 64), ended: make(chan struct{})}
	return id, s.sessions[id]
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	x := &Exchange{W: w, Gone: r.Context().Done(), server: s}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &x.Request) // what is not JSON is recorded all the same
	x.Body = string(body)
	x.URI = r.RequestURI
	x.Header = r.Header
	x.Session = r.Header.Get("Mcp-Session-Id") + r.URL.Query().Get("session")
	if r.Method != http.MethodPost {
		x.Method = r.Method
	} else if x.Method == "" {
		x.Method = "response"
	}
	s.mu.Lock()
	s.received = append(s.received, x.Request)
	x.session = s.sessions[x.Session]
	script := s.scripts[x.Method]
	catchAll := s.scripts["*"]
	s.mu.Unlock()
	switch {
	case catchAll != nil:
		catchAll(x)
	case s.refuse(x):
	case script != nil:
		script(x)
	default:
		x.Default()
	}
}

func (s *Server) refuse(x *Exchange) bool {
	opening := (s.kind == Legacy && x.Method == "initialize") || (s.kind == OldSSE && x.Method == http.MethodGet)
	switch {
	case s.kind == Modern && x.Body == "":
		x.W.WriteHeader(http.StatusMethodNotAllowed)
	case s.kind == Modern && x.Header.Get("Mcp-Protocol-Version") != "2026-07-28":
		x.Fail(http.StatusBadRequest, -32022, "Unsupported protocol version")
	case s.kind == Modern && x.ID != nil && x.Header.Get("Mcp-Method") != x.Method:
		x.Fail(http.StatusBadRequest, -32020, "Header mismatch")
	case s.kind == OldSSE && x.session == nil && !opening:
		x.Raw(http.StatusNotFound, "text/plain", "Cannot POST")
	case s.kind == Legacy && x.Session == "" && !opening:
		x.Fail(http.StatusBadRequest, -32000, "Not initialized")
	case s.kind == Legacy && x.session == nil && !opening:
		x.Fail(http.StatusNotFound, -32001, "Session not found")
	default:
		if s.kind == OldSSE && !opening {
			x.W.Header().Set("Content-Length", "0")
			x.W.Header().Set("Connection", "close") // the script may keep it busy
			x.W.WriteHeader(http.StatusAccepted)
			x.Write("")
		}
		return false
	}
	return true
}

// Default answers as a well-behaved server does. A tool says "ran" and its name.
func (x *Exchange) Default() {
	s := x.server
	switch x.Method {
	case http.MethodGet:
		x.stream()
	case http.MethodDelete:
		s.mu.Lock()
		delete(s.sessions, x.Session)
		s.mu.Unlock()
		x.W.WriteHeader(http.StatusNoContent)
	case "initialize":
		if s.kind == Legacy {
			id, _ := s.newSession()
			x.W.Header().Set("Mcp-Session-Id", id)
		}
		x.Result(`{"protocolVersion":"2025-11-25","serverInfo":{"name":"recorder","version":"1"},` + capabilities + `}`)
	case "server/discover":
		x.Result(`{"resultType":"complete","supportedVersions":["2026-07-28"],` + capabilities + `}`)
	case "subscriptions/listen":
		x.Send(`{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":{"notifications":{"toolsListChanged":true}}}`)
		<-x.Gone
	case "tools/list":
		s.mu.Lock()
		tools := strings.Join(s.tools, ",")
		s.mu.Unlock()
		x.Result(`{"tools":[` + tools + `]}`)
	case "tools/call":
		x.Result(fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, "ran "+x.Params.Name))
	default:
		if x.ID != nil && x.Method != "response" {
			x.Result(`{}`)
		} else if s.kind != OldSSE {
			x.W.WriteHeader(http.StatusAccepted)
		}
	}
}

func (x *Exchange) stream() {
	open := x.session
	if x.server.kind == OldSSE {
		var id string
		id, open = x.server.newSession()
		x.Write("event: endpoint\ndata: /messages?session=" + id + "\n\n")
	}
	x.Write("")
	for {
		select {
		case message := <-open.events:
			x.Write("data: " + message + "\n\n")
		case <-open.ended:
			return
		case <-x.Gone:
			return
		}
	}
}
