package core

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

// Kind classifies the errors that a user can fix. Its value is the HTTP status.
type Kind int

// The kinds.
const (
	Malformed    Kind = http.StatusBadRequest
	Unauthorized Kind = http.StatusUnauthorized
	OverPlan     Kind = http.StatusPaymentRequired
	Forbidden    Kind = http.StatusForbidden
	NotFound     Kind = http.StatusNotFound
	Conflict     Kind = http.StatusConflict
	TooLarge     Kind = http.StatusRequestEntityTooLarge
	Invalid      Kind = http.StatusUnprocessableEntity
	Throttled    Kind = http.StatusTooManyRequests
	Unavailable  Kind = http.StatusServiceUnavailable
)

// Error is a failure whose message is meant for the user.
type Error struct {
	Kind    Kind
	Message string
	// Field names the input at fault, as forms and the API call it.
	Field    string
	Problems policy.Problems
}

func (e *Error) Error() string { return e.Message }

// ErrSlowBody is for a form or an API request that did not arrive in time.
var ErrSlowBody = &Error{Kind: http.StatusRequestTimeout, Message: wire.SlowBody}

// Public returns what the user may be told of err, or nil if it is an internal error.
func Public(err error) *Error {
	if public, ok := errors.AsType[*Error](err); ok {
		return public
	}
	if full, ok := errors.AsType[*models.ToolLimitError](err); ok {
		return &Error{Kind: Invalid, Message: full.Error()}
	}
	if full, ok := errors.AsType[*models.PolicyLimitError](err); ok {
		return &Error{Kind: Invalid, Message: full.Error()}
	}
	if errors.Is(err, models.ErrNotFound) {
		return &Error{Kind: NotFound, Message: "There is nothing here. It may have been deleted, or belong to another team."}
	}
	return nil
}

// IfMissing puts another error, or nil, in the place of models.ErrNotFound.
func IfMissing(err, instead error) error {
	if errors.Is(err, models.ErrNotFound) {
		return instead
	}
	return err
}

// Invalidf says what is wrong with one input.
func Invalidf(field, format string, args ...any) error {
	return &Error{Kind: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// AnyOf lists two or more choices as a sentence would.
func AnyOf[Choice ~string](choices []Choice) string {
	last := len(choices) - 1
	return WithCommas(choices[:last]) + " or " + string(choices[last])
}

// WithCommas joins words with commas.
func WithCommas[Word ~string](words []Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}
