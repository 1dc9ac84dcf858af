// Package oauth is the authorization server through which an MCP client becomes
// an agent. It speaks the protocol; package agents keeps the consents, and the dashboard
// shows the page on which a member gives one. It reads no cookie.
package oauth

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"toolgate/proxy"
	"toolgate/proxy/site"
	"toolgate/web/internal/agents"
	"toolgate/web/ops"
)

// AuthorizePath is the dashboard's page of consent.
const AuthorizePath = proxy.IssuerPath + "/authorize"

const (
	tokenPath    = proxy.IssuerPath + "/token"
	registerPath = proxy.IssuerPath + "/register"
	revokePath   = proxy.IssuerPath + "/revoke"
	metadataPath = "/.well-known/oauth-authorization-server" + proxy.IssuerPath

	maxBodyBytes = 64 << 10
)

// tokenIssuer is what the server needs of the proxy.
type tokenIssuer interface {
	NewAccessToken(teamID, agentID, clientID, resource string) (string, error)
}

type clock interface {
	Now() time.Time
}

// Server serves the endpoints that clients call themselves.
type Server struct {
	site      *site.Site
	tokens    tokenIssuer
	agents    *agents.Service
	documents *documents
	log       *slog.Logger
	clock     clock
}

// New makes a Server, which fetches clients' documents through the service's guard.
func New(gateway *proxy.Proxy, service *ops.Service) *Server {
	return &Server{
		site:      &gateway.Site,
		tokens:    gateway,
		agents:    service.Features.Agents,
		documents: newDocuments(service.Guard, gateway.Store.Now),
		log:       gateway.Log,
		clock:     gateway.Store,
	}
}

// Error is a refusal in the words of RFC 6749.
type Error struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *Error) Error() string { return e.Description }

// The codes in use.
const (
	invalidRequest = "invalid_request"
	invalidClient  = "invalid_client"
	invalidGrant   = "invalid_grant"
	invalidTarget  = "invalid_target"
)

func refuse(code, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

type handler func(http.ResponseWriter, *http.Request) error

func (s *Server) route(path string) (method string, handle handler) {
	switch {
	case strings.HasPrefix(path, proxy.ResourceMetadataPath+site.PathPrefix):
		return http.MethodGet, s.resourceMetadata
	case path == metadataPath:
		return http.MethodGet, s.serverMetadata
	case path == registerPath:
		return http.MethodPost, s.register
	case path == tokenPath:
		return http.MethodPost, s.token
	case path == revokePath:
		return http.MethodPost, s.revoke
	}
	return "", nil
}

// Serve answers a request if it is for one of the endpoints, and reports whether it was.
func (s *Server) Serve(w http.ResponseWriter, r *http.Request) bool {
	method, handle := s.route(r.URL.Path)
	if handle == nil || s.site.ForeignHost(r) || !proxy.OffersOAuth(s.site.BaseURL(r)) {
		return false
	}
	if s.site.AllowClientOrigin(w, r) {
		return true
	}
	if r.Method != method {
		w.Header().Set("Allow", method)
		writeJSON(w, http.StatusMethodNotAllowed, refuse(invalidRequest, "This endpoint takes %s.", method))
		return true
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	if err := handle(w, r); err != nil {
		s.writeError(w, r, err)
	}
	return true
}

var errSlowBody = refuse(invalidRequest, "%s", proxy.SlowBody)

func (s *Server) writeError(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusBadRequest
	refusal, known := errors.AsType[*Error](err)
	switch {
	case errors.Is(err, agents.ErrGrantEnded):
		refusal = &Error{invalidGrant, err.Error()}
	case !known:
		// Not invalid_grant, on which a client throws its refresh token away.
		s.log.Error("an OAuth request failed", "path", r.URL.Path, "error", err)
		status = http.StatusServiceUnavailable
		refusal = refuse("temporarily_unavailable", "Toolgate cannot answer just now. Try again.")
	case refusal.Code == invalidClient:
		status = http.StatusUnauthorized
		w.Header().Set("WWW-Authenticate", `Basic realm="toolgate"`)
	}
	writeJSON(w, status, refusal)
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, value) // only a client that has left can fail it
}
