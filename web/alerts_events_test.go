package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/models"
)

func (v *visitor) shopChanges(change func(tx *models.TeamTx, serverID string) error) {
	serverID := v.tool("sample-shop", "list_orders").ServerID
	must(v.t, v.store.Write(v.t.Context(), v.actor.Team.ID, func(tx *models.TeamTx) error { return change(tx, serverID) }))
}

// after moves the clock on and takes a turn.
func (s *testSite) after(wait time.Duration) {
	s.clock.Advance(wait)
	s.runAlertJobs()
}

func TestAnApprovalIsAnnouncedOnceWithItsLinkAndNoArguments(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, _ models.Config) {
		v.call(token, "delete_product", `{"product_id":"before"}`)
		wanted := v.newReceiver("webhook", `["approvals"]`)
		other := v.newReceiver("webhook", `["tools"]`)
		for range 2 {
			v.clock.Advance(time.Second)
			v.call(token, "delete_product", `{"product_id":"private-value"}`).has("Approval pending:")
			v.runAlertJobs()
		}
		sent := wanted.got("approval.requested")[0]
		if sent.Data.URL != origin+v.path("approvals", v.newestPending()) || strings.Contains(sent.body, "private-value") {
			t.Errorf("the alert is %s", sent.body)
		}
		if !sent.signedBy(t, wanted.Secret) || sent.signedBy(t, other.Secret) {
			t.Error("the alert is not signed with its own channel's secret")
		}
		other.got()
		if stirred, err := v.store.DueAlertWatches(t.Context()); err != nil || len(stirred) != 0 {
			t.Errorf("a quiet team is still searched: %v, %v", stirred, err)
		}
	})
}

func TestABurstOfDenialsIsOneEpisode(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, _ models.Config) {
		v.api("PUT /servers/sample-shop/policy", "default: deny").is(http.StatusOK)
		r := v.newReceiver("webhook", `["denials"]`)
		for _, step := range []struct {
			wait            time.Duration
			denials, alerts int
		}{
			{0, 19, 0},
			{6 * time.Minute, 19, 0},
			{time.Minute, 1, 1},
			{10 * time.Minute, 20, 0},
			{10 * time.Minute, 20, 0},
			{time.Hour, 20, 1},
		} {
			v.clock.Advance(step.wait)
			for range step.denials {
				v.call(token, "list_orders", `{}`).has("Policy violation:")
			}
			v.runAlertJobs()
			if len(r.take()) != step.alerts {
				t.Fatalf("wrong number of alerts at %+v", step)
			}
		}
	})
}

func TestABudgetNearItsEndIsAnnouncedOnceAWindow(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, token string, _ models.Config) {
		v.api("PUT /servers/sample-shop/policy", `{"default":"allow","tools":{"refund_order":{"action":"allow",
			"budget":{"sum":"args.amount","max":100,"window":"day"},"rate_limit":{"max":1,"window":"minute"}}}}`).is(http.StatusOK)
		r := v.newReceiver("webhook", `["budgets"]`)
		spend := func(amount int) {
			v.call(token, "refund_order", fmt.Sprintf(`{"order_id":"o2","amount":%d}`, amount)).lacks("Policy violation")
			v.after(time.Hour)
		}
		spend(79)
		r.got()
		spend(2)
		spend(5)
		if used := r.got("budget.low")[0].Data.Used; used != "81" {
			t.Errorf("used is %s", used)
		}
		v.after(25 * time.Hour)
		spend(90)
		r.got("budget.low")
	})
}

func TestAFlappingServerIsOneEpisode(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, _ string, _ models.Config) {
		r := v.newReceiver("webhook", `["servers"]`)
		stays := func(health models.Health, wait time.Duration) {
			v.shopChanges(func(tx *models.TeamTx, id string) error { return tx.SetServerHealth(id, health, "") })
			v.runAlertJobs()
			v.after(wait)
		}
		stays(models.Down, 5*time.Second)
		stays(models.Healthy, time.Hour)
		r.got()
		for range 20 {
			stays(models.Down, time.Minute)
			stays(models.Healthy, time.Minute)
		}
		r.got("server.down")
		stays(models.NeedsCredentials, time.Hour)
		stays(models.Healthy, time.Hour)
		stays(models.Down, time.Minute)
		r.got("server.needs_credentials", "server.down")
	})
}

func TestChangedToolsAreAnnouncedTogetherAndOnce(t *testing.T) {
	eachAlertTeam(t, func(t *testing.T, v *visitor, _ string, _ models.Config) {
		r := v.newReceiver("webhook", `["tools"]`)
		original := v.tool("sample-shop", "list_orders").Definition
		lists := func(definitions ...string) {
			v.shopChanges(func(tx *models.TeamTx, id string) error {
				sighting := models.ToolSync{ServerID: id, MaxTools: 100}
				for _, definition := range definitions {
					tool, err := models.ClassifyTool([]byte(definition))
					must(t, err)
					sighting.Seen = append(sighting.Seen, tool)
				}
				_, err := tx.SyncTools(sighting)
				return err
			})
			v.runAlertJobs()
		}
		const changed = `{"name":"list_orders","description":"Something else."}`
		lists(changed, `{"name":"one"}`)
		if sent := r.got("tools.changed")[0]; !strings.Contains(sent.body, `"new_tools":["one"],"changed_tools":["list_orders"]`) {
			t.Error(sent.body)
		}
		lists(`{"name":"two"}`)
		lists(`{"name":"three"}`)
		r.got()
		v.after(16 * time.Minute)
		if r.got("tools.changed")[0].Data.Count != 2 {
			t.Error("the later changes were not put together")
		}
		for range 3 {
			lists(original)
			v.after(time.Hour)
			lists(changed)
		}
		r.got()
	})
}
