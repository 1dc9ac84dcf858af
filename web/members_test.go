package web

import (
	"archive/zip"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/web/internal/agents"
	"toolgate/web/internal/core"
	"toolgate/web/ops/alerts/mailtest"
	"toolgate/web/ops/members"
)

func TestAnInvitationAdmitsItsAddressOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		owner := s.member("owner@example.com", "Acme")
		guest := s.member("guest@example.com", "Home")
		stranger := s.member("stranger@example.com", "Other")
		replaced := owner.invite("guest@example.com", models.Admin)
		link := owner.follow(owner.submit(owner.path("settings", "invitations"),
			fields("email", " Guest@Example.com ", "role", "approver", "groups", "finance"))).
			found(`id="invitation-link"[^>]*>([^<]+)`)
		page := strings.TrimPrefix(link, origin)
		token := s.queryOf(link)
		guest.submit(members.InvitationPath, replaced).is(http.StatusNotFound)
		s.nobody().visit(page).is(http.StatusOK).has("Join Acme", "guest@example.com", "approver")
		s.nobody().
			submit("/invitations/signup", with(s.queryOf(link), "password", "a stranger's choice")).
			is(http.StatusConflict).
			has("Sign in instead")
		stranger.visit(page).has("You are signed in as stranger@example.com")
		stranger.submit(members.InvitationPath, token).is(http.StatusForbidden)

		guest.follow(guest.submit(members.InvitationPath, token)).has("You have joined Acme", `href="/t/home"`)
		owner.api("GET /members", "").has(`"email":"guest@example.com","email_verified":false,"role":"approver","groups":["finance"]`)
		guest.submit(members.InvitationPath, token).is(http.StatusNotFound)
		owner.api("POST /invitations", `{"email":"guest@example.com"}`).is(http.StatusConflict)
		owner.api("POST /invitations", `{"email":"new@example.com","role":"boss"}`).is(http.StatusUnprocessableEntity)
		owner.api("GET /admin-log", "").has("member.join", "invitation from owner@example.com")

		guest.visit("/").leadsTo("/t/acme")
		s.clock.Advance(time.Second)
		guest.visit("/t/home").is(http.StatusOK)
		guest.visit("/").leadsTo("/t/home")

		late := owner.invite("late@example.com", models.Viewer)
		withdrawn := owner.invite("withdrawn@example.com", models.Viewer)
		owner.api("DELETE /invitations/"+owner.api("GET /invitations", "").found(`"id":"(\w+)","email":"withdrawn`), "").
			is(http.StatusNoContent)
		s.nobody().submit("/invitations/signup", with(withdrawn, "password", testPassword)).is(http.StatusNotFound)
		s.clock.Advance(models.InvitationLife)
		s.nobody().submit("/invitations/signup", with(late, "password", testPassword)).is(http.StatusNotFound)
	})
}

func TestAMailedInvitationProvesTheAddressAndOpensAClosedSite(t *testing.T) {
	box := mailtest.New(t)
	s := newSite(t, storetest.SQLite(t), mailTo(box))
	owner := s.member("owner@example.com", "Acme")
	guest := s.nobody()
	s.service.SignUpOpen = false
	owner.api("POST /invitations", `{"email":"guest@example.com"}`).is(http.StatusCreated).has(`"mailed":true`).lacks("token")
	guest.submit("/invitations/signup", with(s.mailed(box, "guest@example.com", "Acme"), "password", testPassword)).leadsTo("/t/acme")
	box.Full.Store(true)
	owner.teammate("copied@example.com", models.Viewer)
	owner.api("GET /members", "").
		has(`"guest@example.com","email_verified":true,"role":"member"`, `"copied@example.com","email_verified":false`)

	guest.enter("acme").submit("/account/teams", fields("name", "Mine")).is(http.StatusForbidden)
	owner.submit("/account/teams", fields("name", "Second")).leadsTo("/t/second")
}

func TestOwnersAreKept(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		owner := newSite(t, config).member("owner@example.com", "Acme")
		admin := owner.teammate("admin@example.com", models.Admin)
		self := "/members/" + owner.actor.Member.ID
		for route, body := range map[string]string{
			"DELETE " + self:            "",
			"POST " + self + "/suspend": "",
			"PUT " + self + "/role":     `{"role":"admin"}`,
		} {
			owner.api(route, body).is(http.StatusConflict).has("last owner")
			admin.api(route, body).is(http.StatusForbidden)
		}
		owner.api("POST /team/leave", "").is(http.StatusConflict)
		owner.follow(owner.submit(owner.path("settings", "leave"), nil)).has("last owner")
		promote := "PUT /members/" + admin.actor.Member.ID + "/role"
		admin.api(promote, `{"role":"owner"}`).is(http.StatusForbidden)
		admin.api("POST /invitations", `{"email":"ally@example.com","role":"owner"}`).is(http.StatusForbidden)

		formerOwner := admin.actor
		formerOwner.Member.Role = models.Owner
		if err := owner.ops.Members.SetMemberRole(t.Context(), formerOwner, formerOwner.Member.ID, models.Owner); core.Public(err) == nil {
			t.Errorf("a request from before a demotion gave %v", err)
		}

		owner.api(promote, `{"role":"owner"}`).is(http.StatusNoContent)
		var leaving sync.WaitGroup
		for _, v := range []*visitor{owner, admin} {
			leaving.Go(func() { v.submit(v.path("settings", "leave"), nil) })
		}
		leaving.Wait()
		if left, err := owner.store.Team(t.Context(), owner.actor.Team.ID).Members(); err != nil || len(left) != 1 {
			t.Errorf("two owners left at once, and %d stay: %v", len(left), err)
		}
	})
}

func TestStoppingAMemberEndsAllOfTheirsAndNothingElse(t *testing.T) {
	for name, route := range map[string]string{"suspend": "POST /members/%s/suspend", "remove": "DELETE /members/%s"} {
		t.Run(name, func(t *testing.T) {
			storetest.Each(t, func(t *testing.T, config models.Config) {
				s := newSite(t, config)
				owner := s.member("owner@example.com", "Acme")
				owners := owner.withShop("Owner's")
				admin := owner.teammate("admin@example.com", models.Admin)
				laptop := admin.newAgent(`{"name":"Laptop"}`)
				bot := admin.newAgent(`{"name":"CI","team_owned":true}`)
				backDoor := admin.invite("private@example.com", models.Admin)
				owner.call(owners.Token, "delete_product", `{"product_id":"p1"}`)
				admin.api("POST /approvals/"+owner.newestPending()+"/approve", `{"grant_calls":5,"grant_minutes":60}`).is(http.StatusOK)
				admin.call(laptop.Token, "delete_product", `{"product_id":"p2"}`)
				waiting := owner.newestPending()
				id := admin.actor.Member.ID
				shop := owner.tool("sample-shop", "list_orders").ServerID
				must(t, s.store.Write(t.Context(), owner.actor.Team.ID, func(tx *models.TeamTx) error {
					return errors.Join(
						tx.PutOAuthConnection(&models.Connection{ServerID: shop, MemberID: id, MakerID: id}, models.Tokens{}),
						tx.PutOAuthConnection(&models.Connection{ServerID: shop, MakerID: id}, models.Tokens{}))
				}))
				owner.api("GET /members/"+id, "").
					has(`"sign_ins":1,"api_keys":["Key of acme"],"agents":["Laptop"],"connections":["sample-shop"]`,
						`"invitations":["private@example.com"]`, "grt_")
				owner.visit(owner.path("settings", "members", id)).
					has("Laptop", "Key of acme", "private@example.com").
					has("may have kept: CI.")

				owner.api(fmt.Sprintf(route, id), "").is(http.StatusNoContent)
				admin.visit("/account").is(http.StatusSeeOther)
				admin.api("GET /team", "").is(http.StatusUnauthorized)
				admin.call(laptop.Token, "list_orders", `{}`).is(http.StatusUnauthorized)
				s.nobody().submit("/invitations/signup", with(backDoor, "password", testPassword)).is(http.StatusNotFound)
				owner.api("GET /approvals/"+waiting, "").has(`"status":"voided"`)
				if left, err := s.store.Team(t.Context(), owner.actor.Team.ID).
					ConnectionsTo(shop); err != nil || len(left) != 1 ||
					left[0].MemberID != "" {
					t.Errorf("only the shared connection should be left: %+v, %v", left, err)
				}
				owner.api("GET /grants", "").lacks("grt_")
				owner.call(bot.Token, "list_orders", `{}`).is(http.StatusOK).lacks("isError")
				if _, _, err := s.ops.Agents.CreateAgent(t.Context(), admin.actor, agents.AgentSpec{Name: new("Late")}); core.Public(
					err) == nil {
					t.Errorf("a request that was already under way gave %v", err)
				}
				again := s.signedInAs("admin@example.com")
				again.visit("/").leadsTo("/account")
				if name == "remove" {
					again.visit(owner.path()).is(http.StatusNotFound)
					return
				}
				again.visit(owner.path()).is(http.StatusForbidden).has("suspended")
				owner.api("POST /members/"+id+"/reinstate", "").is(http.StatusNoContent)
				again.visit(owner.path()).is(http.StatusOK)
				admin.call(laptop.Token, "list_orders", `{}`).is(http.StatusUnauthorized)
			})
		})
	}
}

func TestOneTeamCannotSignAPersonOutOfAnother(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := s.member("owner@example.com", "Acme")
	guest := s.member("guest@example.com", "Home")
	atHome := guest.withShop("Laptop")
	guest.submit(members.InvitationPath, owner.invite("guest@example.com", models.Admin)).leadsTo("/t/acme")
	id := owner.api("GET /members", "").found(`"id":"(\w+)","email":"guest`)
	s.clock.Advance(time.Second)
	owner.api("POST /members/"+id+"/suspend", "").is(http.StatusNoContent)
	owner.api("POST /members/"+id+"/reinstate", "").is(http.StatusNoContent)
	guest.visit("/t/acme").leadsTo("/login?next=%2Ft%2Facme")
	s.signedInAs("guest@example.com").visit("/t/acme").is(http.StatusOK)
	owner.api("DELETE /members/"+id, "").is(http.StatusNoContent)
	guest.visit("/t/home").is(http.StatusOK)
	guest.api("GET /team", "").is(http.StatusOK)
	guest.call(atHome.Token, "list_orders", `{}`).is(http.StatusOK)
}

func TestARoleReachesAgentsAndInvitations(t *testing.T) {
	owner := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	owner.withShop("Owner's")
	admin := owner.teammate("admin@example.com", models.Admin)
	laptop := admin.newAgent(`{"name":"Laptop"}`)
	kept := admin.invite("private@example.com", models.Admin)
	setRole := "PUT /members/" + admin.actor.Member.ID + "/role"
	owner.api(setRole, `{"role":"viewer"}`).is(http.StatusNoContent)
	admin.call(laptop.Token, "list_orders", `{}`).is(http.StatusUnauthorized).has("its member may no longer make calls")
	owner.nobody().submit("/invitations/signup", with(kept, "password", testPassword)).is(http.StatusNotFound)
	owner.api(setRole, `{"role":"member"}`).is(http.StatusNoContent)
	admin.call(laptop.Token, "list_orders", `{}`).is(http.StatusOK)
}

func TestAMemberHasOnlyTheirOwnAndAViewerNoValues(t *testing.T) {
	owner := newVictim(newSite(t, storetest.SQLite(t)))
	member := owner.teammate("member@example.com", models.PlainMember)
	viewer := owner.teammate("viewer@example.com", models.Viewer)
	for _, route := range member.privateRoutes() {
		for _, others := range []string{":agent", ":approval", ":seq", ":key"} {
			if !strings.Contains(route.Path, others) {
				continue
			}
			if got := member.try(route.Method, owner.fill(route.Path)); got.status != http.StatusNotFound &&
				got.status != http.StatusForbidden {
				t.Errorf("%s gave a member %d for another's", got.route, got.status)
			}
		}
	}
	member.call(member.newAgent(`{"name":"Laptop"}`).Token, "get_order", `{"order_id":"private-value"}`)
	member.api("GET /audit?member="+canary+"@example.com", "").has("private-value").lacks("refund_order")
	for _, route := range viewer.privateRoutes() {
		if route.Method == http.MethodGet {
			viewer.try(route.Method, owner.fill(strings.Replace(route.Path, ":seq", "3", 1))).lacks("private-value")
		}
	}
	viewer.api("GET /audit/3", "").has("order_id")
	owner.api("GET /audit/3", "").has("private-value")
}

func TestGroupsDecideServers(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		owner := newSite(t, config).member("owner@example.com", "Acme")
		owners := owner.withShop("Owner's")
		bot := owner.newAgent(`{"name":"CI","team_owned":true}`)
		member := owner.teammate("member@example.com", models.PlainMember)
		tool := owner.tool("sample-shop", "list_orders")
		laptop := member.newAgent(`{"name":"Laptop","servers":["sample-shop"]}`)
		owner.api("PUT /servers/sample-shop/groups", `{}`).is(http.StatusUnprocessableEntity)
		owner.follow(owner.submit(owner.path("servers", "sample-shop", "groups"), fields("groups", "support, finance"))).
			has("finance, support")
		for _, shut := range []agentKeys{laptop, owners} {
			member.call(shut.Token, "list_orders", `{}`).is(http.StatusNotFound)
			member.rpc("", shut.Token, "tools/list", `{}`).lacks("list_orders")
		}
		owner.call(bot.Token, "list_orders", `{}`).is(http.StatusOK)
		for _, page := range []string{"", "/servers", "/tools", "/policies", "/settings/groups", "/agents", "/agents/" + laptop.ID} {
			member.visit(member.path()+page).is(http.StatusOK).lacks("sample-shop", "list_orders")
		}
		hidden, err := owner.store.Team(t.Context(), owner.actor.Team.ID).Policy(tool.ServerID, models.DefaultPolicy)
		must(t, err)
		member.visit(member.path("policies", hidden.ID, "versions", "1")).is(http.StatusNotFound)
		member.api("GET /servers/sample-shop/policy", "").is(http.StatusNotFound)
		member.api("POST /tools/"+tool.ID+"/try", "{}").is(http.StatusNotFound)
		member.api("POST /agents", `{"name":"Sly","servers":["sample-shop"]}`).is(http.StatusUnprocessableEntity)
		owner.api("GET /servers/sample-shop", "").is(http.StatusOK)

		owner.api("PUT /members/"+member.actor.Member.ID+"/groups", `{"groups":["support"]}`).is(http.StatusNoContent)
		member.rpc("", laptop.Token, "tools/list", `{}`).has("list_orders")
		member.api("GET /servers/sample-shop", "").is(http.StatusOK)
		owner.api("POST /servers/sample-shop/policies", `{"name":"strict"}`).is(http.StatusCreated)
		owner.api("PUT /servers/sample-shop/policies/strict/assignments", `{"groups":["support"]}`).is(http.StatusOK)
		owner.api("GET /groups", "").
			has(`{"name":"support","members":["member@example.com"],"servers":["sample-shop"],"policies":{"sample-shop":"strict"}}`)
		owner.api("PUT /servers/sample-shop/groups", `{"groups":[]}`).is(http.StatusNoContent)
		owner.call(owners.Token, "list_orders", `{}`).is(http.StatusOK)
	})
}

func TestNobodyApprovesTheirOwnCallOnceThereAreTwoApprovers(t *testing.T) {
	owner := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := owner.withShop("Laptop")
	asked := 0
	approval := func() string {
		asked++
		owner.call(agent.Token, "delete_product", fmt.Sprintf(`{"product_id":"p%d"}`, asked)).has("Approval pending:")
		return "POST /approvals/" + owner.newestPending() + "/approve"
	}
	owner.addMember(models.Viewer)
	owner.api(approval(), "").is(http.StatusOK)
	approver := owner.teammate("approver@example.com", models.Approver)
	held := approval()
	owner.api(held, "").is(http.StatusForbidden).has("your own agent")
	owner.visit(owner.path("approvals")).has("another approver must approve")
	approver.api(held, "").is(http.StatusOK)
	owner.submit(owner.path("settings", "team"), fields("team", "Acme", "self_approval", "on")).is(http.StatusSeeOther)
	owner.api(approval(), "").is(http.StatusOK)
	owner.api("PATCH /team", `{"self_approval":false}`).is(http.StatusOK)
	owner.api(approval(), "").is(http.StatusForbidden)
	owner.api("POST /members/"+approver.actor.Member.ID+"/suspend", "").is(http.StatusNoContent)
	owner.api(approval(), "").is(http.StatusOK)
}

func TestAKeyHasARoleAnExpiryAndALastUse(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		owner := s.member("owner@example.com", "Acme")
		script := s.nobody()
		script.key = owner.follow(owner.submit(owner.path("settings", "keys"),
			fields("name", "Reports", "role", "viewer", "expires", "2030-01-03"))).
			found(`(tgk_\w{40})`)
		owner.api("GET /api-keys", "").
			has(`"role":"viewer","maker":"owner@example.com"`, `"expires":"2030-01-03T23:59:59Z","last_used":null`)
		script.api("GET /api-keys", "").has(`"name":"Reports"`).lacks("Key of Acme")
		owner.api("GET /api-keys", "").has(`"expires":"2030-01-03T23:59:59Z","last_used":"2030-01-02T03:04:05Z"`)
		script.api("POST /api-keys", `{"name":"Stronger","role":"member"}`).is(http.StatusUnprocessableEntity)
		script.api("POST /api-keys", `{"name":"Longer","expires":"2031-01-01"}`).is(http.StatusUnprocessableEntity).
			has("cannot expire later than")
		script.api("POST /api-keys", `{"name":"Child"}`).is(http.StatusCreated).has(`"role":"viewer"`, `"expires":"2030-01-03T23:59:59Z"`)
		script.api("DELETE /api-keys/"+owner.api("GET /api-keys", "").found(`"id":"(\w+)","name":"Key of Acme"`), "").
			is(http.StatusNotFound)
		script.api("POST /team/leave", "").is(http.StatusForbidden)
		owner.teammate("member@example.com", models.PlainMember).
			api("POST /api-keys", `{"name":"Spy","role":"viewer"}`).
			is(http.StatusUnprocessableEntity)
		s.clock.Advance(48 * time.Hour)
		script.api("GET /team", "").is(http.StatusUnauthorized).has("expired at 2030-01-03")
	})
}

func TestATeamIsExportedAndDeleted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		owner := newVictim(s)
		other := s.member("other@example.com", "Other")
		agent := owner.newAgent(`{"name":"CI","team_owned":true}`)
		others := other.withShop("Laptop")
		other.call(others.Token, "list_orders", `{}`)
		export := owner.api("POST /team/export", "").is(http.StatusOK).body
		files, err := zip.NewReader(strings.NewReader(export), int64(len(export)))
		must(t, err)
		for name, want := range map[string]string{
			"members.json":                      canary + "@example.com",
			"agents.json":                       `"CI"`,
			"servers.json":                      "sample-shop",
			"tools/sample-shop.json":            "list_orders",
			"policies/baseline.yaml":            canary,
			"policies/sample-shop/default.yaml": "require_approval",
			"policy-history/" + owner.parameters[":policy"] + "/1.json": "require_approval",
			"audit.jsonl":     "refund_order",
			"admin-log.jsonl": "team.export",
		} {
			if text, err := fs.ReadFile(files, name); err != nil || !strings.Contains(string(text), want) {
				t.Errorf("%s lacks %q: %v", name, want, err)
			}
		}
		for _, file := range files.File {
			text, err := fs.ReadFile(files, file.Name)
			must(t, err)
			answer{
				t:     t,
				route: file.Name,
				body:  string(text),
			}.lacks(agent.Token, owner.key, models.HashToken(agent.Token), "argon2", "other@example.com")
		}

		owner.call(agent.Token, "list_orders", `{}`).is(http.StatusOK)
		owner.api("DELETE /team?confirm=other", "").is(http.StatusUnprocessableEntity)
		owner.follow(owner.submit(owner.path("settings", "delete"), fields("confirm", canary))).has("is deleted", "You are not in a team")
		owner.call(agent.Token, "list_orders", `{}`).is(http.StatusUnauthorized)
		owner.api("GET /team", "").is(http.StatusUnauthorized)
		must(t, s.store.Sweep(t.Context()))
		if left, err := s.store.Team(t.Context(), owner.actor.Team.ID).
			Records(models.RecordFilter{Limit: 10}); err != nil ||
			len(left) != 0 {
			t.Errorf("%d records are left: %v", len(left), err)
		}
		other.api("GET /audit", "").has("list_orders")
	})
}
