package upstream_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/risk"
	"toolgate/proxy/upstream"
)

func TestProbeAuthSendsNoCredentialAndTellsThePosture(t *testing.T) {
	open := mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return mcp.NewServer(&mcp.Implementation{Name: "open"}, nil) },
		nil,
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "" || r.URL.Query().Has("token") {
			t.Errorf("the probe sent a credential to %s", r.URL.Path)
		}
		switch r.URL.Path {
		case "/open":
			open.ServeHTTP(w, r)
		case "/challenge":
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="/elsewhere"`)
			w.WriteHeader(http.StatusUnauthorized)
		case "/.well-known/oauth-protected-resource/described":
			_, _ = w.Write([]byte(`{"authorization_servers":["https://login.example.com"]}`))
		case "/broken":
			w.WriteHeader(http.StatusBadGateway)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	client := upstream.NewClient(upstream.Config{Guard: &upstream.Guard{Loopback: true}, MaxMessageBytes: 1 << 20})
	defer client.Close()
	for path, want := range map[string]risk.Auth{
		"/open?token=needless-key": risk.AuthNone, "/challenge": risk.AuthOAuth, "/described": risk.AuthOAuth,
		"/keyed": risk.AuthKey, "/s/a1b2c3d4e5f6g7h8i9j0k1l2/mcp": risk.AuthKey, "/broken": risk.AuthUnknown} {
		target, err := upstream.NewTarget(
			"team",
			models.Streamable,
			models.Endpoint{URL: server.URL + path, Headers: map[string]string{"X-Api-Key": "header-key"}},
		)
		storetest.Must(t, err)
		if got := client.ProbeAuth(t.Context(), target); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
