package web

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/upstream"
	"toolgate/web/ops"
)

// refreshElsewhere is refresh from another network.
func (c *oauthClient) refreshElsewhere(token string) answer {
	form := url.Values{"client_id": {c.ID}, "grant_type": {"refresh_token"}, "refresh_token": {token}}
	request := c.request(http.MethodPost, "/oauth/token", strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.RemoteAddr = "203.0.113.9:4000"
	return c.send(request)
}

// Each Codex process keeps the refresh token that it read at its start, while others rotate it:
// https://github.com/openai/codex/issues/46028 and https://github.com/openai/codex/issues/17265
func TestALateRefreshFromTheSameNetworkCatchesUp(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		owner := shopOwner(s)
		for name, c := range map[string]struct {
			client    string
			rotations int
			late      time.Duration
			elsewhere bool
			theft     bool
		}{
			"one behind":             {client: "Desk", rotations: 1, late: 59 * time.Minute},
			"two behind":             {client: "Desk", rotations: 2, late: 2 * time.Minute, theft: true},
			"over a day":             {client: "Desk", rotations: 1, late: 25 * time.Hour, theft: true},
			"another network":        {client: "Desk", rotations: 1, late: 2 * time.Minute, elsewhere: true, theft: true},
			"Codex, after a weekend": {client: "Codex", rotations: 30, late: 64 * time.Hour},
			"Codex, over a week":     {client: "Codex", rotations: 1, late: 8 * 24 * time.Hour, theft: true},
			"Codex, another network": {client: "Codex", rotations: 1, late: 2 * time.Minute, elsewhere: true, theft: true},
		} {
			client := s.newOAuthClient("none", shopPath)
			client.ID = decoded[oauthClient](s.register(
				`{"client_name":"` + c.client + `","redirect_uris":["` + clientCallback + `"],"token_endpoint_auth_method":"none"}`)).ID
			member := s.signedInAs("owner@example.com")
			allowed := member.submit(client.authorizePath(), url.Values{"answer": {"allow"}, "name": {name}})
			stale := tokensOf(client.redeem(callbackQuery(allowed).Get("code"), nil)).Refresh
			newest := stale
			for range c.rotations {
				s.clock.Advance(15 * time.Minute)
				newest = tokensOf(client.refresh(newest)).Refresh
			}
			s.clock.Advance(c.late)
			refresh := client.refresh
			if c.elsewhere {
				refresh = client.refreshElsewhere
			}
			if c.theft {
				refresh(stale).is(http.StatusBadRequest).has("invalid_grant")
				client.refresh(newest).is(http.StatusBadRequest)
				continue
			}
			caught := tokensOf(refresh(stale))
			if caught.Refresh != newest {
				t.Errorf("%s: the late process did not get the newest token", name)
			}
			owner.listOrders(caught.Access).is(http.StatusOK)
			client.refresh(newest).is(http.StatusOK)
		}
	})
}

func TestAThiefWhoRefreshesFirstIsCutOffByTheOwner(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	client := s.newOAuthClient("none", shopPath)
	stolen := client.tokensFrom(owner).Refresh
	thiefs := tokensOf(client.refreshElsewhere(stolen))
	s.clock.Advance(2 * time.Minute)
	client.refresh(stolen).is(http.StatusBadRequest)
	owner.listOrders(thiefs.Access).is(http.StatusUnauthorized)
}

// Codex 0.144.1 sends the first set of headers. It drops iss and then misses it: https://github.com/openai/codex/issues/33354
func TestCodexIsNotPromisedTheIssuerThatItDrops(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).nobody()
	for _, c := range []struct {
		agent, version string
		promised       bool
	}{
		{"", "2024-11-05", false},
		{"codex-mcp-client/0.146.1", "2024-11-05", false},
		{"Go-http-client/1.1", "2024-11-05", true},
		{"", "", true},
	} {
		request := v.request(http.MethodGet, "/.well-known/oauth-authorization-server/oauth", nil)
		request.Header = http.Header{"User-Agent": {c.agent}, "Mcp-Protocol-Version": {c.version}}
		if strings.Contains(v.send(request).body, `"authorization_response_iss_parameter_supported":true`) != c.promised {
			t.Errorf("%+v got the opposite", c)
		}
	}
}

// https://github.com/makeplane/plane-mcp-server/issues/159 has Cursor's redirect URI.
func TestCursorSignsInWithoutAFlag(t *testing.T) {
	const callback = "cursor://anysphere.cursor-mcp/oauth/callback"
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	s.register(`{"redirect_uris":["cursor://some.extension/oauth/callback"]}`).is(http.StatusBadRequest)
	client := s.newOAuthClient("none", shopPath)
	registered := s.register(`{"redirect_uris":["` + callback + `"],"token_endpoint_auth_method":"none"}`).is(http.StatusCreated)
	client.ID = decoded[oauthClient](registered).ID
	page := client.authorizePath("redirect_uri", callback)
	owner.visit(page).is(http.StatusOK).has("cursor://anysphere.cursor-mcp", "any program can claim")
	code := callbackQuery(owner.submit(page, url.Values{"answer": {"allow"}, "name": {"Cursor"}})).Get("code")
	owner.listOrders(tokensOf(client.redeem(code, url.Values{"redirect_uri": {callback}})).Access).is(http.StatusOK)
}

func TestALocalClientSignsInWhenItsDocumentCannotBeFetched(t *testing.T) {
	s := newSite(t, storetest.SQLite(t), func(_ *proxy.Config, settings *ops.Settings) {
		settings.Guard = &upstream.Guard{Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return nil, &net.DNSError{IsNotFound: true}
		}}
	})
	owner := shopOwner(s)
	client := &oauthClient{
		visitor:  s.nobody(),
		ID:       "https://vendor.example/client.json",
		resource: origin + shopPath,
		verifier: oauth2.GenerateVerifier(),
	}
	owner.visit(client.authorizePath("redirect_uri", "https://vendor.example/callback")).
		is(http.StatusBadRequest).has("could not be fetched", "--no-client-documents")
	owner.visit(client.authorizePath()).is(http.StatusOK).has("could not be checked", "any program can claim").lacks("as published by")
	tokens := client.tokensFrom(owner)
	owner.listOrders(tokensOf(client.refresh(tokens.Refresh)).Access).is(http.StatusOK)
	id := decoded[struct{ Agents []agentKeys }](owner.api("GET /agents", "")).Agents[0].ID
	owner.visit(owner.path("agents", id)).lacks("as published by")
}

func TestAClosedNetworkHasClientsRegister(t *testing.T) {
	s := newSite(t, storetest.SQLite(t), func(config *proxy.Config, _ *ops.Settings) { config.Site.NoClientDocuments = true })
	s.nobody().visit("/.well-known/oauth-authorization-server/oauth").
		has("registration_endpoint").lacks(`"client_id_metadata_document_supported":true`)
}
