package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	largeCallBytes = 15_000_000
	// listPath is where the echo server lists as many tools, of such a size, as the query asks.
	listPath = "/list"
)

// stressCmd runs the loads with which one team could use up a small machine's memory.
type stressCmd struct {
	Only string `placeholder:"TEXT" help:"Run only the loads whose name has this text."`
}

// stress returns how many of its requests were served, and how many refused with the name of a limit.
type stress func(t *team) (*tally, error)

type tally struct{ served, refused atomic.Int64 }

// count fails on an error that names no limit.
func (t *tally) count(err error) error {
	switch {
	case err == nil:
		t.served.Add(1)
	case strings.Contains(err.Error(), "limit of"):
		t.refused.Add(1)
	default:
		return err
	}
	return nil
}

func (cmd stressCmd) Run(r *harness) error {
	rows := []string{"Load\tPeak\tServed\tRefused"}
	for _, c := range []struct {
		name string
		load stress
	}{
		{"200 agents list 2,000 tools of 20 servers on the hub", listingAtOnce},
		{"80 calls of 15 MB to a slow server", largeCalls("slow", 80)},
		{"20 held calls of 15 MB", largeCalls("held", 20)},
		{"Five servers, each with a 60 MB tool list", addingServers(5, "tools=4000&bytes=15000")},
		{"Five servers, each with a 15 MB tool list", addingServers(5, "tools=1000&bytes=15000")},
		{"A gzipped list of 300,000 tools", addingServers(1, "tools=300000&gzip=1")},
		{"Fifty servers, each with a 15 MB tool list", addingServers(50, "tools=1000&bytes=15000")},
		{"Twelve teams fill their tool lists, and then list them at once", fullTeams(12)},
		{"Four teams each send 80 calls of 15 MB", inTeams(4, largeCalls("slow", 80))},
		{"Four teams each get 80 answers of 15 MB", inTeams(4, largeAnswers("text", 15))},
		{"The same as gzipped events", inTeams(4, largeAnswers("gzip", 15))},
		{"The same with 60 MB", inTeams(4, largeAnswers("gzip", 60))},
		{"Four teams each get 80 answers of 15 MB in tiny values", inTeams(4, largeAnswers("tiny", 15))},
		{"Four teams each send 80 calls of 15 MB in tiny values", inTeams(4, crowdedCalls)},
		{"Four teams each read 10 waiting calls of 15 MB, 40 times at once", inTeams(4, readingApprovals)},
		{"200 uploads of 6 MB to the API", uploading},
	} {
		if !strings.Contains(c.name, cmd.Only) {
			continue
		}
		t, err := r.startWithTeam(benchPolicy, "--approval-hold", "3s", "--log-level", "warn")
		if err != nil {
			return err
		}
		counted, err := c.load(t)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		peak, err := t.gateway.memory("VmHWM")
		if err != nil {
			return err
		}
		t.gateway.stop()
		rows = append(rows, fmt.Sprintf("%s\t%.0f MB\t%d\t%d", c.name, peak/megabyte, counted.served.Load(), counted.refused.Load()))
	}
	return r.table(rows...)
}

func addingServers(count int, query string) stress {
	return func(t *team) (*tally, error) {
		counted := new(tally)
		var adding errgroup.Group
		for i := range count {
			spec := fmt.Sprintf(`{"name":"s%d","url":"http://%s%s?%s"}`, i, t.gateway.harness.upstream.addr, listPath, query)
			adding.Go(func() error {
				_, err := callAPI[struct{}](t, "POST /servers", spec)
				return counted.count(err)
			})
		}
		if err := adding.Wait(); err != nil {
			return nil, err
		}
		return counted, t.post(t.hub("").path, listRequest, `"tools":[`)
	}
}

const listRequest = `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`

func listingAtOnce(t *team) (*tally, error) {
	if _, err := addingServers(20, "tools=100&bytes=1500")(t); err != nil {
		return nil, err
	}
	return atOnce(200, func(int) error { return t.post(t.hub("").path, listRequest, "s19__get_99") })
}

func largeCalls(tool string, count int) stress {
	padding := strings.Repeat("word ", largeCallBytes/5)
	return func(t *team) (*tally, error) {
		return atOnce(count, func(i int) error {
			const start = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo__%s","arguments":{"amount":%d,"text":"`
			return t.postParts(t.hub("").path, `"result"`, fmt.Sprintf(start, tool, i), padding, `"}}}`)
		})
	}
}

func atOnce(count int, request func(int) error) (*tally, error) {
	counted := new(tally)
	var requests errgroup.Group
	for i := range count {
		requests.Go(func() error { return counted.count(request(i)) })
	}
	return counted, requests.Wait()
}

func (t *team) post(path, body, expected string) error { return t.postParts(path, expected, body) }

// postParts sends one message without a session. It waits for leave to send the body, so that a refusal is always heard.
func (t *team) postParts(path, expected string, parts ...string) error {
	var readers []io.Reader
	var length int64
	for _, part := range parts {
		readers = append(readers, strings.NewReader(part))
		length += int64(len(part))
	}
	body := io.MultiReader(readers...)
	request, err := http.NewRequestWithContext(t.gateway.harness.ctx, http.MethodPost, "http://"+t.gateway.addr+path, body)
	if err != nil {
		return err
	}
	request.ContentLength = length
	request.Header = http.Header{"Authorization": {"Bearer " + t.token}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, "Expect": {"100-continue"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("post to %s: %w", path, err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && !bytes.Contains(reply, []byte(expected)) {
		err = fmt.Errorf("%s returned %d: %.300s", path, response.StatusCode, reply)
	}
	return err
}

// serveList answers tools/list at listPath.
func serveList(w http.ResponseWriter, r *http.Request, id json.RawMessage) {
	count, _ := strconv.Atoi(r.URL.Query().Get("tools")) // the benchmark's own numbers
	size, _ := strconv.Atoi(r.URL.Query().Get("bytes"))
	w.Header().Set("Content-Type", "application/json")
	var out io.Writer = w
	if r.URL.Query().Has("gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer func() { _ = packed.Close() }() // the client notices a failure
		out = packed
	}
	description := strings.Repeat("Gets it. ", size/9)
	if r.URL.Query().Has("changing") {
		description += time.Now().Format(time.RFC3339Nano)
	}
	if r.URL.Query().Has("padded") {
		description = `Gets it.","padding":"` + strings.Repeat("A", size) // quicker to classify than prose
	}
	separator := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"tools":[`, id)
	for i := range count {
		const tool = `%s{"name":"get_%d","description":"%s","inputSchema":{"type":"object"}}`
		if _, err := fmt.Fprintf(out, tool, separator, i, description); err != nil {
			return
		}
		separator = ","
	}
	_, _ = io.WriteString(out, "]}}") // the client notices a failure
}
