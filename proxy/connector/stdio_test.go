//go:build unix

package connector

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// untidyServer writes what no SDK would. A request's method says what.
const untidyServer = `
answer() { printf '{"jsonrpc":"2.0","id":%s,"result":{"said":%s}}\n' "$id" "$1"; }
while read -r line; do
	id=${line#*'"id":'}; id=${id%%[,\}]*}
	case $line in
	*notifications/*) ;;
	*unfinished*) printf 'Working... '; answer '"found"' ;;
	*logged*) printf 'sending '; answer '"logged"'; answer '"real"' ;;
	*unreadable*) answer NaN ;;
	*long-log*) head -c 68000000 /dev/zero; echo; answer $$ ;;
	*long-message*) printf '{'; head -c 68000000 /dev/zero ;;
	*forget*) : >"$0" ;;
	*hang*) : >"$0"; exec sleep 100 ;;
	*) answer $$ ;;
	esac
done`

type untidy struct {
	*Stdio
	t *testing.T
	// heard is the file that the server makes on a request that it will not answer.
	heard string
}

func startUntidy(t *testing.T) untidy {
	heard := t.TempDir() + "/heard"
	s := NewStdio(
		StdioConfig{
			Command:     Command{Args: []string{"sh", "-c", untidyServer, heard}},
			MaxChildren: 2,
			Idle:        time.Hour,
			Log:         log.New(io.Discard, "", 0),
		},
	)
	t.Cleanup(s.Close)
	return untidy{s, t, heard}
}

func (u untidy) request(ctx context.Context, method string) string {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	response := httptest.NewRecorder()
	u.ServeHTTP(
		response,
		httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(`{"jsonrpc":"2.0","id":7,"method":"`+method+`"}`)),
	)
	return response.Body.String()
}

// sendAs sends a request with the given members, as an agent and in a session.
func sendAs(t *testing.T, s *Stdio, agent, session, members string) *httptest.ResponseRecorder {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(`{"jsonrpc":"2.0","id":7,`+members+`}`))
	request.Header.Set(upstream.HeaderAgent, agent)
	request.Header.Set(wire.HeaderSession, session)
	response := httptest.NewRecorder()
	s.ServeHTTP(response, request)
	return response
}

func (u untidy) await(what string, done func() bool) {
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.t.Error("gave up waiting for " + what)
			return
		}
	}
}

// abandon gives a request up once the server has it.
func (u untidy) abandon(method string) {
	ctx, cancel := context.WithCancel(u.t.Context())
	go func() {
		defer cancel()
		u.await("the request to arrive", func() bool { return os.Remove(u.heard) == nil })
	}()
	u.request(ctx, method)
}

func TestUntidyOutputLeavesNoCallWaiting(t *testing.T) {
	u := startUntidy(t)
	for _, c := range []struct{ method, want string }{
		{"long-log", u.request(t.Context(), "pid")},
		{"unfinished", `"id":7,"result":{"said":"found"}`},
		{"logged", `"said":"real"`},
		{"unreadable", "not valid JSON-RPC"},
		{"long-message", "larger than"},
		{"pid", `"said":`},
	} {
		if got := u.request(t.Context(), c.method); got == "" || !strings.Contains(got, c.want) {
			t.Errorf("%s gave %q, want %s", c.method, got, c.want)
		}
	}
}

func TestOnlyAChildThatHangsIsReplaced(t *testing.T) {
	u := startUntidy(t)
	u.hangTimeout = 0
	first := u.request(t.Context(), "pid")
	u.abandon("forget")
	u.await("a sign of life", func() bool { return !u.running(childKey{}).isHung(0) })
	if got := u.request(t.Context(), "pid"); got != first {
		t.Errorf("a child that answers was replaced: %s, then %s", first, got)
	}
	u.abandon("hang")
	if got := u.request(t.Context(), "pid"); !strings.Contains(got, "its process stopped answering") {
		t.Errorf("the client is not told that its state is gone: %q", got)
	}
	if got := u.request(t.Context(), "pid"); got == first || !strings.Contains(got, `"said":`) {
		t.Errorf("after a hang: %q", got)
	}
}

func TestAServerThatExitsOnACapabilityStillRunsManyCopies(t *testing.T) {
	picky := strings.Replace(untidyServer, "	*notifications/*)", "	*novel*) exit 1 ;;\n	*notifications/*)", 1)
	s := NewStdio(StdioConfig{
		Command: Command{Args: []string{"sh", "-c", picky}}, MaxChildren: 4, Idle: time.Hour, Log: log.New(io.Discard, "", 0),
	})
	defer s.Close()
	send := func(agent, message string) string {
		body := strings.NewReader(`{"jsonrpc":"2.0","id":7,` + message + `}`)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", body)
		request.Header.Set(upstream.HeaderAgent, agent)
		response := httptest.NewRecorder()
		s.ServeHTTP(response, request)
		return response.Body.String()
	}
	const handshake = `"method":"initialize","params":{"capabilities":{"novel":{}}}`
	// Toolgate offers fewer capabilities only after a failure of this kind.
	if got := send("", handshake); !strings.Contains(got, `"cause":"cut_off"`) || !strings.Contains(got, `"never_sent":false`) {
		t.Errorf("the handshake gave %s", got)
	}
	first := send("first", `"method":"pid"`)
	send("", handshake)
	send("second", `"method":"pid"`)
	if got := send("first", `"method":"pid"`); got != first {
		t.Errorf("the first process was replaced: %s, then %s", first, got)
	}
}
