package web

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/views"
	"toolgate/web/ops"
)

const shopPath = "/mcp/acme/sample-shop"

func shopOwner(s *testSite) *visitor {
	owner := s.member("owner@example.com", "acme")
	owner.api("POST /servers", `{"sample":true}`).is(http.StatusCreated)
	return owner
}

func (v *visitor) listOrders(token string) answer { return v.call(token, "list_orders", "{}") }

func TestA401LeadsToTheMetadataAndTheRootHasNone(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	want := `Bearer realm="toolgate", resource_metadata="` + origin + `/.well-known/oauth-protected-resource` + shopPath +
		`", scope="mcp:acme/sample-shop"`
	if got := owner.listOrders("").is(http.StatusUnauthorized).header.Get("WWW-Authenticate"); got != want {
		t.Errorf("the challenge is %s", got)
	}
	if got := owner.listOrders("a.b.c").
		is(http.StatusUnauthorized).
		header.Get("WWW-Authenticate"); !strings.Contains(got, `error="invalid_token"`) {
		t.Errorf("the challenge for a bad token is %s", got)
	}
	for _, path := range []string{shopPath, "/mcp/acme/", "/mcp/no-such-team"} {
		s.nobody().visit("/.well-known/oauth-protected-resource"+path).is(http.StatusOK).
			has(`"resource":"`+origin+path+`"`, `"authorization_servers":["`+origin+`/oauth"]`)
	}
	s.nobody().visit("/.well-known/oauth-authorization-server/oauth").is(http.StatusOK).has(`"issuer":"`+origin+`/oauth"`,
		`"code_challenge_methods_supported":["S256"]`, `"client_id_metadata_document_supported":true`,
		`"authorization_response_iss_parameter_supported":true`).lacks("jwks_uri")
	s.nobody().visit("/.well-known/oauth-protected-resource").is(http.StatusNotFound)
	s.nobody().visit("/.well-known/oauth-authorization-server").is(http.StatusNotFound)
}

func TestOAuthIsOffOverPlainHTTP(t *testing.T) {
	s := newSite(t, storetest.SQLite(t), func(config *proxy.Config, _ *ops.Settings) {
		config.Site = proxy.Site{PublicURL: "http://gate.example"}
	})
	owner := shopOwner(s)
	if got := owner.listOrders("").header.Get("WWW-Authenticate"); got != `Bearer realm="toolgate"` {
		t.Errorf("the challenge is %s", got)
	}
	s.register(`{}`).is(http.StatusNotFound)
	owner.visit("/oauth/authorize").is(http.StatusBadRequest).has("OAuth needs HTTPS")
}

func TestAConsentIsAnAgentLikeAnyOther(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		owner := shopOwner(s)
		client := s.newOAuthClient("none", shopPath)
		owner.visit(client.authorizePath()).
			is(http.StatusOK).
			has("Desk &lt;b&gt; (owner)", "127.0.0.1:7777", "any program can claim", "Sample shop")
		back := callbackQuery(owner.submit(client.authorizePath(), url.Values{"answer": {"allow"}, "name": {"Desk"}}))
		if back.Get("state") != "a b&c" || back.Get("iss") != origin+"/oauth" {
			t.Errorf("the client got %v", back)
		}
		tokens := tokensOf(client.redeem(back.Get("code"), nil))
		owner.listOrders(tokens.Access).is(http.StatusOK).lacks("Policy violation")
		owner.call(tokens.Access, "refund_order", `{"order_id":"1"}`).has("Approval pending:")
		owner.api("GET /audit", "").has(`"agent":"Desk"`, `"member":"owner@example.com"`)
		owner.api("GET /admin-log", "").has("agent.create", clientCallback)

		id := decoded[struct{ Agents []agentKeys }](owner.api("GET /agents", "").has(`"oauth":true`)).Agents[0].ID
		owner.visit(owner.path("agents", id)).is(http.StatusOK).has("Connected with OAuth")
		owner.api("POST /agents/"+id+"/rotate", "").is(http.StatusUnprocessableEntity)
		owner.api("PATCH /agents/"+id, `{"url_key":true}`).is(http.StatusUnprocessableEntity)
		owner.api("PUT /agents/"+id+"/mode", `{"mode":"paused"}`).is(http.StatusOK)
		owner.listOrders(tokens.Access).has("Policy violation:", "paused")
		owner.api("DELETE /agents/"+id, "").is(http.StatusNoContent)
		owner.listOrders(tokens.Access).is(http.StatusUnauthorized)
		client.refresh(tokens.Refresh).is(http.StatusBadRequest).has("invalid_grant")
	})
}

func TestAnAccessTokenOpensOneURLForAShortTime(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	client := s.newOAuthClient("none", shopPath)
	tokens := client.tokensFrom(owner)
	owner.rpc("", tokens.Access, "ping", "{}").is(http.StatusUnauthorized).has("another URL")
	owner.listOrders(tokens.Refresh).is(http.StatusUnauthorized)
	owner.listOrders(owner.cookies["toolgate_session"]).is(http.StatusUnauthorized)
	owner.visit(shopPath + "?key=" + tokens.Access).is(http.StatusUnauthorized).has("only as Authorization")
	(&visitor{testSite: s, key: tokens.Access}).api("GET /agents", "").is(http.StatusUnauthorized)
	s.clock.Advance(proxy.AccessTokenLife - time.Second)
	owner.listOrders(tokens.Access).is(http.StatusOK)
	s.clock.Advance(time.Second)
	owner.listOrders(tokens.Access).is(http.StatusUnauthorized).has("expired")
	owner.listOrders(tokensOf(client.refresh(tokens.Refresh)).Access).is(http.StatusOK)
}

func TestConsentToTheHubPicksServers(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	client := s.newOAuthClient("none", "/mcp/acme")
	owner.api("POST /servers", `{"name":"second","url":"`+upstreamtest.Start(t, upstreamtest.Legacy,
		upstreamtest.Tool("list_orders")).URL+`"}`).
		is(http.StatusCreated)
	form := url.Values{"answer": {"allow"}, "name": {"Typed name"}, "scope": {"chosen"}}
	owner.submit(client.authorizePath(), form).is(http.StatusUnprocessableEntity).has("Choose at least one server", "Typed name")
	form.Set("servers", "second")
	// This client sends no resource, and so is known by the scope that it was told to ask for.
	code := callbackQuery(owner.submit(client.authorizePath("resource", "", "scope", "openid mcp:acme"), form)).Get("code")
	tokens := tokensOf(client.redeem(code, url.Values{"resource": {"HTTP://LOCALHOST:8080/mcp/acme/"}}))
	owner.rpc("", tokens.Access, "tools/list", "{}").is(http.StatusOK).has("second__list_orders").lacks("sample-shop__")
}

func TestOnlyAMemberGivesConsentAndOnlyOnPurpose(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	outsider := s.member("outsider@example.com", "other")
	client := s.newOAuthClient("none", shopPath)
	allow := url.Values{"answer": {"allow"}, "name": {"Desk"}}
	next := callbackQuery(s.nobody().visit(client.authorizePath())).Get("next")
	signedIn := s.nobody().submit("/login", url.Values{"email": {"owner@example.com"}, "password": {testPassword}, "next": {next}})
	if got := signedIn.header.Get("Location"); got != client.authorizePath() {
		t.Errorf("signing in led to %s", got)
	}
	outsider.submit(client.authorizePath(), allow).is(http.StatusForbidden).has("is not a member of a team").lacks("Sample shop")
	owner.visit(client.authorizePath("resource", origin+"/mcp/acme/gone")).is(http.StatusForbidden).has("no server gone")
	owner.submit(client.authorizePath(), url.Values{"answer": {"allow"}, "name": {"Desk"}, views.CSRFField: {outsider.csrf}}).
		is(http.StatusForbidden)
	if back := callbackQuery(owner.submit(client.authorizePath(), nil)); back.Get("error") != "access_denied" || back.Get("iss") == "" ||
		back.Has("code") {
		t.Errorf("declining gave %v", back)
	}
	owner.api("GET /agents", "").has(`"agents":[]`)
}

func TestABadRequestForConsentRedirectsNowhere(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	client := s.newOAuthClient("none", shopPath)
	for _, c := range []struct{ name, value, says string }{
		{"client_id", "made-up", "not one that Toolgate issued"},
		{"redirect_uri", "https://elsewhere.example/callback", "not one that the client registered"},
		{"redirect_uri", clientCallback + "/more", "not one that the client registered"},
		{"redirect_uri", "http://localhost:7777/callback", "not one that the client registered"},
		{"response_type", "token", "must be code"},
		{"code_challenge", "", "PKCE"},
		{"code_challenge_method", "plain", "PKCE"},
		{"resource", "", "proxy URLs"},
		{"resource", "https://elsewhere.example" + shopPath, "proxy URLs"},
		{"resource", origin + shopPath + "#part", "proxy URLs"},
	} {
		owner.submit(client.authorizePath(c.name, c.value), url.Values{"answer": {"allow"}, "name": {"Desk"}}).
			is(http.StatusBadRequest).has(c.says).lacks(`href="https://elsewhere`)
	}
	owner.visit(client.authorizePath() + "&redirect_uri=x").is(http.StatusBadRequest).has("given twice")
	owner.visit(client.authorizePath("redirect_uri", "http://127.0.0.1:51234/callback")).is(http.StatusOK).has("127.0.0.1:51234")
}

func TestRegistrationKeepsOnlySafeRedirects(t *testing.T) {
	s := newSite(t, storetest.SQLite(t), func(config *proxy.Config, _ *ops.Settings) { config.Site.RedirectSchemes = []string{"cursor"} })
	for _, uri := range []string{
		"http://client.example/cb",
		"javascript://x/%0aalert(1)",
		"vscode://cb",
		"https://a.example/#x",
		"https://me@a.example/",
		"https://аpple.example/",
		"https://%D0%B0pple.example/",
		"/relative",
		"http://localhost.example/",
	} {
		s.register(`{"redirect_uris":["` + uri + `"]}`).is(http.StatusBadRequest).has("invalid_redirect_uri")
	}
	s.register(`{"redirect_uris":["vscode://cb","cursor://app/cb","https://a.example/cb"],"logo_uri":"x"}`).is(http.StatusCreated).
		has(`"redirect_uris":["cursor://app/cb","https://a.example/cb"]`, `"client_secret":"tgs_`, `"client_secret_expires_at":0`)
	s.register(`{"redirect_uris":["https://a.example/cb"],"grant_types":["client_credentials"]}`).is(http.StatusBadRequest)
	s.register(`[]`).is(http.StatusBadRequest).has("invalid_client_metadata")
}

func TestACodeWorksOnceAndOnlyForItsClient(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	client := s.newOAuthClient("client_secret_post", shopPath)
	other := s.newOAuthClient("none", shopPath)
	code := client.codeFrom(owner)
	for _, c := range []struct{ name, value, code string }{
		{"code", "tgo_guess", "invalid_grant"},
		{"code_verifier", other.verifier, "invalid_grant"},
		{"code_verifier", "", "invalid_grant"},
		{"client_id", other.ID, "invalid_grant"},
		{"client_secret", "", "invalid_client"},
		{"redirect_uri", clientCallback + "2", "invalid_grant"},
		{"resource", origin + "/mcp/acme", "invalid_target"},
		{"grant_type", "password", "unsupported_grant_type"},
	} {
		client.redeem(code, url.Values{c.name: {c.value}}).has(`"error":"` + c.code + `"`).lacks("access_token")
	}
	tokens := tokensOf(client.redeem(code, nil))
	client.redeem(code, nil).is(http.StatusBadRequest).has("invalid_grant")
	owner.listOrders(tokens.Access).is(http.StatusUnauthorized)

	late := client.codeFrom(owner)
	s.clock.Advance(5 * time.Minute)
	client.redeem(late, nil).is(http.StatusBadRequest).has("invalid_grant")
}

func TestRefreshTokensRotateWithAGraceForRaces(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		owner := shopOwner(s)
		client := s.newOAuthClient("none", shopPath)
		first := client.tokensFrom(owner)
		var racing sync.WaitGroup
		answers := make([]answer, 8)
		for i := range answers {
			racing.Go(func() { answers[i] = client.refresh(first.Refresh) })
		}
		racing.Wait()
		second := tokensOf(answers[0])
		for _, each := range answers {
			if got := tokensOf(each).Refresh; got != second.Refresh || got == first.Refresh {
				t.Fatal("racing refreshes must all get the same new token")
			}
		}
		s.clock.Advance(2 * time.Minute)
		owner.listOrders(second.Access).is(http.StatusOK)
		client.refreshElsewhere(first.Refresh).is(http.StatusBadRequest).has("invalid_grant")
		client.refresh(second.Refresh).is(http.StatusBadRequest)
		owner.listOrders(second.Access).is(http.StatusUnauthorized)
		owner.api("GET /admin-log", "").has("may have been stolen")
	})
}

func TestASlowRacerCatchesUpButAnOlderTokenIsTheft(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	client := s.newOAuthClient("none", shopPath)
	rotate := func(token string, times int, pause time.Duration) string {
		for range times {
			s.clock.Advance(pause)
			token = tokensOf(client.refresh(token)).Refresh
		}
		return token
	}
	earlier := client.tokensFrom(owner).Refresh
	first := rotate(earlier, 1, 0)
	s.clock.Advance(15 * time.Minute)
	second := rotate(first, 1, 0)
	newest := rotate(second, 2, time.Second)
	for _, spent := range []string{first, second} {
		if rotate(spent, 1, 0) != newest {
			t.Fatal("a request that was overtaken must get the newest token")
		}
	}
	client.refresh(earlier).is(http.StatusBadRequest)
	client.refresh(newest).is(http.StatusBadRequest)

	stolen := client.tokensFrom(owner).Refresh
	thiefs := rotate(stolen, 15, 59*time.Second)
	client.refresh(stolen).is(http.StatusBadRequest)
	client.refresh(thiefs).is(http.StatusBadRequest)
}

func TestTheWrongAccountCanBeSwappedWithoutLosingTheRequest(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	shopOwner(s)
	client := s.newOAuthClient("none", shopPath)
	other := s.member("other@example.com", "Other")
	other.visit(client.authorizePath("response_type", "token")).is(http.StatusBadRequest).lacks("Use another account")
	next := other.visit(client.authorizePath()).
		is(http.StatusForbidden).
		has("Use another account", other.csrf).
		found(`name="next" value="([^"]+)"`)
	other.submit("/logout", fields("next", next)).leadsTo(client.authorizePath())
	other.visit(next).leadsTo("/login?next=" + url.QueryEscape(next))
}

func TestAClientRevokesItselfWithEitherToken(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	client := s.newOAuthClient("none", shopPath)
	other := s.newOAuthClient("none", shopPath)
	for _, pick := range []func(tokenPair) string{
		func(p tokenPair) string { return p.Access },
		func(p tokenPair) string { return p.Refresh },
	} {
		tokens := client.tokensFrom(owner)
		form := url.Values{"token": {pick(tokens)}}
		other.post("/oauth/revoke", form).is(http.StatusBadRequest)
		owner.listOrders(tokens.Access).is(http.StatusOK)
		client.post("/oauth/revoke", form).is(http.StatusOK)
		client.post("/oauth/revoke", form).is(http.StatusOK)
		owner.listOrders(tokens.Access).is(http.StatusUnauthorized)
		client.refresh(tokens.Refresh).is(http.StatusBadRequest)
	}
}

func TestAgentsOfLapsedConsentsLeaveTheList(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := shopOwner(s)
	client := s.newOAuthClient("none", shopPath)
	client.codeFrom(owner)
	kept := client.tokensFrom(owner)
	s.clock.Advance(time.Hour)
	must(t, s.ops.Agents.EndLapsedConsents(t.Context()))
	if agents := decoded[struct{ Agents []agentKeys }](owner.api("GET /agents", "")).Agents; len(agents) != 1 {
		t.Errorf("%d agents are left, want the one whose code was redeemed", len(agents))
	}
	kept = tokensOf(client.refresh(kept.Refresh))
	s.clock.Advance(90 * 24 * time.Hour)
	client.refresh(kept.Refresh).is(http.StatusBadRequest)
}

func TestOnlyListedOriginsGetCORS(t *testing.T) {
	const listed = "https://client.example"
	s := newSite(t, storetest.SQLite(t), func(config *proxy.Config, _ *ops.Settings) { config.Site.ClientOrigins = []string{listed} })
	from := func(origin, method, path string) answer {
		v := s.nobody()
		request := v.request(method, path, nil)
		request.Header = http.Header{"Origin": {origin}, "Access-Control-Request-Headers": {"authorization,mcp-param-region"}}
		return v.send(request)
	}
	for _, path := range []string{
		shopPath,
		"/.well-known/oauth-protected-resource" + shopPath,
		"/.well-known/oauth-authorization-server/oauth",
		"/oauth/register",
		"/oauth/token",
		"/oauth/revoke",
	} {
		if header := from(listed, http.MethodOptions, path).is(http.StatusNoContent).
			header; header.Get("Access-Control-Allow-Origin") != listed ||
			header.Get("Access-Control-Allow-Headers") != "authorization,mcp-param-region" ||
			header.Get("Access-Control-Allow-Credentials") != "" {
			t.Errorf("%s: %v", path, header)
		}
		if header := from("https://other.example", http.MethodOptions, path).header; header.Get("Access-Control-Allow-Origin") != "" {
			t.Errorf("%s lets another origin in", path)
		}
	}
	if exposed := from(listed, http.MethodPost, shopPath).is(http.StatusUnauthorized).
		header.Get("Access-Control-Expose-Headers"); !strings.Contains(exposed, "WWW-Authenticate") {
		t.Errorf("a page cannot read the challenge: %s", exposed)
	}
	from("https://other.example", http.MethodPost, shopPath).is(http.StatusForbidden)
	from(listed, http.MethodPost, "/login").is(http.StatusForbidden)
}
