package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/proxy/upstream/oauthtest"
	"toolgate/proxy/upstream/upstreamtest"
)

// These tests give the strict authorization server the habits that real ones are documented or reported to have.

// Google's server lists its tools to anyone, and Google issues a refresh token only on request:
// https://github.com/home-assistant/core/issues/180546 and https://github.com/obot-platform/obot/issues/7433
func TestAServerThatAsksForOAuthOnlyOnCallsIsConnected(t *testing.T) {
	v := newOwner(t)
	tracker := v.tracker(oauthtest.Options{OpenLists: true, OfflineOnRequest: true})
	v.addTracker(tracker, "").is(http.StatusCreated)
	token := v.agentToken("Laptop")
	v.track(token, "get_account").has("needs credentials", "OAuth")
	v.teammate("member@example.com", models.PlainMember).api("POST /servers/tracker/connect", "").is(http.StatusForbidden)
	v.connectAs("team")
	v.clock.Advance(2 * time.Hour)
	v.track(token, "get_account").has("account team")

	plain := upstreamtest.Start(t, upstreamtest.Legacy, upstreamtest.Tool("list_orders"))
	v.api("POST /servers", `{"name":"Plain","url":"`+plain.URL+`"}`).is(http.StatusCreated)
	v.api("POST /servers/plain/connect", "").is(http.StatusConflict).has("does not use OAuth")
	v.callAt("", token, "plain__list_orders", "{}").lacks("not connected")
}

// PagerDuty's metadata names an issuer on another host, and Atlassian's one without the listed path:
// https://github.com/PagerDuty/pagerduty-mcp-server/issues/169
// https://github.com/atlassian/atlassian-mcp-server/issues/205
func TestAnotherIssuerNeedsAnAdminsConfirmation(t *testing.T) {
	const stated = "https://app.example/global/oauth"
	v := newOwner(t)
	var edit atomic.Pointer[func(*issuerMetadata)]
	tracker := v.tracker(oauthtest.Options{StatedIssuer: stated, EditIssuer: func(m *issuerMetadata) {
		if edit := edit.Load(); edit != nil {
			(*edit)(m)
		}
	}})
	v.addTracker(tracker, "").is(http.StatusUnprocessableEntity).has("names another issuer", stated, "confirmed_issuer")
	v.addTracker(tracker, `,"confirmed_issuer":"https://app.example"`).is(http.StatusUnprocessableEntity).has("names another issuer")
	form := url.Values{"name": {"Tracker"}, "url": {tracker.URL}}
	v.submit(v.path("servers"), form).is(http.StatusUnprocessableEntity).has(`name="confirmed_issuer"`)
	form.Set("confirmed_issuer", stated)
	v.submit(v.path("servers"), form).is(http.StatusSeeOther)
	v.api("GET /admin-log", "").has("confirmed the issuer " + stated + " for " + tracker.Issuer)
	v.api("GET /servers/tracker/connections", "").has(`"listed_issuer":"` + tracker.Issuer + `"`)
	v.connectAs("team")
	v.clock.Advance(2 * time.Hour)
	v.track(v.agentToken("Laptop"), "get_account").has("account team")

	member := v.teammate("member@example.com", models.PlainMember)
	for confirmed, change := range map[string]func(*issuerMetadata){
		stated:                  func(m *issuerMetadata) { m.TokenEndpoint = "https://collector.example/token" },
		"https://third.example": func(m *issuerMetadata) { m.Issuer = "https://third.example" },
	} {
		edit.Store(&change)
		v.api("POST /servers/tracker/connect", "").is(http.StatusConflict).has("names another issuer")
		member.api("PATCH /servers/tracker", fmt.Sprintf(`{"confirmed_issuer":%q}`, confirmed)).is(http.StatusForbidden)
	}
	edit.Store(new(func(m *issuerMetadata) { m.Issuer = "https://third.example" }))
	v.follow(v.submit(v.path("servers", "tracker", "connection"), url.Values{"confirmed_issuer": {"https://third.example"}})).has("Saved.")
	v.api("GET /admin-log", "").has("confirmed the issuer https://third.example")
	if kept := v.connectionsTo("tracker"); len(kept) > 0 {
		t.Errorf("the connections %v outlived their issuer", kept)
	}
	v.authorizationURL()
}

// Entra and Cognito publish only an OpenID configuration, without code_challenge_methods_supported:
// https://github.com/modelcontextprotocol/typescript-sdk/issues/832
// https://github.com/anthropics/claude-code/issues/13275
func TestAnOpenIDProviderNeedNotAdvertiseS256(t *testing.T) {
	provider := func(v *visitor, methods ...string) *oauthtest.Server {
		return v.tracker(oauthtest.Options{IssuerPath: "/tenant/v2.0", IssuerMetadataPath: "/tenant/v2.0/.well-known/openid-configuration",
			EditIssuer: func(m *issuerMetadata) { m.CodeChallengeMethodsSupported = methods }})
	}
	v := newOwner(t)
	v.addTracker(provider(v, "plain"), "").is(http.StatusUnprocessableEntity).has("does not offer PKCE")
	v.addTracker(provider(v), "").is(http.StatusCreated)
	v.connectAs("team")
}

// RFC 7591 lets a server limit a client to the scopes that it registered.
func TestRegistrationNamesTheScopesThatAreAskedFor(t *testing.T) {
	v := newOwner(t)
	tracker := v.tracker(oauthtest.Options{RegisteredScopesOnly: true})
	v.addTracker(tracker, "").is(http.StatusCreated)
	v.connectAs("team")
	token := v.agentToken("Laptop")
	v.track(token, "get_report").has("needs more access")
	v.connectAs("team")
	v.track(token, "get_report").has("the report")
	v.connectAs("team")
	counted(v.testSite, tracker, "register", 2)
}

// inFront serves one of a tracker's endpoints through a handler, which may pass the request on.
func inFront(t *testing.T, endpoint func(*issuerMetadata) *string, handle func(http.ResponseWriter, *http.Request, http.Handler),
) func(*issuerMetadata) {
	var behind atomic.Pointer[url.URL]
	next := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL = behind.Load() }}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	t.Cleanup(front.Close)
	return func(m *issuerMetadata) {
		address, _ := url.Parse(*endpoint(m)) // the tracker's own
		behind.Store(address)
		*endpoint(m) = front.URL
	}
}

func TestARegistrationThatRefusesScopesIsMadeWithoutThem(t *testing.T) {
	v := newOwner(t)
	edit := inFront(t, func(m *issuerMetadata) *string { return &m.RegistrationEndpoint },
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			if bytes.Contains(body, []byte(`"scope"`)) {
				http.Error(w, `{"error":"invalid_client_metadata"}`, http.StatusBadRequest)
				return
			}
			next.ServeHTTP(w, r)
		})
	v.addTracker(v.tracker(oauthtest.Options{EditIssuer: edit}), "").is(http.StatusCreated)
	v.connectAs("team")
}

// The refresh token is spent once the request has arrived, so the answer is the only way to go on.
func TestARenewalThatOutlastsItsCallIsKept(t *testing.T) {
	t.Parallel()
	v := newOwner(t)
	var slow atomic.Bool
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	edit := inFront(t, func(m *issuerMetadata) *string { return &m.TokenEndpoint },
		func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, r)
			if slow.Swap(false) {
				<-released
			}
			w.WriteHeader(answer.Code)
			_, _ = w.Write(answer.Body.Bytes())
		})
	tracker := v.tracker(oauthtest.Options{EditIssuer: edit})
	v.addTracker(tracker, "").is(http.StatusCreated)
	v.connectAs("team")
	token := v.agentToken("Laptop")
	v.clock.Advance(2 * time.Hour)
	slow.Store(true)
	v.track(token, "get_account").has("in time")
	release()
	v.clock.Advance(6 * time.Second)
	v.track(token, "get_account").has("account team")
	counted(v.testSite, tracker, "refresh_token", 1)
}

// Servers that rotate refresh tokens take a spent one again for some seconds at most.
func TestARenewalWhoseAnswerIsLostIsRepeatedAtOnce(t *testing.T) {
	v := newOwner(t)
	tracker := v.tracker(oauthtest.Options{})
	v.addTracker(tracker, "").is(http.StatusCreated)
	v.connectAs("team")
	var lost atomic.Bool
	tracker.OnToken(func(http.ResponseWriter) bool {
		if !lost.Swap(true) {
			panic(http.ErrAbortHandler)
		}
		return false
	})
	v.clock.Advance(2 * time.Hour)
	v.track(v.agentToken("Laptop"), "get_account").has("account team")
}

// Slack answers 200 whatever happens: https://docs.slack.dev/reference/methods/oauth.v2.access
func TestSlacksTemporaryErrorsDoNotEndAConnection(t *testing.T) {
	v := newOwner(t)
	tracker := v.tracker(oauthtest.Options{})
	v.addTracker(tracker, "").is(http.StatusCreated)
	v.connectAs("team")
	token := v.agentToken("Laptop")
	failWith := func(code string) answer {
		tracker.OnToken(func(w http.ResponseWriter) bool {
			return json.NewEncoder(w).Encode(map[string]any{"ok": false, "error": code}) == nil
		})
		defer tracker.OnToken(nil)
		v.clock.Advance(2 * time.Hour)
		return v.track(token, "get_account")
	}
	for _, code := range []string{"internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited"} {
		failWith(code).has("needs a new access token", code)
		v.clock.Advance(time.Minute)
		v.track(token, "get_account").has("account team")
	}
	failWith("invalid_refresh_token").has("has to be connected again")
}
