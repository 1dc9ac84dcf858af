package upstream_test

import (
	"net/http"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

func TestAbandonedSessionsMakeRoomAndComeBack(t *testing.T) {
	t.Parallel()
	const lines = 512
	server := upstreamtest.Start(t, upstreamtest.OldSSE)
	client := localClient(t)
	old, err := upstream.NewTarget("team", models.LegacySSE, models.Endpoint{URL: server.URL})
	storetest.Must(t, err)
	var sessions []upstream.Session
	for range lines + 1 {
		session, _, err := client.Handshake(t.Context(), old, wire.RevisionLegacy, wire.Object{})
		storetest.Must(t, err)
		sessions = append(sessions, session)
	}
	// The newest session still has its connection, and the oldest opens another.
	for reopened, session := range []upstream.Session{sessions[lines], sessions[0]} {
		reply, err := client.Exchange(t.Context(), old, session, upstream.Call{Method: wire.Ping})
		if opened := len(server.Received(http.MethodGet)); err != nil || reply.Error != nil || opened != lines+1+reopened {
			t.Errorf("got %v, %v after %d connections", reply, err, opened)
		}
	}
}
