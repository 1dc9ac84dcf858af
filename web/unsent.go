package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/internal/core"
)

// This file keeps what was typed into a form whose sign-in ended before it was sent.

// formTokenHeader gives a page's scripts the token of the browser's new sign-in.
const formTokenHeader = "Toolgate-Form-Token"

// secretFields must never be sent back in a page, so a form that has one filled in is not carried.
var secretFields = []string{"password", "headers", "client_secret", "config", "token", "secret"}

// unsentForm returns a team's form that is worth keeping and safe to show. Its Origin has passed the
// cross-origin check, so it comes from one of Toolgate's own pages. Only the user can send it again.
func unsentForm(r *http.Request) (views.UnsentForm, bool) {
	fromSignedInPage := r.Header.Get("Origin") != "" && r.PostForm.Get(views.CSRFField) != ""
	hasFields := len(r.PostForm) > 1
	hasSecret := slices.ContainsFunc(secretFields, func(name string) bool { return r.PostForm.Get(name) != "" })
	unsent := views.UnsentForm{Action: r.URL.RequestURI(), Values: r.PostForm}
	return unsent, fromSignedInPage && hasFields && !hasSecret && isTeamPage(unsent.Action)
}

func isTeamPage(address string) bool {
	return strings.HasPrefix(address, "/t/") && isReturnable(address)
}

// askToSignIn answers a request that needs a sign-in and has none.
func (s *Site) askToSignIn(c echo.Context) error {
	r := c.Request()
	if r.Method != http.MethodPost {
		return redirectToSignIn(c)
	}
	if isHTMX(r) {
		return showInMessages(c, http.StatusUnauthorized, views.SignedOutNotice())
	}
	unsent, keep := unsentForm(r)
	if !keep {
		return redirectToSignIn(c)
	}
	form := views.FormWith("next", s.referringPage(r))
	form.Error = "Your sign-in has ended, so nothing was saved. Sign in again to send what you entered."
	unsent.AddTo(form.Values)
	return s.showSignIn(c)(http.StatusUnauthorized, form)
}

// refuseStaleForm answers a form whose token is not that of the browser's present sign-in.
func (s *Site) refuseStaleForm(c echo.Context, signIn models.SignIn) error {
	r := c.Request()
	c.Response().Header().Set(formTokenHeader, s.cookies.CSRFToken(signIn.ID))
	if isHTMX(r) {
		const message = "You have signed in again since this page opened, so nothing was saved. Try again."
		return &core.Error{Kind: core.Forbidden, Message: message}
	}
	unsent, keep := unsentForm(r)
	if !keep {
		return &core.Error{Kind: core.Forbidden, Message: "The form is out of date. Go back, reload the page and send it again."}
	}
	return s.offerToResend(c, http.StatusForbidden, signIn, unsent, s.referringPage(r))
}

func (s *Site) offerToResend(c echo.Context, status int, signIn models.SignIn, unsent views.UnsentForm, cancel string) error {
	ctx := c.Request().Context()
	user, err := s.ops.Accounts.User(ctx, signIn.UserID)
	if err != nil {
		return err
	}
	ctx = views.WithShell(ctx, &views.Shell{CSRF: s.cookies.CSRFToken(signIn.ID)})
	return render(ctx, c, status, views.ResendPage(unsent, user.Email, cancel))
}

// referringPage returns the team's page that a request came from, or "/".
func (s *Site) referringPage(r *http.Request) string {
	from, err := url.Parse(r.Referer())
	if err != nil || from.Host != r.Host || !isTeamPage(from.RequestURI()) || s.isPostOnly(from.Path) {
		return "/"
	}
	return from.RequestURI()
}
