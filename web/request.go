package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/internal/core"
	"toolgate/web/signin"
)

// request is a signed-in member's request to a page of their team. On a page of
// their own account it has no actor.
type request struct {
	echo.Context
	site   *Site
	ctx    context.Context
	actor  core.Actor
	signIn models.SignIn
	flash  signin.Flash
}

// get and post add a route under /t/:team. Only they reach team data, so every
// such route checks sign-in and membership, and every change its CSRF token.
func (s *Site) get(path string, handle func(*request) error) {
	s.router.GET("/t/:team"+path, s.forMember(handle))
}

func (s *Site) post(path string, handle func(*request) error) {
	s.router.POST("/t/:team"+path, s.forMember(handle))
}

// forUser is for the pages of an account, which a sign-in from a team's provider does not reach.
func (s *Site) forUser(handle func(*request) error) echo.HandlerFunc {
	return s.forSignIn(func(r *request) error {
		if !r.signIn.TeamOnly {
			return handle(r)
		}
		teams, err := s.ops.Members.TeamsOfSignIn(r.ctx, r.signIn)
		if err != nil {
			return err
		}
		return r.show(http.StatusForbidden, views.TeamOnlyPage(teams))
	})
}

func (s *Site) forSignIn(handle func(*request) error) echo.HandlerFunc {
	return s.signedIn(func(c echo.Context, signIn models.SignIn) error {
		r := &request{Context: c, site: s, ctx: c.Request().Context(), signIn: signIn}
		if isPageLoad(c.Request()) {
			r.flash = s.cookies.TakeFlash(c.Response(), c.Request(), signIn.ID)
		}
		if r.htmx() {
			// A page that polls learns of a new sign-in this way, before any of its forms is sent.
			c.Response().Header().Set(formTokenHeader, s.cookies.CSRFToken(signIn.ID))
		}
		return handle(r)
	})
}

func (s *Site) forMember(handle func(*request) error) echo.HandlerFunc {
	return s.forSignIn(func(r *request) (err error) {
		r.actor, err = s.ops.Members.ActorForSignIn(r.ctx, r.signIn, r.Param("team"))
		if errors.Is(err, core.ErrProviderRequired) && isPageLoad(r.Request()) {
			return redirect(r, teamSignOnPath(r.Param("team"), r.Request().URL.RequestURI()))
		}
		if errors.Is(err, core.ErrSignInEnded) {
			return s.askToSignIn(r)
		}
		if err != nil {
			return err
		}
		incoming := r.Request()
		if isPageLoad(incoming) {
			if err := s.ops.Members.NoteVisit(r.ctx, r.actor); err != nil {
				return err
			}
		}
		r.actor.Address = s.hosts.ClientAddress(incoming)
		r.actor.BaseURL = s.hosts.BaseURL(incoming)
		return s.turns.Run(r.Context, r.actor.Team.ID, func() error { return handle(r) })
	})
}

func redirectToSignIn(c echo.Context) error {
	if isPageLoad(c.Request()) {
		return redirect(c, "/login?next="+url.QueryEscape(c.Request().URL.RequestURI()))
	}
	return redirect(c, "/login")
}

func (s *Site) currentSignIn(r *http.Request) (models.SignIn, error) {
	id := s.cookies.SignInID(r)
	if id == "" {
		return models.SignIn{}, models.ErrNotFound
	}
	return s.ops.Accounts.SignIn(r.Context(), id)
}

func (s *Site) signedIn(handle func(echo.Context, models.SignIn) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		r := c.Request()
		signIn, err := s.currentSignIn(r)
		switch {
		case errors.Is(err, models.ErrNotFound):
			return s.askToSignIn(c)
		case err != nil:
			return err
		case r.Method != http.MethodGet && !s.cookies.ValidCSRF(signIn.ID, r.PostFormValue(views.CSRFField)):
			return s.refuseStaleForm(c, signIn)
		}
		return handle(c, signIn)
	}
}

func isHTMX(r *http.Request) bool { return r.Header.Get("HX-Request") == "true" }

func isPageLoad(r *http.Request) bool { return r.Method == http.MethodGet && !isHTMX(r) }

func redirect(c echo.Context, path string) error {
	if isHTMX(c.Request()) {
		c.Response().Header().Set("HX-Redirect", path)
		return c.NoContent(http.StatusNoContent)
	}
	return c.Redirect(http.StatusSeeOther, path)
}

func (r *request) htmx() bool { return isHTMX(r.Request()) }

// show renders a page or a fragment for the member's team.
func (r *request) show(status int, component templ.Component) error {
	pending, err := r.site.ops.Approvals.PendingApprovals(r.ctx, r.actor)
	if err != nil {
		return err
	}
	shell := &views.Shell{
		Team:        r.actor.Team,
		Teams:       r.actor.Teams,
		Member:      r.actor.Member,
		CSRF:        r.site.cookies.CSRFToken(r.signIn.ID),
		Pending:     pending,
		BaseURL:     r.actor.BaseURL,
		URL:         r.Request().URL,
		Now:         r.site.now(),
		Flash:       r.flash.Message,
		FlashFailed: r.flash.Failed,
		Billed:      r.site.ops.Subscriptions.Billed(),
	}
	if shell.PlanWarnings, err = r.site.ops.Subscriptions.PlanWarnings(r.ctx, r.actor); err != nil {
		return err
	}
	if shell.ServerRequests, err = r.site.waitingServerRequests(r); err != nil {
		return err
	}
	if shell.ManagedFile, err = r.site.managedFile(r); err != nil {
		return err
	}
	if member := r.actor.Member; member.ID != "" && !r.htmx() && !r.signIn.TeamOnly {
		if shell.Invitations, err = r.site.ops.Accounts.WaitingInvitations(r.ctx, member.Email, member.Verified); err != nil {
			return err
		}
	}
	return render(views.WithShell(r.ctx, shell), r.Context, status, component)
}

// path returns the path of a page of the member's team.
func (r *request) path(parts ...string) string { return views.TeamPath(r.actor.Team.Slug, parts...) }

func (r *request) redirectWith(flash signin.Flash, to string) error {
	flash.Path, _, _ = strings.Cut(to, "#")
	flash.Path, _, _ = strings.Cut(flash.Path, "?")
	if err := r.site.cookies.SetFlash(r.Response(), r.signIn.ID, flash); err != nil {
		return fmt.Errorf("set flash cookie: %w", err)
	}
	return redirect(r.Context, to)
}

// formError returns the errors that belong beside a form rather than on a page of their own.
func formError(err error) *core.Error {
	if public := core.Public(err); public != nil && public.Kind != core.NotFound && public.Kind != core.Forbidden {
		return public
	}
	return nil
}

// redirectWithResult redirects to a page that shows the success message, or the error if it belongs beside a form.
func (r *request) redirectWithResult(err error, success, to string) error {
	if err == nil {
		return r.redirectWith(signin.Flash{Message: success}, to)
	}
	if public := formError(err); public != nil {
		return r.redirectWith(signin.Flash{Message: public.Message, Failed: true}, to)
	}
	return err
}

// redisplayForm shows a form again with what was typed, and the error beside its field.
func redisplayForm(c echo.Context, err error, show func(status int, form views.Form) error) error {
	public := formError(err)
	if public == nil {
		return err
	}
	return show(int(public.Kind), views.Form{Values: c.Request().PostForm, Field: public.Field, Error: public.Message})
}

// positiveNumber reads a path or query parameter, as 0 if it is no positive number.
func positiveNumber(text string) int64 {
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && n > 0 {
		return n
	}
	return 0
}
