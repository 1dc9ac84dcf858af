package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	floodConnections = 128
	slowCalls        = 1000
	manyAgents       = 2000
	manySearches     = 64
	// fewConnections is for loads whose every request is costly.
	fewConnections = 8
)

// noisyLoad is load that a team causes until ctx ends.
type noisyLoad struct {
	key, name string
	// prepare, if set, runs once for each noisy team.
	prepare func(*team) error
	run     func(context.Context, *team) error
}

func noisyLoads(records int64) []noisyLoad {
	const prose = "Rotate the API key and the access token, then keep the secret and the password with the other keys and tokens. "
	const dense = "api_key=Zq8vK2mXw7Lp4Rt9 token: Hn3Bc6Yd1Fg5Js0W "
	fill := func(t *team) error { return t.gateway.harness.fill(t, records) }
	return []noisyLoad{
		{"flood", fmt.Sprintf("a flood on %d connections", floodConnections), nil, calling("echo", floodConnections, "")},
		{"denied", "a flood of denied calls", nil, calling("denied", floodConnections, "")},
		{"slow", fmt.Sprintf("%d calls to a slow server", slowCalls), nil, calling("slow", slowCalls, "")},
		{"export", fmt.Sprintf("exports of %d records", records), fill, downloading(1, "/audit/export?format=jsonl")},
		{"search", fmt.Sprintf("%d searches of them at once", manySearches), fill, downloading(manySearches, "/audit?q=absent")},
		{"prose", "denied calls with 16 kB of prose about keys", nil, calling("denied", 32, strings.Repeat(prose, 16_000/len(prose)))},
		{"secrets", "denied calls with 1.5 kB of secrets", nil, calling("denied", 32, strings.Repeat(dense, 1500/len(dense)))},
		{"tools", "2,000 descriptions that change on every list", addChangingServer, listingChangingTools},
		{"limits", "calls under 1,000 limits", publishManyLimits, calling("echo", 32, "")},
		{"agents", "a script that changes a team of 2,000 agents", addManyAgents, changingAgents},
		{"held", "held calls of 15 MB", nil, holdingLargeCalls},
	}
}

func calling(tool string, connections int, padding string) func(context.Context, *team) error {
	return func(ctx context.Context, t *team) error {
		from := t.relay(tool)
		from.denied = tool == "denied"
		_, err := load{callers: []*caller{from}, connections: connections, padding: padding}.run(ctx, time.Hour)
		return err
	}
}

// repeating runs step in several loops until ctx ends.
func repeating(ctx context.Context, loops int, step func() error) error {
	running, ctx := errgroup.WithContext(ctx)
	for range loops {
		running.Go(func() error {
			for ctx.Err() == nil {
				if err := step(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return running.Wait()
}

// downloading reads a path of the API in several loops. The end of the measurement cuts the last requests short.
func downloading(loops int, path string) func(context.Context, *team) error {
	return func(ctx context.Context, t *team) error {
		return repeating(ctx, loops, func() error {
			err := t.download(ctx, path)
			if ctx.Err() != nil {
				return nil //nolint:nilerr // the measurement is over
			}
			return err
		})
	}
}

func (t *team) download(ctx context.Context, path string) error {
	reply, err := t.requestUntil(ctx, "GET "+path, "")
	if err != nil {
		return err
	}
	defer reply.Close()
	if _, err := io.Copy(io.Discard, reply); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

func addChangingServer(t *team) error {
	url := "http://" + t.gateway.harness.upstream.addr + listPath + "?tools=2000&bytes=200&changing=1"
	_, err := callAPI[struct{}](t, "POST /servers", `{"name":"changing","url":"`+url+`"}`)
	return err
}

func listingChangingTools(ctx context.Context, t *team) error {
	return repeating(ctx, 4, func() error { return t.post("/mcp/"+t.slug+"/changing", listRequest, `"tools":[`) })
}

func publishManyLimits(t *team) error {
	var text strings.Builder
	text.WriteString("default: allow\nall_tools:\n  rate_limit:\n")
	for i := range 1000 {
		fmt.Fprintf(&text, "    - {max: 1000000000, window: %dm, per: agent}\n", i+1)
	}
	_, err := callAPI[struct{}](t, "PUT /servers/echo/policy", text.String())
	return err
}

func addAgent(t *team, number int64) (id string, err error) {
	agent, err := callAPI[struct{ ID string }](t, "POST /agents", fmt.Sprintf(`{"name":"Script %d"}`, number))
	return agent.ID, err
}

func addManyAgents(t *team) error {
	for i := range int64(manyAgents) {
		if _, err := addAgent(t, i); err != nil {
			return err
		}
	}
	return nil
}

// changingAgents also fails if one of the team's own calls is denied meanwhile.
func changingAgents(ctx context.Context, t *team) error {
	var made atomic.Int64
	var both errgroup.Group
	both.Go(func() error { return calling("echo", 1, "")(ctx, t) })
	both.Go(func() error {
		return repeating(ctx, fewConnections, func() error {
			id, err := addAgent(t, manyAgents+made.Add(1))
			if err != nil {
				return err
			}
			if _, err := callAPI[struct{}](t, "PATCH /agents/"+id, `{"unattended":true}`); err != nil {
				return err
			}
			reply, err := t.request("DELETE /agents/"+id, "")
			if err != nil {
				return err
			}
			return reply.Close()
		})
	})
	return both.Wait()
}

// holdingLargeCalls sends each call once, so that each asks for an approval of its own.
func holdingLargeCalls(ctx context.Context, t *team) error {
	const start = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo__held","arguments":{"amount":%d,"text":"`
	padding := strings.Repeat("word ", largeCallBytes/5)
	return repeating(ctx, 20, func() error {
		var counted tally
		err := counted.count(t.postParts(t.hub("").path, `"result"`, fmt.Sprintf(start, time.Now().UnixNano()), padding, `"}}}`))
		if counted.refused.Load() > 0 {
			time.Sleep(time.Second) // as Retry-After asks
		}
		return err
	})
}
