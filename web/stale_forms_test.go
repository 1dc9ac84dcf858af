package web

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

func TestAFormLeftOpenSavesOnlyWhatItsUserChanged(t *testing.T) {
	v := plainOwner(t)
	agent := v.withShop("Laptop")
	for _, name := range []string{"notes", "files"} {
		v.register(name, newRemote(t, "get_a")).is(http.StatusCreated)
	}
	member := v.addMember(models.PlainMember)
	memberPage := v.path("settings", "members", member.ID)
	v.api("PUT /members/"+member.ID+"/groups", `{"groups":["finance","oncall"]}`).is(http.StatusNoContent)
	v.api("PATCH /agents/"+agent.ID, `{"servers":["sample-shop","notes"],"expires":"2031-05-17T09:00:00Z"}`).is(http.StatusOK)

	for name, c := range map[string]struct {
		form           openForm
		meanwhile      [2]string
		check, wantAll string
	}{
		"records": {
			v.openForm(v.path("settings"), "Save audit log settings").set("retention_days", "730"),
			[2]string{"PATCH /team/keeping", `{"arguments":"keys"}`}, "GET /team/keeping", `"keys" 730`,
		},
		"team": {
			v.openForm(v.path("settings"), "Save the team").set("team", "Renamed"),
			[2]string{"PATCH /team", `{"self_approval":true}`}, "GET /team", `"Renamed" "self_approval":true`,
		},
		"agent": {
			v.openForm(v.path("agents", agent.ID, "settings"), "Save").set("servers", "sample-shop", "notes", "files"),
			[2]string{"PATCH /agents/" + agent.ID, `{"name":"Desk","unattended":true,"servers":["notes"]}`},
			"GET /agents/" + agent.ID, `"Desk" "unattended":true ["files","notes"] 2031-05-17T09:00:00Z`,
		},
		"groups": {
			v.openForm(memberPage, "Save the groups").set("groups", "finance, oncall, legal"),
			[2]string{"PUT /members/" + member.ID + "/groups", `{"groups":["oncall","strict"]}`},
			"GET /members/" + member.ID, `["legal","oncall","strict"]`,
		},
		"role": {
			v.openForm(memberPage, "Save the role"),
			[2]string{"PUT /members/" + member.ID + "/role", `{"role":"viewer"}`}, "GET /members/" + member.ID, `"role":"viewer"`,
		},
		"server": {
			v.openForm(v.path("servers", "notes", "settings"), "Save").set("headers", "X-Team: blue"),
			[2]string{"PATCH /servers/notes", `{"name":"Notebook"}`}, "GET /servers/notes", `"Notebook" "X-Team"`,
		},
	} {
		if changed := v.api(c.meanwhile[0], c.meanwhile[1]); changed.status >= http.StatusBadRequest {
			t.Fatalf("%s: %s", name, changed.body)
		}
		c.form.send().is(http.StatusSeeOther)
		v.api(c.check, "").has(strings.Fields(c.wantAll)...)
	}
}

func TestTwoRemovalsOfGroupsDoNotOpenAServerToAll(t *testing.T) {
	v := plainOwner(t)
	v.withShop("Laptop")
	v.api("PUT /servers/sample-shop/groups", `{"groups":["a","b"]}`).is(http.StatusNoContent)
	form := v.openForm(v.path("settings", "groups"), "Save").set("groups", "a")
	v.api("PUT /servers/sample-shop/groups", `{"groups":["b"]}`).is(http.StatusNoContent)
	v.follow(form.send()).has("would now open it to every member")
	v.api("GET /groups", "").has(`"name":"b"`, `"servers":["sample-shop"]`)
}

func TestSavingAnAgentKeepsAServerThatItsEditorCannotSee(t *testing.T) {
	owner := plainOwner(t)
	owner.withShop("Laptop")
	owner.register("notes", newRemote(t, "get_a")).is(http.StatusCreated)
	owner.register("files", newRemote(t, "get_a")).is(http.StatusCreated)
	member := owner.teammate("member@example.com", models.PlainMember)
	agent := member.newAgent(`{"name":"Mine","servers":["sample-shop","notes"]}`)
	owner.api("PUT /servers/notes/groups", `{"groups":["finance"]}`).is(http.StatusNoContent)

	member.openForm(member.path("agents", agent.ID, "settings"), "Save").set("servers", "files").send().is(http.StatusSeeOther)
	owner.api("GET /agents/"+agent.ID, "").has(`"servers":["files","notes"]`)
	member.api("PATCH /agents/"+agent.ID, `{"servers":["sample-shop"]}`).is(http.StatusOK).lacks("notes")
	owner.api("GET /agents/"+agent.ID, "").has(`"servers":["notes","sample-shop"]`)
	// An admin is not offered it either, since the proxy would not let this member's agent through.
	owner.visit(owner.path("agents", agent.ID, "settings")).has(`value="files"`).lacks(`value="notes"`)
}

func TestAFormOutlivesItsSignIn(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	v := s.member("owner@example.com", "Acme")
	const name = `Laptop <b> & "more"`
	newAgent := func() openForm { return v.openForm(v.path("agents"), "Create the agent").set("name", name) }

	form := newAgent()
	s.clock.Advance(15 * 24 * time.Hour)
	signIn := v.formIn(form.send().is(http.StatusUnauthorized).has("nothing was saved"), "Sign in").set("email", "owner@example.com")
	signIn = v.formIn(signIn.set("password", "wrong password").send().is(http.StatusUnauthorized), "Sign in")
	resend := signIn.set("password", testPassword).send().is(http.StatusOK).has(`href="/t/acme/agents"`)
	v.api("GET /agents", "").has(`"agents":[]`)
	v.formIn(resend, "Send the form").send().is(http.StatusSeeOther)
	if got := decoded[struct{ Agents []struct{ Name string } }](v.api("GET /agents", "")).Agents; len(got) != 1 || got[0].Name != name {
		t.Errorf("the agents are %+v", got)
	}

	// The user has signed in again in another tab.
	form = newAgent().set("name", "Second")
	v.submit("/login", credentials("owner@example.com", testPassword)).is(http.StatusSeeOther)
	v.formIn(form.send().is(http.StatusForbidden), "Send the form").send().is(http.StatusSeeOther)
	v.api("GET /agents", "").has("Second")
}

func TestAnUnsentFormShowsNoSecretAndComesFromNoLink(t *testing.T) {
	v := plainOwner(t)
	form := v.openForm(v.path("servers", "new"), "Add the server").set("url", "http://localhost:1").set("headers", "X-Key: hunter2")
	delete(v.cookies, "toolgate_session")
	form.send().is(http.StatusSeeOther).lacks("hunter2")

	request := v.form(form.action, form.values)
	request.Header.Set("HX-Request", "true")
	if page := v.send(request).is(http.StatusUnauthorized).has("still here").lacks("hunter2"); page.header.Get("HX-Redirect") != "" {
		t.Error("the page with the typed headers was left")
	}
	planted := url.Values{"unsent_action": {v.path("settings", "mode")}, "unsent:mode": {"paused"}}
	v.visit("/login?" + planted.Encode()).is(http.StatusOK).lacks("unsent")
}

func TestAnImportsResultCanBeShownAgainAndIsNotRepeated(t *testing.T) {
	v := plainOwner(t)
	notes := upstreamtest.Start(t, upstreamtest.Modern, upstreamtest.Tool("get_note"))
	config := `{"mcpServers":{"notes":{"url":"` + notes.URL + `"},"local":{"command":"server","env":{"ODD":"kept-nowhere"}}}}`
	importing := func() answer {
		return v.openForm(v.path("servers", "new", "import"), "Import the servers").set("config", config).send().is(http.StatusOK)
	}
	first := importing()
	agentToken := first.found(`(tga_\w+)`)
	connectorToken := first.found(`(tgc_\w+)`)
	result := first.header.Get("HX-Push-Url")
	v.visit(result).has(agentToken, connectorToken)
	v.visit(v.path("servers", "new", "import")).has("Show the result")

	importing().has(agentToken, connectorToken).lacks("left in the file")
	if agents := decoded[struct{ Agents []agentKeys }](v.api("GET /agents", "")).Agents; len(agents) != 1 {
		t.Errorf("there are %d agents", len(agents))
	}
	v.signedInAs("owner@example.com").visit(result).has("another browser").lacks(agentToken)

	marks, err := v.store.Team(t.Context(), v.actor.Team.ID).Marks("imports")
	must(t, err)
	if _, err := v.store.Team(t.Context(), v.actor.Team.ID).SealedMark("imports", marks[0].Name); err == nil {
		t.Error("the server's own key opens the result")
	}
	v.clock.Advance(time.Hour + time.Second)
	v.visit(result).has("no longer kept").lacks(agentToken, connectorToken)
}

func TestTypedTextOutlivesWhatItWasFor(t *testing.T) {
	owner := plainOwner(t)
	owner.withShop("Laptop")
	owner.api("POST /servers/sample-shop/policies", `{"name":"bots"}`).is(http.StatusCreated)
	admin := owner.teammate("admin@example.com", models.Admin)
	const typed = "an hour of work"
	form := admin.openForm(owner.path("servers", "sample-shop", "policies", "bots", "text"), "Save draft").set("text", typed)
	headers := admin.openForm(owner.path("servers", "new"), "Add the server").set("headers", "X-Key: hunter2")

	owner.api("DELETE /servers/sample-shop/policies/bots", "").is(http.StatusNoContent)
	form.send().is(http.StatusNotFound).has(typed)
	owner.api("DELETE /members/"+admin.actor.Member.ID, "").is(http.StatusNoContent)
	form.send().has(typed)
	headers.send().lacks("hunter2")
}
