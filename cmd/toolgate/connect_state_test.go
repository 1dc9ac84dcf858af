//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Variables that make the test's stdio server behave as some real ones do.
const (
	// startsVariable names a file to which each process adds a line.
	startsVariable = "TEST_STARTS_FILE"
	// lockVariable names a file that only one process can lock. Any other exits.
	lockVariable = "TEST_LOCK_FILE"
	// gateVariable names a file that a process waits for before it reads its input.
	gateVariable = "TEST_GATE_FILE"
)

const stateIsGone = "has lost any state that your earlier calls set up"

func startAsConfigured(t *testing.T, era string, flags ...string) team {
	m := start(t).signUp("owner@example.com")
	m.withLocal(stdioServer(era, flags...)...)
	return m
}

func listsAll(t *testing.T, session *mcp.ClientSession) {
	t.Helper()
	prompts, err := session.ListPrompts(t.Context(), nil)
	must(t, err)
	resources, err := session.ListResources(t.Context(), nil)
	must(t, err)
	if len(prompts.Prompts) != 1 || len(resources.Resources) != 1 {
		t.Fatalf("%d prompts and %d resources are listed", len(prompts.Prompts), len(resources.Resources))
	}
}

func TestListingStartsNoProcessForEachAgent(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		starts := filepath.Join(t.TempDir(), "starts")
		m := startAsConfigured(t, era, "--max-children", "3", "--env", startsVariable+"="+starts)
		working := connect(t, m.relayURL(""), m.newAgent("Working").Token)
		own := pidOf(t, working, "local__get_pid")
		must(t, os.Remove(starts))
		for i := range 22 {
			token := m.newAgent(fmt.Sprint("Agent ", i)).Token
			listsAll(t, connect(t, m.relayURL(""), token))
			listsAll(t, connect(t, m.relayURL("local"), token))
		}
		if lines, _ := os.ReadFile(starts); strings.Count(string(lines), "\n") > 3 {
			t.Errorf("listing started these processes:\n%s", lines)
		}
		if pidOf(t, working, "local__get_pid") != own {
			t.Error("listing replaced a process that held state")
		}
	})
}

func TestAClientIsToldOnceThatItsStateIsGone(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		m := start(t).signUp("owner@example.com")
		args := stdioServer(era, "--max-children", "1")
		keys, running := m.withLocal(args...)
		relay := connect(t, m.relayURL("local"), m.newAgent("First").Token)
		hub := connect(t, m.relayURL(""), m.newAgent("Second").Token)
		isTold := func(why string) int {
			t.Helper()
			contains(t, callText(t.Context(), relay, "get_pid", "{}"), stateIsGone, why)
			m.awaitOutcome("get_pid", "not_sent")
			return pidOf(t, relay, "get_pid")
		}
		pidOf(t, relay, "get_pid")
		pidOf(t, hub, "local__get_pid")
		listsAll(t, relay)
		pid := isTold("to make room")

		must(t, syscall.Kill(pid, syscall.SIGKILL))
		running.says("The next request starts it again")
		isTold("ended unexpectedly")
		m.awaitHealth("local", "ok")

		running.signal(syscall.SIGTERM)
		m.awaitHealth("local", "down")
		dialIn(t, m.url, keys.Token, args...)
		m.awaitHealth("local", "ok")
		isTold("its connector was restarted")
	})
}

func TestAServerThatAllowsOneCopyOfItself(t *testing.T) {
	for _, era := range []string{"2025", "2026", "both"} {
		t.Run(era, func(t *testing.T) {
			m := startAsConfigured(t, era, "--env", lockVariable+"="+filepath.Join(t.TempDir(), "lock"))
			first := connect(t, m.relayURL(""), m.newAgent("First").Token)
			listsAll(t, first)
			own := pidOf(t, first, "local__get_pid")

			// Neither discovery nor another client's lists take the process away.
			m.api(http.StatusOK, "POST /servers/local/refresh", "")
			second := connect(t, m.relayURL("local"), m.newAgent("Second").Token)
			listsAll(t, second)
			if pidOf(t, first, "local__get_pid") != own {
				t.Error("the process was replaced")
			}

			if pidOf(t, second, "get_pid") == own {
				t.Error("two agents share a process")
			}
			contains(t, callText(t.Context(), first, "local__get_pid", "{}"), stateIsGone, "only one copy")
			pidOf(t, first, "local__get_pid")
		})
	}
}

func TestAServerThatIsSlowToStartKeepsItsPromptsAndResources(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		gate := filepath.Join(t.TempDir(), "gate")
		must(t, os.WriteFile(gate, nil, 0o600))
		m := startAsConfigured(t, era, "--env", gateVariable+"="+gate)
		must(t, os.Remove(gate))
		hub := connect(t, m.relayURL(""), m.newAgent("Laptop").Token)
		listsAll(t, hub)
		must(t, os.WriteFile(gate, nil, 0o600))
		pidOf(t, hub, "local__get_pid")
	})
}

func TestTwoSessionsOfOneAgentHaveTheirOwnProcesses(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		m := startAsConfigured(t, era)
		token := m.newAgent("Laptop").Token
		first := connectLegacy(t, m.relayURL(""), token)
		second := connectLegacy(t, m.relayURL(""), token)
		if own := pidOf(t, first, "local__get_pid"); own == pidOf(t, second, "local__get_pid") || own != pidOf(t, first, "local__get_pid") {
			t.Error("each session must keep a process of its own")
		}
	})
}

func TestOnlyAClientThatFallsBackIsAskedForASession(t *testing.T) {
	m := startAsConfigured(t, "both")
	token := m.newAgent("Laptop").Token
	header := http.Header{"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"server/discover"}}
	for client, want := range map[string]string{"claude-code": "Send initialize instead", "another": "supportedVersions"} {
		discover := `{"jsonrpc":"2.0","id":1,"method":"server/discover","params":{"_meta":{` +
			`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},` +
			`"io.modelcontextprotocol/clientInfo":{"name":"` + client + `","version":"1"}}}}`
		contains(t, post(t, m.relayURL(""), token, header, discover), want)
		contains(t, post(t, m.relayURL("local"), token, header, discover), want)
	}
}
