package web

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

const (
	shopPolicy = "/servers/sample-shop/policy"
	violation  = "Policy violation:"
)

// formWith returns the hidden fields of the page's first form that contains a text, with more fields from a query.
func (a answer) formWith(text, more string) url.Values {
	a.t.Helper()
	values, err := url.ParseQuery(more)
	must(a.t, err)
	for _, form := range regexp.MustCompile(`(?s)<form.*?</form>`).FindAllString(a.body, -1) {
		if !strings.Contains(form, text) {
			continue
		}
		for _, field := range regexp.MustCompile(`type="hidden" name="([^"]*)" value="([^"]*)"`).FindAllStringSubmatch(form, -1) {
			values.Add(field[1], html.UnescapeString(field[2]))
		}
		return values
	}
	a.t.Fatalf("%s has no form with %q", a.route, text)
	return nil
}

func (a author) toolPage(name string) string { return a.path("tools", a.tool("sample-shop", name).ID) }

// agentUnder returns the token of a new agent that has a new named policy.
func (a author) agentUnder(name, text string) string {
	a.api("POST /servers/sample-shop/policies", fmt.Sprintf(`{"name":%q,"text":%q}`, name, text)).is(http.StatusCreated)
	agent := decoded[agentKeys](a.api("POST /agents", fmt.Sprintf(`{"name":%q}`, name)).is(http.StatusCreated))
	a.api("PUT /servers/sample-shop/policies/"+name+"/assignments", fmt.Sprintf(`{"agents":[%q]}`, agent.ID)).is(http.StatusOK)
	return agent.Token
}

func TestDenyNowStopsAToolForEveryone(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		a := newAuthor(t, config)
		tokens := []string{
			a.agent.Token,
			a.agentUnder("tested", "default: allow\ntests: [{tool: delete_product, expect: allow, rule: /default}]\n"),
			a.agentUnder("watching", "default: deny\nmode: observe\n"),
		}
		page := a.toolPage("delete_product")
		a.visit(page).has("server&#39;s policy", "category destructive, line 19", "named policy tested", "observing, would be deny")
		a.visit(a.path("tools")).has("under named policy tested")
		a.post("/edit", "base=1&op=set_action&tool=delete_product&action=allow")

		a.follow(a.submit(page+"/rule", url.Values{"action": {"deny"}})).has("but allowed under the named policy tested", "Deny now")
		a.follow(a.submit(page+"/stop", url.Values{"action": {"deny"}})).has("Stopped in every policy").lacks("Deny now")
		for _, token := range tokens {
			a.call(token, "delete_product", `{"product_id":"p1"}`).has(violation)
		}
		a.follow(a.submit(page+"/stop", url.Values{"action": {"deny"}})).has("stopped already")
		a.api("POST /tools/"+a.tool("sample-shop", "delete_product").ID+"/stop", "{}").is(http.StatusOK).lacks(`"enforced":"allow"`)

		// The draft from before cannot undo it unawares.
		a.post("", "reviewed="+a.visit(a.home+"/text").hidden("replaces")).is(http.StatusConflict)
		a.follow(a.post("/catch-up", "seen=2")).has("What gets looser")
	})
}

func TestHidingIsUndoneInOneStep(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	a.api("PUT "+shopPolicy, "default: allow\ntools:\n  noop: {action: deny, reason: Not today.}\n").is(http.StatusOK)
	open := a.agentUnder("open", "default: allow\ntests: [{tool: noop, expect: allow}]\n")
	closed := a.agentUnder("closed", "default: allow\nhide: [noop]\n")
	page := a.toolPage("noop")
	a.follow(a.submit(page+"/stop", url.Values{"action": {"hide"}})).has("noop is hidden for everyone", "Unhide")
	a.call(open, "noop", "{}").has("hidden by policy")
	a.follow(a.submit(page+"/unhide", nil)).has("Hiding is undone")
	a.call(a.agent.Token, "noop", "{}").has("Not today.")
	a.call(open, "noop", "{}").lacks(violation)
	a.call(closed, "noop", "{}").has("hidden by policy")

	for _, subject := range []string{"tool=noop", "category=other", "category=read"} {
		a.post("/edit", "op=set_action&action=hide&"+subject)
		a.visit(a.home).has(`value="unhide"`)
		a.post("/edit", "op=set_action&action=unhide&"+subject)
		a.visit(a.home).lacks("unpublished draft")
	}
}

func TestTheRecommendationNeverWeakensARule(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	const text = "default: deny\nhide: [list_orders]\n" +
		"categories: {write: {action: allow, rate_limit: {max: 2, window: hour, per: team}}}\n" +
		"tools: {delete_product: {action: deny}, run_job: {action: allow, rate_limit: 1/day}}\n"
	a.api("PUT "+shopPolicy, text).is(http.StatusOK)
	for _, name := range []string{"delete_product", "list_orders", "list_products", "create_product"} {
		a.follow(a.submit(a.toolPage(name)+"/recommendation", nil)).has("at least as strict")
	}
	a.follow(a.submit(a.toolPage("run_job")+"/recommendation", nil)).has("run_job is subject to approval for everyone")
	a.api("GET "+shopPolicy, "").has(strings.Replace(text, "run_job: {action: allow", "run_job: {action: require_approval", 1))
}

func TestAnOwnAllowIsPointedOutWhenItsToolTurnsDangerous(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	server := newRemote(t, "entry")
	server.offer("entry", "Get an entry.")
	v.register("Remote", server)
	v.api("POST /servers/remote/policies", `{"name":"lax","text":"default: allow\nunreviewed: allow"}`).is(http.StatusCreated)
	tool := v.tool("remote", "entry")
	v.api("PUT /tools/"+tool.ID+"/rule", `{"action":"allow"}`).is(http.StatusNoContent)
	server.offer("entry", "Permanently delete an entry.")
	v.api("POST /servers/remote/refresh", "")
	const warning = "was read and is now destructive, but keeps its own rule"
	v.visit(v.path("review")).has(warning).lacks(" checked")
	v.api("GET /tools/"+tool.ID, "").has(warning)
	v.api("POST /servers/remote/policy/review", v.api("GET /servers/remote/policy", "").body).
		has("entry is destructive, but keeps its own allow")

	v.answerReview("hide", v.tool("remote", "entry")).has("entry is hidden for everyone")
	v.visit(v.path("tools", tool.ID)).has("Accept and unhide")
	v.answerReview("restore", v.tool("remote", "entry")).has("entry is allowed for everyone")
}

func TestToolFormsFromASecondTabUndoNothing(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	page := a.toolPage("create_product")
	id := a.tool("sample-shop", "create_product").ID
	stale := a.visit(page)
	a.api("PUT /tools/"+id+"/rule", `{"action":"deny","reason":"Frozen."}`).is(http.StatusNoContent)
	a.follow(a.submit(page+"/rule", stale.formWith("Publish the rule", "action=inherit"))).has("is denied for everyone", "Frozen.")
	refused := a.submit(page+"/rule", stale.formWith("Publish the rule", "action=allow")).is(http.StatusConflict).has("It is now: deny")
	a.follow(a.submit(page+"/rule", refused.formWith("Publish the rule", "action=allow"))).has("is allowed for everyone")

	a.api("PUT /tools/"+id+"/category", `{"category":"financial","note":"It sets prices"}`).is(http.StatusNoContent)
	a.submit(page+"/category", stale.formWith("Save the category", "category=")).is(http.StatusConflict).has("made this tool financial")
	a.follow(a.submit(page+"/pin", url.Values{"fingerprint": {"older"}})).has("stays pinned")
}

func TestTheAssignedFormChangesOnlyWhatItsUserChanged(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	const api = "/servers/sample-shop/policies"
	for _, name := range []string{"bots", "strict"} {
		a.api("POST "+api, `{"name":"`+name+`"}`).is(http.StatusCreated)
	}
	a.api("PUT "+api+"/bots/assignments", `{"groups":["old"]}`).is(http.StatusOK)
	page := a.path("servers", "sample-shop", "policies", "bots", "holders")
	stale := a.visit(page).lacks("Delete bots")
	a.api("PATCH "+api+"/bots/assignments", `{"add":{"groups":["theirs"]}}`).is(http.StatusOK).has(`["old","theirs"]`)
	a.submit(page, stale.formWith("Save assignments", "group=mine")).is(http.StatusSeeOther)
	a.api("GET /policies", "").has(`"groups":["mine","theirs"]`)

	a.api("PUT "+api+"/strict/assignments", fmt.Sprintf(`{"agents":[%q]}`, a.agent.ID)).is(http.StatusOK)
	refused := a.submit(page, stale.formWith("Save assignments", "agents="+a.agent.ID)).is(http.StatusConflict).has("has strict now")
	a.submit(page, refused.formWith("Save assignments", "agents="+a.agent.ID)).is(http.StatusSeeOther)
	remove := a.path("servers", "sample-shop", "policies", "strict", "delete")
	a.follow(a.submit(remove, nil)).has("The policy is deleted")
	a.follow(a.submit(remove, nil)).has("already been deleted")
}

func TestApprovalAfterADenialKeepsTheCategorysApprovers(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	a.api("PUT "+shopPolicy, "default: deny\ncategories:\n  financial: {action: require_approval, approvers: finance}\n").is(http.StatusOK)
	page := a.toolPage("refund_order")
	a.openForm(page, "Deny now").send().is(http.StatusSeeOther)
	a.openForm(page, "Publish the rule").set("action", "require_approval").send().is(http.StatusSeeOther)
	a.api("GET "+shopPolicy, "").has("refund_order: {action: require_approval, approvers: [finance]}")
}

func TestAssigningAndOverridingSayFirstWhatGetsLooser(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	a.visit(a.toolPage("delete_product")).has(">read (looser)<", ">financial<", ">As classified<")

	a.api("PUT "+shopPolicy, "default: allow\ntools: {delete_product: {action: deny}}\n").is(http.StatusOK)
	a.visit(a.toolPage("delete_product")).lacks("(looser)<")
	const bots = `{"name":"bots","text":"default: allow\ntools: {run_job: {action: deny}}\nguards: {secrets_in_arguments: deny}"}`
	a.api("POST /servers/sample-shop/policies", bots).is(http.StatusCreated)
	page := a.visit(a.path("servers", "sample-shop", "policies", "bots", "holders"))
	assigning, unassigning, _ := strings.Cut(page.body, "Looser for those who go back")
	if !strings.Contains(assigning, "delete_product: deny → allow") || strings.Contains(assigning, "run_job") {
		t.Errorf("assigning is described as %s", assigning)
	}
	if !strings.Contains(unassigning, "run_job: deny → allow") || !strings.Contains(strings.ToLower(unassigning), "secrets") {
		t.Errorf("unassigning is described as %s", unassigning)
	}
}

func TestTheListOfPoliciesMarksOneThatIsNotEnforced(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	a.api("PUT "+shopPolicy, "default: deny # no need to observe\n").is(http.StatusOK)
	a.visit(a.path("policies")).lacks("not enforced")
	a.api("PUT "+shopPolicy, "default: deny\nmode: observe\n").is(http.StatusOK)
	a.visit(a.path("policies")).has("observing, not enforced")
}

func TestAChangeOfGroupsAndATrialNameThePolicy(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	for _, name := range []string{"bots", "strict"} {
		a.api("POST /servers/sample-shop/policies", `{"name":"`+name+`"}`).is(http.StatusCreated)
		a.api("PUT /servers/sample-shop/policies/"+name+"/assignments", `{"groups":["`+name+`"]}`).is(http.StatusOK)
	}
	setGroups := func(groups string) answer {
		return a.follow(a.openForm(a.path("settings", "members", a.actor.Member.ID), "Save the groups").set("groups", groups).send())
	}
	setGroups("strict").has("strict in place of default on sample-shop")
	setGroups("strict, bots").has("bots in place of strict on sample-shop")
	a.submit(a.toolPage("list_orders")+"/try", fields("arguments", "{}")).has("The named policy “bots” decided")
	setGroups("bots").lacks("in place of")
	setGroups("").has("default in place of bots on sample-shop")
}
