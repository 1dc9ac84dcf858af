package tools

import (
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy/inputschema"
	"toolgate/web/internal/core"
)

// ArgumentsError is returned for arguments that do not fit a tool's input schema.
type ArgumentsError struct {
	Violations []inputschema.Violation
}

// CheckArguments returns an *ArgumentsError unless the arguments fit the tool's input schema.
func CheckArguments(tool models.Tool, arguments []byte) error {
	if found := inputschema.Parse(tool.Parsed().InputSchema).Check(arguments); len(found) > 0 {
		return &ArgumentsError{Violations: found}
	}
	return nil
}

func (e *ArgumentsError) Error() string {
	const mostShown = 10
	var sentences []string
	for _, violation := range e.Violations[:min(len(e.Violations), mostShown)] {
		sentences = append(sentences, violation.String())
	}
	return "The arguments do not fit the tool's schema, so no call was made. " + strings.Join(sentences, " ")
}

// Unwrap returns the error as the user is told it.
func (e *ArgumentsError) Unwrap() error {
	return &core.Error{Kind: core.Invalid, Field: "arguments", Message: e.Error()}
}
