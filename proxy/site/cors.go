package site

import (
	"net/http"
	"slices"
	"strings"

	"toolgate/proxy/wire"
)

const exposedHeaders = wire.HeaderSession + ", " + wire.HeaderRevision + ", WWW-Authenticate, Retry-After"

// AllowClientOrigin lets a page from a listed origin read the answer, and reports
// whether the request was its preflight, which is then answered. Cookies are never allowed.
func (s Site) AllowClientOrigin(w http.ResponseWriter, r *http.Request) (answered bool) {
	if len(s.ClientOrigins) == 0 {
		return false
	}
	header := w.Header()
	origin := r.Header.Get("Origin")
	header.Add("Vary", "Origin")
	if !slices.Contains(s.ClientOrigins, origin) {
		return false
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", exposedHeaders)
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	// The names of Mcp-Param-* headers cannot be listed ahead.
	header.Set("Access-Control-Allow-Headers", strings.Join(r.Header.Values("Access-Control-Request-Headers"), ", "))
	header.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}
