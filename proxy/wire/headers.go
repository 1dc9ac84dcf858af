package wire

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Headers of the Streamable HTTP transport, in net/http's spelling.
const (
	HeaderSession     = "Mcp-Session-Id"
	HeaderRevision    = "Mcp-Protocol-Version"
	HeaderMethod      = "Mcp-Method"
	HeaderName        = "Mcp-Name"
	HeaderParamPrefix = "Mcp-Param-"
	HeaderLastEvent   = "Last-Event-Id"
)

const (
	base64Open  = "=?base64?"
	base64Close = "?="
)

// MirroredParam is an argument that a tool's schema asks to see in a header too.
type MirroredParam struct {
	Header string
	Path   []string
}

// MirroredParams finds the x-mcp-header annotations of an input schema.
func MirroredParams(schema Value) []MirroredParam {
	if !strings.Contains(string(schema), "x-mcp-header") {
		return nil
	}
	return mirroredBelow(AsObject(schema), nil)
}

func mirroredBelow(schema Object, path []string) (params []MirroredParam) {
	const maxNesting = 16
	if len(path) > maxNesting {
		return nil
	}
	for _, property := range schema.Object("properties") {
		inner := AsObject(property.Value)
		here := slices.Concat(path, []string{property.Name})
		if name := inner.Text("x-mcp-header"); httpguts.ValidHeaderFieldName(name) {
			params = append(params, MirroredParam{Header: http.CanonicalHeaderKey(HeaderParamPrefix + name), Path: here})
		}
		params = append(params, mirroredBelow(inner, here)...)
	}
	return params
}

// text returns the argument as a header spells it, if it is there and primitive.
func (p MirroredParam) text(arguments Value) (text string, isNumber, present bool) {
	value := arguments
	for _, name := range p.Path {
		value = AsObject(value).Get(name)
	}
	switch value.Kind() {
	case '"':
		text, present = AsString(value)
		return text, false, present
	case 't', 'f':
		return string(value), false, true
	case '0':
		return plainNumber(string(value)), true, true
	}
	return "", false, false
}

// plainNumber spells 42.0 and 4.2e1 as 42, and leaves long integers exact.
func plainNumber(text string) string {
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}

func encodeHeader(text string) string {
	unsafe := strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
	looksEncoded := strings.HasPrefix(text, base64Open) && strings.HasSuffix(text, base64Close)
	if unsafe || looksEncoded || text != strings.TrimSpace(text) {
		return base64Open + base64.StdEncoding.EncodeToString([]byte(text)) + base64Close
	}
	return text
}

func decodeHeader(value string) (string, bool) {
	inner, opened := strings.CutPrefix(value, base64Open)
	inner, closed := strings.CutSuffix(inner, base64Close)
	if !opened || !closed {
		return value, !strings.ContainsFunc(value, func(r rune) bool { return (r < ' ' && r != '\t') || r > '~' })
	}
	text, err := base64.StdEncoding.Strict().DecodeString(inner)
	return string(text), err == nil
}

// Mirror sets the headers that a modern request must carry.
func Mirror(header http.Header, method string, params Object, mirrored []MirroredParam) {
	header.Set(HeaderRevision, params.Object("_meta").Text(MetaRevision))
	header.Set(HeaderMethod, method)
	if key := subjectKey(method); key != "" {
		header.Set(HeaderName, encodeHeader(params.Text(key)))
	}
	for _, param := range mirrored {
		if text, _, present := param.text(params.Get("arguments")); present {
			header.Set(param.Header, encodeHeader(text))
		}
	}
}

// Modern reports whether the request was made under a modern revision.
func (r *Request) Modern(header http.Header) bool {
	if r.Meta.Has(MetaRevision) {
		return IsModern(r.Meta.Text(MetaRevision))
	}
	return r.Method != Initialize && IsModern(header.Get(HeaderRevision))
}

// CheckHeaders refuses a request whose headers say something other than its
// body, since whatever stands behind Toolgate may trust either.
func (r *Request) CheckHeaders(header http.Header) *Error {
	required := r.WantsReply() && r.Modern(header)
	if required && (r.Meta.Text(MetaRevision) == "" || r.Meta.Object(MetaCapabilities) == nil) {
		return &Error{Code: CodeInvalidParams,
			Message: fmt.Sprintf("params._meta must contain %s and %s.", MetaRevision, MetaCapabilities)}
	}
	if len(header[HeaderRevision]) > 1 {
		return mismatch(HeaderRevision, "is given twice")
	}
	if r.Meta.Has(MetaRevision) {
		if err := compare(header, HeaderRevision, r.Meta.Text(MetaRevision), required, nil); err != nil {
			return err
		}
	}
	if err := compare(header, HeaderMethod, r.Method, required, nil); err != nil {
		return err
	}
	if subjectKey(r.Method) == "" {
		return nil
	}
	required = required && (r.Method == CallTool || r.Method == GetPrompt || r.Method == ReadResource)
	return compare(header, HeaderName, r.Name, required, decodeHeader)
}

// CheckParamHeaders does the same for the arguments that a tool mirrors.
func (r *Request) CheckParamHeaders(header http.Header, mirrored []MirroredParam) *Error {
	for _, param := range mirrored {
		text, isNumber, present := param.text(r.Arguments)
		if !present && len(header[param.Header]) > 0 {
			return mismatch(param.Header, "has no matching argument in the body")
		}
		decode := func(value string) (string, bool) {
			decoded, ok := decodeHeader(value)
			if isNumber {
				decoded = plainNumber(decoded)
			}
			return decoded, ok
		}
		if err := compare(header, param.Header, text, present && r.Modern(header), decode); err != nil {
			return err
		}
	}
	return nil
}

func compare(header http.Header, name, body string, required bool, decode func(string) (string, bool)) *Error {
	values := header[name]
	switch {
	case len(values) == 0 && required:
		return mismatch(name, "is missing")
	case len(values) == 0:
		return nil
	case len(values) > 1:
		return mismatch(name, "is given twice")
	}
	value := values[0]
	ok := true
	if decode != nil {
		value, ok = decode(value)
	}
	if !ok {
		return mismatch(name, "is not validly encoded")
	}
	if value != body {
		return mismatch(name, fmt.Sprintf("says %.80q but the body says %.80q", value, body))
	}
	return nil
}

func mismatch(name, problem string) *Error {
	return &Error{Code: CodeHeaderMismatch, Message: fmt.Sprintf("Header mismatch: %s %s.", name, problem)}
}
