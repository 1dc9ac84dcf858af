//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
)

// post sends one request without a client library.
func post(t *testing.T, url, token string, header http.Header, body string) string {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	maps.Copy(request.Header, header)
	response, err := bearer(token).RoundTrip(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(text)
}

func TestAStdioServerBehavesLikeAnyOther(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		m := start(t, "--log-level", "debug").signUp("owner@example.com")
		keys := m.addConnector("Local")
		first := m.newAgent("First").Token
		second := m.newAgent("Second").Token
		contains(
			t,
			post(t, m.relayURL("local"), first, nil, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`),
			"has not been started yet",
			"/servers/local/connection",
		)
		cmd := command(
			t,
			append(stdioServer(era, "connect", "--url", m.url+"/t/acme", "--env", "COLOUR=red,blue"), "a,b", "--flag", "two words")...)
		cmd.Env = append(cmd.Env, "TOOLGATE_TOKEN="+keys.Token)
		startConnector(t, cmd).says("Ignored a line")
		m.awaitHealth("local", "ok")
		m.says(http.StatusOK, "GET /servers/local", "", `"revisions":["`+era)
		m.says(http.StatusOK, "GET /servers/local/tools", "", `"name":"get_pid"`, `"category":"read"`, `"review":"reviewed"`)

		relay := connect(t, m.relayURL("local"), first)
		hub := connect(t, m.relayURL(""), second)
		setup := callText(t.Context(), relay, "get_setup", "{}")
		contains(t, setup, `["a,b" "--flag" "two words"]`, "COLOUR=red,blue")
		if strings.Contains(setup, keys.Token) {
			t.Error("the child has the connector's token")
		}
		if own := pidOf(t, relay, "get_pid"); own != pidOf(t, relay, "get_pid") || own == pidOf(t, hub, "local__get_pid") {
			t.Error("each agent must keep a process of its own")
		}
		large := strings.Repeat("x", 3<<20)
		contains(t, callText(t.Context(), hub, "local__get_echo", fmt.Sprintf("{\n\"text\":\r\n%q}", large)), large)

		// One agent's clients share a process, and all use the same id and progress token.
		header := http.Header{}
		meta := ""
		if era == "2026" {
			header = http.Header{"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"get_echo"}}
			meta = `,"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`
		}
		var calls sync.WaitGroup
		for i := range 20 {
			calls.Go(func() {
				got := post(t, m.relayURL("local"), first, header, fmt.Sprintf("{\"jsonrpc\":\"2.0\",\n"+
					`"id":"same","method":"tools/call","params":{"name":"get_echo","arguments":{"text":"<%d>"},`+
					`"_meta":{"progressToken":"p"%s}}}`, i, meta))
				got = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(got)
				if strings.Count(got, fmt.Sprintf("<%d>", i)) != 2 || strings.Count(got, "<") != 2 ||
					!strings.Contains(got, `"id":"same"`) ||
					!strings.Contains(got, `"progressToken":"p"`) {
					t.Errorf("call %d got %s", i, got)
				}
			})
		}
		calls.Wait()

		ctx, cancel := context.WithCancel(t.Context())
		slow := callSlowly(ctx, t, relay, "get_later")
		cancel()
		eventually(t, "the child to hear of the cancellation", func() bool { _, err := os.Stat(slow.file); return err != nil })
		m.api(http.StatusOK, "PUT /servers/local/policy", "default: deny")
		contains(t, callText(t.Context(), relay, "get_pid", "{}"), "Policy violation:")
	})
}

func TestAChildCanAskItsClient(t *testing.T) {
	m := start(t).signUp("owner@example.com")
	m.withLocal(stdioServer("2025")...)
	client := mcp.NewClient(&mcp.Implementation{Name: "asked", Version: "1"}, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "decline"}, nil
		}})
	session, err := client.Connect(
		t.Context(),
		&mcp.StreamableClientTransport{
			Endpoint:   m.relayURL("local"),
			HTTPClient: &http.Client{Transport: bearer(m.newAgent("Laptop").Token)},
		},
		nil,
	)
	must(t, err)
	contains(t, callText(t.Context(), session, "get_answer", "{}"), "the user chose decline")
	pid := pidOf(t, session, "get_pid")
	must(t, session.Close())
	awaitEnd(t, pid)
}

func TestAKilledChildAndACutSocketFailOneCallEach(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		m := start(t).signUp("owner@example.com")
		front := closedPort(t)
		cut := forward(t, front, hostOf(t, m.url))
		keys := m.addConnector("Local")
		token := m.newAgent("Laptop").Token
		running := dialIn(t, "http://"+front, keys.Token, stdioServer(era)...)
		m.awaitHealth("local", "ok")
		sessions := map[string]*mcp.ClientSession{"": connect(t, m.relayURL("local"), token), "local__": connect(t, m.relayURL(""), token)}
		for prefix, session := range sessions {
			slow := callSlowly(t.Context(), t, session, prefix+"get_later")
			must(t, syscall.Kill(slow.pid, syscall.SIGKILL))
			contains(t, <-slow.answer, "ended (signal: killed) before it had answered")
			m.awaitOutcome("get_later", "upstream_error")

			slow = callSlowly(t.Context(), t, session, prefix+"get_later")
			cut()
			contains(t, <-slow.answer, "lost its connector before it had answered")
			m.awaitOutcome("get_later", "upstream_error")
			m.awaitHealth("local", "down")
			contains(t, callText(t.Context(), session, prefix+"get_pid", "{}"), `"local" is away`, "toolgate connect")
			m.awaitOutcome("get_pid", "not_sent")
			cut = forward(t, front, hostOf(t, m.url))
			m.awaitHealth("local", "ok")
			if pidOf(t, session, prefix+"get_pid") != slow.pid {
				t.Error("the session's process did not outlive the socket")
			}
			_ = os.Remove(slow.file)
		}

		running.signal(syscall.SIGTERM)
		m.awaitHealth("local", "down")
		dialIn(t, m.url, keys.Token, stdioServer(era)...)
		m.awaitHealth("local", "ok")
		for _, prefix := range []string{"", "local__"} {
			session := sessions[prefix]
			// Without sessions the agent had one process, and is told once.
			if era == "2025" || prefix == "" {
				contains(t, callText(t.Context(), session, prefix+"get_pid", "{}"), stateIsGone)
			}
			pidOf(t, session, prefix+"get_pid")
		}
	})
}

func TestChildrenAreCappedAndReaped(t *testing.T) {
	m := start(t).signUp("owner@example.com")
	m.withLocal(stdioServer("2025", "--max-children", "2", "--idle-timeout", "1s")...)
	var sessions []*mcp.ClientSession
	for _, name := range []string{"First", "Second", "Third"} {
		sessions = append(sessions, connect(t, m.relayURL("local"), m.newAgent(name).Token))
	}
	first := callSlowly(t.Context(), t, sessions[0], "get_later")
	second := callSlowly(t.Context(), t, sessions[1], "get_later")
	contains(t, callText(t.Context(), sessions[2], "get_pid", "{}"), "is busy", "--max-children")
	must(t, os.Remove(second.file))
	contains(t, <-second.answer, "at last")
	var third int
	eventually(t, "a place", func() bool {
		third, _ = strconv.Atoi(callText(t.Context(), sessions[2], "get_pid", "{}"))
		return third > 0
	})
	if isRunning(second.pid) {
		t.Error("three processes run")
	}
	awaitEnd(t, third)
	if !isRunning(first.pid) {
		t.Error("a process was reaped during a call")
	}
	must(t, os.Remove(first.file))
	contains(t, <-first.answer, "at last")
	contains(t, callText(t.Context(), sessions[2], "get_pid", "{}"), stateIsGone, "--idle-timeout")
	pidOf(t, sessions[2], "get_pid")
}

func TestAConnectorLeavesNoProcessBehind(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		m := start(t).signUp("owner@example.com")
		_, running := m.withLocal(stdioServer("2025")...)
		session := connect(t, m.relayURL("local"), m.newAgent("Laptop").Token)
		crashed := pidOf(t, session, "get_pid")
		orphan := pidOf(t, session, "get_helper")
		must(t, syscall.Kill(crashed, syscall.SIGKILL))
		awaitEnd(t, orphan)
		running.says("The next request starts it again")
		contains(t, callText(t.Context(), session, "get_pid", "{}"), stateIsGone)
		child := pidOf(t, session, "get_pid")
		helper := pidOf(t, session, "get_helper")
		running.signal(signal)
		awaitEnd(t, child, helper)
	}
}

func TestAConnectorTokenServesOneServerAndNothingElse(t *testing.T) {
	m := start(t).signUp("owner@example.com")
	keys, first := m.withLocal(stdioServer("2026", "--env", "WHICH=first")...)
	m.addConnector("Other")
	agent := m.newAgent("Laptop").Token
	team{m.instance, m.slug, keys.Token}.api(http.StatusUnauthorized, "GET /servers", "")
	contains(t, post(t, m.relayURL("local"), keys.Token, nil, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), "401")
	contains(t, post(t, m.url+"/connector", agent, nil, ""), "401")
	contains(t, post(t, m.url+"/connector", keys.Token, nil, ""), "426")
	m.says(http.StatusOK, "GET /servers/other", "", `"health":"not_connected"`)
	m.says(http.StatusUnprocessableEntity, "PATCH /servers/local", `{"url":"http://127.0.0.1:1"}`, "--forward")

	session := connect(t, m.relayURL("local"), agent)
	second := dialIn(t, m.url, keys.Token, stdioServer("2026", "--env", "WHICH=second")...)
	first.says("has taken over")
	contains(t, callText(t.Context(), session, "get_setup", "{}"), "WHICH=second")
	pid := pidOf(t, session, "get_pid")
	m.api(http.StatusCreated, "POST /servers/local/connector", "")
	contains(t, callText(t.Context(), session, "get_pid", "{}"), "has not been started yet")
	second.wait()
	contains(t, second.log.String(), "has been revoked")
	if second.cmd.ProcessState.Success() || isRunning(pid) {
		t.Error("a revoked connector must fail, and end its children")
	}
}

func TestAServerThatCannotStartShowsInTheDashboard(t *testing.T) {
	m := start(t).signUp("owner@example.com")
	dialIn(t, m.url, m.addConnector("Local").Token, "--", "sh", "-c", "echo no such package >&2; exit 3").says("no such package")
	m.awaitHealth("local", "down")
	m.says(http.StatusOK, "GET /servers/local", "", "exit status 3")
}

func TestACommandKeepsItsOwnFlagsAndPath(t *testing.T) {
	m := start(t).signUp("owner@example.com")
	folder := t.TempDir()
	self, err := os.Executable()
	must(t, err)
	must(t, os.Symlink(self, folder+"/my-server"))
	m.withLocal("--env", "PATH="+folder, "my-server", "stdio-server", "2025", "-y", "--dir", "its-own")
	session := connect(t, m.relayURL("local"), m.newAgent("Laptop").Token)
	contains(t, callText(t.Context(), session, "get_setup", "{}"), `["-y" "--dir" "its-own"]`)
}

func TestConnectExplainsItsMistakes(t *testing.T) {
	m := start(t)
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	for want, args := range map[string][]string{
		"either a command":         {},
		"or --forward with a URL":  {"--forward", m.url, "--", "sh"},
		"cannot be run":            {"--", "no-such-program"},
		"without quotes":           {"--", "npx -y server"},
		"is not set":               {"--env", "NO_SUCH_VARIABLE", "--", "sh"},
		"is not a folder":          {"--dir", "no-such-folder", "--", "sh"},
		"must be a connector's":    {"--token", "tga_x", "--", "sh"},
		"unknown or has been":      {"--", "cat"},
		"Is that Toolgate's addre": {"--url", other.URL, "--", "cat"},
		"has no script":            {"--", "/bin/sh"},
		"in place of YOUR_SERVER":  {"--", "YOUR_SERVER_COMMAND"},
		"as --env A=VALUE":         {"--", "A=1", "cat"},
		"a URL is not a command":   {"--", m.url},
	} {
		contains(t, run(t, false, append([]string{"connect", "--url", m.url, "--token", "tgc_x"}, args...)...), want)
	}
}

func TestAPrivateHTTPServerIsForwardedTo(t *testing.T) {
	for _, kind := range []upstreamtest.Kind{upstreamtest.Legacy, upstreamtest.Modern, upstreamtest.OldSSE} {
		t.Run(string(kind), func(t *testing.T) {
			private := upstreamtest.Start(t, kind, upstreamtest.Tool("get_note"))
			// With a public URL, Toolgate itself may not call loopback.
			address := closedPort(t)
			m := start(t, "--addr", address, "--public-url", "http://"+address).signUp("owner@example.com")
			m.says(http.StatusUnprocessableEntity, "POST /servers", fmt.Sprintf(`{"url":%q}`, private.URL), "not allowed")
			m.withLocal("--forward", private.URL, "--header", "X-Api-Key: stays-on-this-network")
			token := m.newAgent("Laptop").Token
			hub := connect(t, m.relayURL(""), token)
			session := connect(t, m.relayURL("local"), token)
			contains(t, callText(t.Context(), hub, "local__get_note", "{}"), "ran get_note")
			private.On("tools/call", func(x *upstreamtest.Exchange) {
				x.Result(`{"resultType":"complete","content":[{"type":"text","text":"key stays-on-this-network"}]}`)
			})
			contains(t, callText(t.Context(), session, "get_note", "{}"), "key [redacted]")
			if header := private.Received("tools/call")[0].Header; header.Get("X-Api-Key") == "" ||
				header.Get("Authorization")+header.Get("Toolgate-Agent") != "" {
				t.Errorf("the server got %v", header)
			}
			private.Stop()
			contains(t, callText(t.Context(), hub, "local__get_note", "{}"), `The MCP server "local"`)
		})
	}
}

func TestACallReachesTheReplicaThatHoldsTheSocket(t *testing.T) {
	storetest.Each(t, func(t *testing.T, config models.Config) {
		// Fly's private addresses are IPv6.
		if probe, err := net.Listen("tcp", "[::1]:0"); err == nil && probe.Close() == nil {
			t.Setenv("FLY_PRIVATE_IP", "::1")
		}
		replica := func() *instance { return start(t, storeArgs(config)...) }
		holder := replica()
		other := replica()
		front := closedPort(t)
		m := other.signUp("owner@example.com")
		// The connector's first socket goes to one replica, and any later one to the other.
		var dialled atomic.Int64
		balance := &http.Server{Handler: &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme = "http"
			r.Out.URL.Host = hostOf(t, other.url)
			if dialled.Add(1) == 1 {
				r.Out.URL.Host = hostOf(t, holder.url)
			}
		}}}
		listener, err := net.Listen("tcp", front)
		must(t, err)
		go func() { _ = balance.Serve(listener) }()
		defer func() { _ = balance.Close() }()
		running := dialIn(t, "http://"+front, m.addConnector("Local").Token, stdioServer("2025")...)
		m.awaitHealth("local", "ok")
		token := m.newAgent("Laptop").Token
		balanced := connect(t, balancer(t, holder, other)+"/mcp/"+m.slug+"/local", token)
		pid := pidOf(t, balanced, "get_pid")
		for range 4 {
			if pidOf(t, balanced, "get_pid") != pid {
				t.Error("the session changed its process with the replica")
			}
		}

		session := connect(t, m.relayURL(""), token)
		slow := callSlowly(t.Context(), t, session, "local__get_later")
		must(t, holder.cmd.Process.Signal(syscall.SIGTERM))
		eventually(t, "the connector to move", func() bool { return strings.Count(running.log.String(), "Connected to") == 2 })
		pidOf(t, session, "local__get_pid")
		must(t, os.Remove(slow.file))
		contains(t, <-slow.answer, "at last")

		// A change at one replica cuts a socket at another.
		team{replica(), m.slug, m.key}.api(http.StatusNoContent, "DELETE /servers/local", "")
		running.wait()
	})
}

func TestAPersonalServerIsEachMembersOwn(t *testing.T) {
	owner := start(t).signUp("owner@example.com")
	member := owner.teammate("member@example.com", "member")
	ownKeys := ask[connectorKeys](
		owner,
		http.StatusCreated,
		"POST /servers",
		`{"name":"Local","connector":true,"personal":true,"command":"my-server '~ x' ~/docs"}`,
	)
	dialIn(t, owner.url, ownKeys.Token, stdioServer("2025", "--env", "WHOSE=owner")...)
	owner.awaitHealth("local", "ok")
	hub := func(m team, spec string) *mcp.ClientSession {
		return connect(t, m.relayURL(""), ask[agentKeys](m, http.StatusCreated, "POST /agents", spec).Token)
	}
	owners := hub(owner, `{"name":"Laptop"}`)
	members := hub(member, `{"name":"Desktop"}`)
	bot := hub(owner, `{"name":"CI","team_owned":true}`)
	contains(t, callText(t.Context(), members, "local__get_setup", "{}"), "member has none yet")
	contains(t, callText(t.Context(), bot, "local__get_setup", "{}"), "belongs to no member")

	keys := ask[connectorKeys](member, http.StatusCreated, "POST /servers/local/connector", "")
	contains(t, keys.Command, "--token "+keys.Token+" -- my-server '~ x' ~/docs")
	running := dialIn(t, owner.url, keys.Token, stdioServer("2025", "--env", "WHOSE=member")...)
	member.awaitHealth("local", "ok")
	contains(t, callText(t.Context(), members, "local__get_setup", "{}"), "WHOSE=member")
	contains(t, callText(t.Context(), owners, "local__get_setup", "{}"), "WHOSE=owner")

	slow := callSlowly(t.Context(), t, members, "local__get_later")
	people := ask[struct{ Members []struct{ ID string } }](owner, http.StatusOK, "GET /members", "").Members
	owner.api(http.StatusNoContent, "POST /members/"+people[1].ID+"/suspend", "")
	contains(t, <-slow.answer, "error:")
	running.wait()
	awaitEnd(t, slow.pid)
	owner.awaitHealth("local", "ok")
}
