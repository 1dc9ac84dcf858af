package proxy_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/models/storetest"
)

const modernMeta = `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}`

// client speaks MCP as plain text, so that it can also speak it badly.
type client struct {
	t         *testing.T
	door      door
	origin    string
	path      string
	header    http.Header
	meta      string // further members of _meta
	ids       *atomic.Int64
	transport *http.Transport
}

func (w *world) connect(token string) *client {
	w.t.Helper()
	c := &client{t: w.t, door: w.door, origin: w.url, path: "/mcp/acme/shop", ids: new(atomic.Int64),
		transport: &http.Transport{MaxIdleConnsPerHost: 64}, header: http.Header{
			"Authorization": {"Bearer " + token},
			"Content-Type": {
				"application/json",
			},
			"Accept":               {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {"2026-07-28"},
		}}
	w.t.Cleanup(c.transport.CloseIdleConnections)
	if c.door.hub {
		c.path = "/mcp/acme"
	}
	if c.door.modern {
		return c
	}
	c.header.Set("Mcp-Protocol-Version", "2025-11-25")
	greeting := c.handshake()
	if greeting.status != http.StatusOK || greeting.header.Get("Mcp-Session-Id") == "" {
		w.t.Fatalf("the handshake failed: %d %s", greeting.status, greeting.raw)
	}
	c.header.Set("Mcp-Session-Id", greeting.header.Get("Mcp-Session-Id"))
	equal(w.t, "status of initialized", c.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`).status, http.StatusAccepted)
	return c
}

func (c *client) handshake() reply {
	if c.door.modern {
		return c.request("server/discover", "")
	}
	return c.request(
		"initialize",
		`"protocolVersion":"2025-11-25","capabilities":{"sampling":{},"elicitation":{}},"clientInfo":{"name":"tester","version":"1"}`,
	)
}

// with returns a copy that sends a header, or with no values leaves it out.
func (c *client) with(name string, values ...string) *client {
	changed := *c
	changed.header = c.header.Clone()
	changed.header[name] = values
	return &changed
}

func (c *client) at(r *replica) *client {
	changed := *c
	changed.origin = r.url
	return &changed
}

func (c *client) on(path string) *client {
	changed := *c
	changed.path = path
	return &changed
}

func (c *client) withProgress() *client {
	changed := *c
	changed.meta = `"progressToken":"mine"`
	return &changed
}

// name and uri spell a tool or a resource of the shop as this door offers it.
func (c *client) name(tool string) string { return map[bool]string{true: "shop__"}[c.door.hub] + tool }
func (c *client) uri(uri string) string   { return map[bool]string{true: "shop+"}[c.door.hub] + uri }

func joined(members ...string) string {
	return strings.Join(strings.FieldsFunc(strings.Join(members, "\x00"), func(r rune) bool { return r == 0 }), ",")
}

// message words a request with the given members in its params.
func (c *client) message(method, params string) string {
	meta := joined(map[bool]string{true: modernMeta}[c.door.modern], c.meta)
	if meta != "" {
		meta = `"_meta":{` + meta + `}`
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, c.ids.Add(1), method, joined(params, meta))
}

func (c *client) callMessage(tool, arguments string, more ...string) string {
	return c.message("tools/call", joined(append([]string{fmt.Sprintf(`"name":%q,"arguments":%s`, c.name(tool), arguments)}, more...)...))
}

func (c *client) call(tool, arguments string, more ...string) reply {
	return c.post(c.callMessage(tool, arguments, more...))
}

func (c *client) request(method, params string) reply { return c.post(c.message(method, params)) }

func (c *client) cancel(id int64) {
	c.t.Helper()
	got := c.post(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id))
	equal(c.t, "status of a cancellation", got.status, http.StatusAccepted)
}

func (c *client) post(body string) reply { return c.start(http.MethodPost, body).finish() }

func (c *client) startCall(tool, arguments string) *exchange {
	return c.start(http.MethodPost, c.callMessage(tool, arguments))
}

// listen opens the revision's standing stream.
func (c *client) listen() *exchange {
	c.t.Helper()
	if !c.door.modern {
		stream := c.start(http.MethodGet, "")
		equal(c.t, "status of the stream", stream.status(), http.StatusOK)
		return stream
	}
	stream := c.start(http.MethodPost, c.message("subscriptions/listen", `"notifications":{"toolsListChanged":true}`))
	stream.until("acknowledged")
	return stream
}

// exchange is a request under way.
type exchange struct {
	t        *testing.T
	leave    context.CancelFunc
	started  chan struct{}
	response *http.Response
	err      error
	lines    *bufio.Reader
	seen     strings.Builder
}

func (c *client) start(method, body string) *exchange {
	ctx, leave := context.WithTimeout(c.t.Context(), 2*patience)
	request, err := http.NewRequestWithContext(ctx, method, c.origin+c.path, strings.NewReader(body))
	storetest.Must(c.t, err)
	request.Header = c.header.Clone()
	request.Host = c.header.Get("Host")
	var mirrored struct {
		Method string
		Params struct{ Name, URI string }
	}
	_ = json.NewDecoder(strings.NewReader(body)).Decode(&mirrored) // a bad body gets what could be read
	for name, value := range map[string]string{"Mcp-Method": mirrored.Method, "Mcp-Name": mirrored.Params.Name + mirrored.Params.URI} {
		if _, given := request.Header[name]; c.door.modern && !given && value != "" {
			request.Header.Set(name, value)
		}
	}
	x := &exchange{t: c.t, leave: leave, started: make(chan struct{})}
	go func() {
		defer close(x.started)
		//nolint:bodyclose // ending the context closes it
		x.response, x.err = c.transport.RoundTrip(request)
		if x.err == nil {
			x.lines = bufio.NewReader(x.response.Body)
		}
	}()
	return x
}

func (x *exchange) status() int {
	<-x.started
	if x.err != nil {
		x.t.Errorf("the request failed: %v", x.err)
		return 0
	}
	return x.response.StatusCode
}

// until reads on to the first line that holds the text.
func (x *exchange) until(text string) string {
	x.t.Helper()
	for x.status() != 0 {
		line, err := x.lines.ReadString('\n')
		x.seen.WriteString(line)
		if strings.Contains(line, text) {
			return strings.TrimSpace(strings.TrimPrefix(line, "data:"))
		}
		if err != nil {
			break
		}
	}
	x.t.Fatalf("the answer ended without %q: %s", text, x.seen.String())
	return ""
}

// reply is a whole answer, with its last message decoded.
type reply struct {
	t      *testing.T
	status int
	header http.Header
	raw    string

	ID     json.RawMessage
	Result struct {
		Content    []struct{ Text string }
		IsError    bool
		ResultType string
		Tools      []struct{ Name string }
		Meta       struct {
			Decision struct {
				Verdict, Rule string
				RetryAfter    int    `json:"retry_after"`
				ApprovalURL   string `json:"approval_url"`
			} `json:"toolgate/decision"`
		} `json:"_meta"`
	}
	Error struct {
		Code    int
		Message string
	}
}

func (x *exchange) finish() reply {
	defer x.leave()
	r := reply{t: x.t, status: x.status()}
	if r.status == 0 {
		return r
	}
	if _, err := io.Copy(&x.seen, x.lines); err != nil {
		x.t.Errorf("the answer broke off: %v", err)
	}
	r.header = x.response.Header
	r.raw = x.seen.String()
	last := r.raw
	if r.header.Get("Content-Type") == "text/event-stream" {
		last = ""
		for event := range strings.SplitSeq(r.raw, "\n\n") {
			if _, data, found := strings.Cut("\n"+event, "\ndata: "); found {
				last = strings.ReplaceAll(data, "\ndata: ", "\n")
			}
		}
	}
	if err := json.Unmarshal([]byte(last), &r); last != "" && err != nil {
		x.t.Errorf("the answer is not JSON (%v): %.300s", err, r.raw)
	}
	return r
}

func (r reply) text() string {
	if len(r.Result.Content) == 0 {
		return ""
	}
	return r.Result.Content[0].Text
}

func (r reply) ran() bool { return strings.HasPrefix(r.text(), "ran ") }

func (r reply) wantRan() {
	r.t.Helper()
	if !r.ran() || r.status != http.StatusOK {
		r.t.Fatalf("the call did not run: %d %.600s", r.status, r.raw)
	}
}

func (r reply) wantVerdict(verdict, opening string) {
	r.t.Helper()
	if r.status != http.StatusOK || r.ID == nil || !r.Result.IsError || !strings.HasPrefix(r.text(), opening) ||
		r.Result.Meta.Decision.Verdict != verdict {
		r.t.Fatalf("want the verdict %s, got %d %.600s", verdict, r.status, r.raw)
	}
}

func (r reply) wantDenied(rule string, words ...string) {
	r.t.Helper()
	r.wantVerdict("deny", "Policy violation: ")
	equal(r.t, "rule", r.Result.Meta.Decision.Rule, rule)
	contains(r.t, r.text(), words...)
}

// wantPending returns the id of the approval.
func (r reply) wantPending() string {
	r.t.Helper()
	r.wantVerdict("require_approval", "Approval pending: ")
	link := r.Result.Meta.Decision.ApprovalURL
	contains(r.t, r.text(), link, "/t/acme/approvals/apr_", "same call again")
	return link[strings.LastIndexByte(link, '/')+1:]
}

func (r reply) wantError(status, code int, words ...string) {
	r.t.Helper()
	if r.status != status || r.Error.Code != code {
		r.t.Errorf("want HTTP %d with error %d, got %d %.600s", status, code, r.status, r.raw)
	}
	contains(r.t, r.Error.Message, words...)
}

// tools returns the names in a list, without the hub's prefix for the shop.
func (r reply) tools() string {
	var names []string
	for _, tool := range r.Result.Tools {
		names = append(names, strings.TrimPrefix(tool.Name, "shop__"))
	}
	return strings.Join(names, " ")
}

func (c *client) tools() string { return c.request("tools/list", "").tools() }
