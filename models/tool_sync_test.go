package models_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
)

// BenchmarkStoringChangedTools measures how long 2,000 changed tools hold SQLite's writer.
func BenchmarkStoringChangedTools(b *testing.B) {
	store := storetest.Open(b, storetest.SQLite(b))
	team, _, err := store.CreateAccount(b.Context(), "owner@example.com", "", "Acme", "acme")
	storetest.Must(b, err)
	write := func(change func(*models.TeamTx) error) { storetest.Must(b, store.Write(b.Context(), team.ID, change)) }
	server := models.Server{Slug: "shop"}
	write(func(tx *models.TeamTx) error { return tx.CreateServer(&server, models.Endpoint{}) })
	for round := 0; b.Loop(); round++ {
		b.StopTimer()
		tool, err := models.ClassifyTool(fmt.Appendf(nil, `{"name":"get","description":"%d %s"}`, round, strings.Repeat("Gets it. ", 20)))
		storetest.Must(b, err)
		sync := models.ToolSync{ServerID: server.ID, Complete: true, Trusted: round == 0}
		for i := range 2000 {
			tool.Name = fmt.Sprint("get_", i)
			sync.Seen = append(sync.Seen, tool)
		}
		sync.Plan, err = store.Team(b.Context(), team.ID).PlanToolSync(sync)
		storetest.Must(b, err)
		b.StartTimer()
		write(func(tx *models.TeamTx) error {
			_, err := tx.SyncTools(sync)
			return err
		})
	}
}

func TestAToolThatReturnsAmongManyKeepsItsPin(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		store := storetest.Open(t, config)
		team, _, err := store.CreateAccount(t.Context(), "owner@example.com", "", "Acme", "acme")
		storetest.Must(t, err)
		server := models.Server{Slug: "shop"}
		create := func(tx *models.TeamTx) error { return tx.CreateServer(&server, models.Endpoint{}) }
		storetest.Must(t, store.Write(t.Context(), team.ID, create))
		for round, step := range []struct {
			prefix string
			want   models.Review
		}{{"get", models.Reviewed}, {"find", models.NewTool}, {"get", models.Reviewed}} {
			sync := models.ToolSync{ServerID: server.ID, Complete: true, Trusted: round == 0}
			for i := range 50 {
				tool, err := models.ClassifyTool(fmt.Appendf(nil, `{"name":"%s_%d"}`, step.prefix, i))
				storetest.Must(t, err)
				sync.Seen = append(sync.Seen, tool)
			}
			storetest.Must(t, store.Write(t.Context(), team.ID, func(tx *models.TeamTx) error {
				_, err := tx.SyncTools(sync)
				return err
			}))
			tools, err := store.Team(t.Context(), team.ID).Tools(server.ID)
			storetest.Must(t, err)
			differs := func(tool models.Tool) bool {
				return tool.Review != step.want || !strings.HasPrefix(tool.Name, step.prefix)
			}
			if len(tools) != 50 || slices.ContainsFunc(tools, differs) {
				t.Errorf("round %d: of %d tools, not all are %s and named %s", round, len(tools), step.want, step.prefix)
			}
		}
	})
}
