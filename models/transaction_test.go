package models_test

import (
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
)

// failWrite makes SQLite end the transaction at a statement, as a full disk does. It would commit any later statement alone.
func (b *fixture) failWrite(statement string, change func(*models.TeamTx) error) {
	b.t.Helper()
	storetest.Exec(b.t, b.config, "CREATE TRIGGER fault BEFORE "+statement+" BEGIN SELECT RAISE(ROLLBACK, 'full'); END")
	if b.store.Write(b.t.Context(), b.team.ID, change) == nil {
		b.t.Fatal("the write did not fail")
	}
}

func TestPruningStopsAtItsFirstError(t *testing.T) {
	t.Parallel()
	b := newFixture(t, storetest.SQLite(t))
	b.commit("a", allowing)
	b.want("records", len(b.records()), 1)
	b.write(func(tx *models.TeamTx) error {
		return tx.SetRecordSettings(models.RecordSettings{Retention: models.Retention{RetentionDays: 1}})
	})
	b.clock.Advance(48 * time.Hour)
	b.failWrite("DELETE ON records", func(tx *models.TeamTx) error {
		_, err := tx.PruneRecords(false)
		return err
	})
	start, err := b.read().ChainStart(models.CallChain)
	b.want("records that a checkpoint calls pruned", []any{start.Through, err}, "[0 <nil>]")
}

func TestEndingAccessStopsAtItsFirstError(t *testing.T) {
	t.Parallel()
	b := newFixture(t, storetest.SQLite(t))
	members, err := b.read().Members()
	storetest.Must(t, err)
	b.write(func(tx *models.TeamTx) error { return tx.CreateAgent(&models.Agent{MemberID: members[0].ID}) })
	b.write(func(tx *models.TeamTx) error { return tx.CreateAPIKey(&models.APIKey{MemberID: members[0].ID}) })
	b.failWrite("UPDATE ON agents", func(tx *models.TeamTx) error { return tx.EndAccess(members[0], "Removed.") })
	keys, err := b.read().APIKeys()
	b.want("keys after the failed change", []any{len(keys), err}, "[1 <nil>]")
}
