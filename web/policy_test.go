package web

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/internal/core"
	"toolgate/web/ops"
	"toolgate/web/ops/policies"
)

// author edits the sample shop's policy with plain forms, as without script.
type author struct {
	*visitor
	agent agentKeys
	home  string
}

func newAuthor(t *testing.T, config models.Config, adjust ...func(*proxy.Config, *ops.Settings)) author {
	v := newSite(t, config, adjust...).member("owner@example.com", "acme")
	return author{v, v.withShop("bot"), v.path("servers", "sample-shop", "policy")}
}

func (a author) post(suffix, form string) answer {
	values, err := url.ParseQuery(form)
	must(a.t, err)
	return a.submit(a.home+suffix, values)
}

func (a author) draft() string {
	return html.UnescapeString(
		regexp.MustCompile(`(?s)<textarea[^>]*>\n(.*)</textarea>`).FindStringSubmatch(a.visit(a.home + "/text").body)[1])
}

func (a answer) hidden(name string) string {
	a.t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(a.body)
	if found == nil {
		a.t.Fatalf("%s has no field %s", a.route, name)
	}
	return found[1]
}

func TestTheTableAndTheTextAreOneDraft(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		a := newAuthor(t, config)
		const typed = "\n# why </textarea>\ndefault: allow # open\ntools:\n" +
			"  list_orders: {action: allow, budget: {sum: args.n, max: 9, window: day}, rate_limit: [5/minute, 9/hour]} # keep\n"
		a.post("/text", "base=1&text="+url.QueryEscape(strings.ReplaceAll(typed, "\n", "\r\n"))).is(http.StatusSeeOther)
		a.post("/edit", "base=1&op=set_action&tool=list_orders&action=deny").is(http.StatusSeeOther)
		got := a.draft()
		want := strings.Replace(typed, "action: allow", "action: deny", 1)
		if got != want {
			t.Fatalf("the draft is %q, want %q", got, want)
		}
		a.call(a.agent.Token, "list_orders", "{}").lacks("Policy violation:")

		reviewed := a.visit(a.home+"/review").
			has("1 call that ran would now be denied", a.path("audit", "1"), "looser", "The default changes").
			hidden("reviewed")
		a.post("/edit", "base=1&op=set_action&category=destructive&action=hide")
		reviewed = a.post("", "reviewed="+reviewed).
			is(http.StatusConflict).
			has("changed since you reviewed it", "hidden").
			hidden("reviewed")
		a.follow(a.post("", "reviewed="+reviewed)).has("Version 2 is active").lacks("unpublished draft")
		a.call(a.agent.Token, "delete_product", `{}`).has("hidden by policy")

		a.post("/edit", "base=2&op=set_action&category=destructive&action=require_approval&override=on")
		if draft := a.draft(); strings.Contains(draft, "delete_product") {
			t.Errorf("the tool is still an exception in %s", draft)
		}
		a.follow(a.post("/discard", "")).lacks("unpublished draft")
	})
}

func TestBadEditsKeepTheDraftAndWhatWasTyped(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t), func(_ *proxy.Config, s *ops.Settings) { s.PolicyBytes = 2000 })
	rule := "/rule?tool=" + a.tool("sample-shop", "create_product").ID
	a.post(rule, "base=1&op=add_condition&tool=create_product&argument=args.price_cents&operator=gt&value=lots&action=deny").
		is(http.StatusUnprocessableEntity).has("must be a number", `value="lots"`)
	a.post(rule, "base=1&op=set_rule&tool=create_product&action=allow&max=few&window=minute").
		is(http.StatusUnprocessableEntity).
		has("whole number", `value="few"`)
	a.post("/text", "base=1&text=%23"+strings.Repeat("x", 3000)).
		is(http.StatusRequestEntityTooLarge).
		has("at most 2000 bytes", strings.Repeat("x", 3000))
	a.follow(a.post("/recipes", "base=1&op=use_suggestion")).has("nothing to suggest from").lacks("unpublished draft")

	a.post(rule,
		"base=1&op=add_condition&tool=create_product&argument=price_cents&operator=gt&value=900&action=require_approval&approvers=finance")
	digest := a.visit(a.home+rule).has("args.price_cents &gt; 900", "approved by finance").hidden("digest")
	a.post(rule, "op=remove_condition&rule=/tools/create_product/when/0&digest=older").is(http.StatusConflict)
	a.follow(a.post(rule, "op=remove_condition&rule=/tools/create_product/when/0&digest="+digest)).lacks("approved by finance")

	a.post("/check", "base=1&replaces=older&text=default: allow").is(http.StatusConflict).has("another tab")
	a.post("/check", "base=1&text=default: [").has(`data-kind="problem"`)
	a.visit(a.home).has("The table cannot be shown because the policy has an error")
	a.post("", "reviewed="+a.visit(a.home+"/text").hidden("replaces")).is(http.StatusUnprocessableEntity)
	a.api("GET /servers/sample-shop/policy", "").has("recommended policy")
}

func TestAnOvertakenDraftIsNotPublishedUnawares(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	a.api("PUT /servers/sample-shop/policy?note=Theirs", "default: deny\n").is(http.StatusOK)
	a.post("/edit", "base=1&op=set_action&tool=list_orders&action=deny") // from a page that was open since version 1
	digest := a.visit(a.home+"/text").has("published version 2 while you were editing", "Theirs").hidden("replaces")
	a.post("", "reviewed="+digest).is(http.StatusConflict)
	a.api("PUT /servers/sample-shop/policy", "default: allow\n").is(http.StatusOK)
	a.follow(a.post("/catch-up", "seen=2")).has("published version 3 while you were editing")
	a.follow(a.post("/catch-up", "seen=3")).has("Publish version 4")
	a.follow(a.post("/rollback", "version=1&base=2")).has("nothing was published")
	a.follow(a.post("", "reviewed="+digest)).has("Version 4 is active")
}

func TestOnlyTheRightRolesChangePolicies(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	a.call(a.agent.Token, "list_orders", "{}")
	a.api("POST /servers/sample-shop/policies", `{"name":"bots"}`).is(http.StatusCreated)
	ctx := t.Context()
	shop := policies.PolicyRef{Server: "sample-shop"}
	bots := policies.PolicyRef{Server: "sample-shop", Name: "bots"}
	text := []byte("default: allow")
	for _, role := range []models.Role{models.Viewer, models.PlainMember, models.Approver, models.PolicyManager, models.Admin} {
		actor := a.actor
		actor.Member.Role = role
		admin := role == models.Admin
		manager := role == models.Admin || role == models.PolicyManager
		live, err := a.ops.Policies.Policy(ctx, actor, shop)
		must(t, err)
		expect := func(what string, may bool) func(any, error) {
			return func(_ any, err error) {
				if refused := core.Public(err); may && err != nil || !may && (refused == nil || refused.Kind != core.Forbidden) {
					t.Errorf("%s, as %s: %v", what, role, err)
				}
			}
		}
		expect("publishing", manager)(a.ops.Policies.PublishPolicy(ctx, actor, shop, policies.Publication{Source: text}))
		expect("drafting", manager)(a.ops.Policies.SaveDraft(ctx, actor, shop, models.PolicyDraft{Text: "default: deny", Base: 1}, ""))
		expect("replaying", manager)(a.ops.Policies.ReviewPolicy(ctx, actor, live, text))
		expect("suggesting", manager)(a.ops.Policies.SuggestPolicy(ctx, actor, shop))
		expect("making a test", manager)(a.ops.Policies.PublishRecordAsTest(ctx, actor, 1))
		expect("rolling back", manager)(a.ops.Policies.RollBackPolicy(ctx, actor, shop, 1, nil))
		expect("creating", manager)(a.ops.Policies.CreatePolicy(ctx, actor, "sample-shop", "mine", nil))
		expect("assigning", admin)(a.ops.Policies.AssignPolicy(ctx, actor, bots, models.Holders{Groups: []string{"ci"}}))
		expect(
			"publishing the baseline",
			admin,
		)(a.ops.Policies.PublishPolicy(ctx, actor, policies.PolicyRef{}, policies.Publication{Source: text}))
		expect(
			"drafting the baseline",
			admin,
		)(a.ops.Policies.SaveDraft(ctx, actor, policies.PolicyRef{}, models.PolicyDraft{Text: "default: deny"}, ""))
		expect("deleting", manager)(nil, a.ops.Policies.DeletePolicy(ctx, actor, policies.PolicyRef{Server: "sample-shop", Name: "mine"}))
	}
}

func TestTheBuilderWarnsOfOptionalArguments(t *testing.T) {
	a := newAuthor(t, storetest.SQLite(t))
	const warning = "leaves out an optional argument"
	a.visit(a.home + "/rule?tool=" + a.tool("sample-shop", "refund_order").ID).has(warning)
	a.visit(a.home + "/rule?tool=" + a.tool("sample-shop", "create_product").ID).has("Add a condition").lacks(warning)
}
