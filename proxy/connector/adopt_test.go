//go:build unix

package connector

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestAFirstCallTakesOverTheProcessThatListed(t *testing.T) {
	f := startFussy(t, "many")
	first, _ := f.open("agent", plainHandshake)
	second, _ := f.open("agent", plainHandshake)
	sendAs(t, f.Stdio, "agent", first, `"method":"prompts/list"`)
	own := f.pid("agent", first)
	if f.starts() != 1 {
		t.Errorf("a handshake, a list and a call started %d processes", f.starts())
	}
	if sendAs(t, f.Stdio, "agent", second, `"method":"tools/list"`).Body.String() == own {
		t.Error("another window's list came from the process that holds state")
	}
	if f.pid("agent", second) == own || f.pid("agent", first) != own {
		t.Error("each window must keep a process of its own")
	}
	if f.starts() != 2 {
		t.Errorf("two windows started %d processes", f.starts())
	}
}

func TestACallDoesNotTakeOverAnotherClientsHandshake(t *testing.T) {
	f := startFussy(t, "many")
	f.open("first", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"other"}}`)
	session, _ := f.open("second", plainHandshake)
	listed := sendAs(t, f.Stdio, "second", session, `"method":"tools/list"`).Body.String()
	if f.pid("second", session) == listed {
		t.Error("the call ran in a process that was told another client's name")
	}
}

func TestAClientDoesNotWaitForDiscoveryToStart(t *testing.T) {
	f := startFussy(t, "many")
	var discovery sync.WaitGroup
	discovery.Go(func() {
		if session, body := f.open("", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"slow"}}`); session == "" {
			t.Errorf("discovery's handshake gave %s", body)
		}
	})
	f.await("discovery's process", func() bool { return f.starts() == 1 })
	session, _ := f.open("agent", plainHandshake)
	f.pid("agent", session)
	if f.starts() != 2 {
		t.Errorf("discovery and one client started %d processes", f.starts())
	}
	if err := os.WriteFile(filepath.Join(f.folder, "gate"), nil, 0o600); err != nil {
		t.Error(err)
	}
	discovery.Wait()
}
