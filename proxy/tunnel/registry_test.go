package tunnel

import (
	"log/slog"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream"
)

func TestTheSocketsOfADeadReplicaEnd(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		clock := storetest.NewClock()
		config.Now = clock.Now
		store := storetest.Open(t, config)
		team, _, err := store.CreateAccount(t.Context(), "owner@example.com", "", "Acme", "acme")
		storetest.Must(t, err)
		registry, err := Listen(store, slog.New(slog.DiscardHandler), "127.0.0.1:0")
		storetest.Must(t, err)
		defer registry.Close()
		attach := func(slug string) (connection models.Connection) {
			storetest.Must(t, store.Write(t.Context(), team.ID, func(tx *models.TeamTx) error {
				server := models.Server{Slug: slug, Transport: models.Connector}
				storetest.Must(t, tx.CreateServer(&server, models.Endpoint{URL: upstream.ConnectorURL}))
				connection.ServerID = server.ID
				storetest.Must(t, tx.PutConnector(&connection, models.NewToken(models.ConnectorTokenPrefix)))
				return tx.AttachSocket(connection.ID, models.Socket{SocketID: slug}, true)
			}))
			return connection
		}
		local := attach("held")
		orphan := attach("orphan")
		for _, want := range []models.Health{models.Healthy, models.Down} {
			clock.Advance(orphanedAfter * 2 / 3)
			storetest.Must(t, registry.heartbeat(t.Context(), []*socket{{connection: local}}))
			for serverID, want := range map[string]models.Health{local.ServerID: models.Healthy, orphan.ServerID: want} {
				if server, err := store.Team(t.Context(), team.ID).Server(serverID); err != nil || server.Health != want {
					t.Errorf("%s is %s, want %s: %v", server.Slug, server.Health, want, err)
				}
			}
		}
	})
}
