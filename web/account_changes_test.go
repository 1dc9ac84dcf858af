package web

import (
	"net/http"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/web/ops/accounts"
	"toolgate/web/ops/alerts/mailtest"
	"toolgate/web/ops/members"
	"toolgate/web/ops/sso/ssotest"
)

func (v *visitor) changeEmail(email string) answer {
	v.t.Helper()
	return v.openForm("/account", "Change the address").set("email", email).set("email_password", testPassword).send()
}

func TestANewAddressAppliesOnceItsLinkIsOpened(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		box := mailtest.New(t)
		s := newSite(t, config, mailTo(box))
		v := s.member("old@example.com", "Acme")
		v.submit(accounts.VerifyPath, s.mailed(box, "old@example.com", "Confirm")).is(http.StatusSeeOther)
		other := s.member("taken@example.com", "Other")
		agent := v.withShop("Laptop")

		v.submit("/account/email", fields("email", "new@example.com", "email_password", "wrong")).is(http.StatusUnprocessableEntity)
		v.changeEmail("Taken@example.com").is(http.StatusConflict).has("Another account")
		v.changeEmail("first@example.com").is(http.StatusSeeOther)
		superseded := s.mailed(box, "first@example.com", "new address")
		v.follow(v.changeEmail("new@example.com")).has("A link was sent to new@example.com")
		link := s.mailed(box, "new@example.com", "new address")
		v.follow(v.submit(accounts.NewEmailPath, superseded)).has("This link has expired")
		other.follow(other.submit(accounts.NewEmailPath, link)).has("for another account")
		s.nobody().submit("/forgot", fields("email", "old@example.com"))
		reset := s.mailed(box, "old@example.com", "Reset")

		v.follow(v.submit(accounts.NewEmailPath, link)).has("now new@example.com", "address confirmed")
		s.signedInAs("new@example.com")
		s.nobody().submit("/login", credentials("old@example.com", testPassword)).is(http.StatusUnauthorized)
		s.nobody().submit(accounts.ResetPath, with(reset, "password", "a stranger's password")).is(http.StatusNotFound)
		v.call(agent.Token, "list_orders", "{}")
		v.api("GET /audit", "").has(`"member":"new@example.com"`)
		v.api("GET /admin-log", "").has("member.email", "old@example.com")
		s.ops.Mail.Wait()
		if _, told := box.Take("old@example.com", "address was changed"); !told {
			t.Error("the old address was not told")
		}
	})
}

func TestWithoutMailNobodyCanClaimAnAddressThatAPolicyMayTrust(t *testing.T) {
	owner := plainOwner(t)
	owner.withShop("Laptop")
	member := owner.teammate("member@example.com", models.PlainMember)
	member.follow(member.changeEmail("renamed@example.com")).has("renamed@example.com")

	const policy = "default: allow\nall_tools: {when: [{if: 'member.email != \"cfo@example.com\"', action: deny}]}"
	owner.api("PUT /servers/sample-shop/policy", policy).is(http.StatusOK)
	member.changeEmail("cfo@example.com").is(http.StatusUnprocessableEntity).has("may depend on members")
	owner.changeEmail("boss@example.com").is(http.StatusSeeOther)
}

func TestAMembersOwnCallsFollowThePersonAndNotTheAddress(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		owner := newSite(t, config).member("owner@example.com", "Acme")
		owner.withShop("Laptop")
		first := owner.teammate("first@example.com", models.PlainMember)
		second := owner.teammate("second@example.com", models.PlainMember)
		first.call(first.newAgent(`{"name":"Mine"}`).Token, "list_orders", "{}")
		first.changeEmail("renamed@example.com").is(http.StatusSeeOther)
		second.changeEmail("first@example.com").is(http.StatusSeeOther)

		first.api("GET /audit", "").has("list_orders")
		first.api("GET /audit/1", "").is(http.StatusOK)
		second.api("GET /audit", "").lacks("list_orders")
		second.api("GET /audit/1", "").is(http.StatusNotFound)
		owner.api("GET /audit?member=renamed@example.com", "").has("list_orders")
	})
}

func TestARenamedMemberKeepsTheirGroupsInAReplay(t *testing.T) {
	owner := plainOwner(t)
	owner.withShop("Laptop")
	member := owner.teammate("first@example.com", models.PlainMember)
	owner.api("PUT /members/"+member.actor.Member.ID+"/groups", `{"groups":["support"]}`).is(http.StatusNoContent)
	const named = "/servers/sample-shop/policies/support"
	owner.api("POST /servers/sample-shop/policies", `{"name":"support"}`).is(http.StatusCreated)
	owner.api("PUT "+named+"/assignments", `{"groups":["support"]}`).is(http.StatusOK)
	member.call(member.newAgent(`{"name":"Mine"}`).Token, "list_orders", "{}")
	member.changeEmail("renamed@example.com").is(http.StatusSeeOther)
	owner.api("POST "+named+"/review", "default: deny").has(`"effect":"denied"`)
}

func TestRemovingARenamedApproverEndsWhatTheirGrantApproved(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		owner := newSite(t, config).member("owner@example.com", "Acme")
		agent := owner.withShop("Laptop")
		approver := owner.teammate("first@example.com", models.Approver)
		owner.call(agent.Token, "delete_product", `{"id":"p1"}`)
		first := owner.newestPending()
		owner.call(agent.Token, "delete_product", `{"id":"p2"}`)
		approver.api("POST /approvals/"+first+"/approve", `{"grant_calls":5,"grant_minutes":60}`).has(`"released":1`)
		approver.changeEmail("renamed@example.com").is(http.StatusSeeOther)
		owner.api("DELETE /members/"+approver.actor.Member.ID, "").is(http.StatusNoContent)
		owner.call(agent.Token, "delete_product", `{"id":"p2"}`).has("Approval pending:")
	})
}

func TestARenameAtTheProviderReachesTheAccount(t *testing.T) {
	provider := ssotest.New(t)
	s := newSite(t, storetest.SQLite(t), signOnWith(provider))
	signOn := func(email, next string) *visitor {
		provider.Says(vouchedFor("subject", email), nil)
		v := s.nobody()
		v.signOn(next).is(http.StatusSeeOther)
		v.settled()
		return v
	}
	signOn("old@example.com", "")
	owner := s.member("owner@example.com", "Acme")
	link := members.InvitationPath + "?" + owner.invite("new@example.com", models.PlainMember).Encode()
	renamed := signOn("new@example.com", link)
	renamed.openForm(link, "Join the team").send().leadsTo(owner.path())

	renamed.changeEmail("chosen@example.com").is(http.StatusSeeOther)
	signOn("new@example.com", "").visit("/account").has("chosen@example.com")
	signOn("owner@example.com", "").visit("/account").has("chosen@example.com").lacks("owner@example.com")
}

func TestDeletingAnAccount(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		s := newSite(t, config)
		v := s.member("owner@example.com", "Acme")
		agent := v.withShop("Laptop")
		heir := v.teammate("heir@example.com", models.Admin)
		v.visit("/account/delete").has("their last owner").lacks(`name="confirm"`)
		v.submit("/account/delete", fields("confirm", "owner@example.com", "password", testPassword)).is(http.StatusConflict)
		v.api("PUT /members/"+heir.actor.Member.ID+"/role", `{"role":"owner"}`).is(http.StatusNoContent)

		deletion := func() openForm {
			return v.openForm("/account/delete", "Delete the account").set("confirm", "owner@example.com").set("password", testPassword)
		}
		unaware := deletion()
		v.submit("/account/teams", fields("name", "Solo")).leadsTo("/t/solo")
		unaware.send().is(http.StatusConflict).has("teams have changed")
		deletion().set("password", "wrong").send().is(http.StatusUnprocessableEntity)
		v.follow(deletion().send()).has("Your account is deleted")

		v.call(agent.Token, "list_orders", "{}").is(http.StatusUnauthorized)
		v.api("GET /team", "").is(http.StatusUnauthorized)
		heir.api("GET /members", "").lacks("owner@example.com")
		heir.api("GET /admin-log", "").has("account deletion")
		if again := s.member("owner@example.com", "Solo"); again.actor.Team.Slug != "solo" {
			t.Errorf("the deleted team's slug is not free: got %s", again.actor.Team.Slug)
		}
	})
}

func TestAResetLetsAnUnconfirmedOwnerKeepKeysAndAgents(t *testing.T) {
	for choice, want := range map[string]int{"keep": http.StatusOK, "revoke": http.StatusUnauthorized} {
		storetest.Each(t, func(t *testing.T, config models.Config) {
			box := mailtest.New(t)
			s := newSite(t, config, mailTo(box))
			v := s.member("owner@example.com", "Acme")
			agent := v.withShop("Laptop")
			locked := s.nobody()
			locked.submit("/forgot", fields("email", "owner@example.com"))
			page := locked.visit(accounts.ResetPath + "?" + s.mailed(box, "owner@example.com", "whether to keep").Encode())
			form := locked.formIn(page.has("Acme: 1 API key, 1 agent"), "Set the password")
			if form.values.Has("access") {
				t.Error("the choice is made in advance")
			}
			form.set("access", choice).set("password", "another password").send().is(http.StatusOK)
			v.api("GET /team", "").is(want)
			v.call(agent.Token, "list_orders", "{}").is(want)
		})
	}
}

func TestAWaitingInvitationIsShownHoweverItsRecipientArrives(t *testing.T) {
	box := mailtest.New(t)
	s := newSite(t, storetest.SQLite(t), mailTo(box))
	owner := s.member("owner@example.com", "Acme")
	invite := func() { owner.api("POST /invitations", `{"email":"guest@example.com"}`).is(http.StatusCreated) }
	invite()
	guest := s.member("guest@example.com", "Own")
	// Anyone can sign up under an address, so the team is not named yet.
	for _, path := range []string{guest.path(), "/account"} {
		guest.visit(path).has("An invitation to a team is waiting").lacks("Acme", "owner@example.com")
	}
	guest.submit(accounts.VerifyPath, s.mailed(box, "guest@example.com", "Confirm")).is(http.StatusSeeOther)
	guest.openForm(guest.path("agents"), "Decline").send().is(http.StatusSeeOther)
	guest.visit(guest.path()).lacks("invites you")
	invite()
	guest.openForm(guest.path("servers"), "Join").send().leadsTo(owner.path())
}
