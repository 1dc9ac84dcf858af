package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/ops"
)

func (s *Site) accountRoutes() {
	s.router.GET("/", s.home)
	s.router.GET("/signup", s.offerSignUp)
	s.router.POST("/signup", s.signUp)
	s.router.GET("/login", s.askToSignIn)
	s.router.POST("/login", s.logIn)
	s.router.POST("/logout", s.signedIn(s.logOut))
}

func (s *Site) home(c echo.Context) error {
	signIn, err := s.currentSignIn(c.Request())
	switch {
	case errors.Is(err, models.ErrNotFound) && s.ops.SignUpOpen:
		return redirect(c, "/signup")
	case errors.Is(err, models.ErrNotFound):
		return redirect(c, "/login")
	case err != nil:
		return err
	}
	teams, err := s.ops.Teams(c.Request().Context(), signIn.UserID)
	if err != nil || len(teams) == 0 {
		return cmp.Or(err, models.ErrNotFound)
	}
	return redirect(c, views.TeamPath(teams[0].Slug))
}

func (s *Site) offerSignUp(c echo.Context) error {
	if _, err := s.currentSignIn(c.Request()); err == nil {
		return s.home(c)
	}
	return s.showSignUp(c)(http.StatusOK, views.Form{Values: c.QueryParams()})
}

func (s *Site) showSignUp(c echo.Context) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		return render(c.Request().Context(), c, status, views.SignUpPage(form, s.ops.SignUpOpen, ops.MinPasswordLength))
	}
}

func (s *Site) showSignIn(c echo.Context) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		return render(c.Request().Context(), c, status, views.SignInPage(form, s.ops.SignUpOpen))
	}
}

// askToSignIn leads back to the team's page whose form or poll found the sign-in ended.
func (s *Site) askToSignIn(c echo.Context) error {
	form := views.Form{Values: c.QueryParams()}
	from, err := url.Parse(c.Request().Referer())
	if err == nil && c.QueryString() == "" && from.Host == c.Request().Host && strings.HasPrefix(from.Path, "/t/") {
		form.Error = "Your sign-in has ended. Sign in again, then repeat any change that you were making."
		if !s.takesOnlyForms(from.Path) {
			form.Values = url.Values{"next": {from.RequestURI()}}
		}
	}
	return s.showSignIn(c)(http.StatusOK, form)
}

// takesOnlyForms is true of the address that a browser shows after a form was refused.
func (s *Site) takesOnlyForms(path string) bool {
	probe := s.router.NewContext(nil, nil)
	s.router.Router().Find(http.MethodGet, path, probe)
	return probe.Get(echo.ContextKeyHeaderAllow) != nil
}

func (s *Site) signUp(c echo.Context) error {
	account := ops.NewAccount{Email: c.FormValue("email"), Password: c.FormValue("password"), Team: c.FormValue("team")}
	actor, err := s.ops.SignUp(c.Request().Context(), account, s.proxy.Site.ClientAddress(c.Request()))
	if err != nil {
		return retry(c, err, s.showSignUp(c))
	}
	next := nextPage(c)
	if next == "/" {
		next = views.TeamPath(actor.Team.Slug)
	}
	return s.startSignIn(c, actor.Member.UserID, next)
}

func (s *Site) logIn(c echo.Context) error {
	userID, err := s.ops.CheckPassword(c.Request().Context(), c.FormValue("email"), c.FormValue("password"), s.proxy.Site.ClientAddress(c.Request()))
	if err != nil {
		return retry(c, err, s.showSignIn(c))
	}
	return s.startSignIn(c, userID, nextPage(c))
}

func (s *Site) startSignIn(c echo.Context, userID, next string) error {
	r := c.Request()
	signIn, err := s.ops.StartSignIn(r.Context(), userID, s.proxy.Site.ClientAddress(r), r.UserAgent())
	if err == nil {
		err = s.cookies.Issue(c.Response(), signIn)
	}
	if err != nil {
		return err
	}
	return redirect(c, next)
}

func (s *Site) logOut(c echo.Context, signIn models.SignIn) error {
	if err := s.ops.SignOut(c.Request().Context(), signIn.ID); err != nil {
		return err
	}
	s.cookies.Clear(c.Response())
	return redirect(c, "/login?next=/") // whoever signs in next may be of another team
}
