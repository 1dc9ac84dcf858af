package main

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"toolgate/models"
	"toolgate/proxy/site"
)

// secretLike matches a part of a path that is a token, or is long enough to be one. Ids are shorter.
var secretLike = regexp.MustCompile(`[^/]*(` + models.AgentTokenPrefix + `|` + models.APIKeyPrefix + `|[?=]|[^/-]{24})[^/]*`)

// logRequests writes a line for each request at the debug level, and otherwise stays
// out of the way. It never reads a query, a body or a credential.
func logRequests(log *slog.Logger, site site.Site, next http.Handler) http.Handler {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		noted := &statusWriter{ResponseWriter: w}
		path := models.Storable(secretLike.ReplaceAllString(r.URL.Path, "…"), 200)
		defer func() {
			log.Debug("request", "method", models.Storable(r.Method, 16), "path", path, "status", cmp.Or(noted.status, http.StatusOK),
				"ms", float64(time.Since(began).Microseconds())/1000, "address", site.ClientAddress(r))
		}()
		next.ServeHTTP(noted, r)
	})
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets streams flush and set deadlines.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
