package web

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/risk"
	"toolgate/views"
)

// rateAsBefore stores what an older classifier might have made of a tool.
func rateAsBefore(t *testing.T, config models.Config, name string, category risk.Category, signal string) {
	signals := ""
	if signal != "" {
		signals = fmt.Sprintf(`{"name":%q,"evidence":"old words"}`, signal)
	}
	assessment := fmt.Sprintf(`{"category":%q,"risk":%q,"confidence":"high","signals":[%s]}`, category, category.Level(), signals)
	storetest.Exec(t, config, fmt.Sprintf("UPDATE tools SET classifier = %d, category = '%s', assessment = '%s' WHERE name = '%s'",
		risk.Version-1, category, assessment, name))
}

func (v *visitor) refreshRemote() { v.api("POST /servers/remote/refresh", "").is(http.StatusOK) }

func TestAPoisonedToolIsHeldFromRegistration(t *testing.T) {
	const notice = "looks poisoned, and is held until someone reviews it"
	for way, register := range map[string]func(v *visitor, server *remote) answer{
		"API": func(v *visitor, server *remote) answer { return v.register("Remote", server) },
		"form": func(v *visitor, server *remote) answer {
			return v.follow(v.submit(v.path("servers"), url.Values{"name": {"Remote"}, "url": {server.url}}))
		},
		"import": func(v *visitor, server *remote) answer {
			config := fmt.Sprintf(`{"mcpServers":{"remote":{"url":%q}}}`, server.url)
			return v.submit(v.path("servers", "new", "import"), url.Values{"config": {config}})
		},
	} {
		t.Run(way, func(t *testing.T) {
			v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
			server := newRemote(t, "get_a")
			server.offer("get_b", poison)
			register(v, server).has("get_b", notice)
			v.refreshRemote()
			for _, page := range []string{v.path(), v.path("servers", "remote"), v.path("tools")} {
				v.visit(page).has("1 tool that may be poisoned")
			}
			v.tryTool("get_a").has("ran get_a")
			v.tryTool("get_b").has("Policy violation:")
			v.answerReview("accept", v.tool("remote", "get_b")).has("Accepted.")
			v.tryTool("get_b").has("ran get_b")
			v.visit(v.path()).lacks("may be poisoned")
		})
	}
}

func TestAPoisonedToolIsHeldAtALateFirstDiscovery(t *testing.T) {
	config := storetest.SQLite(t)
	v := newSite(t, config).member("owner@example.com", "Acme")
	server := newRemote(t)
	server.offer("get_listed_first", poison)
	v.register("Remote", server)
	storetest.Exec(t, config, "UPDATE servers SET undiscovered = TRUE")
	server.offer("get_a", "Get a value.")
	server.offer("get_b", poison)
	v.refreshRemote()
	v.tryTool("get_a").has("ran get_a")
	v.tryTool("get_b").has("Policy violation:")
	v.tryTool("get_listed_first").has("Policy violation:")
}

func TestNewRulesTightenAtOnceAndLoosenOnlyInReview(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		v := s.member("owner@example.com", "Acme")
		server := newRemote(t, "get_a", "get_b", "get_same")
		server.offer("delete_c", "Delete a value.")
		server.offer("browser_click", "Click an element of the page.")
		server.offer("get_poisoned", poison)
		v.register("Remote", server)
		v.answerReview("accept", v.tool("remote", "get_poisoned"))
		rateAsBefore(t, config, "get_a", risk.Destructive, "")
		rateAsBefore(t, config, "get_b", risk.Read, risk.SignalBulk)
		rateAsBefore(t, config, "delete_c", risk.Read, "")
		rateAsBefore(t, config, "browser_click", risk.Execute, "")
		rateAsBefore(t, config, "get_poisoned", risk.Read, "")
		rateAsBefore(t, config, "get_same", risk.Read, "")
		server.down.Store(true) // the job needs no server
		s.runJobs()
		eventually(t, "the tools to be reclassified", func() bool { return v.tool("remote", "get_a").Proposed != nil })
		server.down.Store(false)
		v.refreshRemote()

		v.tryTool("delete_c").has("Approval pending:")
		v.tryTool("get_a").has("Approval pending:")
		v.tryTool("get_poisoned").has("ran get_poisoned")
		v.api("GET /tools?signal=bulk", "").has("get_b")
		v.api("GET /tools?signal=browser_action", "").has(`"total":0`)
		v.api("GET /tools?review=waiting&q=get_a", "").has(`"category":"destructive"`, `"proposed":{"category":"read"`)
		v.visit(v.path()).has("3 tools that the classifier now rates as less risky").lacks("may be poisoned")
		v.visit(v.path("review")).has("is reclassified", "<b>destructive</b>", "<b>read</b>", "Bulk operation", "Ordinary browser action").
			lacks("get_same", "delete_c")

		seen := v.tool("remote", "get_a")
		staleValue := fmt.Sprint(seen.ID, " ", seen.Fingerprint, " ", risk.Version-1)
		stale := url.Values{"answer": {"accept"}, views.ReviewedToolField: {staleValue}}
		v.follow(v.submit(v.path("review"), stale)).has("has changed again")
		v.answerReview("keep", seen).has("stays as it is")
		v.api("GET /tools?review=waiting", "").has(`"total":2`)
		v.tryTool("get_a").has("Approval pending:")
		v.visit(v.path("tools", seen.ID)).has("kept its rating", "Accept the new rating")
		v.answerReview("accept", seen, v.tool("remote", "get_b"), v.tool("remote", "browser_click")).has("Nothing to review")
		v.tryTool("get_a").has("ran get_a")
		v.api("GET /tools?signal=bulk", "").has(`"total":0`)
		v.api("GET /admin-log", "").has("tool.keep_rating", "destructive", "read+bulk")
		v.api("POST /review/keep", fmt.Sprintf(`{"tools":[{"id":%q,"fingerprint":""}]}`, seen.ID)).is(422).has("no proposed rating")
	})
}

func TestNoDetourAcceptsAMilderRating(t *testing.T) {
	const text = "Get a value."
	for name, detour := range map[string]func(v *visitor, server *remote, home string){
		"unpinned and changed": func(v *visitor, server *remote, home string) {
			v.api("PUT "+home+"/pin", `{"pinned":false}`).is(http.StatusNoContent)
			for _, day := range []string{" It is Monday.", " It is Tuesday."} {
				server.offer("get_a", text+day)
				v.refreshRemote()
			}
		},
		"reclassified and unpinned": func(v *visitor, _ *remote, home string) {
			v.refreshRemote()
			v.api("PUT "+home+"/pin", `{"pinned":false}`).is(http.StatusNoContent)
		},
		"changed and back": func(v *visitor, server *remote, _ string) {
			server.offer("get_a", "Get another value.")
			v.refreshRemote()
			server.offer("get_a", text)
		},
		"gone and back": func(v *visitor, server *remote, _ string) {
			server.RemoveTools("get_a")
			v.refreshRemote()
			server.offer("get_a", text)
		},
		"overridden and back": func(v *visitor, _ *remote, home string) {
			v.api("PUT "+home+"/category", `{"category":"read","note":"Checked"}`).is(http.StatusNoContent)
			v.refreshRemote()
			v.tryTool("get_a").has("ran get_a")
			v.api("PUT "+home+"/category", `{"category":""}`).is(http.StatusNoContent)
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := storetest.SQLite(t)
			v := newSite(t, config).member("owner@example.com", "Acme")
			server := newRemote(t, "get_other")
			server.offer("get_a", text)
			v.register("Remote", server)
			rateAsBefore(t, config, "get_a", risk.Destructive, "")
			detour(v, server, "/tools/"+v.tool("remote", "get_a").ID)
			v.refreshRemote()
			v.tryTool("get_a").has("Approval pending:")
			v.answerReview("accept", v.tool("remote", "get_a"))
			v.tryTool("get_a").has("ran get_a")
		})
	}
}
