package signin

import (
	"net/http"
	"time"
)

const (
	// browserZoneCookie is set by the pages' script, so it cannot be HttpOnly.
	browserZoneCookie = "toolgate_browser_zone"
	zoneLife          = 400 * 24 * time.Hour
)

// Zones returns the names of the time zone that the visitor chose, and of their browser's. Either may be "" or no zone at all.
func (c *Cookies) Zones(r *http.Request) (chosen, browser string) {
	if cookie, err := r.Cookie(browserZoneCookie); err == nil {
		browser = cookie.Value
	}
	return c.get(r, "zone"), browser
}

// ChooseZone keeps the visitor's choice of time zone. "" goes back to the browser's.
func (c *Cookies) ChooseZone(w http.ResponseWriter, name string) {
	life := zoneLife
	if name == "" {
		life = -time.Second
	}
	c.set(w, "zone", name, life)
}
