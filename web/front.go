package web

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/views"
)

// home is the front page for a visitor, and redirects a member to their team.
func (s *Site) home(c echo.Context) error {
	signIn, err := s.currentSignIn(c.Request())
	switch {
	case errors.Is(err, models.ErrNotFound):
		return render(c.Request().Context(), c, http.StatusOK, views.FrontPage(s.settings.SignUpOpen, s.ops.Subscriptions.Offers()))
	case err != nil:
		return err
	}
	return s.redirectHome(c, signIn)
}
