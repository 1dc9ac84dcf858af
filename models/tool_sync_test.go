package models_test

import (
	"fmt"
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
