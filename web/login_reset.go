package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"toolgate/views"
	"toolgate/web/internal/core"
	"toolgate/web/ops/accounts"
)

func (s *Site) resetRoutes() {
	s.router.GET("/forgot", func(c echo.Context) error { return s.showForgot(c, false)(http.StatusOK, views.Form{}) })
	s.router.POST("/forgot", s.requestReset)
	s.router.GET(accounts.ResetPath, func(c echo.Context) error { return s.showReset(c)(http.StatusOK, views.Form{}) })
	s.router.POST(accounts.ResetPath, s.resetPassword)
}

func (s *Site) showForgot(c echo.Context, sent bool) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		return render(c.Request().Context(), c, status, views.ForgotPage(form, s.signInOptions(c), sent))
	}
}

func (s *Site) requestReset(c echo.Context) error {
	if err := s.ops.Accounts.RequestReset(c.Request().Context(), c.FormValue("email"), s.browserOf(c).Address); err != nil {
		return redisplayForm(c, err, s.showForgot(c, false))
	}
	return s.showForgot(c, true)(http.StatusOK, views.Form{})
}

// showReset spends nothing, since mail scanners open links.
func (s *Site) showReset(c echo.Context) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		ctx := c.Request().Context()
		token := c.FormValue("token")
		user, err := s.ops.Accounts.UserToReset(ctx, token)
		if public := core.Public(err); public != nil {
			return s.showForgot(c, false)(int(public.Kind), views.Form{Error: public.Message})
		}
		if err != nil {
			return err
		}
		atRisk, err := s.ops.Accounts.AtRiskInReset(ctx, user)
		if err != nil {
			return err
		}
		return render(ctx, c, status, views.NewPasswordPage(user, token, atRisk, form, s.signInOptions(c)))
	}
}

func (s *Site) resetPassword(c echo.Context) error {
	ctx := c.Request().Context()
	reset := s.ops.Accounts.ResetPassword
	if c.FormValue("access") == "keep" {
		reset = s.ops.Accounts.ResetOwnPassword
	}
	user, err := reset(ctx, c.FormValue("token"), c.FormValue("password"))
	if err != nil {
		return redisplayForm(c, err, s.showReset(c))
	}
	return render(ctx, c, http.StatusOK,
		views.SignInPage(views.FormWith("email", user.Email), s.signInOptions(c), "Your password is changed. Sign in with it."))
}
