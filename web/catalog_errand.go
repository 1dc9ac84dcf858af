package web

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/labstack/echo/v4"

	"toolgate/models"
)

// An errand is a catalogue link that a visitor followed before signing in. It
// waits in a cookie, so it outlasts whichever way in they take.
const (
	errandCookie  = "toolgate_errand"
	errandSeconds = 30 * 60
)

var errandPath = regexp.MustCompile(`^/catalog/(check|servers/[a-z0-9-]+/add)$`)

// toOwnTeam sends a member to a page of their team, a user with no team to where
// they can make one, and anyone else to sign in first.
func (s *Site) toOwnTeam(c echo.Context, page string) error {
	r := c.Request()
	signIn, err := s.currentSignIn(r)
	if errors.Is(err, models.ErrNotFound) {
		s.setErrand(c, r.URL.Path, errandSeconds)
		return redirect(c, "/login")
	}
	if err != nil {
		return err
	}
	return s.toLastTeam(c, signIn, page)
}

func (s *Site) setErrand(c echo.Context, path string, seconds int) {
	c.SetCookie(&http.Cookie{Name: errandCookie, Value: path, Path: "/", MaxAge: seconds, HttpOnly: true,
		Secure: strings.HasPrefix(s.hosts.PublicURL, "https:"), SameSite: http.SameSiteLaxMode})
}

// resumeErrand takes over, once, at the team's front page, where every way in ends.
func (s *Site) resumeErrand(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if c.Path() != "/t/:team" || c.Request().Method != http.MethodGet || isHTMX(c.Request()) {
			return next(c)
		}
		errand, err := c.Cookie(errandCookie)
		if err != nil || !errandPath.MatchString(errand.Value) {
			return next(c)
		}
		s.setErrand(c, "", -1)
		return redirect(c, errand.Value)
	}
}
