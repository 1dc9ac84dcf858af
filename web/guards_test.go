package web

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

func (v *visitor) addRecording(slug, policy string, tools ...string) *upstreamtest.Server {
	server := upstreamtest.Start(v.t, upstreamtest.Legacy, tools...)
	v.api("POST /servers", fmt.Sprintf(`{"name":%q,"url":%q}`, slug, server.URL)).is(http.StatusCreated)
	v.api("PUT /servers/"+slug+"/policy", policy).is(http.StatusOK)
	return server
}

func TestSecretsInArgumentsAreStoppedOnlyWhenAsked(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	leak := `{"name":"\u0067` + madeUpKey[1:] + `","price_cents":1}`
	v.call(agent.Token, "create_product", leak).has(`"id":"p4"`)
	v.api("PATCH /team/keeping", `{"arguments":"keys"}`)
	v.call(agent.Token, "create_product", `{"name":"Jug","price_cents":1}`)
	v.api("PATCH /team/keeping", `{"arguments":"full"}`)

	const denying = "default: allow\nguards: {secrets_in_arguments: deny}"
	v.api("POST /servers/sample-shop/policy/review", denying).has(`"effect":"denied","count":1`, `"effect":"unknown","count":1`)
	v.api("PUT /servers/sample-shop/policy", denying).is(http.StatusOK)
	v.call(agent.Token, "create_product", leak).has("Policy violation:", "github-pat", "/guards/secrets_in_arguments").lacks(madeUpKey[4:])
	v.call(agent.Token, "create_product", `{"name":"Kettle","price_cents":1}`).has(`"id":"p6"`)

	v.api("PUT /servers/sample-shop/policy", "default: allow\nguards: {secrets_in_arguments: off}").is(http.StatusOK)
	v.api("PUT /baseline", "default: allow\nguards: {secrets_in_arguments: require_approval}").is(http.StatusOK)
	v.call(agent.Token, "create_product", `{"name":"Card 4242 4242 4242 4242","price_cents":1}`).has("Approval pending:", "card-number")
	v.visit(v.path("audit") + "?verdict=require_approval").has(">baseline<")
	v.visit(v.path("audit") + "?verdict=deny").lacks(">baseline<")
	v.api("PUT /baseline", "guards: {secrets_in_argument: deny, data_flow: soon}").is(422).has("secrets_in_arguments")
	v.api("PUT /baseline", "guards: {data_flow: soon}").is(422).has("such as 1h")
}

func TestSecretsInResultsAreMaskedInEveryForm(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	server := v.addRecording("vault", "default: allow", upstreamtest.Tool("json"), upstreamtest.Tool("stream"), upstreamtest.Tool("fail"))
	const result = `{"content":[{"type":"text","text":"KEY=` + madeUpKey + `"}],` +
		`"structuredContent":{"n":9007199254740993,"password":"open sesame"}}`
	server.On("tools/call", func(x *upstreamtest.Exchange) {
		switch x.Params.Name {
		case "fail":
			x.Fail(http.StatusOK, -32000, "bad key "+madeUpKey)
		case "stream":
			x.Send(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":` + string(
				x.Params.Meta.ProgressToken) + `,"progress":1,"message":"using ` + madeUpKey + `"}}`)
			fallthrough
		default:
			x.Result(result)
		}
	})
	token := decoded[agentKeys](v.api("POST /agents", `{"name":"Laptop"}`)).Token
	relay := *v
	relay.session = v.rpc("vault", token, "initialize", `{"protocolVersion":"2025-11-25","capabilities":{}}`).header.Get("Mcp-Session-Id")
	both := func(tool string) []answer {
		return []answer{relay.callAt("vault", token, tool, "{}"), v.callAt("", token, "vault__"+tool, "{}")}
	}
	for _, reply := range both("json") {
		reply.has(madeUpKey, "open sesame")
	}
	v.api("PUT /servers/vault/policy", "default: allow\nguards:\n  secrets_in_results: mask").is(http.StatusOK)
	for tool, want := range map[string]string{
		"json":   `"text":"KEY=[masked]"}],"structuredContent":{"n":9007199254740993,"password":"[masked]"}`,
		"stream": `"message":"using [masked]"`,
		"fail":   "bad key [masked]",
	} {
		for _, reply := range both(tool) {
			reply.has(want).lacks(madeUpKey, "open sesame")
		}
	}
}

func TestDataFlowAcrossServersNeedsApproval(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		tool := func(name, description string) string {
			return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`, name, description)
		}
		v.addRecording("web", "default: allow", tool("search_web", "Search the web."))
		v.addRecording("crm", "default: allow", tool("list_customers", "List customers with their addresses."))
		mail := v.addRecording("mail", "default: allow", tool("send_email", "Send an email to anyone."))
		agent := decoded[agentKeys](v.api("POST /agents", `{"name":"A"}`)).Token
		other := decoded[agentKeys](v.api("POST /agents", `{"name":"B"}`)).Token
		call := func(token, name string) answer { return v.callAt("", token, name, "{}") }
		for _, name := range []string{"web__search_web", "crm__list_customers", "mail__send_email"} {
			call(agent, name).has("ran ")
		}
		const guarded = "default: allow\nguards: {data_flow: 1h}"
		v.api("POST /servers/mail/policy/review", guarded).has(`"effect":"held","count":1`)
		v.api("PUT /servers/mail/policy", guarded).is(http.StatusOK)

		call(agent, "web__search_web") // record 4
		call(agent, "mail__send_email").has("ran send_email")
		v.clock.Advance(30 * time.Minute)
		call(agent, "crm__list_customers") // record 6
		call(other, "mail__send_email").has("ran send_email")
		call(agent, "mail__send_email").has("Approval pending:", "/guards/data_flow")
		if sent := len(mail.Received("tools/call")); sent != 3 {
			t.Fatalf("the mail server got %d calls", sent)
		}
		id := v.newestPending()
		v.api("GET /approvals/"+id, "").has(`"flow":[4,6]`)
		v.visit(v.path("approvals", id)).
			has("received outside content", "search_web", "read private data", "list_customers", "would send data out")
		v.api("POST /approvals/"+id+"/approve", "").is(http.StatusOK)
		call(agent, "mail__send_email").has("ran send_email")
		call(agent, "mail__send_email").has("Approval pending:")

		v.api("PUT /servers/mail/policy", guarded+"\nmode: observe").is(http.StatusOK)
		call(agent, "mail__send_email").has("ran send_email")
		v.api("GET /audit?limit=1", "").has(`"observed":"require_approval"`)
		v.api("PUT /servers/mail/policy", guarded).is(http.StatusOK)
		v.clock.Advance(30 * time.Minute)
		call(agent, "mail__send_email").has("ran send_email")
	})
}
