package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/views"
	"toolgate/web/api"
	"toolgate/web/internal/core"
)

// showError tells the user what they can fix, and keeps any other cause for the log.
func (s *Site) showError(err error, c echo.Context) {
	r := c.Request()
	public := core.Public(tooLargeOr(err, err))
	if routing, ok := errors.AsType[*echo.HTTPError](err); ok && routing.Code < http.StatusInternalServerError {
		public = core.Public(models.ErrNotFound)
		if routing.Code != http.StatusNotFound {
			public = &core.Error{Kind: core.Kind(routing.Code), Message: http.StatusText(routing.Code) + "."}
		} else if isAPI(r) {
			public.Message = api.NoRoute
		}
	}
	if public == nil {
		if r.Context().Err() == nil {
			s.log.Error("a request failed", "method", r.Method, "route", c.Path(), "error", err)
		}
		public = &core.Error{
			Kind:    http.StatusInternalServerError,
			Message: "Something went wrong on Toolgate's side. Try again; the cause is in the server's log.",
		}
	}
	// A body that timed out has cancelled the request's context, but its sender still waits for the answer.
	ctx := context.WithoutCancel(r.Context())
	switch {
	case c.Response().Committed:
		return
	case isAPI(r):
		err = api.WriteError(c, public)
	case isHTMX(r):
		c.Response().Header().Set("HX-Retarget", "#messages")
		c.Response().Header().Set("HX-Reswap", "innerHTML")
		err = render(ctx, c, int(public.Kind), views.Notice(views.Bad, public.Message))
	default:
		err = render(ctx, c, int(public.Kind), views.ErrorPage(int(public.Kind), public.Message))
	}
	if err != nil {
		s.log.Debug("an error could not be shown", "error", err)
	}
}

func tooLargeOr(err, otherwise error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &core.Error{Kind: core.TooLarge, Message: fmt.Sprintf("The request is larger than the limit of %d bytes.", tooLarge.Limit)}
	}
	return otherwise
}
