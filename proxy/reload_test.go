package proxy_test

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"toolgate/models"
)

func TestCallsRunWhileTheConfigurationKeepsChanging(t *testing.T) {
	onBothDatabases(t, bothURLs[:1], func(t *testing.T, w *world, c *client) {
		other, _ := w.addAgent(models.Agent{Name: "Changing", AllServers: true})
		ctx, stop := context.WithCancel(t.Context())
		var scripts sync.WaitGroup
		defer scripts.Wait()
		defer stop()
		for range 4 {
			scripts.Go(func() {
				for agent := other; ctx.Err() == nil; {
					err := w.store.Write(t.Context(), w.team.ID, func(tx *models.TeamTx) error { return tx.UpdateAgent(&agent) })
					if err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		callers := []*client{c, c.at(w.startReplica())}
		for _, caller := range callers {
			for range 3 {
				caller.call("get_item", `{}`).wantRan()
			}
		}
		w.publish("version: \"1\"\ndefault: deny\n")
		for _, caller := range callers {
			equal(t, "a call ran after the policy changed", caller.call("get_item", `{}`).ran(), false)
		}
		w.revoke()
		for _, caller := range callers {
			caller.wantShut(http.StatusUnauthorized)
		}
		w.wantCalls(6)
	})
}
