//go:build unix

package connector

import (
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"toolgate/proxy/wire"
)

// fussyServer is of the 2025 kind, and keeps its files in the folder $0. With the argument "single", a second
// copy stays alive and refuses the handshake. A client named "slow" waits for the file "gate".
const fussyServer = `
refuse() { printf '{"jsonrpc":"2.0","id":%s,"error":{"code":%s,"message":"%s"}}\n' "$id" "$1" "$2"; }
if [ "$1" = single ]; then
	if mkdir "$0/lock"; then trap 'rmdir "$0/lock"' EXIT; else second=yes; fi
fi
echo $$ >>"$0/starts"
while read -r line; do
	id=${line#*'"id":'}; id=${id%%[,\}]*}
	case $line in *'"slow"'*) until [ -e "$0/gate" ]; do sleep 0.05; done ;; esac
	case $second$line in
	*notifications/*) ;;
	*server/discover*) refuse -32601 'no such method' ;;
	*'"ancient"'*) refuse -32602 'unsupported revision' ;;
	*'"novel"'*) refuse -32603 'unknown field' ;;
	yes*) refuse -32603 'already running' ;;
	*) printf '{"jsonrpc":"2.0","id":%s,"result":{"said":%s}}\n' "$id" $$ ;;
	esac
done`

const plainHandshake = `{"protocolVersion":"2025-06-18","capabilities":{}}`

type fussy struct {
	untidy
	folder string
}

func startFussy(t *testing.T, mode string) fussy {
	folder := t.TempDir()
	s := NewStdio(StdioConfig{
		Command:     Command{Args: []string{"sh", "-c", fussyServer, folder, mode}},
		MaxChildren: 8, Idle: time.Hour, Log: log.New(io.Discard, "", 0),
	})
	t.Cleanup(s.Close)
	return fussy{untidy{Stdio: s, t: t}, folder}
}

// open returns a new session, or "" and the refusal.
func (f fussy) open(agent, params string) (session, body string) {
	response := sendAs(f.t, f.Stdio, agent, "", `"method":"initialize","params":`+params)
	return response.Header().Get(wire.HeaderSession), response.Body.String()
}

// pid makes a call, and returns the answer, which names the process.
func (f fussy) pid(agent, session string) string {
	f.t.Helper()
	got := sendAs(f.t, f.Stdio, agent, session, `"method":"pid"`).Body.String()
	if !strings.Contains(got, `"said":`) {
		f.t.Errorf("the call of %s gave %s", agent, got)
	}
	return got
}

func (f fussy) starts() int {
	lines, _ := os.ReadFile(filepath.Join(f.folder, "starts")) // there is none before the first start
	return strings.Count(string(lines), "\n")
}

func TestASecondCopyThatRefusesTheHandshakeIsAConflict(t *testing.T) {
	f := startFussy(t, "single")
	f.open("", plainHandshake) // discovery's process holds the lock
	session, body := f.open("first", plainHandshake)
	if session == "" {
		t.Fatalf("the handshake gave %s", body)
	}
	first := f.pid("first", session)
	other, body := f.open("second", plainHandshake)
	if other == "" || f.pid("first", session) != first {
		t.Fatalf("another client's handshake gave %s, or replaced the process", body)
	}
	if f.pid("second", other) == first {
		t.Error("two clients share a process")
	}
	if got := sendAs(t, f.Stdio, "first", session, `"method":"pid"`).Body.String(); !strings.Contains(got, "only one copy") {
		t.Errorf("the first client was told %s", got)
	}
}

func TestAnErrorDoesNotProveThatCopiesCoexist(t *testing.T) {
	f := startFussy(t, "single")
	f.pid("first", "")
	sendAs(t, f.Stdio, "", "", `"method":"server/discover","params":`+string(discoverParams().JSON()))
	f.pid("second", "")
}

func TestARefusedClientDoesNotLimitTheServerToOneCopy(t *testing.T) {
	for params, want := range map[string]string{
		`{"protocolVersion":"ancient","capabilities":{}}`:              "unsupported revision",
		`{"protocolVersion":"2025-06-18","capabilities":{"novel":{}}}`: "unknown field",
	} {
		f := startFussy(t, "many")
		first := f.pid("first", "")
		if _, body := f.open("odd", params); !strings.Contains(body, want) {
			t.Errorf("the handshake %s gave %s", params, body)
		}
		f.pid("second", "")
		if f.pid("first", "") != first {
			t.Errorf("the handshake %s cost another client its process", params)
		}
	}
}
