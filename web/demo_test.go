package web

import (
	"net/http"
	"slices"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

var demoArea = area{needs: map[string]models.Permission{
	"GET /t/:team/demo":        models.SeeAllCalls,
	"POST /t/:team/demo":       models.ManageServers,
	"POST /t/:team/demo/retry": models.ManageServers,
}}

func TestTheDemoShowsEachKindOfDecisionAndCanBePlayedAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		v := newSite(t, config).member("owner@example.com", "Acme")
		v.teammate("approver@example.com", models.Approver)
		want := []string{
			"allow /categories/read", "allow /tools/create_product", "allow /tools/create_product", "deny /tools/create_product/rate_limit",
			"deny /tools/delete_product", "allow /categories/read", "require_approval /tools/refund_order", "allow /categories/read",
			"require_approval /guards/data_flow",
		}
		for _, form := range [][2]string{{v.path(), "Play the demo"}, {v.path("demo"), "Play it again"}} {
			v.follow(v.openForm(form[0], form[1]).send()).has("waiting for a person", "Review the call")
			steps, err := v.ops.Demo.Session(t.Context(), v.actor)
			must(t, err)
			var got []string
			for _, step := range steps {
				got = append(got, step.Record.Verdict+" "+step.Record.Rule)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("the decisions are %q", got)
			}
		}
		v.api("GET /servers/sample-shop/policy", "").has("recommended policy")

		v.api("POST /approvals/"+v.newestPending()+"/approve", "{}").is(http.StatusOK)
		v.follow(v.openForm(v.path("demo"), "Let the agent try again").send()).has("the call has been made", "approved call again")
		v.follow(v.submit(v.path("demo", "retry"), nil)).has("No approved call")
	})
}

func TestTheFrontPagesPolicyLoads(t *testing.T) {
	v := plainOwner(t)
	v.withShop("Laptop")
	example := v.nobody().visit("/").found(`(?s)<pre[^>]*>(default: deny.*?)</pre>`)
	v.api("PUT /servers/sample-shop/policy", example).is(http.StatusOK).has(`"notices":[]`)
}
