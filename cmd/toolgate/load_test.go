package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"toolgate/proxy/upstream/upstreamtest"
)

// shop is a team with a recording server, an agent, and a policy with a limit and an approval.
type shop struct {
	team
	server *upstreamtest.Server
	agent  agentKeys
}

func newShop(running *instance, kind upstreamtest.Kind, limit int) shop {
	running.t.Helper()
	s := shop{team: running.signUp("owner@example.com"),
		server: upstreamtest.Start(running.t, kind, upstreamtest.Tool("free"), upstreamtest.Tool("limited"), upstreamtest.Tool("held"))}
	s.api(http.StatusCreated, "POST /servers", fmt.Sprintf(`{"name":"shop","url":%q}`, s.server.URL))
	s.api(http.StatusOK, "PUT /servers/shop/policy", fmt.Sprintf("default: allow\ntools:\n  held: {action: require_approval}\n"+
		"  limited: {action: allow, rate_limit: {max: %d, window: day, per: agent}}", limit))
	s.agent = s.newAgent("Laptop")
	return s
}

// at returns the same shop, reached through another process.
func (s shop) at(running *instance) shop {
	s.instance = running
	return s
}

var loadClient = &http.Client{Timeout: waitTimeout, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// call makes one call that needs no session, and returns the status and body, or the error.
func (s shop) call(tool, marker string) string {
	request, err := http.NewRequest(http.MethodPost, s.url+"/mcp/"+s.slug+"/shop", strings.NewReader(fmt.Sprintf(
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":{"marker":%q},"_meta":{`+
			`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, tool, marker)))
	if err != nil {
		return err.Error()
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + s.agent.Token},
		"Content-Type":  {"application/json"},
		"Accept": {
			"application/json, text/event-stream",
		},
		"Mcp-Protocol-Version": {"2026-07-28"},
		"Mcp-Method":           {"tools/call"},
		"Mcp-Name":             {tool},
	}
	response, err := loadClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s %v", response.StatusCode, body, err)
}

// ran counts the calls of a tool that reached the server.
func (s shop) ran(tool string) (calls int) {
	for _, request := range s.server.Received("tools/call") {
		if request.Params.Name == tool {
			calls++
		}
	}
	return calls
}

// checkRecords expects a whole chain, with an allowing record for each call that the server ran, and none run twice.
func (s shop) checkRecords() {
	s.t.Helper()
	contains(s.t, s.verifyChain(), ": ok")
	allowed := map[string]bool{}
	for line := range bytes.Lines(s.export()) {
		var record struct{ Verdict, Arguments string }
		must(s.t, json.Unmarshal(line, &record))
		if record.Verdict == "allow" {
			allowed[record.Arguments] = true
		}
	}
	for _, request := range s.server.Received("tools/call") {
		if arguments := string(request.Params.Arguments); !allowed[arguments] {
			s.t.Fatalf("the call with %s ran without a record, or ran twice", arguments)
		} else {
			delete(allowed, arguments)
		}
	}
}

func (m team) pendingApproval() string {
	m.t.Helper()
	var pending []struct{ ID string }
	eventually(m.t, "a held call", func() bool {
		pending = ask[struct{ Approvals []struct{ ID string } }](m, http.StatusOK, "GET /approvals?status=pending", "").Approvals
		return len(pending) > 0
	})
	return pending[0].ID
}

func statusOf(url string) int {
	response, err := loadClient.Get(url)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}
