package connector

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"

	"toolgate/proxy/wire"
)

// maxMessageBytes bounds a message in either direction.
const maxMessageBytes = 64 << 20

// readMessage returns a request's JSON-RPC message, or nil after answering that it has none.
//
// Unless roots are allowed, it takes that capability out: servers such as server-filesystem
// let a client's roots replace the folders on their command line.
func readMessage(w http.ResponseWriter, r *http.Request, allowRoots bool) (body []byte) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessageBytes))
	if err != nil || wire.AsObject(body) == nil || !wire.Value(body).IsValid() {
		refuse(w, http.StatusBadRequest, nil, "The request is not one JSON-RPC message.")
		return nil
	}
	if !allowRoots {
		body = without(without(body, "params", "capabilities", "roots"), "params", "_meta", wire.MetaCapabilities, "roots")
	}
	return body
}

// without takes the member at a path out, in any case, since some parsers ignore that.
// A value that has no such member keeps its bytes.
func without(value wire.Value, path ...string) wire.Value {
	object := wire.AsObject(value)
	changed := false
	for i, member := range slices.Backward(object) {
		switch {
		case !strings.EqualFold(member.Name, path[0]):
		case len(path) == 1:
			object = slices.Delete(object, i, i+1)
			changed = true
		default:
			object[i].Value = without(member.Value, path[1:]...)
			changed = changed || !bytes.Equal(object[i].Value, member.Value)
		}
	}
	if !changed {
		return value
	}
	return object.JSON()
}

func answer(w http.ResponseWriter, status int, message []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(message) // Toolgate may have left
}

func refuse(w http.ResponseWriter, status int, id wire.Value, why string) {
	answer(w, status, wire.NewError(id, &wire.Error{Code: wire.CodeInvalidRequest, Message: why}))
}

// sendEvents writes to an event stream, which it opens if need be.
func sendEvents(w http.ResponseWriter, events ...wire.Event) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		_, _ = w.Write(event.Append(nil)) // a failure ends the request's context
	}
	_ = http.NewResponseController(w).Flush()
}

func isStreaming(w http.ResponseWriter) bool {
	return w.Header().Get("Content-Type") == "text/event-stream"
}
