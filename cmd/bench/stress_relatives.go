package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

func (t *tally) add(other *tally) {
	t.served.Add(other.served.Load())
	t.refused.Add(other.refused.Load())
}

func (g *gateway) growTo(teams int) error {
	for len(g.teams) < teams {
		if _, err := g.addTeam(benchPolicy); err != nil {
			return err
		}
	}
	return nil
}

// inTeams runs a load in several teams at once.
func inTeams(count int, load stress) stress {
	return func(first *team) (*tally, error) {
		if err := first.gateway.growTo(count); err != nil {
			return nil, err
		}
		sum := new(tally)
		var teams errgroup.Group
		for _, t := range first.gateway.teams {
			teams.Go(func() error {
				counted, err := load(t)
				if err == nil {
					sum.add(counted)
				}
				return err
			})
		}
		return sum, teams.Wait()
	}
}

func fullTeams(count int) stress {
	return func(first *team) (*tally, error) {
		if err := first.gateway.growTo(count); err != nil {
			return nil, err
		}
		for _, t := range first.gateway.teams {
			if _, err := addingServers(2, "tools=1000&bytes=15000&padded=1")(t); err != nil {
				return nil, err
			}
		}
		return inTeams(count, func(t *team) (*tally, error) {
			return atOnce(1, func(int) error { return t.post(t.hub("").path, listRequest, "s1__get_999") })
		})(first)
	}
}

// largeAnswers calls a server that answers in the given form, on the hub and the relay by turns.
func largeAnswers(form string, megabytes int) stress {
	return func(t *team) (*tally, error) {
		spec := fmt.Sprintf(`{"name":"large","url":"http://%s/mcp?answer=%s&mb=%d"}`, t.gateway.harness.upstream.addr, form, megabytes)
		if _, err := callAPI[struct{}](t, "POST /servers", spec); err != nil {
			return nil, err
		}
		if _, err := callAPI[struct{}](t, "PUT /servers/large/policy", benchPolicy); err != nil {
			return nil, err
		}
		return atOnce(80, func(i int) error {
			const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%sslow"}}`
			if i%2 == 0 {
				return t.post(t.hub("").path, fmt.Sprintf(call, "large__"), `"uri"`)
			}
			return t.post(t.hub("").path+"/large", fmt.Sprintf(call, ""), `"uri"`)
		})
	}
}

func serveLargeAnswer(w http.ResponseWriter, r *http.Request, id json.RawMessage) {
	megabytes, _ := strconv.Atoi(r.URL.Query().Get("mb")) // the benchmark's own number
	var out io.Writer = w
	start := `{"jsonrpc":"2.0","id":` + string(id) + `,"result":{"content":[{"type":"resource_link","name":"a","uri":"a:b"},`
	opening := `{"type":"text","text":"`
	filling := "word "
	end := `"}]}}`
	w.Header().Set("Content-Type", "application/json")
	switch r.URL.Query().Get("answer") {
	case "tiny":
		opening = ""
		filling = "{},"
		end = "{}]}}"
	case "gzip":
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Content-Encoding", "gzip")
		packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
		defer func() { _ = packed.Close() }()               // the client notices a failure
		out = packed
		start = "data: " + start
		end += "\n\n"
	}
	chunk := []byte(strings.Repeat(filling, 100_000/len(filling)))
	_, err := io.WriteString(out, start+opening)
	for i := 0; i < 10*megabytes && err == nil; i++ {
		_, err = out.Write(chunk)
	}
	_, _ = io.WriteString(out, end) // the client notices a failure
}

func crowdedCalls(t *team) (*tally, error) {
	values := strings.Repeat("[1],", largeCallBytes/4)
	return atOnce(80, func(int) error {
		const start = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"slow","arguments":{"values":[`
		return t.postParts(t.relay("").path, `"result"`, start, values, `1]}}}`)
	})
}

func readingApprovals(t *team) (*tally, error) {
	padding := strings.Repeat("word ", largeCallBytes/5)
	for i := range 10 {
		const start = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"held","arguments":{"amount":%d,"text":"`
		if err := t.postParts(t.relay("").path, `"result"`, fmt.Sprintf(start, i), padding, `"}}}`); err != nil {
			return nil, err
		}
	}
	list, err := callAPI[struct{ Approvals []struct{ ID string } }](t, "GET /approvals", "")
	if err != nil {
		return nil, err
	}
	return atOnce(40, func(i int) error {
		route := "GET /approvals"
		if i%2 == 0 {
			route += "/" + list.Approvals[i/2%len(list.Approvals)].ID
		}
		_, err := callAPI[struct{}](t, route, "")
		return err
	})
}

func uploading(t *team) (*tally, error) {
	spaces := strings.Repeat(" ", 6_000_000)
	return atOnce(200, func(i int) error {
		asMember := &team{gateway: t.gateway, token: t.key}
		return asMember.postParts("/api/v1/agents", `"token"`, fmt.Sprintf(`{"name":"agent %d"`, i), spaces, "}")
	})
}
