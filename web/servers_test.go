package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/risk"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

// remote is a real MCP server whose tools a test can change.
type remote struct {
	*mcp.Server
	url string
	// authorization is the header that it last got, if any.
	authorization atomic.Value
	down          atomic.Bool
}

func newRemote(t *testing.T, toolNames ...string) *remote {
	r := &remote{Server: mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, &mcp.ServerOptions{PageSize: 40})}
	for _, name := range toolNames {
		r.offer(name, "Get a value.")
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return r.Server },
		&mcp.StreamableHTTPOptions{Stateless: true})
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if given := request.Header.Get("Authorization"); given != "" {
			r.authorization.Store(given)
		}
		if r.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		handler.ServeHTTP(w, request)
	}))
	t.Cleanup(listening.Close)
	r.url = listening.URL
	return r
}

func (r *remote) offer(name, description string) {
	r.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: wire.Value(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran " + name}}}, nil
		})
}

func (v *visitor) register(name string, server *remote) answer {
	return v.api("POST /servers", fmt.Sprintf(`{"name":%q,"url":%q}`, name, server.url))
}

func TestSampleHasEachCategoryAndDataForEachTeam(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	first := s.member("first@example.com", "First")
	second := s.member("second@example.com", "Second")
	firstAgent := first.withShop("Laptop")
	secondAgent := second.withShop("Laptop")
	for _, category := range risk.Categories() {
		first.api("GET /servers/sample-shop/tools", "").has(`"category":"` + string(category) + `"`)
	}
	first.call(firstAgent.Token, "create_product", `{"name":"Milk jug","price_cents":1800}`).has(`"id":"p4"`)
	first.call(firstAgent.Token, "list_products", "{}").has("Milk jug")
	second.call(secondAgent.Token, "list_products", "{}").has("Enamel mug").lacks("Milk jug")
	first.call(secondAgent.Token, "list_products", "{}").is(http.StatusNotFound)
}

func TestServerNamesBecomeDistinctSlugs(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		server := newRemote(t, "get_a")
		for _, named := range [][2]string{
			{"Café Prod", "cafe-prod"},
			{"cafe_prod", "cafe-prod-2"},
			{"数据", "shu-ju"},
			{"1Password", "server-1password"},
			{"new", "new-2"},
			{"", "remote"},
			{"A very long name that goes on and on", "a-very-long-name-that-go"},
		} {
			v.register(named[0], server).
				is(http.StatusCreated).
				has(`"slug":"`+named[1]+`"`, `"proxy_url":"`+origin+"/mcp/acme/"+named[1]+`"`)
		}
		v.register("CAFÉ PROD", server).is(http.StatusConflict).has("already has a server named")
	})
}

func TestCredentialsStayHiddenAndDoNotFollowAMove(t *testing.T) {
	const headerKey, urlKey = "header-key-81c0d2", "url-key-55e7aa"
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	first := newRemote(t, "get_a")
	second := newRemote(t, "get_a")
	form := url.Values{"name": {"Remote"}, "url": {"ftp://localhost"}, "headers": {`-H "authorization: Bearer ` + headerKey + `"`}}
	v.submit(v.path("servers"), form).is(422).lacks(headerKey)
	form.Set("url", first.url+"?api_key="+urlKey)
	v.follow(v.submit(v.path("servers"), form)).lacks(headerKey, urlKey)
	for _, page := range []answer{
		v.visit(v.path("servers", "remote", "settings")),
		v.visit(v.path("admin-log")),
		v.api("GET /servers", ""),
	} {
		page.is(http.StatusOK).has("Authorization").lacks(headerKey, urlKey)
	}

	first.authorization.Store("")
	v.api("PATCH /servers/remote", fmt.Sprintf(`{"url":%q}`, first.url+"/other")).is(http.StatusOK)
	if got := first.authorization.Load(); got != "Bearer "+headerKey {
		t.Errorf("after a move within the origin the server got %q", got)
	}
	v.api("PATCH /servers/remote", `{"headers":{"Authorization":"Bearer another-key-77"}}`).is(http.StatusOK)
	v.api("GET /admin-log?limit=1", "").has("with a new URL or credentials", "API key Key of Acme (tgk_…").lacks("another-key-77")
	second.down.Store(true)
	v.api("PATCH /servers/remote", fmt.Sprintf(`{"url":%q}`, second.url)).is(422)
	v.api("GET /servers/remote", "").has(first.url+"/other", "Authorization")
	second.down.Store(false)
	v.api("PATCH /servers/remote", fmt.Sprintf(`{"url":%q}`, second.url)).is(http.StatusOK).has(`"header_names":[]`)
	if got := second.authorization.Load(); got != nil {
		t.Errorf("another origin got %q", got)
	}
}

func TestConnectPageWarnsOfWhatAClientCannotTake(t *testing.T) {
	names := []string{"get_a_tool_with_a_name_that_is_much_longer_than_any_client_would_like"}
	for i := range 130 {
		names = append(names, fmt.Sprintf("get_%03d", i))
	}
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	v.register("Big", newRemote(t, names...)).is(http.StatusCreated)
	v.submit(v.path("tools", v.tool("big", "get_000").ID, "rule"), url.Values{
		"action": {"limit"},
		"max":    {"99999999999999999999"},
		"window": {"minute"},
	}).
		is(422)
	v.visit(v.path("servers", "big")+"?page=2").has("101–131 of 131 tools", "get_129").lacks("get_099")
	page := v.path("agents", decoded[agentKeys](v.api("POST /agents", `{"name":"Laptop"}`)).ID)
	v.visit(page + "?client=vscode").has("offers 131 tools, and VS Code takes at most 128")
	v.visit(page+"?client=cursor").has(origin+"/mcp/acme<").lacks("will cut", "takes at most")
	v.visit(page + "?client=cursor&server=big").has("Cursor has room for tool names of 56 characters")
}

func TestHubListsAToolOnlyToClientsThatTheServerWould(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	server := upstreamtest.Start(t, upstreamtest.Legacy)
	server.On("tools/list", func(x *upstreamtest.Exchange) {
		greetings := server.Received("initialize")
		greeting := greetings[len(greetings)-1].Body
		tools := upstreamtest.Tool("get_plain")
		for _, capability := range []string{"sampling", "roots", "tasks"} {
			if strings.Contains(greeting, `"`+capability+`":`) {
				tools += "," + upstreamtest.Tool("get_by_"+capability)
			}
		}
		x.Result(`{"tools":[` + tools + `]}`)
	})
	v.api("POST /servers", fmt.Sprintf(`{"name":"picky","url":%q}`, server.URL)).is(http.StatusCreated).has(`"tool_count":4`)
	token := decoded[agentKeys](v.api("POST /agents", `{"name":"Laptop"}`)).Token
	listTo := func(capabilities string) answer {
		v.session = v.rpc(
			"",
			token,
			"initialize",
			`{"protocolVersion":"2025-11-25","capabilities":`+capabilities+`}`,
		).header.Get("Mcp-Session-Id")
		return v.rpc("", token, "tools/list", "{}").has("picky__get_plain").lacks("get_by_roots", "get_by_tasks")
	}
	listTo(`{}`).lacks("get_by_sampling")
	listTo(`{"sampling":{},"roots":{},"tasks":{}}`).has("picky__get_by_sampling")
}

func TestHubSendsNoResourceOfABarredServerToAnother(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	v.withShop("Laptop")
	v.register("Remote", newRemote(t, "get_a"))
	token := decoded[agentKeys](v.api("POST /agents", `{"name":"Shop only","servers":["sample-shop"]}`)).Token
	v.rpc("", token, "resources/read", `{"uri":"shop://catalogue"}`).has("Enamel mug")
	v.rpc("", token, "resources/read", `{"uri":"remote+shop://catalogue"}`).has("None of this agent's servers offers")
}
