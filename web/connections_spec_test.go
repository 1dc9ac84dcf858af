package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/oauthtest"
	"toolgate/web/ops"
)

type (
	resourceMetadata = oauthex.ProtectedResourceMetadata
	issuerMetadata   = oauthex.AuthServerMeta
)

// sealedOff lets a site dial loopback only, and resolves every name to a private address.
func sealedOff(t *testing.T) func(*proxy.Config, *ops.Settings) {
	return func(config *proxy.Config, _ *ops.Settings) {
		config.Upstream = upstream.NewClient(upstream.Config{MaxMessageBytes: 1 << 20, Guard: &upstream.Guard{Loopback: true,
			Resolve: func(context.Context, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr("10.0.0.1")}, nil
			},
			Dial: func(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
				if !address.Addr().IsLoopback() {
					t.Errorf("the guard let %s through", address)
					return nil, errors.New("not dialled")
				}
				return new(net.Dialer).DialContext(ctx, "tcp", address.String())
			}}})
		t.Cleanup(config.Upstream.Close)
	}
}

func newOwner(t *testing.T, adjust ...func(*proxy.Config, *ops.Settings)) *visitor {
	return newSite(t, storetest.SQLite(t), append(adjust, sealedOff(t))...).member("owner@example.com", "acme")
}

func TestOAuthMetadataIsFoundWhereverItMayBe(t *testing.T) {
	offline := func(m *issuerMetadata) { m.ScopesSupported = []string{"offline_access"} }
	for name, c := range map[string]struct {
		options oauthtest.Options
		scope   string
	}{
		"named in the challenge": {oauthtest.Options{ResourceMetadataPath: "/elsewhere"}, "read"},
		"at the endpoint's path": {oauthtest.Options{PlainChallenge: true}, "read write"},
		"at the root": {
			oauthtest.Options{PlainChallenge: true, ResourceMetadataPath: "/.well-known/oauth-protected-resource"},
			"read write",
		},
		"issuer with a path": {oauthtest.Options{IssuerPath: "/tenant"}, "read"},
		"OpenID": {
			oauthtest.Options{IssuerMetadataPath: "/.well-known/openid-configuration", EditIssuer: offline},
			"read offline_access",
		},
		"OpenID, path inserted": {
			oauthtest.Options{IssuerPath: "/tenant", IssuerMetadataPath: "/.well-known/openid-configuration/tenant"},
			"read",
		},
		"OpenID, path appended": {
			oauthtest.Options{IssuerPath: "/tenant", IssuerMetadataPath: "/tenant/.well-known/openid-configuration"},
			"read",
		},
		"as in 2025-03-26": {
			oauthtest.Options{PlainChallenge: true, ResourceMetadataPath: "-", OneOrigin: true, EditIssuer: offline},
			"",
		},
		"only confidential client": {
			oauthtest.Options{EditIssuer: func(m *issuerMetadata) { m.TokenEndpointAuthMethodsSupported = nil }},
			"read",
		},
		"the second issuer": {oauthtest.Options{EditResource: func(m *resourceMetadata) {
			m.AuthorizationServers = []string{m.AuthorizationServers[0] + "/gone", m.AuthorizationServers[0]}
		}}, "read"},
	} {
		t.Run(name, func(t *testing.T) {
			v := newOwner(t)
			v.addTracker(v.tracker(c.options), "").is(http.StatusCreated)
			if scope := v.authorizationURL().Query().Get("scope"); scope != c.scope {
				t.Errorf("it asks for %q, want %q", scope, c.scope)
			}
			v.connectAs("team")
			v.clock.Advance(2 * time.Hour)
			v.track(v.agentToken("Laptop"), "get_account").has("account team")
		})
	}
}

func TestUntrustworthyOAuthMetadataIsRefused(t *testing.T) {
	issuer := func(edit func(*issuerMetadata)) oauthtest.Options { return oauthtest.Options{EditIssuer: edit} }
	resource := func(edit func(*resourceMetadata)) oauthtest.Options { return oauthtest.Options{EditResource: edit} }
	for _, c := range []struct {
		want    string
		options oauthtest.Options
	}{
		{"names another issuer", issuer(func(m *issuerMetadata) { m.Issuer = "https://honest.example" })},
		{"does not offer PKCE", issuer(func(m *issuerMetadata) { m.CodeChallengeMethodsSupported = nil })},
		{"does not offer PKCE", issuer(func(m *issuerMetadata) { m.CodeChallengeMethodsSupported = []string{"plain"} })},
		{"is not HTTPS", issuer(func(m *issuerMetadata) { m.TokenEndpoint = "http://auth.example/token" })},
		{"is not HTTPS", issuer(func(m *issuerMetadata) { m.AuthorizationEndpoint = "javascript:alert(1)" })},
		{"another resource", resource(func(m *resourceMetadata) { m.Resource = "https://bank.example/mcp" })},
		{"another resource", resource(func(m *resourceMetadata) { m.Resource = strings.TrimSuffix(m.Resource, "cp") })},
		{"not an HTTPS address", resource(func(m *resourceMetadata) { m.AuthorizationServers = []string{"http://auth.example"} })},
		{"is a private address", resource(func(m *resourceMetadata) { m.AuthorizationServers = []string{"https://inside.example"} })},
		{"Give it a header", oauthtest.Options{PlainChallenge: true, ResourceMetadataPath: "-"}},
	} {
		t.Run(c.want, func(t *testing.T) {
			v := newOwner(t)
			v.addTracker(v.tracker(c.options), "").is(http.StatusUnprocessableEntity).has(c.want)
		})
	}
}

func TestRegistrationAndTokenRequestsPassTheGuard(t *testing.T) {
	v := newOwner(t)
	var registers atomic.Bool
	v.addTracker(v.tracker(oauthtest.Options{EditIssuer: func(m *issuerMetadata) {
		m.TokenEndpoint = "https://inside.example/token"
		if !registers.Load() {
			m.RegistrationEndpoint = "https://inside.example/register"
		}
	}}), "").is(http.StatusCreated)
	v.api("POST /servers/tracker/connect", "").is(http.StatusConflict).has("is a private address")
	registers.Store(true)
	v.comeBack(oauthtest.Allow(t, v.authorizationURL().String(), "team")).has("is a private address")
}

func TestAnAuthorizationResponseIsChecked(t *testing.T) {
	for _, promised := range []bool{true, false} {
		config := storetest.SQLite(t)
		v := newSite(t, config).member("owner@example.com", "acme")
		tracker := v.tracker(
			oauthtest.Options{EditIssuer: func(m *issuerMetadata) { m.AuthorizationResponseIssParameterSupported = promised }})
		v.addTracker(tracker, "").is(http.StatusCreated)
		answered := func(edit func(url.Values)) *url.URL {
			callback := oauthtest.Allow(t, v.authorizationURL().String(), "team")
			query := callback.Query()
			edit(query)
			callback.RawQuery = query.Encode()
			return callback
		}
		for _, issuer := range []string{"https://other.example", tracker.Issuer + "/", strings.ToUpper(tracker.Issuer), ""} {
			v.comeBack(answered(func(q url.Values) { q.Set("iss", issuer) })).has("could not be verified as coming from")
		}
		v.comeBack(answered(func(q url.Values) {
			q["iss"] = []string{"https://other.example"}
			q["error"] = []string{"call_this_number"}
		})).has("could not be verified").lacks("call_this_number")
		v.comeBack(answered(func(q url.Values) { q.Set("error", "access_denied") })).has("Access was not granted")
		v.comeBack(answered(func(q url.Values) { q.Set("state", "acme.guessed") })).has("has expired")
		v.visit(answered(func(q url.Values) { q.Del("state") }).RequestURI()).is(http.StatusBadRequest)
		late := answered(func(url.Values) {})
		v.teammate("admin@example.com", models.Admin).comeBack(late).has("started by someone else")
		v.clock.Advance(16 * time.Minute)
		v.comeBack(late).has("has expired")
		counted(v.testSite, tracker, "authorization_code", 0)

		silent := v.comeBack(answered(func(q url.Values) { q.Del("iss") }))
		if promised {
			silent.has("could not be verified")
		} else {
			silent.has("Tracker is connected.")
		}
		good := answered(func(url.Values) {})
		v.comeBack(good).has("Tracker is connected.")
		v.comeBack(good).has("was used already")
	}
}

func TestAClientIDComesByTheFirstWayThatIsOpen(t *testing.T) {
	const public = "https://toolgate.example.com"
	v := newOwner(t, func(config *proxy.Config, _ *ops.Settings) { config.Site = proxy.Site{PublicURL: public} })
	var registers atomic.Bool
	tracker := v.tracker(oauthtest.Options{EditIssuer: func(m *issuerMetadata) {
		m.ClientIDMetadataDocumentSupported = true
		if !registers.Load() {
			m.RegistrationEndpoint = ""
		}
	}})
	v.addTracker(tracker, "").is(http.StatusCreated)
	connectsAs := func(clientID string) {
		t.Helper()
		if got := v.authorizationURL().Query().Get("client_id"); !strings.HasPrefix(got, clientID) {
			t.Fatalf("it connects as %s, want %s", got, clientID)
		}
		v.connectAs("team")
	}
	document := decoded[struct {
		ID           string   `json:"client_id"`
		Name         string   `json:"client_name"`
		RedirectURIs []string `json:"redirect_uris"`
	}](v.nobody().visit("/connections/client.json").is(http.StatusOK).has(`"client_name":"Toolgate"`, `"refresh_token"`,
		`"application_type":"web"`))
	tracker.AddClient(document.ID, "", document.RedirectURIs...)
	connectsAs(public + "/connections/client.json")

	v.api("PATCH /servers/tracker", `{"no_metadata_document":true}`).is(http.StatusOK)
	v.api("POST /servers/tracker/connect", "").is(http.StatusConflict).has("enter its client id", public+"/connections/callback")
	registers.Store(true)
	connectsAs("client-")
	v.clock.Advance(time.Hour)
	connectsAs("client-")
	counted(v.testSite, tracker, "register", 1)

	tracker.AddClient("typed", "old-secret", document.RedirectURIs...)
	page := v.path("servers", "tracker", "connection")
	v.submit(page, url.Values{"client_secret": {"old-secret"}}).
		is(http.StatusUnprocessableEntity).
		has("needs the client id").
		lacks("old-secret")
	v.follow(v.submit(page, url.Values{"client_id": {" typed "}, "client_secret": {"old-secret"}})).has("Stored.").lacks("old-secret")
	connectsAs("typed")
	tracker.AddClient("typed", "new-secret", document.RedirectURIs...)
	v.api("PATCH /servers/tracker", `{"client_secret":"new-secret"}`).is(http.StatusOK)
	v.clock.Advance(2 * time.Hour)
	v.track(v.agentToken("Laptop"), "get_account").has("account team")
}

func TestAClientIsBoundToItsAuthorizationServer(t *testing.T) {
	v := newOwner(t)
	var moved atomic.Bool
	next := v.tracker(oauthtest.Options{})
	tracker := v.tracker(oauthtest.Options{EditResource: func(m *resourceMetadata) {
		if moved.Load() {
			m.AuthorizationServers = []string{next.Issuer}
		}
	}})
	tracker.AddClient("typed", "", origin+"/connections/callback")
	v.addTracker(tracker, `,"client_id":"typed"`).is(http.StatusCreated)
	v.connectAs("team")
	moved.Store(true)
	v.api("POST /servers/tracker/connect", "").is(http.StatusConflict).has("was made for the old one")
	v.api("PATCH /servers/tracker", `{"client_id":""}`).is(http.StatusOK)
	if address := v.authorizationURL(); !strings.HasPrefix(address.String(), next.Issuer) || len(v.connectionsTo("tracker")) > 0 {
		t.Errorf("it connects at %s, and keeps %v", address, v.connectionsTo("tracker"))
	}
	counted(v.testSite, next, "register", 1)
}
