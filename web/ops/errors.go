package ops

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/policy"
)

// Kind sorts the errors that a user can mend. Its value is the HTTP status.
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
var ErrSlowBody = &Error{Kind: http.StatusRequestTimeout, Message: proxy.SlowBody}

// Public gives what the user may be told of err, or nil if it is a fault of ours.
func Public(err error) *Error {
	if public, ok := errors.AsType[*Error](err); ok {
		return public
	}
	if errors.Is(err, models.ErrNotFound) {
		return &Error{Kind: NotFound, Message: "There is nothing here. It may have been deleted, or belong to another team."}
	}
	return nil
}

// ifMissing puts another error, or nil, in the place of models.ErrNotFound.
func ifMissing(err, instead error) error {
	if errors.Is(err, models.ErrNotFound) {
		return instead
	}
	return err
}

// Invalidf says what is wrong with one input.
func Invalidf(field, format string, args ...any) error {
	return &Error{Kind: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// anyOf lists two or more choices as a sentence would.
func anyOf[Choice ~string](choices []Choice) string {
	last := len(choices) - 1
	return withCommas(choices[:last]) + " or " + string(choices[last])
}

func withCommas[Word ~string](words []Word) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}

// cleanLine trims a one-line input and checks its length. what starts a sentence.
func cleanLine(field, what, text string, maxRunes int) (string, error) {
	text = strings.TrimSpace(text)
	switch {
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "", Invalidf(field, "%s must be one line of plain text.", what)
	case utf8.RuneCountInString(text) > maxRunes:
		return "", Invalidf(field, "%s can have at most %d characters.", what, maxRunes)
	}
	return text, nil
}

// cleanName is cleanLine for the field "name", which must be given.
func cleanName(what, text string) (string, error) {
	name, err := cleanLine("name", what, text, 80)
	if err == nil && name == "" {
		err = Invalidf("name", "%s is missing.", what)
	}
	return name, err
}
