package proxy_test

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"toolgate/models"
	"toolgate/proxy/upstream/upstreamtest"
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

func TestRequestsThatWaitKeepNoEarlierToolsInMemory(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		c.listen()
		release := w.stall()
		waiting := c.startCall("get_item", `{}`)
		w.awaitCalls(1)
		kept := w.proxy.ToolsAreKept(w.team.ID, "shop")
		w.write(func(tx *models.TeamTx) error { return tx.MarkToolsChanged(w.server.ID) })
		c.tools()
		eventually(t, "the earlier tools to be freed", func() bool { return !kept() })
		release()
		waiting.finish().wantRan()
	})
}

func TestAResultIsMaskedAlthoughItsServerWasRemovedMeanwhile(t *testing.T) {
	through(t, []door{hub2025}, func(t *testing.T, w *world, c *client) {
		const secret = "ghp_" + "Zq8vK2mXw7Lp4Rt9Hn3Bc6Yd1Fg5Js0WaE2u"
		w.publish("default: allow\nguards: {secrets_in_results: mask}\n")
		removed := make(chan struct{})
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
			<-removed
			x.Result(`{"content":[{"type":"text","text":"Use ` + secret + `"}]}`)
		})
		waiting := c.startCall("get_item", `{}`)
		w.awaitCalls(1)
		w.write(func(tx *models.TeamTx) error { return tx.DeleteServer(w.server.ID) })
		c.tools()
		close(removed)
		equal(t, "the result", waiting.finish().text(), "Use [masked]")
	})
}
