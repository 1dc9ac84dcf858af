package proxy

import (
	"context"
	"errors"
	"mime"
	"net/http"
	"strings"

	"toolgate/models"
	"toolgate/proxy/budget"
	"toolgate/proxy/wire"
)

// SlowBody is what a client is told whose request did not arrive whole.
const SlowBody = wire.SlowBody

// accept checks all that relay and hub check alike: origin, token, body,
// headers, session, and the team's room for one more request.
func accept(ctx context.Context, r *request, hr *http.Request) error {
	if r.proxy.Site.ForeignHost(hr) || r.proxy.Site.ForeignOrigin(hr) {
		return refuse(http.StatusForbidden, wire.CodeInvalidRequest, "The request's Origin or Host is not this Toolgate's.")
	}
	if err := authenticate(ctx, r, hr); err != nil {
		return err
	}
	r.client = models.Storable(hr.UserAgent(), 100)
	switch hr.Method {
	case http.MethodPost:
		if refused := readMessage(r, hr); refused != nil {
			if err := r.recordRefusal(ctx, refused.rule(), refused.failure.Message, r.message.Raw); err != nil {
				return err
			}
			return refused
		}
	case http.MethodGet, http.MethodDelete:
	default:
		return methodNotAllowed()
	}
	if r.message.Method != "" {
		r.startTrace()
	}
	r.modern = r.message.Modern(hr.Header)
	if err := openSession(ctx, r); err != nil {
		return err
	}
	if hr.Method == http.MethodGet && !r.modern && r.session.ID == "" && hr.Header.Get(wire.HeaderRevision) == "" {
		// Every handshake here starts a session, so this is a client that waits for the old transport's endpoint event.
		return refuse(http.StatusMethodNotAllowed, wire.CodeInvalidRequest, "This URL speaks Streamable HTTP, not the old SSE transport. "+
			`In your client, change the server's type from "sse" to "http" and keep the URL.`)
	}
	statedClient := r.message.ClientName()
	if statedClient != "" {
		r.client = statedClient
	}
	updateLastSeen(r, statedClient)
	return countRequest(ctx, r, r.isLongLived(hr.Method))
}

// readMessage reads and parses the body into r.message.
func readMessage(r *request, hr *http.Request) *refusal {
	body, refused := r.readBody(hr)
	if refused != nil {
		return refused
	}
	var failure *wire.Error
	r.inTurn(len(body), func() { r.message, failure = wire.ParseRequest(body, r.proxy.Limits.JSONDepth) })
	if failure == nil {
		failure = r.message.CheckHeaders(hr.Header)
	}
	switch {
	case failure == nil:
		return nil
	case failure.Code == wire.CodeMethodNotFound:
		return &refusal{http.StatusNotFound, failure}
	}
	return &refusal{http.StatusBadRequest, failure}
}

func (r *request) readBody(hr *http.Request) ([]byte, *refusal) {
	limit := int64(r.proxy.Limits.RequestBytes)
	invalid := func(status int, format string, args ...any) ([]byte, *refusal) {
		return nil, newRefusal(status, wire.CodeInvalidRequest, format, args...)
	}
	if !isUTF8JSON(hr.Header.Values("Content-Type")) {
		return invalid(http.StatusUnsupportedMediaType, "The Content-Type must be application/json, in UTF-8.")
	}
	if encoding := strings.Join(hr.Header.Values("Content-Encoding"), ","); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return invalid(
			http.StatusUnsupportedMediaType,
			"The content encoding %.40q is not accepted. Send the message uncompressed.",
			encoding,
		)
	}
	const tooLarge = "The request is larger than the limit of %d bytes."
	if hr.ContentLength > limit {
		return invalid(http.StatusRequestEntityTooLarge, tooLarge, limit)
	}
	r.memory.Start(r.proxy.Budget, r.team.id)
	body, err := wire.ReadCounted(hr.Body, hr.ContentLength, limit+1, r.memory.AddRequest)
	if exceeded, ok := errors.AsType[*budget.Exceeded](err); ok {
		r.out.SetHeader("Retry-After", "1")
		return invalid(http.StatusTooManyRequests, "The request was not read, because %v. Try again when one has finished.", exceeded)
	}
	if int64(len(body)) > limit {
		return invalid(http.StatusRequestEntityTooLarge, tooLarge, limit)
	}
	if err != nil {
		return invalid(http.StatusRequestTimeout, "%s", SlowBody)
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
	if err != nil || mediaType != "application/json" {
		return false
	}
	charset := strings.ToLower(params["charset"])
	return charset == "" || charset == "utf-8" || charset == "utf8"
}
