package web

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/budget"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/web/ops"
)

func toolOfSize(name string, bytes int) string {
	return fmt.Sprintf(`{"name":%q,"description":%q,"inputSchema":{"type":"object"}}`, name, strings.Repeat("Gets it. ", bytes/9))
}

func TestATeamsToolsHaveATotal(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		const refusal = "over the limit of 50000 (--max-team-tool-bytes)"
		config.MaxTeamToolBytes = 50_000
		site := newSite(t, config)
		v := site.member("owner@example.com", "Acme")
		server := upstreamtest.Start(t, upstreamtest.Legacy, toolOfSize("get_a", 20_000))
		spec := func(name string) string { return fmt.Sprintf(`{"name":%q,"url":%q}`, name, server.URL) }
		v.api("POST /servers", spec("one")).is(http.StatusCreated)
		v.api("POST /servers", spec("two")).is(http.StatusCreated)
		v.api("POST /servers", spec("three")).is(http.StatusUnprocessableEntity).has(refusal)
		v.api("GET /servers/three", "").is(http.StatusNotFound)
		site.member("other@example.com", "Other").api("POST /servers", spec("three")).is(http.StatusCreated)

		server.SetTools(toolOfSize("get_a", 30_000), toolOfSize("get_b", 10_000))
		v.api("POST /servers/one/refresh", "").has(refusal)
		if review := v.tool("one", "get_a").Review; review != models.ChangedTool {
			t.Errorf("in a full team, a changed tool is %q", review)
		}
		v.api("GET /servers/one/tools", "").is(http.StatusOK).lacks("get_b")

		v.api("DELETE /servers/two", "").is(http.StatusNoContent)
		v.api("POST /servers/one/refresh", "").is(http.StatusOK)
		v.api("GET /servers/one/tools", "").has("get_b")
	})
}

func TestATeamThatIsOverItsTotalOfToolsWorksAndCanShrink(t *testing.T) {
	config := storetest.SQLite(t)
	config.MaxTeamToolBytes = 1000
	v := newSite(t, config).member("owner@example.com", "Acme")
	server := upstreamtest.Start(t, upstreamtest.Modern)
	v.api("POST /servers", fmt.Sprintf(`{"name":"big","url":%q}`, server.URL)).is(http.StatusCreated)
	first := toolOfSize("get_a", 20_000)
	server.SetTools(first, toolOfSize("get_b", 20_000))
	config.MaxTeamToolBytes = 0
	roomy := *v
	roomy.testSite = newSite(t, config)
	roomy.api("POST /servers/big/refresh", "").is(http.StatusOK)

	v.api("POST /servers/big/refresh", "").is(http.StatusOK)
	server.SetTools(first)
	v.api("POST /servers/big/refresh", "").is(http.StatusOK)
	v.api("GET /servers/big/tools", "").has("get_a").lacks("get_b")
}

func TestLargeArgumentsAreReadWithinTheBudget(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		inFlight := budget.New(8<<20, 1<<20, 1<<20)
		v := newSite(t, config, func(c *proxy.Config, _ *ops.Settings) { c.Budget = inFlight }).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		v.call(agent.Token, "delete_product", `{"product_id":"`+strings.Repeat("x", 500<<10)+`END"}`).has("Approval pending:")
		id := v.newestPending()

		var others budget.Lease
		others.Start(inFlight, v.actor.Team.ID)
		must(t, others.AddAnswer(3<<20))
		v.visit(v.path("approvals")).is(http.StatusOK).has("Read all 500 KiB")
		v.visit(v.path("approvals", id)).is(http.StatusTooManyRequests).has("--max-bytes-in-flight")
		v.api("GET /approvals/"+id, "").is(http.StatusTooManyRequests)
		others.Release()
		v.api("GET /approvals/"+id, "").is(http.StatusOK).has("END")
	})
}

func TestAListOfApprovalsHoldsOnlySoManyLargeArguments(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	for i := range 5 {
		arguments := fmt.Sprintf(`{"product_id":"%d%sEND"}`, i, strings.Repeat("x", 900<<10))
		v.call(agent.Token, "delete_product", arguments).has("Approval pending:")
	}
	list := v.api("GET /approvals", "").is(http.StatusOK).body
	whole := strings.Count(list, "xEND")
	partial := strings.Count(list, `"arguments_partial":true`)
	if whole != 4 || partial != 1 {
		t.Errorf("%d arguments are whole and %d partial, want 4 and 1", whole, partial)
	}
}

func TestUploadsFromOneAddressShareALimit(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	padding := strings.Repeat(" ", 1<<20)
	var others budget.Lease
	others.Start(v.uploads, v.hosts.ClientAddress(v.request(http.MethodGet, "/", nil)))
	must(t, others.AddRequest(uploadBytes/4))
	v.api("POST /agents", `{"name":"Large"}`+padding).is(http.StatusTooManyRequests).has("limit of 64 MiB")
	v.nobody().submit("/login", url.Values{"email": {padding}}).is(http.StatusTooManyRequests).has("limit of 64 MiB")
	v.api("POST /agents", `{"name":"Small"}`).is(http.StatusCreated)
	others.Release()
	v.api("POST /agents", `{"name":"Large"}`+padding).is(http.StatusCreated)
}

func TestAVeryLargeApprovalPageArrivesWhole(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	const repeats = 100_000
	v.call(agent.Token, "delete_product", `{"product_id":"`+strings.Repeat("<é\u202e", repeats)+`"}`).has("Approval pending:")
	page := v.visit(v.path("approvals", v.newestPending())).is(http.StatusOK).has(`tabindex="0">{`, "}</pre>", "</html>")
	if shown := strings.Count(page.body, "&lt;é⟨U+202E⟩"); shown != repeats {
		t.Errorf("the page shows %d of %d", shown, repeats)
	}
}

func TestATeamsPoliciesHaveATotal(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		const refusal = "over the limit of 25000 (--max-team-policy-bytes)"
		config.MaxTeamPolicyBytes = 25_000
		v := newSite(t, config).member("owner@example.com", "Acme")
		server := upstreamtest.Start(t, upstreamtest.Modern)
		v.api("POST /servers", fmt.Sprintf(`{"name":"shop","url":%q}`, server.URL)).is(http.StatusCreated)
		ofSize := func(bytes int) string { return "default: deny\n# " + strings.Repeat("é", bytes/2) }
		v.api("PUT /servers/shop/policy", ofSize(10_000)).is(http.StatusOK)
		v.api("POST /servers/shop/policies", `{"name":"copy"}`).is(http.StatusCreated)
		v.api("POST /servers/shop/policies", `{"name":"another"}`).is(http.StatusUnprocessableEntity).has(refusal)
		v.api("PUT /baseline", ofSize(10_000)).is(http.StatusUnprocessableEntity).has(refusal)

		config.MaxTeamPolicyBytes = 1000
		v.testSite = newSite(t, config)
		v.api("PUT /servers/shop/policy", ofSize(9000)).is(http.StatusOK)
	})
}

func TestWhatAliasesRepeatCountsTowardsTheTeamsPolicies(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		config.MaxTeamPolicyBytes = 300_000
		v := newSite(t, config).member("owner@example.com", "Acme")
		server := upstreamtest.Start(t, upstreamtest.Modern)
		v.api("POST /servers", fmt.Sprintf(`{"name":"shop","url":%q}`, server.URL)).is(http.StatusCreated)
		var text strings.Builder
		text.WriteString("tools:\n  first: &rules\n    when:\n" + strings.Repeat("      - {if: args.amount > 1, action: deny}\n", 100))
		for i := range 300 {
			fmt.Fprintf(&text, "  tool%d: *rules\n", i)
		}
		v.api("PUT /servers/shop/policy", text.String()).is(http.StatusOK)
		v.api("POST /servers/shop/policies", `{"name":"copy"}`).is(http.StatusUnprocessableEntity).has("that a YAML alias repeats")
	})
}
