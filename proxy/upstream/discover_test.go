package upstream_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/upstreamtest"
)

func discover(t *testing.T, url string) (*upstream.Discovery, error) {
	return localClient(t).Discover(t.Context(), target(t, models.Endpoint{URL: url}), 5)
}

// paged lists one tool a page, and goes on to the page that next names.
func paged(t *testing.T, kind upstreamtest.Kind, next func(page int) string) *upstreamtest.Server {
	server := upstreamtest.Start(t, kind)
	server.On("tools/list", func(x *upstreamtest.Exchange) {
		page, _ := strconv.Atoi(x.Params.Cursor)
		x.Result(fmt.Sprintf(`{"tools":[{"name":"t%d"}],"nextCursor":%q}`, page, next(page)))
	})
	return server
}

func TestDiscoveryFindsTheTransportAndEveryPage(t *testing.T) {
	t.Parallel()
	for kind, want := range map[upstreamtest.Kind]string{upstreamtest.Legacy: "streamable_http false 2025-11-25",
		upstreamtest.Modern: "streamable_http true ", upstreamtest.OldSSE: "sse false 2025-11-25"} {
		server := paged(t, kind, func(page int) string { return []string{"1", "2", ""}[page] })
		found, err := discover(t, server.URL)
		storetest.Must(t, err)
		got := fmt.Sprintf(
			"%s %t %s %s %t",
			found.Transport,
			found.Profile.Modern,
			found.Profile.LegacyRevision,
			found.Tools,
			found.Complete && found.Profile.Prompts,
		)
		if got != want+` [{"name":"t0"} {"name":"t1"} {"name":"t2"}] true` {
			t.Errorf("%s: got %s", kind, got)
		}
		declared := server.Received(map[bool]string{false: "initialize", true: "tools/list"}[found.Profile.Modern])
		for _, capability := range []string{"roots", "sampling", "elicitation", "tasks"} {
			if !strings.Contains(declared[len(declared)-1].Body, capability) {
				t.Errorf("%s: %s is not declared", kind, capability)
			}
		}
	}
}

func TestARepeatingCursorStopsDiscoveryWithANotice(t *testing.T) {
	t.Parallel()
	found, err := discover(t, paged(t, upstreamtest.Legacy, func(page int) string { return []string{"1", "0"}[page] }).URL)
	storetest.Must(t, err)
	if len(found.Tools) != 2 || found.Complete || !strings.Contains(fmt.Sprint(found.Profile.Notices), "cursor was returned twice") {
		t.Errorf("got %s, complete %t, %q", found.Tools, found.Complete, found.Profile.Notices)
	}
}

func TestAnEndlessListMeetsTheLimit(t *testing.T) {
	t.Parallel()
	server := paged(t, upstreamtest.Modern, func(page int) string { return strconv.Itoa(page + 1) })
	_, err := discover(t, server.URL)
	wantError(t, err, "limit of 5 tools")
	if len(server.Received("tools/list")) != 6 {
		t.Errorf("asked for %d pages", len(server.Received("tools/list")))
	}
}

func TestAnAmbiguousToolIsLeftOutWithANotice(t *testing.T) {
	t.Parallel()
	found, err := discover(
		t,
		upstreamtest.Start(t, upstreamtest.Legacy, `{"name":"a","Description":"x"}`, `{"name":"b"}`, `{"name":"b","title":"x"}`, `7`).URL,
	)
	storetest.Must(t, err)
	if fmt.Sprintf("%s", found.Tools) != `[{"name":"b"}]` || len(found.Profile.Notices) != 2 {
		t.Errorf("got %s, %q", found.Tools, found.Profile.Notices)
	}
}

func TestDiscoverySaysWhatItFoundInstead(t *testing.T) {
	t.Parallel()
	raw := func(status int, contentType, body string) func(*upstreamtest.Exchange) {
		return func(x *upstreamtest.Exchange) { x.Raw(status, contentType, body) }
	}
	for says, script := range map[string]func(*upstreamtest.Exchange){
		"a web page (HTTP 200). Check the path":   raw(http.StatusOK, "text/html", "<html>"),
		"not JSON-RPC (HTTP 404). Check the path": raw(http.StatusNotFound, "application/json", `{"detail":"Not Found"}`),
		"Toolgate has none":                       raw(http.StatusUnauthorized, "text/plain", ""),
		"more rights":                             raw(http.StatusForbidden, "text/plain", ""),
		"failed with HTTP 502":                    raw(http.StatusBadGateway, "text/html", ""),
		"closed the connection":                   (*upstreamtest.Exchange).Cut,
		`refused the MCP handshake: "go away"`:    func(x *upstreamtest.Exchange) { x.Fail(http.StatusOK, -1, "go away") },
		"without naming an MCP revision":          func(x *upstreamtest.Exchange) { x.Result(`{}`) },
		"answered tools/list without a list":      func(x *upstreamtest.Exchange) { x.Result(`{"protocolVersion":"2025-06-18"}`) },
	} {
		server := upstreamtest.Start(t, upstreamtest.Legacy)
		server.On("*", script)
		_, err := discover(t, server.URL)
		wantError(t, err, says)
	}

	plain := upstreamtest.Start(t, upstreamtest.Legacy)
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	_, err := discover(t, secure.URL)
	wantError(t, err, "certificate")
	_, err = discover(t, strings.Replace(plain.URL, "http", "https", 1))
	wantError(t, err, "http:// instead")
	plain.Stop()
	_, err = discover(t, plain.URL)
	wantError(t, err, "nothing is listening")
}

func TestAnOldServersEndpointMustBeItsOwn(t *testing.T) {
	t.Parallel()
	server := upstreamtest.Start(t, upstreamtest.OldSSE)
	elsewhere := upstreamtest.Start(t, upstreamtest.OldSSE)
	server.On(http.MethodGet, func(x *upstreamtest.Exchange) {
		x.Write("event: endpoint\ndata: " + elsewhere.URL + "\n\n")
		<-x.Gone
	})
	_, err := discover(t, server.URL)
	wantError(t, err, "within its own origin")
	if len(elsewhere.Received("")) > 0 {
		t.Error("the other origin was called")
	}
}
