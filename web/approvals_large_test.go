package web

import (
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/budget"
	"toolgate/web/ops"
)

func TestTheOpenPageOfALargeRequestFollowsItWithoutReadingItAgain(t *testing.T) {
	inFlight := budget.New(8<<20, 1<<20, 1<<20)
	site := newSite(t, storetest.SQLite(t), func(c *proxy.Config, _ *ops.Settings) { c.Budget = inFlight })
	v := site.member("owner@example.com", "Acme")
	agent := v.withShop("Laptop")
	v.call(agent.Token, "delete_product", `{"product_id":"`+strings.Repeat("x", 200<<10)+`"}`).has("Approval pending:")
	id := v.newestPending()
	page := v.visit(v.path("approvals", id))
	poll := func() answer {
		address := regexp.MustCompile(`hx-get="([^"]*seen=[^"]*)"`).FindStringSubmatch(page.body)[1]
		request := v.request(http.MethodGet, html.UnescapeString(address), nil)
		request.Header.Set("HX-Request", "true")
		return v.send(request)
	}

	var others budget.Lease
	others.Start(inFlight, v.actor.Team.ID)
	for others.AddAnswer(64<<10) == nil {
	}
	poll().is(http.StatusNoContent)
	others.Release()

	v.api("PUT /servers/sample-shop/policy", "default: deny").is(http.StatusOK)
	page = poll().is(http.StatusOK).has("cannot run")
	poll().is(http.StatusNoContent)
	v.api("POST /approvals/"+id+"/reject", "").is(http.StatusOK)
	poll().is(http.StatusOK).has("rejected")
}

func TestAViewerIsNotOfferedArgumentsToRead(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	v.call(v.withShop("Laptop").Token, "delete_product", `{"product_id":"`+strings.Repeat("x", 100<<10)+`"}`)
	viewer := v.teammate("viewer@example.com", models.Viewer)
	viewer.visit(viewer.path("approvals")).has("delete_product").lacks("Read all", "xxx")
}
