package web

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
)

// madeUpKey is joined here, so that no scanner takes this file for a leak.
const madeUpKey = "ghp_" + "k3Jd9sLq0PzX7vBn2MwE5rTy8UiO1aSdF4gH"

func (v *visitor) seqs(query string) (seqs []int64) {
	v.t.Helper()
	for _, record := range decoded[struct{ Records []struct{ Seq int64 } }](v.api("GET /audit?"+query, "").is(http.StatusOK)).Records {
		seqs = append(seqs, record.Seq)
	}
	return seqs
}

func TestEachFilterFindsItsOneRecordAmongMany(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		const records = 25_000 // more than two windows of a search
		v := newSite(t, config).member("owner@example.com", "Acme")
		storetest.FillRecords(t, config, v.actor.Team.ID, records, v.clock.Now())
		second := v.clock.Now().Add(-25 * 24 * time.Hour).Add(2 * 25 * 24 * time.Hour / records)
		for _, query := range []string{"server=rare", "tool=rare", "agent=agt_rare", "member=Rare", "approver=rare", "category=financial",
			"verdict=require_approval", "outcome=expired", "q=RARE", "until=" + second.Format(time.RFC3339Nano)} {
			if got := v.seqs(query); !slices.Equal(got, []int64{1}) {
				t.Errorf("%s found %v", query, got)
			}
		}
		for query, want := range map[string][]int64{
			"from=3m":            {25000, 24999, 24998},
			"q=customer+1234%22": {1234},
			"q=cust_mer":         nil,
			"from=2031-01-01":    nil,
		} {
			if got := v.seqs(query); !slices.Equal(got, want) {
				t.Errorf("%s found %v, want %v", query, got, want)
			}
		}
		v.visit(v.path("audit")+"?from=yesterday+noon&tool=kept").is(422).has("must be a time", `value="kept"`)

		// With no time at all, a search still moves on, and says that it is not done.
		page, err := v.ops.Audit.SearchRecords(t.Context(), v.actor, models.RecordFilter{Search: "rare", Limit: 50}, 0)
		must(t, err)
		if !page.Unfinished || page.Next != 15_001 || len(page.Records) != 0 {
			t.Errorf("the first step gave %+v", page)
		}
	})
}

func TestSearchFindsTextHoweverTheClientEscapedIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		for _, name := range []string{
			`Grüße`, `Gr\u00FC\u00dfe`, `Grosse`, `R\u0026D`, `C:\\new\\table`, `say \"hi\"`, `ЖУК`, `\u0436\u0443\u043a`,
			`a\/b \ud83d\ude00`, `{\"path\":\"D:\\\\in\"}`, `50%_off`,
		} {
			v.call(agent.Token, "noop", `{"name":"`+name+`"}`)
		}
		for text, want := range map[string][]int64{
			"grüße": {2, 1}, "GRÜ": {2, 1}, "r&d": {4}, `c:\new\table`: {5}, `say "hi"`: {6}, "жук": {8, 7}, "Жук": {8, 7},
			"a/b 😀": {9}, `D:\in`: {10}, "%_": {11}, "größe": nil,
		} {
			if got := v.seqs("q=" + url.QueryEscape(text)); !slices.Equal(got, want) {
				t.Errorf("%s found %v, want %v", text, got, want)
			}
		}
		v.api("GET /audit?limit=1&q=gr%C3%BC", "").has(`"seq":2`, `"next_cursor":"2"`)
		v.api("GET /audit/export?format=csv&q=r%26d", "").has("u0026").lacks("Grosse", "table")
	})
}

func TestOverviewCountsTheSameBeforeAndAfterTheJob(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		v.api("PUT /servers/sample-shop/policy", "default: allow\nhide: noop\ntools:\n"+
			"  refund_order: {budget: {sum: args.amount, max: 1000, window: day}}").
			is(http.StatusOK)
		for range 3 {
			v.call(agent.Token, "list_orders", "{}")
			v.call(agent.Token, "noop", "{}")
			v.clock.Advance(time.Hour)
		}
		v.call(agent.Token, "refund_order", `{"order_id":"o1","amount":850}`)
		before := v.api("GET /overview", "").
			has(`"most_denied":[{"server":"sample-shop","tool":"noop","allow":0,"require_approval":0,"deny":3}]`,
				`{"start":"2030-01-02T03:00:00Z","end":"2030-01-02T04:00:00Z","allow":1,"require_approval":0,"deny":1}`,
				`"used":"850","max":"1000"`)
		v.awaitLedger()
		must(t, v.store.CountCalls(t.Context()))
		must(t, v.store.CountCalls(t.Context()))
		if after := v.api("GET /overview", ""); after.body != before.body {
			t.Errorf("counting changed the figures:\n%s\n%s", before.body, after.body)
		}
		v.call(agent.Token, "list_orders", "{}")
		v.api("GET /overview?over=month", "").has(`"allow":5,"require_approval":0,"deny":3`)
		v.visit(v.path()).has("850 of 1000",
			"/audit?calls=true&amp;from=2030-01-02T03%3A00%3A00Z&amp;until=2030-01-02T04%3A00%3A00Z&amp;verdict=deny")
		if got := v.seqs("from=2030-01-02T03:00:00Z&until=2030-01-02T04:00:00Z&verdict=deny"); !slices.Equal(got, []int64{2}) {
			t.Errorf("that bar's link finds %v", got)
		}
	})
}

func TestRecordsKeepNoSecretAndOnlyKeysIfAsked(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		v.call(agent.Token, "create_product", `{"name":"Jug `+madeUpKey+`","price_cents":1}`).has(madeUpKey) // the server got it whole
		v.call(agent.Token, "noop", `{"password":"open sesame","a":1,"a":2}`).is(http.StatusBadRequest)
		v.call(agent.Token, "noop", "key "+madeUpKey).is(http.StatusBadRequest)
		v.call(agent.Token, "noop", `{"text":"`+strings.Repeat("x ", (16<<10-30)/2)+madeUpKey+strings.Repeat(" x", 9000)+`"}`)
		v.api("GET /audit/export", "").has(`Jug [masked]`, `"arguments_digest":"`).lacks(madeUpKey[:12], "open sesame")

		v.api("PUT /servers/sample-shop/policy", "default: allow\ntools:\n  refund_order: {budget: {sum: args.amount, max: 10, "+
			"window: day}}").
			is(http.StatusOK)
		v.api("PATCH /team/keeping", `{"arguments":"keys"}`).is(http.StatusOK)
		v.call(agent.Token, "create_product", `{"name":"Private name","price_cents":1}`)
		v.call(agent.Token, "refund_order", `{"order_id":"o1","amount":-987654}`).has("Policy violation:")
		v.call(agent.Token, "refund_order", `{"order_id":"o1","amount":987654}`).has("Policy violation:")
		v.call(agent.Token, "no_such_tool", `{"a":"Private name","a":1}`)
		v.api("GET /audit/export", "").has(`price_cents\":\"[masked] not kept`).lacks("Private name", "987654")
		v.api("GET /admin-log", "").has(`"before":"full arguments, forever","after":"keys only, forever"`)
	})
}

func TestViewersSeeNoArgumentValues(t *testing.T) {
	config := storetest.SQLite(t)
	v := newSite(t, config).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	v.call(agent.Token, "create_product", `{"name":"Private name","price_cents":1}`)
	v.call(agent.Token, "delete_product", `{"product_id":"Private name"}`)
	approval := v.newestPending()
	storetest.Exec(t, config, "UPDATE members SET role = 'viewer'")
	for _, page := range []answer{
		v.visit(v.path("audit", "1")),
		v.api("GET /audit", ""),
		v.visit(v.path("approvals", approval)),
		v.api("GET /approvals", ""),
	} {
		page.is(http.StatusOK).has("[masked]").lacks("Private name")
	}
	v.api("GET /audit?q=Private", "").is(http.StatusForbidden)
	v.api("GET /audit/export", "").is(http.StatusForbidden)
	v.api("POST /approvals/"+approval+"/approve", "").is(http.StatusForbidden)
}

func TestCSVCellsStayText(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("=HYPERLINK(1)")
	for _, name := range []string{"+1", " @sum", "a;=b", "line\nbreak"} {
		v.call(agent.Token, name, "{}")
	}
	cells := func(route string) []string {
		rows, err := csv.NewReader(strings.NewReader(v.api(route, "").is(http.StatusOK).body)).ReadAll()
		must(t, err)
		return slices.Concat(rows...)
	}
	calls := cells("GET /audit/export?format=csv")
	for _, want := range []string{"'=HYPERLINK(1)", "'+1", "' @sum", "a;'=b", "line\nbreak"} {
		if !slices.Contains(calls, want) {
			t.Errorf("no cell is %q", want)
		}
	}
	if !slices.Contains(cells("GET /admin-log/export?format=csv"), "'=HYPERLINK(1)") ||
		!slices.Contains(cells("GET /access/export"), "'=HYPERLINK(1)") {
		t.Error("the other sheets let a formula through")
	}
}

func TestAccessExportShowsWhatEachAgentMayCall(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	v.withShop("Laptop")
	bot := decoded[agentKeys](v.api("POST /agents", `{"name":"Bot","team_owned":true,"unattended":true}`))
	v.submit(v.path("tools", v.tool("sample-shop", "noop").ID, "rule"), url.Values{"action": {"hide"}})
	v.api("GET /access/export", "").
		has(",owner@example.com,,,sample-shop,refund_order,financial,critical,require_approval,/categories/financial,",
			",the team,,,sample-shop,refund_order,financial,critical,deny (unattended),", "noop,other,low,hidden",
			"30 calls a minute for each member")
	v.api("PUT /agents/"+bot.ID+"/mode", `{"mode":"read_only"}`)
	v.api("GET /access/export", "").has(",the team,,,sample-shop,create_product,write,medium,deny,read_only,")
}

func TestAnEndlessFloodLeavesFewRecords(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	heavy := `{"text":"` + strings.Repeat("x", 15<<10) + `"}`
	const minutes, perMinute = 5, 100
	for range minutes {
		for range perMinute {
			v.call(agent.Token, "no_such_tool", heavy).has("Policy violation:")
		}
		v.clock.Advance(time.Minute)
	}
	records := decoded[struct{ Records []struct{ Repeats int } }](v.api("GET /audit?limit=1000", "")).Records
	counted := len(records)
	for _, record := range records {
		counted += record.Repeats
	}
	if counted != minutes*perMinute || len(records) > 1000/16+1+3*minutes {
		t.Errorf("%d records count %d refusals", len(records), counted)
	}
}

// BenchmarkAMillionRecords times whole pages. Each filter matches only the oldest record.
func BenchmarkAMillionRecords(b *testing.B) {
	for name, configure := range map[string]func(testing.TB) models.Config{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			config := configure(b)
			v := newSite(b, config).member("owner@example.com", "Acme")
			storetest.FillRecords(b, config, v.actor.Team.ID, 1_000_000, v.clock.Now())
			must(b, v.store.CountCalls(b.Context()))
			until := v.clock.Now().AddDate(0, 0, -20).Format(time.DateOnly)
			for _, page := range []string{
				"",
				"?over=month",
				"/audit",
				"/audit?server=rare",
				"/audit?tool=rare",
				"/audit?agent=agt_rare",
				"/audit?member=rare",
				"/audit?approver=rare",
				"/audit?category=financial",
				"/audit?verdict=require_approval",
				"/audit?outcome=expired",
				"/audit?until=" + until,
				"/audit?agent=agt_3&member=member4@example.com",
				"/audit?q=rare",
				"/audit/500000",
			} {
				b.Run(fmt.Sprintf("%q", page), func(b *testing.B) {
					for b.Loop() {
						shown := v.visit(v.path() + page).is(http.StatusOK)
						if !strings.Contains(page, "q=") && !strings.Contains(page, "&") {
							shown.lacks("data-search", "No record matches", "still being counted")
						}
					}
				})
			}
			b.Run("whole search", func(b *testing.B) {
				for b.Loop() {
					page, err := v.ops.Audit.SearchRecords(b.Context(), v.actor, models.RecordFilter{Search: "rare", Limit: 50}, time.Hour)
					must(b, err)
					if len(page.Records) != 1 {
						b.Fatalf("found %d records", len(page.Records))
					}
				}
			})
		})
	}
}

func TestTheFilterTellsAgentsOfOneNameApart(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	first := v.newAgent(`{"name":"Laptop"}`).Token
	second := v.newAgent(`{"name":"Laptop"}`).Token
	v.newAgent(`{"name":"CI"}`)
	v.visit(v.path("audit")).has(">CI<", "Laptop (tga_…"+first[len(first)-4:], "Laptop (tga_…"+second[len(second)-4:])
}
