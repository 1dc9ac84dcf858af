package proxy

import (
	"context"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"toolgate/proxy/wire"
)

// SlowBody is what a client is told whose request did not arrive whole.
const SlowBody = "The request's body broke off, or came more slowly than the operator's --send-timeout allows."

// readMessage reads and parses the body. What it refuses, it records.
func (v *visit) readMessage(ctx context.Context, r *http.Request) error {
	body, refused := v.readBody(r)
	if refused == nil {
		var failure *wire.Error
		v.request, failure = wire.ParseRequest(body, v.proxy.Limits.JSONDepth)
		if failure == nil {
			failure = v.request.CheckHeaders(r.Header)
		}
		if failure == nil {
			return nil
		}
		refused = (&refusal{http.StatusBadRequest, failure})
		if failure.Code == wire.CodeMethodNotFound {
			refused.status = http.StatusNotFound
		}
	}
	if err := v.recordRefusal(ctx, RuleMalformed, refused.failure.Message, v.request.Raw); err != nil {
		return err
	}
	return refused
}

func (v *visit) readBody(r *http.Request) ([]byte, *refusal) {
	refused := func(status int, format string, args ...any) ([]byte, *refusal) {
		return nil, &refusal{status, &wire.Error{Code: wire.CodeInvalidRequest, Message: fmt.Sprintf(format, args...)}}
	}
	if !isUTF8JSON(r.Header.Values("Content-Type")) {
		return refused(http.StatusUnsupportedMediaType, "The Content-Type must be application/json, in UTF-8.")
	}
	if encoding := strings.Join(r.Header.Values("Content-Encoding"), ","); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return refused(
			http.StatusUnsupportedMediaType,
			"The content encoding %.40q is not accepted. Send the message uncompressed.",
			encoding,
		)
	}
	limit := int64(v.proxy.Limits.RequestBytes)
	var body []byte
	var err error
	if r.ContentLength <= limit {
		body, err = wire.ReadUpTo(r.Body, r.ContentLength, limit+1)
	}
	if r.ContentLength > limit || int64(len(body)) > limit {
		return refused(http.StatusRequestEntityTooLarge, "The request is larger than the limit of %d bytes.", limit)
	}
	if err != nil {
		return refused(http.StatusRequestTimeout, "%s", SlowBody)
	}
	return body, nil
}

func isUTF8JSON(contentTypes []string) bool {
	if len(contentTypes) != 1 {
		return false
	}
	if contentTypes[0] == "application/json" {
		return true
	}
	mediaType, params, err := mime.ParseMediaType(contentTypes[0])
	charset := strings.ToLower(params["charset"])
	return err == nil && mediaType == "application/json" && (charset == "" || charset == "utf-8" || charset == "utf8")
}
