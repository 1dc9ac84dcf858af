// Package scim speaks SCIM 2.0 (RFC 7643 and 7644) for package directory, with the departures that Okta and Entra make.
package scim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"toolgate/web/internal/core"
	"toolgate/web/internal/directory"
)

// PathPrefix is followed by a team's slug.
const PathPrefix = "/scim/v2/"

const (
	maxBodyBytes = 2 << 20
	maxTextBytes = 500
)

type handler struct {
	directories *directory.Service
	baseURL     func(*http.Request) string
	log         *slog.Logger
}

// call is one authenticated request. root is the team's SCIM URL.
type call struct {
	*http.Request
	session directory.Session
	root    string
}

// reply is an answer. Its body is one of the protocol's documents, or nil.
type reply struct {
	status   int
	body     any
	location string
}

// Handler serves everything below PathPrefix.
func Handler(directories *directory.Service, baseURL func(*http.Request) string, log *slog.Logger) http.Handler {
	h := handler{directories, baseURL, log}
	routes := http.NewServeMux()
	for route, serve := range map[string]func(call) (reply, error){
		"GET /Users":                 listUsers,
		"POST /Users":                createUser,
		"GET /Users/{id}":            getUser,
		"PUT /Users/{id}":            replaceUser,
		"PATCH /Users/{id}":          patchUser,
		"DELETE /Users/{id}":         deleteUser,
		"GET /Groups":                listGroups,
		"POST /Groups":               createGroup,
		"GET /Groups/{id}":           getGroup,
		"PUT /Groups/{id}":           replaceGroup,
		"PATCH /Groups/{id}":         patchGroup,
		"DELETE /Groups/{id}":        deleteGroup,
		"GET /ServiceProviderConfig": describeService,
		"GET /ResourceTypes":         describeTypes,
		"GET /ResourceTypes/{id}":    describeTypes,
		"GET /Schemas":               describeSchemas,
		"GET /Schemas/{id}":          describeSchemas,
	} {
		routes.Handle(strings.Replace(route, " ", " "+PathPrefix+"{team}", 1), h.authenticated(serve))
	}
	routes.Handle(PathPrefix+"{team}/{rest...}", h.authenticated(unknownRoute))
	routes.Handle(PathPrefix+"{team}", h.authenticated(unknownRoute))
	// People paste the base URL with a final slash, and clients then add their own.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tidied := r.Clone(r.Context())
		tidied.URL.Path = strings.TrimSuffix(strings.ReplaceAll(r.URL.Path, "//", "/"), "/")
		tidied.URL.RawPath = ""
		routes.ServeHTTP(w, tidied)
	})
}

func unknownRoute(call) (reply, error) {
	return reply{}, &core.Error{Kind: core.NotFound, Message: "There is no such endpoint. Toolgate has /Users and /Groups."}
}

func (h handler) authenticated(serve func(call) (reply, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
		// Okta sends the header as it was typed, which may lack the scheme.
		words := append([]string{""}, strings.Fields(r.Header.Get("Authorization"))...)
		session, err := h.directories.Open(r.Context(), r.PathValue("team"), words[len(words)-1], h.baseURL(r))
		var answer reply
		if err == nil {
			answer, err = serve(call{r, session, h.baseURL(r) + PathPrefix + r.PathValue("team")})
		}
		if err != nil {
			answer = h.failure(err)
		}
		answer.send(w)
	}
}

func (r reply) send(w http.ResponseWriter) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if r.status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if r.location != "" {
		w.Header().Set("Location", r.location)
	}
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/scim+json; charset=utf-8")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) //nolint:errchkjson // only a client that has left can make it fail
}

// protocolError is a bad request, with the protocol's name for what is wrong.
type protocolError struct{ kind, detail string }

func (e protocolError) Error() string { return e.detail }

func invalid(kind, format string, args ...any) error {
	return protocolError{kind, fmt.Sprintf(format, args...)}
}

func (h handler) failure(err error) reply {
	status := http.StatusBadRequest
	problem, isProtocol := errors.AsType[protocolError](err)
	switch public := core.Public(err); {
	case isProtocol:
	case public == nil:
		h.log.Error("a SCIM request failed", "error", err)
		status = http.StatusInternalServerError
		problem.detail = "Toolgate failed. The cause is in its log."
	case public.Kind == core.Invalid:
		problem = protocolError{"invalidValue", public.Message}
	case errors.Is(err, directory.ErrTaken):
		status = http.StatusConflict
		problem = protocolError{"uniqueness", public.Message}
	default:
		status = int(public.Kind)
		problem.detail = public.Message
	}
	return reply{status: status, body: struct {
		Schemas []string `json:"schemas"`
		Status  string   `json:"status"`
		Kind    string   `json:"scimType,omitempty"`
		Detail  string   `json:"detail"`
	}{[]string{"urn:ietf:params:scim:api:messages:2.0:Error"}, fmt.Sprint(status), problem.kind, problem.detail}}
}

// readBody decodes a request. Attribute names match in any case, as the protocol demands.
func readBody[Body any](c call) (body Body, err error) {
	text, err := io.ReadAll(c.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return body, &core.Error{Kind: core.TooLarge, Message: fmt.Sprintf("The request is larger than %d MB.", maxBodyBytes>>20)}
	}
	if refusal := core.Public(err); refusal != nil {
		return body, refusal
	}
	if err == nil {
		err = json.Unmarshal(text, &body)
	}
	if err != nil {
		return body, invalid("invalidSyntax", "The body cannot be read: %.200v.", err)
	}
	return body, nil
}
