package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/proxy/risk"
	"toolgate/views"
)

func (s *Site) patternRoutes() {
	s.router.GET("/patterns", func(c echo.Context) error {
		return render(c.Request().Context(), c, http.StatusOK, views.PatternsPage())
	})
	s.router.GET("/patterns/:pattern", func(c echo.Context) error {
		pattern, found := risk.PatternBySlug(c.Param("pattern"))
		if !found {
			return models.ErrNotFound
		}
		return render(c.Request().Context(), c, http.StatusOK, views.PatternPage(pattern))
	})
}
