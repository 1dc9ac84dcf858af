package models_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
)

func TestWritesThatWaitForTheirTeamsLockLeaveTheConnectionsToOthers(t *testing.T) {
	config := storetest.Postgres(t)
	config.Connections = 4
	store := storetest.Open(t, config)
	busy, _, err := store.CreateAccount(t.Context(), "busy@example.com", "", "Busy", "busy")
	storetest.Must(t, err)
	quiet, _, err := store.CreateAccount(t.Context(), "quiet@example.com", "", "Quiet", "quiet")
	storetest.Must(t, err)
	nothing := func(*models.TeamTx) error { return nil }
	var waiting sync.WaitGroup
	defer waiting.Wait()
	storetest.Must(t, store.Write(t.Context(), busy.ID, func(*models.TeamTx) error {
		for range 20 {
			waiting.Go(func() {
				if err := store.Write(t.Context(), busy.ID, nothing); err != nil {
					t.Error(err)
				}
			})
		}
		time.Sleep(100 * time.Millisecond) // lets them take what they can
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		return store.Write(ctx, quiet.ID, nothing)
	}))
}
