package web

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

func (a author) rulePage(tool string) string { return "/rule?tool=" + a.tool("sample-shop", tool).ID }

func (a author) publish() {
	a.t.Helper()
	a.follow(a.post("", "reviewed="+a.visit(a.home+"/review").hidden("reviewed"))).has("is active from the next call")
}

func TestRestrictingAnInheritingToolNeverAllowsIt(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	a.api("PUT "+shopPolicy, "default: deny\n").is(http.StatusOK)
	for _, edit := range []string{
		"op=set_rule&tool=noop&action=inherit&reason=Why",
		"op=set_rule&tool=list_orders&action=inherit&max=5&window=minute",
		"op=add_condition&tool=create_product&argument=price_cents&operator=gt&value=9&action=deny",
		"op=set_budget&tool=refund_order&sum=amount&amount=9&window=day",
	} {
		a.post("/rule", edit).is(http.StatusSeeOther)
	}
	a.visit(a.home + a.rulePage("create_product")).has("can never change a verdict")
	a.publish()
	rule := "PUT /tools/" + a.tool("sample-shop", "list_products").ID + "/rule"
	a.api(rule, `{"action":"inherit","rate_limit":{"max":1,"window":"day"}}`).is(http.StatusNoContent)
	a.api("GET "+shopPolicy+"/tools", "").lacks(`"verdict":"allow"`)
	a.call(a.agent.Token, "list_orders", "{}").has(violation)
	a.call(a.agent.Token, "noop", "{}").has(violation, "calling \\\"noop\\\". Why")
}

func TestABudgetIsSetAndRemovedFromTheTable(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	rule := a.rulePage("create_product")
	const budget = "op=set_budget&tool=create_product&window=day&per=team"
	a.post(rule, budget+"&sum=name&amount=5").is(422).has("must be text, so it cannot be added up")
	a.post(rule, budget+"&sum=price_cent&amount=5").is(422).has("has no argument args.price_cent")
	a.post(rule, budget+"&sum=price_cents&amount=1,000").is(422).has("plain digits", `value="1,000"`)
	a.post(rule, budget+"&sum=price_cents&amount=900")
	a.follow(a.post(rule, budget+"&sum=price_cents&amount=500")).has("500 of args.price_cents a day").lacks("900 of")
	a.publish()
	a.call(a.agent.Token, "create_product", `{"name":"Jug","price_cents":501}`).has("exceeds the budget")

	a.visit(a.home + rule).has("from category write").lacks(`value="/categories/write/rate_limit"`)
	a.post(rule, "op=remove_limit&tool=create_product&rule=/categories/write/rate_limit").is(422).has("governs other tools too")
	a.follow(a.post(rule, "op=remove_limit&tool=create_product&rule=/tools/create_product/budget")).lacks("500 of")
	a.visit(a.home+"/review").has("What gets looser", "500 of args.price_cents")
	a.follow(a.visit(a.home + "/rule?tool=tool_gone")).has("may no longer list it")
}

func TestTheReviewAndARollbackShowGuardsThatGoOff(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	a.post("/edit", "op=set_guard&guard=secrets_in_results&action=mask")
	a.visit(a.home + "/review").lacks("What gets looser")
	a.publish()
	const warning = "(secrets_in_results) is switched off"
	a.post("/edit", "op=set_guard&guard=secrets_in_results&action=off")
	a.visit(a.home + "/review").has(warning)
	confirm := a.follow(a.post("/rollback", "version=1&base=2")).has(warning, "Nothing has changed yet")
	a.follow(a.submit(a.home+"/rollback", confirm.formWith("Roll back to", ""))).has("is active as version 3")
}

func TestStaleTextOverwritesNothingAndIsNotLost(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	original := a.draft()
	stale := a.visit(a.home + "/text")
	save := func(page answer, text, more string) answer {
		return a.submit(a.home+"/text", page.formWith("Save draft", "text="+url.QueryEscape(text)+more))
	}
	a.post("/edit", "base=1&op=set_action&tool=noop&action=deny")
	save(stale, original, "").is(http.StatusSeeOther)
	refused := save(stale, original+"# typed\n", "").is(http.StatusConflict).has("# typed", "noop: {action: deny}")
	save(refused, original+"# typed\n", "").is(http.StatusConflict)
	a.follow(a.submit(a.home+"/discard", stale.formWith("Discard", ""))).has("nothing was done")
	if !strings.Contains(a.draft(), "noop: {action: deny}") {
		t.Fatal("the table's edit was lost")
	}
	a.follow(save(refused, original+"# typed\n", "&overwrite="+refused.hidden("overwrite"))).has("# typed").lacks("noop: {action: deny}")
}

func TestTwoFirstEditsMerge(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	a.post("/edit", "base=1&op=set_action&tool=noop&action=deny")
	a.api("PUT /tools/"+a.tool("sample-shop", "list_orders").ID+"/rule", `{"action":"deny"}`).is(http.StatusNoContent)
	a.follow(a.post("/catch-up", "seen=2&merge=on")).has("their changes and yours").lacks("What gets looser")
	a.publish()
	a.call(a.agent.Token, "noop", "{}").has(violation)
	a.call(a.agent.Token, "list_orders", "{}").has(violation)
}

func TestARulesPageShowsOnlyItsOwnNotices(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	const text = "default: allow\ntools: {noop: {when: [{if: args.x > 1, action: deny}]}, refund_order: {rate_limit: 5/minute}}"
	a.api("PUT "+shopPolicy, text).is(http.StatusOK)
	a.visit(a.home + a.rulePage("refund_order")).has("counts for each session").lacks("args.x")
	a.visit(a.home).has("this rule reads args.x")
}

func TestAViewerIsOfferedNoChangeToAPolicy(t *testing.T) {
	v := victimAs(newFullSite(t, storetest.SQLite(t)), models.Viewer)
	for _, page := range []string{
		"/tools/:tool", "/review", "/policies", "/baseline", "/policies/:policy/versions/1?against=current",
		"/servers/:server/policy", "/servers/:server/policy/rule?tool=:tool", "/servers/:server/policy/recipes",
		"/servers/:server/policy/text", "/servers/:server/policy/history", namedPolicyPath + "/holders",
	} {
		_, content, _ := strings.Cut(v.visit(v.fill("/t/:team"+page)).is(http.StatusOK).body, "<main")
		for _, form := range regexp.MustCompile(`(?s)<form[^>]*method="post".*?</form>`).FindAllString(content, -1) {
			if strings.Contains(form, "<button") {
				t.Errorf("%s offers %.300s", page, form)
			}
		}
	}
}
