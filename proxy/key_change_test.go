package proxy_test

import (
	"bytes"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

// A 2026 client has no session of its own, so after a change of key it finds the hub's old session with the server.
var modernClientToLegacyServer = []door{{hub: true, modern: true, server: upstreamtest.Legacy}}

func (w *world) restartWithNewKey() {
	w.config.PreviousKey = w.config.SecretKey
	w.config.SecretKey = bytes.Repeat([]byte{9}, models.SecretKeyBytes)
	w.restart()
}

func TestTheHubsSessionWithAServerOutlivesAChangeOfKey(t *testing.T) {
	onBothDatabases(t, modernClientToLegacyServer, func(t *testing.T, w *world, c *client) {
		c.call("get_item", `{}`).wantRan()
		w.restartWithNewKey()
		c.at(w.replica).call("get_item", `{}`).wantRan()
		w.wantCalls(2)
		equal(t, "the server's session", w.calls()[len(w.calls())-1].Session, w.calls()[0].Session)
	})
}

// A replica that still has the old key, or a release that did not seal marks anew, leaves such a session.
func TestTheHubReplacesAStoredSessionThatItCannotRead(t *testing.T) {
	onBothDatabases(t, modernClientToLegacyServer, func(t *testing.T, w *world, c *client) {
		c.call("get_item", `{}`).wantRan()
		marks, err := w.read().Marks(models.LinkMark)
		storetest.Must(t, err)
		w.restartWithNewKey()
		for _, value := range []string{marks[0].Value, "not Base64"} {
			storetest.Exec(t, w.config, "UPDATE marks SET value = '"+value+"' WHERE kind = 'link'")
			w.config.PreviousKey = nil
			w.restart()
			c.at(w.replica).call("get_item", `{}`).wantRan()
		}
	})
}
