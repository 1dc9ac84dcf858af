package web

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"toolgate/web/api"
	"toolgate/web/internal/core"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	// A form encodes a byte of a policy with up to three, and may carry two copies.
	formOverhead = 6
	minBodyBytes = 1 << 20
)

func securityHeaders(secure bool) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			header := c.Response().Header()
			header.Set("Content-Security-Policy", contentPolicy)
			header.Set("X-Content-Type-Options", "nosniff")
			header.Set("Referrer-Policy", "same-origin")
			header.Set("Cache-Control", "no-store")
			if secure {
				header.Set("Strict-Transport-Security", "max-age=31536000")
			}
			return next(c)
		}
	}
}

func (s *Site) recoverPanic() echo.MiddlewareFunc {
	return middleware.RecoverWithConfig(middleware.RecoverConfig{DisableStackAll: true,
		LogErrorFunc: func(c echo.Context, err error, stack []byte) error {
			s.log.Error("a handler panicked", "route", c.Path(), "error", err, "stack", string(stack))
			return err
		}})
}

// validateRequest refuses what no handler should have to think about.
func (s *Site) validateRequest(crossOrigin *http.CrossOriginProtection) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if err := s.checkRequest(c.Request(), crossOrigin); err != nil {
				return err
			}
			if err := s.checkBody(c); err != nil {
				return err
			}
			return next(c)
		}
	}
}

func (s *Site) checkRequest(r *http.Request, crossOrigin *http.CrossOriginProtection) error {
	switch {
	case s.hosts.ForeignHost(r):
		return &core.Error{
			Kind:    core.Forbidden,
			Message: "This Toolgate answers only as localhost. To serve it under another name, start it with --public-url.",
		}
	case crossOrigin.Check(r) != nil:
		return &core.Error{Kind: core.Forbidden, Message: "This request came from another site, so it was rejected."}
	case !isText(r.URL.Path) || !allText(r.URL.Query()):
		return errNotText
	}
	return nil
}

// configBodyBytes bounds all of a team's files together.
const configBodyBytes = 8 << 20

func largestBody(policyBytes int) int64 { return int64(max(formOverhead*policyBytes, configBodyBytes)) }

// checkBody limits the size of a body, and parses it if it is a form.
func (s *Site) checkBody(c echo.Context) error {
	r := c.Request()
	limit := int64(max(formOverhead*s.settings.PolicyBytes, minBodyBytes))
	if r.URL.Path == api.ConfigPath {
		limit = largestBody(s.settings.PolicyBytes)
	}
	if r.ContentLength > limit {
		return &http.MaxBytesError{Limit: limit}
	}
	if r.ContentLength != 0 {
		r.Body = http.MaxBytesReader(c.Response(), r.Body, limit)
	}
	if r.Method != http.MethodPost || isAPI(r) {
		return nil
	}
	err := r.ParseForm()
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return core.ErrSlowBody
	}
	if refusal := core.Public(err); refusal != nil {
		return refusal
	}
	if err != nil {
		return tooLargeOr(err, &core.Error{Kind: core.Malformed, Message: "The form could not be read."})
	}
	if !allText(r.PostForm) {
		return errNotText
	}
	return nil
}

var errNotText = &core.Error{Kind: core.Malformed, Message: "The request contains a NUL character or is not valid UTF-8."}

func isAPI(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, api.Prefix) }

// isText reports whether both databases can store and compare a value.
func isText(value string) bool { return utf8.ValidString(value) && !strings.Contains(value, "\x00") }

func allText(values url.Values) bool {
	for _, list := range values {
		for _, value := range list {
			if !isText(value) {
				return false
			}
		}
	}
	return true
}
