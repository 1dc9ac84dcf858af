package web

import (
	"maps"
	"net/http"
	"testing"

	"toolgate/models"
	"toolgate/web/internal/core"
)

func TestStaleLinksAndWrongMethodsGetAPageThatLeadsOn(t *testing.T) {
	v := plainOwner(t)
	agent := v.withShop("Laptop")
	key := decoded[struct{ ID string }](v.api("POST /api-keys", `{"name":"Old"}`)).ID
	for path, want := range map[string]string{
		v.path("agents", agent.ID, "revoke"):       "already been revoked",
		v.path("settings", "keys", key, "revoke"):  "already been revoked",
		v.path("servers", "sample-shop", "delete"): "already been removed",
	} {
		v.visit(path).is(http.StatusMethodNotAllowed).has("Nothing was changed", "Audit log", "Go to the ")
		v.submit(path, nil).is(http.StatusSeeOther)
		v.submit(path, nil).is(http.StatusNotFound).has(want, "Audit log", "Go to the ")
	}
	v.visit(v.path("agents", agent.ID)).is(http.StatusNotFound).has("Go to the agents")
	v.visit(v.path("nowhere")).is(http.StatusNotFound).has("no page at this address", "Go to the overview")
	v.nobody().visit("/logout").is(http.StatusMethodNotAllowed).has("receives a form").lacks("Audit log")
	v.api("PUT /agents", "{}").is(http.StatusMethodNotAllowed).has("It takes ", "POST")
}

func TestAGroupThatDiffersOnlyByCaseIsQuestioned(t *testing.T) {
	v := plainOwner(t)
	v.withShop("Laptop")
	first := v.addMember(models.PlainMember)
	second := v.addMember(models.PlainMember)
	v.api("PUT /members/"+first.ID+"/groups", `{"groups":["finance"]}`).is(http.StatusNoContent)
	ask := func(form openForm) answer {
		return form.set("groups", "Finance, legal").send().is(http.StatusConflict).has("there is a group “finance”")
	}

	ask(v.openForm(v.path("settings", "members"), "Invite").set("email", "new@example.com"))
	question := ask(v.openForm(v.path("settings", "members", second.ID), "Save the groups"))
	v.api("GET /members/"+second.ID, "").has(`"groups":[]`)
	v.formIn(question, "Use the existing spelling").send().is(http.StatusSeeOther)
	v.api("GET /members/"+second.ID, "").has(`"groups":["finance","legal"]`)
	v.formIn(ask(v.openForm(v.path("settings", "groups"), "Save")), "Keep it as a separate group").send().is(http.StatusSeeOther)
	v.api("GET /groups", "").has(`"name":"Finance"`)

	v.api("POST /servers/sample-shop/policies", `{"name":"bots"}`).is(http.StatusCreated)
	assigned := v.openForm(v.path("servers", "sample-shop", "policies", "bots", "holders"), "Save assignments")
	question = assigned.set("groups", "finance").set("group", "Legal").send().is(http.StatusConflict).has("there is a group “legal”")
	v.formIn(question, "Use the existing spelling").send().is(http.StatusSeeOther)
	v.api("GET /policies", "").has(`"groups":["finance","legal"]`)
}

func TestADemotionSaysWhatItRevokesFirst(t *testing.T) {
	owner := plainOwner(t)
	admin := owner.teammate("admin@example.com", models.Admin)
	admin.invite("guest@example.com", models.PlainMember)
	form := owner.openForm(owner.path("settings", "members", admin.actor.Member.ID), "Save the role").set("role", "member")
	question := form.send().is(http.StatusConflict).has("revokes the invitation of guest@example.com")
	owner.api("GET /invitations", "").has("guest@example.com")
	owner.formIn(question, "Change the role").send().is(http.StatusSeeOther)
	owner.api("GET /invitations", "").lacks("guest@example.com")
	owner.api("GET /admin-log", "").has("member; revokes the invitation of guest@example.com")
}

func TestRevokingAKeyAccountsForTheKeysThatItMade(t *testing.T) {
	type key struct {
		ID     string
		Secret string `json:"api_key"`
	}
	v := plainOwner(t)
	using := func(made key) *visitor {
		holder := v.nobody()
		holder.key = made.Secret
		return holder
	}
	create := func(maker *visitor, name string) key {
		return decoded[key](maker.api("POST /api-keys", `{"name":"`+name+`"}`).is(http.StatusCreated))
	}
	leaked := create(v, "Leaked")
	child := create(using(leaked), "Child")
	grandchild := create(using(child), "Grandchild")
	v.visit(v.path("settings")).has("made with the API key Leaked")

	// A script may replace its own key, so by default the children stay.
	if got := v.api("DELETE /api-keys/"+child.ID, "").is(http.StatusNoContent).header.Get("Toolgate-Surviving-Keys"); got != grandchild.ID {
		t.Errorf("the surviving keys are %q", got)
	}
	v.api("GET /admin-log", "").has("still working, although made with it: Grandchild")
	question := v.submit(v.path("settings", "keys", leaked.ID, "revoke"), nil).is(http.StatusConflict).has("Grandchild")
	using(leaked).api("GET /team", "").is(http.StatusOK)
	v.formIn(question, "Revoke all of them").send().is(http.StatusSeeOther)
	using(leaked).api("GET /team", "").is(http.StatusUnauthorized)
	using(grandchild).api("GET /team", "").is(http.StatusUnauthorized)

	parent := create(v, "Parent")
	orphan := create(using(parent), "Orphan")
	v.api("DELETE /api-keys/"+parent.ID+"?cascade=true", "").is(http.StatusNoContent)
	using(orphan).api("GET /team", "").is(http.StatusUnauthorized)
}

func TestNamesInOtherScriptsKeepAUsableSlug(t *testing.T) {
	for name, want := range map[string]string{
		"Платежи":       "platezhi",
		"База данных":   "baza-dannykh",
		"数据库":           "shu-ju-ku",
		"カレンダー":         "karenda",
		"결제":            "gyeolje",
		"Ελληνικά":      "ellenika",
		"Straße & Café": "strasse-cafe",
		"Bob’s CRM ©":   "bobs-crm",
		"42":            "server-42",
		"🚀":             "server",
	} {
		if got := core.SlugOf(name, "server"); got != want {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}

func TestHeaderValuesAreStoredAsTyped(t *testing.T) {
	for text, want := range map[string]map[string]string{
		`X-Key: ends,with}"\`:                   {"X-Key": `ends,with}"\`},
		`X-Meta: {"a": "b"}`:                    {"X-Meta": `{"a": "b"}`},
		`If-Match: "tag"` + "\r\n\r\nB:  c ":    {"If-Match": `"tag"`, "B": "c"},
		"-H \"A: b,\" \\\n--header 'C: \"d\"'":  {"A": "b,", "C": `"d"`},
		"{\n \"A\": \"b\\\"\",\n \"C\": \"d\"}": {"A": `b"`, "C": "d"},
		"\"A\": \"b,\",\n\"C\": \"d\"":          {"A": "b,", "C": "d"},
		"-H A:b":                                {"A": "b"},
		" \n":                                   nil,
	} {
		if got, err := parseHeaders(text); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
	for _, text := range []string{`-H "A: $KEY"`, `-H "A: b`, "A: b\nA: c", "just a key"} {
		if got, err := parseHeaders(text); err == nil {
			t.Errorf("%q gives %q", text, got)
		}
	}
}

func TestTeamsOfOneNameCanBeToldApart(t *testing.T) {
	v := plainOwner(t)
	twin := v.submit("/account/teams", fields("name", v.actor.Team.Name)).is(http.StatusSeeOther).header.Get("Location")[len("/t/"):]
	v.visit("/account").has(">"+twin+"<", ">"+v.actor.Team.Slug+"<")
	v.visit("/t/" + twin).has(`<span class="mono">` + twin + "</span>")
}
