package web

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/sample"
	"toolgate/proxy/upstream"
	"toolgate/views"
	"toolgate/web/api"
	"toolgate/web/internal/apikeys"
	"toolgate/web/internal/core"
	"toolgate/web/ops"
)

const (
	origin       = "http://localhost:8080"
	testPassword = "correct horse battery"
)

var must = storetest.Must

// testSite is the whole product in this process, with a clock that stands still.
type testSite struct {
	*Site
	t       testing.TB
	service *ops.Service
	store   *models.Store
	ledger  *models.Ledger
	clock   *storetest.Clock
}

func newSite(t testing.TB, config models.Config, adjust ...func(*proxy.Config, *ops.Settings)) *testSite {
	t.Helper()
	clock := storetest.NewClock()
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	config.Now = clock.Now
	store := storetest.Open(t, config)
	ledger, err := models.NewLedger(t.Context(), store, models.LedgerLimits{PendingApprovals: 100, RefusalsPerMinute: 1000}, log)
	must(t, err)
	t.Cleanup(ledger.Close)
	client := upstream.NewClient(
		upstream.Config{Guard: &upstream.Guard{Loopback: true}, Sample: sample.New(store).ForTeam, MaxMessageBytes: 64 << 20})
	t.Cleanup(client.Close)
	proxyConfig := proxy.Config{Store: store, Ledger: ledger, Upstream: client, Site: proxy.Site{Local: true}, Log: log, Version: "test",
		Limits: proxy.Limits{RequestBytes: 1 << 20, MessageBytes: 64 << 20, JSONDepth: 128, ToolsPerServer: 5000, ArgumentBytes: 16 << 10,
			CallsInFlight: 100, OpenStreams: 100, ServerSilence: time.Minute, KeepAlive: time.Minute}}
	settings := ops.Settings{SignUpOpen: true, SignUpsPerHour: 100, PolicyBytes: 1 << 20}
	for _, change := range adjust {
		change(&proxyConfig, &settings)
	}
	gateway := proxy.New(proxyConfig)
	t.Cleanup(gateway.Close)
	service := ops.New(gateway, settings)
	site, err := New(gateway, service)
	must(t, err)
	t.Cleanup(site.ops.Mail.Wait)
	return &testSite{Site: site, t: t, service: service, store: store, ledger: ledger, clock: clock}
}

// visitor is someone with a cookie jar and perhaps an API key.
type visitor struct {
	*testSite
	cookies map[string]string
	csrf    string
	key     string
	session string // its Mcp-Session-Id
	actor   core.Actor
}

type answer struct {
	t      testing.TB
	route  string
	status int
	header http.Header
	body   string
}

func (s *testSite) nobody() *visitor { return &visitor{testSite: s, cookies: map[string]string{}} }

// member signs up through the form, and makes an API key.
func (s *testSite) member(email, team string) *visitor {
	s.t.Helper()
	v := s.nobody()
	home := v.submit("/signup", url.Values{"email": {email}, "password": {testPassword}, "team": {team}}).
		is(http.StatusSeeOther).
		header.Get("Location")
	var err error
	v.actor, err = s.ops.Members.ActorForUser(s.t.Context(), v.settled().UserID, strings.TrimPrefix(home, "/t/"))
	must(s.t, err)
	_, v.key, err = s.ops.APIKeys.CreateAPIKey(s.t.Context(), v.actor, apikeys.KeySpec{Name: "Key of " + team})
	must(s.t, err)
	return v
}

func (v *visitor) request(method, path string, body io.Reader) *http.Request {
	request := httptest.NewRequestWithContext(v.t.Context(), method, origin+path, body)
	for name, value := range v.cookies {
		request.AddCookie(&http.Cookie{Name: name, Value: value})
	}
	return request
}

func (v *visitor) send(request *http.Request) answer {
	recorder := httptest.NewRecorder()
	v.ServeHTTP(recorder, request)
	for _, line := range recorder.Header().Values("Set-Cookie") {
		cookie, err := http.ParseSetCookie(line)
		must(v.t, err)
		v.cookies[cookie.Name] = cookie.Value
		if cookie.MaxAge < 0 {
			delete(v.cookies, cookie.Name)
		}
	}
	return answer{v.t, request.Method + " " + request.URL.RequestURI(), recorder.Code, recorder.Header(), recorder.Body.String()}
}

func (v *visitor) visit(path string) answer { return v.send(v.request(http.MethodGet, path, nil)) }

func (v *visitor) form(path string, values url.Values) *http.Request {
	form := url.Values{views.CSRFField: {v.csrf}}
	for name, list := range values {
		form[name] = list
	}
	request := v.request(http.MethodPost, path, strings.NewReader(form.Encode()))
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

func (v *visitor) submit(path string, values url.Values) answer { return v.send(v.form(path, values)) }

// follow returns the page that a redirect leads to.
func (v *visitor) follow(redirect answer) answer {
	v.t.Helper()
	path, _, _ := strings.Cut(redirect.is(http.StatusSeeOther).header.Get("Location"), "#")
	return v.visit(path).is(http.StatusOK)
}

func (v *visitor) path(parts ...string) string { return views.TeamPath(v.actor.Team.Slug, parts...) }

// api makes a request such as "GET /audit".
func (v *visitor) api(route, body string) answer {
	method, path, _ := strings.Cut(route, " ")
	request := v.request(method, api.Prefix+path, strings.NewReader(body))
	if v.key != "" {
		request.Header.Set("Authorization", "Bearer "+v.key)
	}
	return v.send(request)
}

// rpc sends a request to a server's relay, or to the hub for the slug "".
func (v *visitor) rpc(slug, token, method, params string) answer {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	request := v.request(http.MethodPost, proxy.RelayPath(v.actor.Team.Slug, slug), strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {v.session}}
	return v.send(request)
}

func (v *visitor) callAt(slug, token, tool, arguments string) answer {
	return v.rpc(slug, token, "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s,"_meta":{"progressToken":1}}`, tool, arguments))
}

// call makes a tool call through the sample's relay.
func (v *visitor) call(token, tool, arguments string) answer {
	return v.callAt("sample-shop", token, tool, arguments)
}

type agentKeys struct{ ID, Token string }

// withShop registers the sample and makes an agent.
func (v *visitor) withShop(agentName string) agentKeys {
	v.t.Helper()
	v.api("POST /servers", `{"sample":true}`).is(http.StatusCreated)
	return decoded[agentKeys](v.api("POST /agents", fmt.Sprintf(`{"name":%q}`, agentName)).is(http.StatusCreated))
}

func (v *visitor) tool(slug, name string) models.Tool {
	v.t.Helper()
	server, err := v.ops.Servers.Server(v.t.Context(), v.actor, slug)
	must(v.t, err)
	tool, err := v.ops.Tools.ToolByName(v.t.Context(), v.actor, server.ID, name)
	must(v.t, err)
	return tool
}

// newestPending returns the id of the request for approval that was raised last.
func (v *visitor) newestPending() string {
	v.t.Helper()
	list := decoded[struct{ Approvals []struct{ ID string } }](v.api("GET /approvals?status=pending", "").is(http.StatusOK))
	if len(list.Approvals) == 0 {
		v.t.Fatal("no request is pending")
	}
	v.clock.Advance(time.Second)
	return list.Approvals[0].ID
}

func (a answer) is(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s gave %d, want %d: %.2000s", a.route, a.status, status, a.body)
	}
	return a
}

func (a answer) has(texts ...string) answer {
	a.t.Helper()
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Errorf("%s lacks %q: %.6000s", a.route, text, a.body)
		}
	}
	return a
}

func (a answer) lacks(texts ...string) answer {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.body, text) {
			a.t.Errorf("%s shows %q", a.route, text)
		}
	}
	return a
}

func decoded[T any](a answer) (value T) {
	a.t.Helper()
	must(a.t, json.Unmarshal([]byte(a.body), &value))
	return value
}
