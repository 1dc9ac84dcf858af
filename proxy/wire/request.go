package wire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxIDBytes keeps ids, which are echoed and recorded, to a sane size.
const maxIDBytes = 1024

var (
	envelopeKeys = exactly("jsonrpc", "id", "method", "params", "result", "error")
	paramKeys    = exactly("_meta", "name", "arguments", "uri", "requestState", "inputResponses",
		"taskId", "task", "notifications", "requestId", "ref")
	metaOnly   = exactly("_meta")
	metaKeys   = exactly(MetaRevision, MetaCapabilities, MetaClient, MetaProgress)
	listenKeys = exactly("toolsListChanged", "resourceSubscriptions", "taskIds")
)

// Request is a message from a client: a request, a notification, or the
// response to something that a server asked.
type Request struct {
	Raw      []byte
	Envelope Object
	ID       Value  // nil for a notification
	Method   string // "" for a response
	Known    bool   // the method is one that the specification defines
	Params   Object
	Meta     Object

	Name      string   // the tool or prompt, the resource's URI, or the task's id
	Arguments Value    // an object, or nil
	Resources []string // the URIs that a subscriptions/listen asks about
	Tasks     []string // the ids of the tasks that the request touches
}

// ParseRequest reads one message strictly: whatever two parsers could read
// differently is refused. Beside a refusal, the Request holds what could be
// made out, for the reply and the record only.
func ParseRequest(raw []byte, maxDepth int) (*Request, *Error) {
	r := &Request{Raw: raw, Envelope: AsObject(raw)}
	r.Method = r.Envelope.Text("method")
	r.Params = r.Envelope.Object("params")
	r.Name = r.Params.Text(subjectKey(r.Method))
	if id := r.Envelope.Get("id"); (id.Kind() == '"' || id.Kind() == '0') && len(id) <= maxIDBytes && id.IsValid() {
		r.ID = id
	}
	if err := CheckJSON(raw, maxDepth); err != nil {
		return r, &Error{Code: CodeParse, Message: "The message is not strict JSON: " + err.Error() + "."}
	}
	if err := r.readEnvelope(); err != nil {
		return r, &Error{Code: CodeInvalidRequest, Message: "The message is refused: " + err.Error() + "."}
	}
	// Toolgate cannot pass these on unjudged, so it has to give the server's answer itself.
	if (r.Method == Subscribe || r.Method == TaskResult) && IsModern(r.Params.Object("_meta").Text(MetaRevision)) {
		return r, &Error{Code: CodeMethodNotFound, Message: r.Method + " was removed in MCP " + RevisionModern + "."}
	}
	if err := r.readParams(); err != nil {
		return r, &Error{Code: CodeInvalidParams, Message: "The params are refused: " + err.Error() + "."}
	}
	return r, nil
}

// CheckJSON accepts exactly one JSON value in valid UTF-8, with no key twice in an
// object, no more than MaxWidth keys in one, and no more than maxDepth levels.
func CheckJSON(raw []byte, maxDepth int) error {
	mayBeDeep := bytes.Count(raw, []byte("{"))+bytes.Count(raw, []byte("[")) > maxDepth
	if !mayBeDeep && !IsCrowded(raw) && Value(raw).IsValid() {
		return nil
	}
	if len(bytes.TrimSpace(raw)) == 0 {
		return errors.New("it is empty")
	}
	d := jsontext.NewDecoder(bytes.NewBuffer(raw))
	for {
		_, err := d.ReadToken()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			if errors.Is(err, jsontext.ErrDuplicateName) {
				return fmt.Errorf("the key %.80q is given twice", syntax.JSONPointer.LastToken())
			}
			return fmt.Errorf("%w at byte %d", syntax.Err, syntax.ByteOffset)
		}
		kind, tokens := d.StackIndex(d.StackDepth())
		switch {
		case err != nil:
			return err
		case kind == '{' && tokens > 2*MaxWidth:
			return fmt.Errorf("an object has more than the limit of %d keys", MaxWidth)
		case d.StackDepth() > maxDepth:
			return fmt.Errorf("it nests deeper than the limit of %d levels", maxDepth)
		case d.StackDepth() > 0:
		case len(bytes.Trim(raw[d.InputOffset():], " \t\r\n")) > 0:
			return errors.New("text follows the JSON value")
		default:
			return nil
		}
	}
}

func (r *Request) readEnvelope() error {
	if Value(r.Raw).Kind() == '[' {
		return errors.New("batches are not accepted; send one message in each request")
	}
	if r.Envelope == nil {
		return errors.New("it is not a JSON object")
	}
	if err := envelopeKeys.check(r.Envelope); err != nil {
		return err
	}
	if r.Envelope.Text("jsonrpc") != "2.0" {
		return errors.New(`"jsonrpc" must be "2.0"`)
	}
	result := r.Envelope.Get("result") != nil
	failure := r.Envelope.Get("error") != nil
	if r.Envelope.Get("method") == nil {
		if result == failure || r.Envelope.Get("params") != nil || (result && r.ID == nil) {
			return errors.New("it is neither a request nor a response")
		}
		return nil
	}
	exact, known := knownMethods.meant(r.Method)
	notification := strings.HasPrefix(r.Method, notificationPath)
	switch {
	case r.Method == "":
		return errors.New(`"method" must be a string that is not empty`)
	case result || failure:
		return errors.New("it is both a request and a response")
	case known && exact != r.Method:
		return fmt.Errorf("the method %.80q could be read as %q", r.Method, exact)
	case r.ID == nil && r.Envelope.Get("id") != nil:
		return fmt.Errorf(`"id" must be a string or a number of at most %d bytes`, maxIDBytes)
	case known && r.ID == nil && !notification:
		return fmt.Errorf("%s needs an id", r.Method)
	case known && r.ID != nil && notification:
		return fmt.Errorf("%s is a notification and takes no id", r.Method)
	}
	r.Known = known
	return nil
}

func (r *Request) readParams() error {
	keys := metaOnly
	if r.Known {
		keys = paramKeys
	}
	if r.Known && r.Params == nil && r.Envelope.Has("params") {
		return errors.New(`"params" must be an object`)
	}
	if err := keys.check(r.Params); err != nil {
		return err
	}
	r.Meta = r.Params.Object("_meta")
	if r.Meta == nil && r.Params.Has("_meta") {
		return errors.New(`"_meta" must be an object`)
	}
	if err := metaKeys.check(r.Meta); err != nil {
		return err
	}
	if key := subjectKey(r.Method); key != "" && (r.Name == "" || strings.Contains(r.Name, "\x00")) {
		return fmt.Errorf("%q must be a string that is not empty and contains no NUL", key)
	}
	switch r.Method {
	case CallTool, GetPrompt:
		if r.Params.Has("arguments") {
			if r.Params.Get("arguments").Kind() != '{' {
				return errors.New(`"arguments" must be an object`)
			}
			r.Arguments = r.Params.Get("arguments")
		}
	case GetTask, TaskResult, UpdateTask, CancelTask:
		r.Tasks = []string{r.Name}
	case Listen:
		return r.readFilter()
	case Complete:
		return paramKeys.check(r.Params.Object("ref"))
	}
	return nil
}

func (r *Request) readFilter() (err error) {
	filter := r.Params.Object("notifications")
	if filter == nil && r.Params.Has("notifications") {
		return errors.New(`"notifications" must be an object`)
	}
	if err := listenKeys.check(filter); err != nil {
		return err
	}
	if r.Resources, err = stringList(filter, "resourceSubscriptions"); err != nil {
		return err
	}
	r.Tasks, err = stringList(filter, "taskIds")
	return err
}

func stringList(object Object, name string) ([]string, error) {
	if !object.Has(name) {
		return nil, nil
	}
	elements := FirstElements(object.Get(name), MaxWidth)
	texts := make([]string, 0, len(elements))
	for _, element := range elements {
		if text, ok := AsString(element); ok && !strings.Contains(text, "\x00") {
			texts = append(texts, text)
		}
	}
	if elements == nil || len(texts) < len(elements) {
		return nil, fmt.Errorf("%q must be a list of strings", name)
	}
	return texts, nil
}

// subjectKey names the member of params that says what a method acts on.
func subjectKey(method string) string {
	switch method {
	case CallTool, GetPrompt:
		return "name"
	case ReadResource, Subscribe:
		return "uri"
	case GetTask, TaskResult, UpdateTask, CancelTask:
		return "taskId"
	}
	return ""
}

// IsResponse reports whether the message answers a server's request.
func (r *Request) IsResponse() bool { return r.Envelope.Get("method") == nil }

// WantsReply reports whether the message is a request, which must be answered.
func (r *Request) WantsReply() bool { return r.ID != nil && !r.IsResponse() }

// Continues reports whether the request claims to carry on an earlier one
// that was answered with input_required.
func (r *Request) Continues() bool {
	return r.Params.Has("requestState") || r.Params.Has("inputResponses")
}

// WantsToolChanges reports whether a subscriptions/listen asks to hear of
// changes to the tool list.
func (r *Request) WantsToolChanges() bool {
	return r.Method == Listen && r.Params.Object("notifications").True("toolsListChanged")
}

// ClientName returns the name and version that the client states, if it does.
func (r *Request) ClientName() string {
	info := r.Meta.Object(MetaClient)
	if r.Method == Initialize {
		info = r.Params.Object("clientInfo")
	}
	if info == nil {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%.60s %.20s", info.Text("name"), info.Text("version")))
}
