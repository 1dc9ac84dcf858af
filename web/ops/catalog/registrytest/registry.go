// Package registrytest is an MCP registry on loopback for tests. It follows the
// registry's published API, and shares no types with the client.
package registrytest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// PageSize is small, so that a few entries already need cursors.
const PageSize = 2

// Registry closes with its test.
type Registry struct {
	URL string

	now      func() time.Time
	mu       sync.Mutex
	versions []*version
	queries  []url.Values
	script   func(http.ResponseWriter, *http.Request) bool
}

type version struct {
	name, number, fields, status string
	latest                       bool
	published, updated           time.Time
}

// Start starts an empty registry.
func Start(t testing.TB, now func() time.Time) *Registry {
	r := &Registry{now: now}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v0.1/servers", r.list)
	mux.HandleFunc("GET /v0.1/servers/{name}/versions", r.listVersions)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.queries = append(r.queries, request.URL.Query())
		if r.script == nil || !r.script(w, request) {
			mux.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Remote returns the fields of a server that is open at a URL.
func Remote(address string) string {
	return fmt.Sprintf(`"remotes":[{"type":"streamable-http","url":%q}]`, address)
}

// Publish adds a server's latest version. Fields are more members of its server.json.
func (r *Registry) Publish(name, number string, fields ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, older := range r.versions {
		older.latest = older.latest && older.name != name
	}
	members := append([]string{fmt.Sprintf(`"name":%q,"version":%q`, name, number)}, fields...)
	r.versions = append(r.versions, &version{name, number, strings.Join(members, ","), "active", true, r.now(), r.now()})
	slices.SortFunc(r.versions, func(a, b *version) int { return strings.Compare(a.cursor(), b.cursor()) })
}

// SetStatus deprecates, deletes or restores one version.
func (r *Registry) SetStatus(name, number, status string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, v := range r.versions {
		if v.name == name && v.number == number {
			v.status = status
			v.updated = r.now()
		}
	}
}

// Forget drops a server without a trace, as a reset of the registry's data would.
func (r *Registry) Forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.versions = slices.DeleteFunc(r.versions, func(v *version) bool { return v.name == name })
}

// Intercept lets a script answer first. It reports whether it did.
func (r *Registry) Intercept(script func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = script
}

// Queries returns those received since it was last called.
func (r *Registry) Queries() (queries []url.Values) {
	r.mu.Lock()
	defer r.mu.Unlock()
	queries = r.queries
	r.queries = nil
	return queries
}

func (v *version) cursor() string { return v.name + ":" + v.number }

func (r *Registry) list(w http.ResponseWriter, request *http.Request) {
	query := request.URL.Query()
	since, err := time.Parse(time.RFC3339, query.Get("updated_since"))
	if err != nil && query.Has("updated_since") {
		http.Error(w, "bad updated_since", http.StatusBadRequest)
		return
	}
	withDeleted := query.Has("updated_since") || query.Get("include_deleted") == "true"
	picked := slices.DeleteFunc(slices.Clone(r.versions), func(v *version) bool {
		return v.cursor() <= query.Get("cursor") || !v.updated.After(since) ||
			(query.Get("version") == "latest" && !v.latest) || (v.status == "deleted" && !withDeleted)
	})
	if len(picked) > PageSize {
		write(w, picked[:PageSize], picked[PageSize-1].cursor())
	} else {
		write(w, picked, "")
	}
}

func (r *Registry) listVersions(w http.ResponseWriter, request *http.Request) {
	picked := slices.DeleteFunc(slices.Clone(r.versions),
		func(v *version) bool { return v.name != request.PathValue("name") || v.status == "deleted" })
	if len(picked) == 0 {
		http.NotFound(w, request)
		return
	}
	write(w, picked, "")
}

func write(w http.ResponseWriter, versions []*version, next string) {
	var entries []string
	for _, v := range versions {
		entries = append(entries, fmt.Sprintf(`{"server":{%s},"_meta":{"io.modelcontextprotocol.registry/official":`+
			`{"status":%q,"isLatest":%t,"publishedAt":%q,"updatedAt":%q}}}`, v.fields, v.status, v.latest,
			v.published.Format(time.RFC3339), v.updated.Format(time.RFC3339)))
	}
	cursor, _ := json.Marshal(next) // a string always encodes
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"servers":[%s],"metadata":{"count":%d,"nextCursor":%s}}`, strings.Join(entries, ","), len(entries), cursor)
}
