package web

import (
	"context"
	"net/http"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/web/internal/limits"
	"toolgate/web/ops"
	"toolgate/web/ops/policies"
	"toolgate/web/ops/sso/ssotest"
)

// These tests show that nothing runs after a check has failed.

func TestASuspendedMembersKeyIsNotNotedAsUsed(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	member := s.member("owner@example.com", "acme").teammate("member@example.com", models.PlainMember)
	// SuspendMember would delete the key too, so this is the state that a request racing with it sees.
	suspended := member.actor.Member
	suspended.Suspended = models.At(s.clock.Now())
	must(t, s.store.Write(t.Context(), member.actor.Team.ID, func(tx *models.TeamTx) error { return tx.UpdateMember(suspended) }))

	member.api("GET /team", "").is(http.StatusForbidden).has("suspended")

	key, err := s.store.APIKeyByHash(t.Context(), models.HashToken(member.key))
	must(t, err)
	if key.LastUsed != 0 {
		t.Errorf("the refused key was noted as used at %s", key.LastUsed.Time())
	}
}

func TestASingleSignOnRefusedByClosedSignUpCountsNoAttempt(t *testing.T) {
	provider := ssotest.New(t)
	s := newSite(t, storetest.SQLite(t), signOnWith(provider), func(_ *proxy.Config, settings *ops.Settings) {
		settings.SignUpsPerHour = 1
	})
	provider.Says(vouchedFor("new", "new@example.com"), nil)

	s.service.SignUpOpen = false
	s.nobody().signOn("").is(http.StatusForbidden).has("Sign-up is closed")

	s.service.SignUpOpen = true
	s.nobody().signOn("").is(http.StatusSeeOther)
}

// budgetCounter counts how often a team's budgets are worked out.
type budgetCounter struct{ calls int }

func (c *budgetCounter) EachBudget(context.Context, string, func(proxy.Budget) error) error {
	c.calls++
	return nil
}

func TestARefusedOverviewWorksOutNoBudgets(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := s.member("owner@example.com", "acme")
	member := owner.teammate("member@example.com", models.PlainMember)
	owner.call(owner.withShop("bot").Token, "list_orders", "{}")
	budgets := new(budgetCounter)
	s.ops.Limits = limits.New(s.store, budgets, policies.AgentLimits)

	member.api("GET /overview", "").is(http.StatusForbidden)
	owner.api("GET /overview?over=year", "").is(http.StatusUnprocessableEntity)
	owner.visit(owner.path() + "?over=year").is(http.StatusUnprocessableEntity)
	if budgets.calls != 0 {
		t.Fatalf("refused requests worked out the budgets %d times", budgets.calls)
	}

	owner.api("GET /overview", "").is(http.StatusOK)
	if budgets.calls != 1 {
		t.Errorf("an allowed request worked out the budgets %d times", budgets.calls)
	}
}

// Here the later step must run: it finds the address that the refusal links to.
func TestTheRefusalOfARepeatedParameterLinksBackToTheClient(t *testing.T) {
	s := newSite(t, storetest.SQLite(t))
	owner := s.member("owner@example.com", "acme")
	client := s.newOAuthClient("none", "/mcp/acme")

	owner.visit(client.authorizePath()+"&state=again").is(http.StatusBadRequest).has("given twice", clientCallback+"?error=invalid_request")
}
