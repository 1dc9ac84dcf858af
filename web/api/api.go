// Package api serves the JSON API under /api/v1. A route is declared once, with
// its types, and the OpenAPI document is made from those declarations. It holds
// no logic of its own: that is in ops.
package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/policy"
	"toolgate/proxy/site"
	"toolgate/web/internal/core"
	"toolgate/web/internal/machines"
	"toolgate/web/internal/turns"
	"toolgate/web/ops"
)

// Prefix is where the API lives.
const Prefix = "/api/v1"

type api struct {
	ops       *ops.Features
	site      site.Site
	version   string
	router    *echo.Echo
	endpoints []endpoint
	// The API has queues of its own, so that people do not wait behind their team's scripts.
	turns turns.Queues
}

// Mount adds the API's routes.
func Mount(router *echo.Echo, service *ops.Service, site site.Site, version string) {
	a := &api{ops: service.Features, site: site, version: version, router: router}
	a.teamRoutes()
	a.identityRoutes()
	a.serverRoutes()
	a.toolRoutes()
	a.catalogRoutes()
	a.policyRoutes()
	a.agentRoutes()
	a.machineRoutes()
	a.approvalRoutes()
	a.auditRoutes()
	a.alertRoutes()
	a.configRoutes()
	a.exportRoutes()
	a.overviewRoutes()
	route(a, endpoint{Route: "GET /openapi.json", Summary: "This document.", Public: true}, a.openAPI)
}

// endpoint declares a route.
type endpoint struct {
	// Route is a method and a path with :parameters.
	Route   string
	Summary string
	// Status is that of success; 200 if left out, or 204 for no reply.
	Status int
	Query  []string
	// Public routes need no key.
	Public bool
	// ForSetup routes also take an agent's token, and the secret of a `toolgate setup` that has signed in.
	ForSetup bool

	in, out reflect.Type
}

type (
	// none is the type of a body or reply that is not there.
	none struct{}
	// document is a body that is not decoded, such as a policy.
	document []byte
	// written is the reply of a handler that has written the response itself.
	written struct{}
)

// call is a request with its actor.
type call struct {
	echo.Context
	ctx   context.Context
	actor core.Actor
	// setupAgent is the agent whose token a ForSetup route was called with, if any.
	setupAgent *models.Agent
}

// route registers a handler, which gets its body decoded and has its reply encoded.
func route[In, Out any](a *api, e endpoint, handle func(call, In) (Out, error)) {
	e.in = reflect.TypeFor[In]()
	e.out = reflect.TypeFor[Out]()
	if e.Status == 0 {
		e.Status = http.StatusOK
		if e.out == reflect.TypeFor[none]() {
			e.Status = http.StatusNoContent
		}
	}
	a.endpoints = append(a.endpoints, e)
	method, path, _ := strings.Cut(e.Route, " ")
	a.router.Add(method, Prefix+path, func(c echo.Context) error {
		current, err := a.authenticate(c, e)
		if err != nil {
			return err
		}
		if err := e.checkQuery(c.QueryParams()); err != nil {
			return err
		}
		in, err := decode[In](c.Request())
		if err != nil {
			return err
		}
		answer := func() error {
			out, err := handle(current, in)
			switch {
			case err != nil || e.out == reflect.TypeFor[written]():
				return err
			case e.Status == http.StatusNoContent:
				return c.NoContent(e.Status)
			}
			return writeJSON(c, e.Status, out)
		}
		if current.actor.Team.ID == "" {
			return answer()
		}
		return a.turns.Run(c, current.actor.Team.ID, answer)
	})
}

// checkQuery refuses an unknown parameter on a route that has filters, since a
// misspelt one would match everything.
func (e endpoint) checkQuery(query url.Values) error {
	for name := range query {
		if len(e.Query) > 0 && !slices.Contains(e.Query, name) {
			return &core.Error{
				Kind:    core.Malformed,
				Message: fmt.Sprintf("The parameter %.60q is unknown. This route takes %s.", name, strings.Join(e.Query, ", ")),
			}
		}
	}
	return nil
}

func (a *api) authenticate(c echo.Context, e endpoint) (current call, err error) {
	r := c.Request()
	current = call{Context: c, ctx: r.Context()}
	switch {
	case e.ForSetup:
		var caller machines.Caller
		caller, err = a.ops.Machines.CallerFor(current.ctx, proxy.BearerToken(r.Header))
		current.actor = caller.Actor
		current.setupAgent = caller.Agent
	case !e.Public:
		current.actor, err = a.ops.APIKeys.ActorForKey(current.ctx, proxy.BearerToken(r.Header))
	}
	current.actor.Address = a.site.ClientAddress(r)
	current.actor.BaseURL = a.site.BaseURL(r)
	return current, err
}

// decode refuses unknown fields, because a misspelt limit must not pass as none.
func decode[In any](r *http.Request) (in In, err error) {
	if reflect.TypeFor[In]() == reflect.TypeFor[none]() {
		return in, nil
	}
	body, err := io.ReadAll(r.Body)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) {
		return in, core.ErrSlowBody
	}
	if err != nil {
		return in, fmt.Errorf("read body: %w", err)
	}
	if raw, ok := any(&in).(*document); ok {
		*raw = body
		return in, nil
	}
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	if len(body) == 0 {
		return in, nil
	}
	if err := json.Unmarshal(body, &in, json.RejectUnknownMembers(true)); err != nil {
		return in, explainJSON(err)
	}
	return in, nil
}

func writeJSON[T any](c echo.Context, status int, value T) error {
	body, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return fmt.Errorf("encode JSON: %w", err)
	}
	if err := turns.CountReply(c, len(body)); err != nil {
		return err
	}
	return c.JSONBlob(status, append(body, '\n'))
}

type errorReply struct {
	Error struct {
		Message  string           `json:"message"`
		Field    string           `json:"field,omitempty"`
		Problems []policy.Problem `json:"problems,omitempty"`
	} `json:"error"`
}

// WriteError answers in the API's one form of error.
func WriteError(c echo.Context, failure *core.Error) error {
	var reply errorReply
	reply.Error.Message = failure.Message
	reply.Error.Field = failure.Field
	reply.Error.Problems = failure.Problems
	if failure.Kind == core.Unauthorized {
		c.Response().Header().Set("WWW-Authenticate", `Bearer realm="toolgate"`)
	}
	return writeJSON(c, int(failure.Kind), reply)
}

// number reads a whole number from the query.
func (c call) number(name string, fallback int64) (int64, error) {
	if c.QueryParam(name) == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(c.QueryParam(name), 10, 64)
	if err != nil || n < 0 {
		return 0, &core.Error{
			Kind:    core.Malformed,
			Field:   name,
			Message: fmt.Sprintf("The parameter %s must be a whole number, zero or greater.", name),
		}
	}
	return n, nil
}

// timeOf returns nil for never.
func timeOf(instant models.Instant) *time.Time {
	if instant == 0 {
		return nil
	}
	return new(instant.Time())
}

func mapSlice[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
