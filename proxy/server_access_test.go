package proxy_test

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

func TestStreamsToServersEndWithTheAgentsAccess(t *testing.T) {
	t.Parallel()
	for _, d := range []door{hub2025, hubSSE, relaySSE} {
		t.Run(d.String(), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, storetest.SQLite(t), d)
			var open atomic.Int64
			w.upstream.On(http.MethodGet, func(x *upstreamtest.Exchange) {
				open.Add(1)
				defer open.Add(-1)
				x.Default()
			})
			awaitStreams := func(want int64) { eventually(t, "the server's streams", func() bool { return open.Load() == want }) }
			serving := w.replica
			losses := []func(*models.Agent){
				func(agent *models.Agent) { agent.Revoked = models.At(w.clock.Now()) },
				func(agent *models.Agent) { agent.Expires = models.At(w.clock.Now().Add(-time.Second)) },
				func(agent *models.Agent) { agent.AllServers = false },
				func(agent *models.Agent) { agent.Mode = models.Paused },
			}
			var agents []models.Agent
			for range losses {
				agent, token := w.addAgent(models.Agent{Name: models.NewID("agent"), AllServers: true})
				agents = append(agents, agent)
				w.connect(token).call("get_item", `{}`).wantRan()
			}
			kept := w.connect(w.token)
			kept.call("get_item", `{}`).wantRan()
			awaitStreams(int64(len(losses)) + 1)

			w.replica = w.startReplica()
			for i, lose := range losses {
				lose(&agents[i])
				w.write(func(tx *models.TeamTx) error { return tx.UpdateAgent(&agents[i]) })
			}
			awaitStreams(1)
			kept.at(serving).call("get_item", `{}`).wantRan()
			w.write(func(tx *models.TeamTx) error { return tx.DeleteServer(w.server.ID) })
			awaitStreams(0)
		})
	}
}

func TestASessionsListThatNeverEndsIsClosedWithTheAgentsAccess(t *testing.T) {
	through(t, []door{hub2025}, func(t *testing.T, w *world, c *client) {
		var open atomic.Int64
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
			session := x.Header.Get("Mcp-Session-Id")
			w.upstream.On("tools/list", func(list *upstreamtest.Exchange) {
				if list.Header.Get("Mcp-Session-Id") != session {
					list.Default()
					return
				}
				open.Add(1)
				defer open.Add(-1)
				list.Write(": keep-alive\n\n")
				<-list.Gone
			})
			x.Send(`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`)
			x.Default()
		})
		c.call("get_item", `{}`).wantRan()
		eventually(t, "the list to start", func() bool { return open.Load() == 1 })
		w.revoke()
		eventually(t, "the list to end", func() bool { return open.Load() == 0 })
	})
}
