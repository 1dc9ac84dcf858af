package web

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/internal/core"
	"toolgate/web/ops/accounts"
	"toolgate/web/ops/sso"
	"toolgate/web/signin"
)

// ssoCallbackPath ends the redirect URI that the operator registers with their provider.
const ssoCallbackPath = "/login/sso/callback"

// What a browser keeps during single sign-on: its state while it is at the provider, and then
// perhaps who it turned out to be, while that waits for the account's password.
const (
	ssoStateCookie = "sso"
	personCookie   = "person"
)

type ssoState struct {
	sso.Flow
	Next []byte // as bytes, since JSON spells each & of a string with six
}

func (s *Site) singleSignOnRoutes() {
	configured := func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if s.settings.SSO == nil {
				return models.ErrNotFound
			}
			return next(c)
		}
	}
	s.router.GET("/login/sso", s.redirectToProvider, configured)
	s.router.GET(ssoCallbackPath, s.returnFromProvider, configured)
}

func (s *Site) redirectToProvider(c echo.Context) error {
	to, flow, err := s.settings.SSO.Begin(c.Request().Context(), s.hosts.BaseURL(c.Request())+ssoCallbackPath)
	if err != nil {
		return s.providerFailed(c, err, nextPage(c))
	}
	if err := signin.Keep(s.cookies, c.Response(), ssoStateCookie, ssoState{flow, []byte(nextPage(c))}); err != nil {
		return fmt.Errorf("set sign-on cookie: %w", err)
	}
	return redirect(c, to)
}

func (s *Site) providerFailed(c echo.Context, cause error, next string) error {
	s.log.Warn("single sign-on failed", "error", cause)
	return s.showSignIn(c)(http.StatusBadGateway, views.Form{Values: url.Values{"next": {next}},
		Error: "Signing in with " + s.settings.SSO.Name + " failed. Try again; the cause is in Toolgate's log."})
}

func (s *Site) returnFromProvider(c echo.Context) error {
	ctx := c.Request().Context()
	state, found := signin.Take[ssoState](s.cookies, c.Response(), c.Request(), ssoStateCookie)
	form := views.FormWith("next", string(state.Next))
	if !found || subtle.ConstantTimeCompare([]byte(state.State), []byte(c.QueryParam("state"))) != 1 {
		form.Error = "This sign-in took too long, or began in another browser or tab. Try again."
		return s.showSignIn(c)(http.StatusBadRequest, form)
	}
	if refusal := c.QueryParam("error"); refusal != "" {
		form.Error = s.settings.SSO.Name + " did not sign you in: " + models.Storable(refusal+" "+c.QueryParam("error_description"), 300)
		return s.showSignIn(c)(http.StatusUnauthorized, form)
	}
	person, err := s.settings.SSO.Finish(ctx, state.Flow, c.QueryParam("code"))
	if err != nil {
		return s.providerFailed(c, err, string(state.Next))
	}
	user, err := s.ops.Accounts.UserForPerson(ctx, person, s.browserOf(c).Address)
	if err == nil {
		return s.startSignIn(c, user, string(state.Next))
	}
	if errors.Is(err, accounts.ErrPasswordFirst) {
		form.Values.Set("email", user.Email)
		if err := signin.Keep(s.cookies, c.Response(), personCookie, person); err != nil {
			return fmt.Errorf("set sign-on cookie: %w", err)
		}
	}
	public := core.Public(err)
	if public == nil {
		return err
	}
	form.Error = public.Message
	return s.showSignIn(c)(int(public.Kind), form)
}

func (s *Site) linkPendingIdentity(c echo.Context, signIn models.SignIn) error {
	person, waiting := signin.Take[sso.Person](s.cookies, c.Response(), c.Request(), personCookie)
	if !waiting {
		return nil
	}
	return s.ops.Accounts.LinkPerson(c.Request().Context(), signIn.UserID, person)
}
