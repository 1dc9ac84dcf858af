package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
)

// benchPolicy has one condition and one rate limit on the tool that is measured.
const benchPolicy = `default: deny
tools:
  slow: {action: allow}
  streamed: {action: allow}
  held: {action: require_approval}
  echo:
    action: allow
    when: [{if: args.amount > 100, action: deny}]
    rate_limit: {max: 1000000000, window: hour, per: agent}
`

// gateway is a running Toolgate with its default settings.
type gateway struct {
	*process
	harness *harness
	data    string
	teams   []*team
}

// team has the echo server, a policy and an agent.
type team struct {
	gateway          *gateway
	slug, key, token string
	// calls counts those that should have left a record.
	calls atomic.Int64
}

func (h *harness) startGateway(args ...string) (*gateway, error) {
	data, err := h.newFolder()
	if err != nil {
		return nil, err
	}
	if h.Binary == "" {
		h.Binary = filepath.Join(data, "toolgate.exe")
		build := exec.CommandContext(h.ctx, "go", "build", "-o", h.Binary, "toolgate/cmd/toolgate")
		build.Stderr = os.Stderr
		if build.Run() != nil {
			return nil, errors.New("toolgate could not be built; run this in its source folder, or give --binary")
		}
	}
	addr := freeAddress()
	g := &gateway{harness: h, data: data}
	g.process, err = h.start(addr, h.Binary, append([]string{"--addr", addr, "--data", data, "--max-signups-per-hour", "100000",
		"--secret-key", strings.Repeat("A", 43)}, args...)...)
	return g, err
}

// startWithTeam is startGateway with one team.
func (h *harness) startWithTeam(policy string, args ...string) (*team, error) {
	g, err := h.startGateway(args...)
	if err != nil {
		return nil, err
	}
	return g.addTeam(policy)
}

func (g *gateway) addTeam(policy string) (*team, error) {
	echo, err := g.harness.echoServer()
	if err != nil {
		return nil, err
	}
	t := &team{gateway: g}
	name := strings.ToLower(rand.Text()[:10])
	account, err := callAPI[struct {
		Team struct{ Slug string }
		Key  string `json:"api_key"`
	}](t, "POST /signup", fmt.Sprintf(`{"email":"%s@example.com","password":%q,"team":%q}`, name, rand.Text(), name))
	if err != nil {
		return nil, err
	}
	g.teams = append(g.teams, t)
	t.slug = account.Team.Slug
	t.key = account.Key
	if _, err := callAPI[struct{}](t, "POST /servers", `{"name":"echo","url":"http://`+echo.addr+`/mcp"}`); err != nil {
		return nil, err
	}
	if _, err := callAPI[struct{}](t, "PUT /servers/echo/policy", policy); err != nil {
		return nil, err
	}
	agent, err := callAPI[struct{ Token string }](t, "POST /agents", `{"name":"Load"}`)
	if err != nil {
		return nil, err
	}
	t.token = agent.Token
	return t, nil
}

// request calls the API. The caller closes the body.
func (t *team) request(route, body string) (io.ReadCloser, error) {
	return t.requestUntil(t.gateway.harness.ctx, route, body)
}

func (t *team) requestUntil(ctx context.Context, route, body string) (io.ReadCloser, error) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, "http://"+t.gateway.addr+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+t.key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("call the API: %w", err)
	}
	if response.StatusCode/100 != 2 {
		defer response.Body.Close()
		said, _ := io.ReadAll(response.Body) // the status is the error
		return nil, fmt.Errorf("%s returned %d: %.500s", route, response.StatusCode, said)
	}
	return response.Body, nil
}

func callAPI[Reply any](t *team, route, body string) (reply Reply, err error) {
	answer, err := t.request(route, body)
	if err != nil {
		return reply, err
	}
	defer answer.Close()
	if err := json.NewDecoder(answer).Decode(&reply); err != nil {
		return reply, fmt.Errorf("read the reply to %s: %w", route, err)
	}
	return reply, nil
}

func (t *team) relay(tool string) *caller {
	return &caller{addr: t.gateway.addr, path: "/mcp/" + t.slug + "/echo", token: t.token, tool: tool, calls: &t.calls}
}

func (t *team) hub(tool string) *caller {
	return &caller{addr: t.gateway.addr, path: "/mcp/" + t.slug, token: t.token, tool: "echo__" + tool, calls: &t.calls}
}

// checkRecords expects one record for each call, and none whose outcome is still unknown.
func (t *team) checkRecords() error {
	type page struct{ Records []struct{ Seq int64 } }
	newest, err := callAPI[page](t, "GET /audit?limit=1", "")
	if err != nil {
		return err
	}
	open, err := callAPI[page](t, "GET /audit?limit=1&outcome=unknown", "")
	if err != nil {
		return err
	}
	var records int64
	if len(newest.Records) > 0 {
		records = newest.Records[0].Seq
	}
	if records != t.calls.Load() || len(open.Records) > 0 {
		return fmt.Errorf("%d calls left %d records, and %d were found with no outcome", t.calls.Load(), records, len(open.Records))
	}
	return nil
}

func (g *gateway) checkRecords() error {
	for _, t := range g.teams {
		if err := t.checkRecords(); err != nil {
			return err
		}
	}
	return nil
}
