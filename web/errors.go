package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/api"
	"toolgate/web/internal/core"
)

// showError tells the user what they can fix, and keeps any other cause for the log.
func (s *Site) showError(err error, c echo.Context) {
	r := c.Request()
	public := publicError(err, c)
	if public == nil {
		if r.Context().Err() == nil {
			s.log.Error("a request failed", "method", r.Method, "route", c.Path(), "error", err)
		}
		public = &core.Error{
			Kind:    http.StatusInternalServerError,
			Message: "Something went wrong on Toolgate's side. Try again; the cause is in the server's log.",
		}
	}
	switch {
	case c.Response().Committed:
		return
	case isAPI(r):
		err = api.WriteError(c, public)
	case isHTMX(r):
		err = showInMessages(c, int(public.Kind), views.Notice(views.Bad, public.Message))
	default:
		err = s.showErrorPage(c, public)
	}
	if err != nil {
		s.log.Debug("an error could not be shown", "error", err)
	}
}

// publicError returns what the user may be told of err, or nil if it is an internal error.
func publicError(err error, c echo.Context) *core.Error {
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok && routing.Code < http.StatusInternalServerError {
		return routingError(routing.Code, c)
	}
	_, hasOwnWords := errors.AsType[*core.Error](err)
	if !hasOwnWords && errors.Is(err, models.ErrNotFound) && !isAPI(c.Request()) {
		return missingThing(c.ParamNames())
	}
	return core.Public(tooLargeOr(err, err))
}

func routingError(status int, c echo.Context) *core.Error {
	r := c.Request()
	message := http.StatusText(status) + "."
	switch {
	case status == http.StatusNotFound && isAPI(r):
		message = api.NoRoute
	case status == http.StatusNotFound:
		message = "There is no page at this address. The link may be mistyped or out of date."
	case status == http.StatusMethodNotAllowed && isAPI(r):
		message = "This route does not take " + r.Method + ". It takes " + c.Response().Header().Get("Allow") + "."
	case status == http.StatusMethodNotAllowed && r.Method == http.MethodGet:
		message = "This address receives a form and has no page of its own. Nothing was changed. Use the form's button again."
	case status == http.StatusMethodNotAllowed:
		message = "This address is a page and takes no form. Nothing was changed."
	}
	return &core.Error{Kind: core.Kind(status), Message: message}
}

// missingByParameter words a stale link by the last thing that its route names. The words are
// the same for another team's id, which must look like one that never existed.
var missingByParameter = map[string]string{
	"agent":      "This agent does not exist, or has already been revoked. A revoked agent's calls stay in the audit log.",
	"key":        "This API key does not exist, or has already been revoked.",
	"invitation": "This invitation does not exist, or has already been accepted or revoked.",
	"signin":     "This sign-in does not exist, or has already ended.",
	"member":     "This person is not in the team. They may have left or already been removed.",
	"server":     "This server does not exist, is closed to you, or has already been removed. Its calls stay in the audit log.",
	"connection": "This connection does not exist, or has already been removed.",
	"tool":       "This tool does not exist. Its server may have stopped listing it, or been removed.",
	"name":       "This policy does not exist. It may have been deleted, alone or with its server.",
	"channel":    "This alert channel does not exist, or has already been deleted.",
	"grant":      "This grant does not exist, or has already been revoked.",
	"seq":        "This record does not exist, is not yours to see, or has been deleted by the team's retention period.",
}

func missingThing(parameters []string) *core.Error {
	public := core.Public(models.ErrNotFound)
	if len(parameters) == 0 {
		return public
	}
	if message, known := missingByParameter[parameters[len(parameters)-1]]; known {
		public.Message = message
	}
	return public
}

// showErrorPage keeps a member inside their team's frame, from where they can go on. It shows what a refused form held.
func (s *Site) showErrorPage(c echo.Context, public *core.Error) error {
	status := int(public.Kind)
	unsent, keep := unsentForm(c.Request())
	if !keep {
		unsent = views.UnsentForm{}
	}
	if r, firstPart := s.memberBehind(c); r != nil && status < http.StatusInternalServerError {
		back := s.referringPage(c.Request())
		if back == "/" || status == http.StatusNotFound {
			back = ""
		}
		if r.show(status, views.TeamErrorPage(status, public.Message, firstPart, back, unsent)) == nil {
			return nil
		}
	}
	return render(answerContext(c), c, status, views.ErrorPageWithForm(status, public.Message, unsent))
}

// memberBehind returns the request of a signed-in member to an address of their own team, with the
// first part of the path below the team. It returns nil for any other request.
func (s *Site) memberBehind(c echo.Context) (*request, string) {
	incoming := c.Request()
	rest, inTeam := strings.CutPrefix(incoming.URL.Path, "/t/")
	if !inTeam || s.hosts.ForeignHost(incoming) {
		return nil, ""
	}
	signIn, err := s.currentSignIn(incoming)
	if err != nil {
		return nil, ""
	}
	slug, rest, _ := strings.Cut(rest, "/")
	actor, err := s.ops.Members.ActorForSignIn(incoming.Context(), signIn, slug)
	if err != nil {
		return nil, ""
	}
	firstPart, _, _ := strings.Cut(rest, "/")
	return &request{Context: c, site: s, ctx: incoming.Context(), signIn: signIn, actor: actor}, firstPart
}

// showInMessages answers htmx with a notice at the top of the page, which otherwise stays as it is.
func showInMessages(c echo.Context, status int, notice templ.Component) error {
	c.Response().Header().Set("HX-Retarget", "#messages")
	c.Response().Header().Set("HX-Reswap", "innerHTML")
	return render(answerContext(c), c, status, notice)
}

// answerContext outlives the request's. A body that timed out has cancelled that, but its sender still waits for the answer.
func answerContext(c echo.Context) context.Context {
	return context.WithoutCancel(c.Request().Context())
}

func tooLargeOr(err, otherwise error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &core.Error{Kind: core.TooLarge, Message: fmt.Sprintf("The request is larger than the limit of %d bytes.", tooLarge.Limit)}
	}
	return otherwise
}
