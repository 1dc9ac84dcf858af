package api

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/web/internal/core"
)

// NoRoute tells a mistyped path from a thing that is gone.
const NoRoute = "There is nothing here: the API has no such route. " + Prefix + "/openapi.json lists them."

// explainJSON never repeats a value, which may be a secret.
func explainJSON(err error) *core.Error {
	malformed := func(field, format string, args ...any) *core.Error {
		return &core.Error{Kind: core.Malformed, Field: field, Message: fmt.Sprintf(format, args...)}
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return malformed("", "The body is not valid JSON: %v at byte %d.", syntax.Err, syntax.ByteOffset)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semantic.JSONPointer == "" {
		return malformed("", "The body must be a JSON object.")
	}
	field := fmt.Sprintf("%.60s", semantic.JSONPointer[1:])
	if errors.Is(err, json.ErrUnknownName) {
		return malformed(field, "The field %.60q is unknown. %s/openapi.json lists the fields.", semantic.JSONPointer.LastToken(), Prefix)
	}
	return malformed(field, "The field %q has the wrong type. It must be %s.", field, jsonType(semantic.GoType))
}

func jsonType(wanted reflect.Type) string {
	if wanted != nil {
		switch wanted.Kind() {
		case reflect.String:
			return "a string"
		case reflect.Bool:
			return "true or false"
		case reflect.Int, reflect.Int64:
			return "a whole number"
		case reflect.Slice:
			return "an array"
		case reflect.Map, reflect.Struct:
			return "an object"
		default:
		}
	}
	return "as " + Prefix + "/openapi.json describes it"
}
