package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/ops/accounts"
)

func (s *Site) signInRoutes() {
	s.router.GET("/", s.home)
	s.router.GET("/signup", s.signUpPage)
	s.router.POST("/signup", s.signUp)
	s.router.GET("/login", s.signInPage)
	s.router.POST("/login", s.logIn)
	s.router.POST("/login/code", s.submitCode)
	s.router.POST("/logout", s.signedIn(s.logOut))
}

func (s *Site) signUpPage(c echo.Context) error {
	if signIn, err := s.currentSignIn(c.Request()); err == nil {
		return s.redirectHome(c, signIn)
	}
	return s.showSignUp(c)(http.StatusOK, views.Form{Values: c.QueryParams()})
}

func (s *Site) showSignUp(c echo.Context) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		return render(c.Request().Context(), c, status, views.SignUpPage(form, s.signInOptions(c)))
	}
}

func (s *Site) showSignIn(c echo.Context) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		return render(c.Request().Context(), c, status, views.SignInPage(form, s.signInOptions(c), ""))
	}
}

// signInPage leads back to the team's page whose form or poll found the sign-in ended.
func (s *Site) signInPage(c echo.Context) error {
	// Only these are taken, so that no link can plant an unsent form.
	form := views.Form{Values: url.Values{"next": {c.QueryParam("next")}, "email": {c.QueryParam("email")}}}
	from, err := url.Parse(c.Request().Referer())
	if err == nil && c.QueryString() == "" && from.Host == c.Request().Host && strings.HasPrefix(from.Path, "/t/") {
		form.Error = "Your session has ended. Sign in again, then repeat any change that you were making."
		if !s.isPostOnly(from.Path) {
			form.Values = url.Values{"next": {from.RequestURI()}}
		}
	}
	if c.QueryParam("deleted") != "" {
		return render(c.Request().Context(), c, http.StatusOK, views.SignInPage(form, s.signInOptions(c), "Your account is deleted."))
	}
	return s.showSignIn(c)(http.StatusOK, form)
}

// isPostOnly is true of the address that a browser shows after a form was refused.
func (s *Site) isPostOnly(path string) bool {
	probe := s.router.NewContext(nil, nil)
	s.router.Router().Find(http.MethodGet, path, probe)
	return probe.Get(echo.ContextKeyHeaderAllow) != nil
}

func (s *Site) browserOf(c echo.Context) accounts.Browser {
	return accounts.Browser{Address: s.hosts.ClientAddress(c.Request()), UserAgent: c.Request().UserAgent()}
}

func (s *Site) signUp(c echo.Context) error {
	ctx := c.Request().Context()
	account := accounts.NewAccount{Email: c.FormValue("email"), Password: c.FormValue("password"), Team: c.FormValue("team")}
	actor, err := s.ops.Accounts.SignUp(ctx, account, s.browserOf(c).Address)
	if err != nil {
		return redisplayForm(c, err, s.showSignUp(c))
	}
	user, err := s.ops.Accounts.User(ctx, actor.Member.UserID)
	if err != nil {
		return err
	}
	next := nextPage(c)
	if next == "/" {
		next = views.TeamPath(actor.Team.Slug)
	}
	return s.startSignIn(c, user, next)
}

func (s *Site) logIn(c echo.Context) error {
	user, err := s.ops.Accounts.CheckPassword(c.Request().Context(), c.FormValue("email"), c.FormValue("password"), s.browserOf(c).Address)
	if err != nil {
		return redisplayForm(c, err, s.showSignIn(c))
	}
	return s.startSignIn(c, user, nextPage(c))
}

// startSignIn is shared by every method of signing in, so that none bypasses an authenticator.
func (s *Site) startSignIn(c echo.Context, user models.User, next string) error {
	signIn, challenge, err := s.ops.Accounts.StartSignIn(c.Request().Context(), user, s.browserOf(c))
	if err != nil {
		return err
	}
	if challenge != "" {
		form := views.Form{Values: url.Values{"challenge": {challenge}, "next": {next}}}
		views.UnsentIn(c.Request().PostForm).AddTo(form.Values)
		return s.showCodeForm(c)(http.StatusOK, form)
	}
	return s.completeSignIn(c, signIn, next)
}

func (s *Site) showCodeForm(c echo.Context) func(int, views.Form) error {
	return func(status int, form views.Form) error {
		if status == http.StatusUnauthorized {
			return s.showSignIn(c)(status, form)
		}
		return render(c.Request().Context(), c, status, views.CodePage(form))
	}
}

func (s *Site) submitCode(c echo.Context) error {
	signIn, err := s.ops.Accounts.FinishSignIn(c.Request().Context(), c.FormValue("challenge"), c.FormValue("code"), s.browserOf(c))
	if err != nil {
		return redisplayForm(c, err, s.showCodeForm(c))
	}
	return s.completeSignIn(c, signIn, nextPage(c))
}

func (s *Site) completeSignIn(c echo.Context, signIn models.SignIn, next string) error {
	if err := s.cookies.Issue(c.Response(), signIn); err != nil {
		return fmt.Errorf("set session cookie: %w", err)
	}
	if err := s.linkPendingIdentity(c, signIn); err != nil {
		return err
	}
	if unsent := views.UnsentIn(c.Request().PostForm); isTeamPage(unsent.Action) {
		return s.offerToResend(c, http.StatusOK, signIn, unsent, next)
	}
	return redirect(c, next)
}

func (s *Site) logOut(c echo.Context, signIn models.SignIn) error {
	err := s.ops.Accounts.RevokeSignIn(c.Request().Context(), signIn.UserID, signIn.ID)
	if err != nil && !errors.Is(err, models.ErrNotFound) {
		return err
	}
	s.cookies.Clear(c.Response())
	if next := nextPage(c); next != "/" {
		return redirect(c, next)
	}
	return redirect(c, "/login?next=/") // whoever signs in next may be of another team
}
