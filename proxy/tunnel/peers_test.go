package tunnel

import (
	"bytes"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream"
)

var localRoute = upstream.Route{TeamID: models.NewID("team"), ConnectionID: models.NewID("con"), Standing: true}

// replica holds one connector, which repeats what it is sent.
func replica(t *testing.T, key byte, opened *atomic.Int64) *peers {
	keys, err := models.NewKeyring(bytes.Repeat([]byte{key}, models.SecretKeyBytes))
	storetest.Must(t, err)
	p, err := listenToPeers("127.0.0.1:0", keys, slog.New(slog.DiscardHandler), func(route upstream.Route) net.Conn {
		opened.Add(1)
		if route != localRoute {
			return nil
		}
		near, far := net.Pipe()
		go func() { _, _ = io.Copy(far, far) }()
		return near
	})
	storetest.Must(t, err)
	t.Cleanup(p.close)
	return p
}

func TestOnlyReplicasWithTheSecretKeyArePutThrough(t *testing.T) {
	var opened atomic.Int64
	holder := replica(t, 1, &opened)
	sibling := replica(t, 1, &opened)
	stranger := replica(t, 2, &opened)
	if _, err := sibling.open(stranger.address, localRoute); err == nil {
		t.Error("a replica trusts one with another key")
	}
	stranger.tls.VerifyConnection = nil // so that only the holder's check is left
	if _, err := stranger.open(holder.address, localRoute); err == nil || opened.Load() > 0 {
		t.Error("a replica serves one with another key")
	}
	if _, err := sibling.open(holder.address, upstream.Route{TeamID: "other", ConnectionID: localRoute.ConnectionID}); err == nil {
		t.Error("a route to an unknown connector opens")
	}
	conn, err := sibling.open(holder.address, localRoute)
	storetest.Must(t, err)
	defer func() { _ = conn.Close() }()
	_, _ = io.WriteString(conn, "hello")
	if heard, _ := io.ReadAll(io.LimitReader(conn, 5)); string(heard) != "hello" {
		t.Errorf("heard %q", heard)
	}
}

func TestThePeerAddressMustNameOneHost(t *testing.T) {
	for _, address := range []string{":7946", "0.0.0.0:7946", "[::]:7946", "7946"} {
		if _, err := listenToPeers(address, nil, nil, nil); err == nil || !strings.Contains(err.Error(), "other replicas reach this one") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
