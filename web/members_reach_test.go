package web

import (
	"net/http"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/oauthtest"
	"toolgate/web/ops/members"
)

func TestNotEvenAnOwnerGetsATokenThatActsAsAnotherMember(t *testing.T) {
	owner := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	owner.withShop("Owner's")
	admin := owner.teammate("admin@example.com", models.Admin)
	laptop := admin.newAgent(`{"name":"Laptop"}`)
	bot := admin.newAgent(`{"name":"CI","team_owned":true}`)
	owner.api("POST /agents/"+laptop.ID+"/rotate", "").is(http.StatusForbidden).has("acts as another member")
	owner.visit(owner.path("agents", laptop.ID, "settings")).has("Revoke this agent").lacks("Rotate the token")
	admin.call(laptop.Token, "list_orders", `{}`).is(http.StatusOK)
	admin.visit(admin.path("agents", laptop.ID, "settings")).has("Rotate the token")
	admin.api("POST /agents/"+laptop.ID+"/rotate", "").is(http.StatusOK)
	owner.api("POST /agents/"+bot.ID+"/rotate", "").is(http.StatusOK)
	owner.api("DELETE /agents/"+laptop.ID, "").is(http.StatusNoContent)
}

func TestAGrantEndsWithItsGiversRightToApprove(t *testing.T) {
	owner := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	agent := owner.withShop("Laptop")
	admin := owner.teammate("admin@example.com", models.Admin)
	owner.call(agent.Token, "delete_product", `{"product_id":"p1"}`).has("Approval pending:")
	admin.api("POST /approvals/"+owner.newestPending()+"/approve", `{"grant_calls":5,"grant_minutes":60}`).is(http.StatusOK)
	setRole := "PUT /members/" + admin.actor.Member.ID + "/role"
	owner.api(setRole, `{"role":"approver"}`).is(http.StatusNoContent)
	owner.call(agent.Token, "delete_product", `{"product_id":"p2"}`).lacks("Approval pending:")
	owner.api(setRole, `{"role":"member"}`).is(http.StatusNoContent)
	owner.call(agent.Token, "delete_product", `{"product_id":"p3"}`).has("Approval pending:")
}

func TestAMembersPageNamesTheSharedConnectionsThatOutliveThem(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		owner := newSite(t, config).member("owner@example.com", "Acme")
		admin := owner.teammate("admin@example.com", models.Admin)
		owner.addTracker(owner.tracker(oauthtest.Options{}), "").is(http.StatusCreated)
		admin.connectAs("admin")
		page := owner.path("settings", "members", admin.actor.Member.ID)
		owner.visit(page).has("the account that this person connected to tracker")
		owner.api("GET /members/"+admin.actor.Member.ID, "").has(`"shared_connections":["tracker"]`, `"connections":[]`)
		owner.connectAs("service")
		owner.visit(page).lacks("this person connected")
	})
}

func TestSlipsAboutMembersAreNamedAndChangeNothing(t *testing.T) {
	owner := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	member := "/members/" + owner.teammate("member@example.com", models.PlainMember).actor.Member.ID
	owner.api("PUT "+member+"/groups", `{"groups":["contractors"]}`).is(http.StatusNoContent)
	owner.api("PUT "+member+"/groups", `{}`).is(http.StatusUnprocessableEntity).has("Give groups as a list")
	owner.api("PUT "+member+"/groups", `{"groups":["finance,support"]}`).is(http.StatusUnprocessableEntity).has("comma")
	owner.api("GET "+member, "").has(`"groups":["contractors"]`)
	owner.api("PUT "+member+"/groups", `{"groups":[]}`).is(http.StatusNoContent)
	owner.api("GET "+member, "").has(`"groups":[]`)
	owner.api("POST "+member+"/suspend", "").is(http.StatusNoContent)
	owner.api("POST /invitations", `{"email":"member@example.com"}`).is(http.StatusConflict).has("Reinstate")
}

func TestAPolicyIsToldOfApproversWhoAreNobody(t *testing.T) {
	owner := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	owner.withShop("Laptop")
	publish := func(group string) answer {
		return owner.api("PUT /servers/sample-shop/policy", "default: allow\ntools:\n"+
			"  refund_order: {action: require_approval, approvers: "+group+"}\n").
			is(http.StatusOK)
	}
	owner.api("PUT /members/"+owner.addMember(models.PlainMember).ID+"/groups", `{"groups":["finance"]}`).is(http.StatusNoContent)
	publish("finance").has(`"line":3`, "nobody in the group")
	owner.api("PUT /members/"+owner.addMember(models.Approver).ID+"/groups", `{"groups":["finance"]}`).is(http.StatusNoContent)
	publish("finance").lacks("nobody in the group")
	publish("finanse").has("nobody in the group", "did you mean")
}

func TestAConfirmedAddressJoinsWithoutTheLink(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		owner := s.member("owner@example.com", "Acme")
		guest := s.member("guest@example.com", "Home")
		invite := func(email string) string {
			return owner.api("POST /invitations", `{"email":"`+email+`","role":"approver"}`).found(`"id":"(\w+)"`)
		}
		own := invite("guest@example.com")
		others := invite("other@example.com")
		guest.visit("/account").lacks("Acme")
		guest.submit(members.InvitationPath, fields("invitation", own)).is(http.StatusNotFound)
		must(t, s.store.WriteUser(t.Context(), guest.actor.Member.UserID, func(tx *models.UserTx) error {
			tx.User.Verified = tx.Now
			return nil
		}))
		guest.visit("/account").has("Acme", "owner@example.com invites you", own).lacks(others)
		guest.submit(members.InvitationPath, fields("invitation", others)).is(http.StatusNotFound)
		guest.submit(members.InvitationPath, fields("invitation", own)).leadsTo(owner.path())
		guest.submit(members.InvitationPath, fields("invitation", own)).is(http.StatusNotFound)
		if role := guest.enter(owner.actor.Team.Slug).actor.Member.Role; role != models.Approver {
			t.Errorf("the guest joined as %s", role)
		}
	})
}

func TestKeepingAServerForAnEmptyGroupSaysSo(t *testing.T) {
	v := newSite(t, storetest.SQLite(t)).member("owner@example.com", "Acme")
	v.withShop("Laptop")
	v.api("PUT /members/"+v.actor.Member.ID+"/groups", `{"groups":["finance"]}`)
	keep := v.path("servers", "sample-shop", "groups")
	v.follow(v.submit(keep, fields("groups", "finanse"))).has("Saved.", "Nobody is in the group “finanse”")
	v.follow(v.submit(keep, fields("groups", "finance"))).has("Saved.").lacks("Nobody is in the group")
}
