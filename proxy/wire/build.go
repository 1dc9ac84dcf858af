package wire

import "strconv"

// Error is a JSON-RPC error.
type Error struct {
	Code    int
	Message string
	Data    Value
}

func (e *Error) Error() string { return e.Message }

// Int encodes a whole number.
func Int(n int64) Value { return strconv.AppendInt(nil, n, 10) }

// Bool encodes true or false.
func Bool(b bool) Value { return strconv.AppendBool(nil, b) }

// Fields starts an object with one member; With adds more.
func Fields(name string, value Value) Object { return Object{{name, value}} }

func envelope(id Value) Object {
	object := Fields("jsonrpc", Value(`"2.0"`))
	if id != nil {
		object = object.With("id", id)
	}
	return object
}

// NewRequest builds a request, or a notification when id is nil.
func NewRequest(id Value, method string, params Object) []byte {
	object := envelope(id).With("method", String(method))
	if params != nil {
		return object.enclosing("params", params).Join()
	}
	return object.JSON()
}

// NewResult builds a successful response.
func NewResult(id Value, result Object) []byte { return ResultPieces(id, result).Join() }

// ResultPieces is NewResult without a copy of the result's large members.
func ResultPieces(id Value, result Object) Pieces { return envelope(id).enclosing("result", result) }

// NewError builds an error response. MCP leaves the id out when it is unknown.
func NewError(id Value, failure *Error) []byte {
	body := Fields("code", Int(int64(failure.Code))).With("message", String(failure.Message))
	if failure.Data != nil {
		body = body.With("data", failure.Data)
	}
	return envelope(id).With("error", body.JSON()).JSON()
}

// ToolError builds the result of a tool call that failed, with text for the model.
func ToolError(text string) Object {
	block := Fields("type", String("text")).With("text", String(text))
	return Fields("content", Array(block.JSON())).With("isError", Bool(true))
}

// Completed marks a result as final, as modern revisions require.
func Completed(result Object) Object {
	if result.Has("resultType") {
		return result
	}
	return result.With("resultType", String("complete"))
}
