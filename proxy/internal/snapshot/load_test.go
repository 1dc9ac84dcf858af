package snapshot

import (
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"toolgate/billing"
	"toolgate/models"
	"toolgate/models/storetest"
)

func TestAReloadAgreesWithAFirstLoadAndKeepsWhatHasNotChanged(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		loader := Loader{Store: storetest.Open(t, config), Log: slog.New(slog.DiscardHandler)}
		team, member, err := loader.Store.CreateAccount(t.Context(), "owner@example.com", "", "Acme", "acme")
		storetest.Must(t, err)
		load := func(previous *Snapshot) *Snapshot {
			s, err := loader.Load(t.Context(), team.ID, previous)
			storetest.Must(t, err)
			return s
		}
		own := models.Agent{Name: "Own", MemberID: member.ID, TokenHash: "own", AllServers: true}
		bot := models.Agent{Name: "Bot", TokenHash: "bot", AllServers: true}
		shop := models.Server{Slug: "shop", Name: "Shop", Transport: models.Streamable}
		mail := models.Server{Slug: "mail", Name: "Mail", Transport: models.Streamable}
		endpoint := models.Endpoint{URL: "http://127.0.0.1:1/mcp"}
		current := load(new(Snapshot))
		for _, step := range []struct {
			name     string
			keepsOwn bool
			change   func(*models.TeamTx) error
		}{
			{"first agent", false, func(tx *models.TeamTx) error { return tx.CreateAgent(&own) }},
			{"second agent", true, func(tx *models.TeamTx) error { return tx.CreateAgent(&bot) }},
			{"first server", false, func(tx *models.TeamTx) error { return tx.CreateServer(&shop, endpoint) }},
			{"restriction", false, func(tx *models.TeamTx) error { return tx.SetServerGroups(shop.ID, []string{"sales"}) }},
			{"second server", false, func(tx *models.TeamTx) error { return tx.CreateServer(&mail, endpoint) }},
			{"group", false, func(tx *models.TeamTx) error { return tx.SetMemberGroups(member.ID, []string{"sales"}) }},
			{"paused server", true, func(tx *models.TeamTx) error { return tx.SetServerMode(shop.ID, models.Paused) }},
			{"paused team", true, func(tx *models.TeamTx) error { return tx.SetTeamMode(models.Paused) }},
			{"rotation", true, func(tx *models.TeamTx) error {
				bot.TokenHash = "rotated"
				return tx.UpdateAgent(&bot)
			}},
			{"revocation", true, func(tx *models.TeamTx) error {
				bot.Revoked = 1
				return tx.UpdateAgent(&bot)
			}},
			{"end of access", false, func(tx *models.TeamTx) error { return tx.EndAccess(member, "They left.") }},
		} {
			previous := current
			hashes := slices.Sorted(maps.Keys(previous.AgentsByHash))
			storetest.Must(t, loader.Store.Write(t.Context(), team.ID, step.change))
			current = load(previous)
			first := load(new(Snapshot))
			if !reflect.DeepEqual(current.AgentsByID, first.AgentsByID) || !reflect.DeepEqual(current.AgentsByHash, first.AgentsByHash) {
				t.Errorf("%s: the agents differ", step.name)
			}
			if !slices.EqualFunc(current.Servers, first.Servers, func(a, b *Server) bool { return reflect.DeepEqual(a.Server, b.Server) }) {
				t.Errorf("%s: the servers differ", step.name)
			}
			if step.keepsOwn && current.AgentsByID[own.ID] != previous.AgentsByID[own.ID] {
				t.Errorf("%s: an agent that had not changed was built again", step.name)
			}
			if !slices.Equal(hashes, slices.Sorted(maps.Keys(previous.AgentsByHash))) {
				t.Errorf("%s: the earlier snapshot changed", step.name)
			}
		}
	})
}

func TestTheQuotaReturnsToThisMonthWhenTheClockIsCorrected(t *testing.T) {
	plans := billing.StandardPlans(nil, nil)
	lastDay := time.Date(2026, time.March, 31, 12, 0, 0, 0, time.UTC)
	s := new(Snapshot)
	ahead := s.Quota(plans, lastDay.AddDate(0, 0, 1)).Period
	corrected := s.Quota(plans, lastDay).Period
	if march, _ := billing.Month(lastDay); corrected != march || ahead == march {
		t.Errorf("the period was %s, and is %s after the correction", ahead, corrected)
	}
}
