package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"toolgate/views"
	"toolgate/web/internal/core"
)

func (s *Site) timeZoneRoutes() {
	s.get("/time-zone", func(r *request) error {
		chosen, _ := s.cookies.Zones(r.Request())
		return showTimeZone(r)(http.StatusOK, views.FormWith("tz", chosen))
	})
	s.post("/time-zone", s.chooseTimeZone)
}

// useTimeZone has every page show its times in the zone that the visitor chose, or else their browser's, or else UTC.
func (s *Site) useTimeZone(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		if zone, err := core.ParseZone(cmp.Or(s.cookies.Zones(r))); err == nil {
			c.SetRequest(r.WithContext(views.WithZone(r.Context(), zone)))
		}
		return next(c)
	}
}

// filterQuery returns the query of a page's filter. A link names the zone that its times were
// typed in, so that it means the same to everyone. Without one they are in the reader's.
func (r *request) filterQuery() url.Values {
	query := maps.Clone(r.QueryParams())
	query.Set("tz", cmp.Or(query.Get("tz"), views.Zone(r.ctx).String()))
	return query
}

func showTimeZone(r *request) func(int, views.Form) error {
	return func(status int, form views.Form) error { return r.show(status, views.TimeZonePage(form, nextPage(r))) }
}

func (s *Site) chooseTimeZone(r *request) error {
	typed := strings.TrimSpace(r.FormValue("tz"))
	zone, err := core.ParseZone(typed)
	if err != nil {
		return redisplayForm(r, err, showTimeZone(r))
	}
	back := nextPage(r)
	if back == "/" {
		back = r.path()
	}
	if typed == "" {
		s.cookies.ChooseZone(r.Response(), "")
		return r.redirectWithResult(nil, "Times now follow this browser's time zone.", back)
	}
	s.cookies.ChooseZone(r.Response(), zone.String())
	return r.redirectWithResult(nil, "Times are now shown in "+zone.String()+".", back)
}

// expiry reads the field "expires". A date means the end of that day in the reader's zone, where the API takes it as UTC.
func (r *request) expiry() string {
	typed := r.FormValue("expires")
	day, err := time.ParseInLocation(time.DateOnly, typed, views.Zone(r.ctx))
	if err != nil {
		return typed
	}
	return day.AddDate(0, 0, 1).Add(-time.Second).Format(time.RFC3339)
}
