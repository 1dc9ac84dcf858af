package web

import (
	"html"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
)

// figureLink finds each link of the overview that states a number of calls: a total, a bar or a tool's.
var figureLink = regexp.MustCompile(`href="/t/acme/audit\?(calls=true[^"]*)">(?:<b>|<title>[^<]*: )?(\d+)[< ]`)

// figuresMatchTheirLinks follows every figure of every period, in zones whose days and hours are not UTC's.
func (v *visitor) figuresMatchTheirLinks() {
	v.t.Helper()
	for _, zone := range []string{"UTC", "Asia/Kathmandu", "America/New_York"} {
		v.cookies["toolgate_browser_zone"] = zone
		for _, over := range []string{"", "week", "month"} {
			figures := figureLink.FindAllStringSubmatch(v.visit(v.path()+"?over="+over).is(http.StatusOK).body, -1)
			if len(figures) < 5 {
				v.t.Fatalf("the overview has only the figures %q", figures)
			}
			for _, figure := range figures {
				query := html.UnescapeString(figure[1])
				records := decoded[struct{ Records []struct{ Repeats int } }](v.api("GET /audit?limit=1000&"+query, "")).Records
				listed := len(records)
				for _, record := range records {
					listed += record.Repeats
				}
				if strconv.Itoa(listed) != figure[2] {
					v.t.Errorf("in %s, over %q, the figure %s links %s, which lists %d", zone, over, figure[2], query, listed)
				}
			}
		}
	}
	delete(v.cookies, "toolgate_browser_zone")
}

func TestEachFigureOfTheOverviewEqualsWhatItsLinkLists(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		v.api("PATCH /team/keeping", `{"retention_days":2}`).is(http.StatusOK)
		v.clock.Advance(8 * 24 * time.Hour)
		for range 8 {
			v.call(agent.Token, "list_orders", "{}")
			v.clock.Advance(7*time.Hour + 20*time.Minute)
		}
		v.api("DELETE /servers/sample-shop", "")
		v.api("POST /servers", `{"sample":true}`).is(http.StatusCreated)
		v.call(agent.Token, "list_orders", "{}")
		v.rpc("sample-shop", agent.Token, "prompts/get", `{"name":"list_orders"}`)
		v.callAt("", agent.Token, "list_orders", "{}")
		for range 2 {
			v.call(agent.Token, "delete_product", `{"product_id":"p1"}`).has("Approval pending:")
		}
		v.api("POST /approvals/"+v.newestPending()+"/approve", "").is(http.StatusOK)
		v.call(agent.Token, "delete_product", `{"product_id":"p1"}`).lacks("Approval pending:")
		v.api("GET /overview", "").has(`"tool":"delete_product","allow":0,"require_approval":1,"deny":0`)

		flooder := v.newAgent(`{"name":"Flooder"}`)
		for call := range 70 {
			v.call(flooder.Token, "no_such_tool", `{"text":"`+string(slices.Repeat([]byte("x "), 8<<10))+`"}`)
			if call == 66 { // the flood's record is counted while it still grows
				v.awaitLedger()
				must(t, v.store.CountCalls(t.Context()))
			}
		}
		denied := decoded[struct{ Records []struct{ Repeats int } }](v.api("GET /audit?agent="+flooder.ID, "")).Records
		if denied[0].Repeats == 0 {
			t.Fatal("there was no flood")
		}
		v.call(agent.Token, "list_orders", "{}")
		v.figuresMatchTheirLinks()
		v.visit(v.path()).has("sample-shop (removed)")

		v.api("GET /overview?over=week", "").has(`"tool":"list_orders","allow":8`)
		must(t, v.ops.Audit.PruneRecords(t.Context()))
		v.api("GET /overview?over=week", "").has(`"tool":"list_orders","allow":6`)
		v.figuresMatchTheirLinks()
	})
}

func TestABudgetLinksTheCallsThatWereChargedToIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		v.api("PUT /servers/sample-shop/policy", "default: allow").is(http.StatusOK)
		v.call(agent.Token, "noop", `{"amount":1}`)
		const budget = "{budget: {sum: args.amount, max: 100, window: hour, counter: spend}}"
		v.api("PUT /servers/sample-shop/policy", "default: allow\ntools:\n  noop: "+budget+"\n  refund_order: "+budget).is(http.StatusOK)
		v.call(agent.Token, "noop", `{"amount":2}`)
		v.call(agent.Token, "list_orders", `{}`)
		v.clock.Advance(30 * time.Minute)
		v.call(agent.Token, "refund_order", `{"order_id":"o1","amount":4}`)
		v.call(agent.Token, "noop", `{"amount":800}`).has("Policy violation")
		for _, want := range []struct {
			used string
			seqs []int64
		}{{"6 of 100", []int64{4, 2}}, {"4 of 100", []int64{4}}} {
			link := v.visit(v.path()).has(want.used, "share the counter spend").found(`/audit\?(budget=[^"]+)"`)
			if got := v.seqs(html.UnescapeString(link)); !slices.Equal(got, want.seqs) {
				t.Errorf("%s lists %v, want %v", want.used, got, want.seqs)
			}
			v.clock.Advance(31 * time.Minute)
		}
	})
}
