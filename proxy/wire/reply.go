package wire

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

var (
	resultKeys = exactly("tools", "tasks", "resultType", "requestState", "cacheScope")
	toolKeys   = exactly("name", "title", "description", "inputSchema", "outputSchema", "annotations")
)

// Reply is a message from a server: a response, a notification or a request.
type Reply struct {
	Raw      []byte
	Envelope Object
	ID       Value // nil when absent or null
	Method   string
	Result   Object
	Error    *Error
}

// ParseReply reads a server's message. The keys that Toolgate reads must be
// unambiguous; what lies below them is the server's own business.
func ParseReply(raw []byte) (*Reply, error) {
	r := &Reply{Raw: raw, Envelope: AsObject(raw)}
	if r.Envelope == nil {
		return nil, errors.New("it is not a JSON object")
	}
	if err := envelopeKeys.check(r.Envelope); err != nil {
		return nil, err
	}
	if r.Envelope.Has("id") {
		r.ID = r.Envelope.Get("id")
	}
	r.Method = r.Envelope.Text("method")
	r.Result = r.Envelope.Object("result")
	if failure := r.Envelope.Object("error"); failure != nil {
		code, _ := strconv.Atoi(string(failure.Get("code")))
		r.Error = &Error{Code: code, Message: failure.Text("message"), Data: failure.Get("data")}
	}
	if r.hasUnreadPart() {
		return nil, fmt.Errorf("an object has more than the limit of %d keys", MaxWidth)
	}
	isResponse := r.Envelope.Get("result") != nil || r.Error != nil
	if isResponse == (r.Method != "") || r.Envelope.Text("jsonrpc") != "2.0" {
		return nil, errors.New("it is not a JSON-RPC message")
	}
	if err := resultKeys.check(r.Result); err != nil {
		return nil, err
	}
	return r, nil
}

// hasUnreadPart reports whether a part is too wide to split, and so would pass unfiltered and unmasked.
func (r *Reply) hasUnreadPart() bool {
	isObject := func(name string) bool { return r.Envelope.Get(name).Kind() == '{' }
	return (r.Result == nil && isObject("result")) || (r.Error == nil && isObject("error")) ||
		(IsCrowded(r.Envelope.Get("params")) && isObject("params") && r.Params() == nil)
}

// ParseReplies reads one message, or a batch as 2025-03-26 lets servers send.
func ParseReplies(raw []byte) ([]*Reply, error) {
	parts := FirstElements(raw, MaxWidth+1)
	if len(parts) > MaxWidth {
		return nil, fmt.Errorf("a batch has more than the limit of %d messages", MaxWidth)
	}
	if len(parts) == 0 {
		parts = []Value{raw}
	}
	replies := make([]*Reply, len(parts))
	for i, part := range parts {
		var err error
		if replies[i], err = ParseReply(part); err != nil {
			return nil, err
		}
	}
	return replies, nil
}

// IsResponse reports whether the message answers a request.
func (r *Reply) IsResponse() bool { return r.Method == "" }

// Answers reports whether the message is the response to the request id.
func (r *Reply) Answers(id Value) bool {
	return r.IsResponse() && id != nil && r.ID != nil && (bytes.Equal(r.ID, id) || IDKey(r.ID) == IDKey(id))
}

// Params returns the params of a notification or a request.
func (r *Reply) Params() Object { return r.Envelope.Object("params") }

// NeedsInput reports whether the result asks the client to send the request again.
func (r *Reply) NeedsInput() bool { return r.Result.Text("resultType") == "input_required" }

// CreatedTask returns the id of the task that the result hands out, or "".
func (r *Reply) CreatedTask() string {
	if r.Result.Text("resultType") == "task" && r.Result.Has("taskId") {
		return r.Result.Text("taskId")
	}
	return r.Result.Object("task").Text("taskId")
}

// WithResult returns the message with another result.
func (r *Reply) WithResult(result Object) []byte {
	return r.Envelope.With("result", result.JSON()).JSON()
}

// IDKey returns one text for all spellings of an id. Numbers go through float64
// because JavaScript servers echo them that way.
func IDKey(id Value) string {
	if text, ok := AsString(id); ok {
		return `"` + text + `"`
	}
	if number, err := strconv.ParseFloat(string(id), 64); err == nil {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return string(id)
}

// ToolName returns a listed tool's name, if its definition reads only one way.
func ToolName(definition Value) (string, error) {
	if IsCrowded(definition) {
		return "", fmt.Errorf("its definition has more than the limit of %d values", MaxWidth)
	}
	object := AsObject(definition)
	if object == nil || !definition.IsValid() {
		return "", errors.New("its definition is not a strict JSON object")
	}
	if err := toolKeys.check(object); err != nil {
		return "", err
	}
	name := object.Text("name")
	if name == "" || len(name) > 512 || bytes.IndexByte([]byte(name), 0) >= 0 {
		return "", errors.New("its name is empty, contains a NUL or is longer than 512 bytes")
	}
	return name, nil
}
