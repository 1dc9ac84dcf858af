// Package oauthtest runs an OAuth-protected MCP server with its authorization server
// on loopback, for tests. It is strict: a client that leaves out PKCE or `resource`,
// or uses a refresh token twice, is refused.
package oauthtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"toolgate/proxy/wire"
)

// Options vary the pair. With the zero value it registers public clients dynamically.
type Options struct {
	// Now defaults to the system's clock, and TokenLife to an hour.
	Now       func() time.Time
	TokenLife time.Duration
	// Sessions makes the MCP server keep 2025 sessions.
	Sessions bool
	// NoRefresh leaves refresh tokens out.
	NoRefresh bool
	// OfflineOnRequest leaves them out unless the client sends access_type=offline and prompt=consent.
	OfflineOnRequest bool
	// OpenLists asks for a token only on calls.
	OpenLists bool
	// RegisteredScopesOnly refuses to authorize a scope that the client did not register.
	RegisteredScopesOnly bool
	// StatedIssuer, if set, is what the authorization server calls itself in place of its address.
	StatedIssuer string
	// PlainChallenge leaves resource_metadata and scope out of the 401.
	PlainChallenge bool
	// IssuerPath is appended to the issuer. ResourceMetadataPath and IssuerMetadataPath
	// move the two documents, and "-" withholds the first.
	IssuerPath, ResourceMetadataPath, IssuerMetadataPath string
	// OneOrigin serves the authorization server at the MCP server's origin.
	OneOrigin bool
	// EditResource and EditIssuer change the documents as they are served.
	EditResource func(*oauthex.ProtectedResourceMetadata)
	EditIssuer   func(*oauthex.AuthServerMeta)
}

// Server is the pair. Its tools are get_account, which names the token's account,
// get_token, which repeats the token, and get_report, which needs the scope "reports".
type Server struct {
	// URL is the MCP endpoint.
	URL, Issuer string

	options Options
	origin  string
	mu      sync.Mutex
	clients map[string]client
	codes   map[string]*grant
	access  map[string]*grant
	refresh map[string]*grant
	counts  map[string]int
	onToken func(http.ResponseWriter) bool
}

// Start runs the pair until the test ends.
func Start(t testing.TB, options Options) *Server {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.TokenLife == 0 {
		options.TokenLife = time.Hour
	}
	s := &Server{options: options, clients: map[string]client{}, codes: map[string]*grant{}, access: map[string]*grant{},
		refresh: map[string]*grant{}, counts: map[string]int{}}
	listen := func(routes *http.ServeMux) string {
		server := httptest.NewServer(routes)
		t.Cleanup(func() {
			server.CloseClientConnections()
			server.Close()
		})
		return server.URL
	}
	resource := http.NewServeMux()
	s.origin = listen(resource)
	authority := resource
	issuerOrigin := s.origin
	if !options.OneOrigin {
		authority = http.NewServeMux()
		issuerOrigin = listen(authority)
	}
	s.URL = s.origin + "/mcp"
	s.Issuer = issuerOrigin + options.IssuerPath
	s.mountAuthority(authority, issuerOrigin)
	resource.Handle("/mcp", s.protect(mcp.NewStreamableHTTPHandler(s.tools(), &mcp.StreamableHTTPOptions{Stateless: !options.Sessions})))
	if options.ResourceMetadataPath != "-" {
		resource.HandleFunc("GET "+s.resourceMetadataPath(), s.describeResource)
	}
	return s
}

func (s *Server) resourceMetadataPath() string {
	return cmp.Or(s.options.ResourceMetadataPath, "/.well-known/oauth-protected-resource/mcp")
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the client reports what it misses
}

func (s *Server) describeResource(w http.ResponseWriter, _ *http.Request) {
	metadata := oauthex.ProtectedResourceMetadata{
		Resource:             s.URL,
		AuthorizationServers: []string{s.Issuer},
		ScopesSupported:      []string{"read", "write"},
	}
	if s.options.EditResource != nil {
		s.options.EditResource(&metadata)
	}
	writeJSON(w, http.StatusOK, metadata)
}

func (s *Server) grantOf(header http.Header) *grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	given := s.access[strings.TrimPrefix(header.Get("Authorization"), "Bearer ")]
	if given == nil || !s.options.Now().Before(given.expires) {
		return nil
	}
	return given
}

func (s *Server) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the MCP handler refuses what is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		message := wire.AsObject(body)
		s.count(message.Text("method"))
		challenge := `Bearer realm="test"`
		switch given := s.grantOf(r.Header); {
		case s.options.OpenLists && message.Text("method") != wire.CallTool:
			next.ServeHTTP(w, r)
		case given == nil:
			if !s.options.PlainChallenge {
				challenge += fmt.Sprintf(`, resource_metadata=%q, scope="read"`, s.origin+s.resourceMetadataPath())
			}
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		case message.Object("params").Text("name") == "get_report" && !slices.Contains(strings.Fields(given.scope), "reports"):
			w.Header().Set("WWW-Authenticate", challenge+`, error="insufficient_scope", scope="reports"`)
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) tools() func(*http.Request) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, &mcp.ServerOptions{Instructions: "Be brief."})
	add := func(name, description string, answer func(*mcp.CallToolRequest) string) {
		server.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: wire.Value(`{"type":"object"}`)},
			func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: answer(request)}}}, nil
			})
	}
	add("get_account", "Get the name of the account.", func(request *mcp.CallToolRequest) string {
		return "account " + cmp.Or(s.grantOf(request.Extra.Header), new(grant)).account + " in session " + request.Session.ID()
	})
	add(
		"get_token",
		"Get the request's header.",
		func(request *mcp.CallToolRequest) string { return request.Extra.Header.Get("Authorization") },
	)
	add("get_report", "Get the monthly report.", func(*mcp.CallToolRequest) string { return "the report" })
	return func(*http.Request) *mcp.Server { return server }
}

func (s *Server) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what]++
}

// Count says how many requests have come, refused or not, of an MCP method, of a grant
// type, or for "register" or "revoke".
func (s *Server) Count(what string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.counts[what]
}

// ForgetAccessTokens ends all access tokens before their time.
func (s *Server) ForgetAccessTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.access)
}

// RevokeAccount ends all of an account's tokens.
func (s *Server) RevokeAccount(account string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, tokens := range []map[string]*grant{s.access, s.refresh} {
		maps.DeleteFunc(tokens, func(_ string, given *grant) bool { return given.account == account })
	}
}

// OnToken runs before each token request, which it can answer itself by giving true.
func (s *Server) OnToken(hook func(http.ResponseWriter) (answered bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onToken = hook
}
