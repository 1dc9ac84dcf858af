package web

import (
	"fmt"
	"io"
	"net/http"

	"toolgate/proxy/budget"
	"toolgate/web/internal/core"
)

// uploadBytes is the memory for large forms and API requests. One address may use a quarter. A form is read
// before anyone has signed in, so this is apart from the budget of the teams' calls.
const uploadBytes = 64 << 20

// countedBody counts a request's body against its sender's address, once a handler reads it.
type countedBody struct {
	io.ReadCloser
	lease budget.Lease
	// A declared length is counted at once, so that of many large requests some are read to their end.
	declared, read, counted int64
	largest                 int64
}

// countBody replaces a request's body. The caller releases the lease.
func (s *Site) countBody(r *http.Request) *budget.Lease {
	body := &countedBody{ReadCloser: r.Body, largest: largestBody(s.settings.PolicyBytes)}
	body.declared = min(r.ContentLength, body.largest)
	if r.ContentLength != 0 {
		body.lease.Start(s.uploads, s.hosts.ClientAddress(r))
		r.Body = body
	}
	return &body.lease
}

func (b *countedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.read += int64(n)
	more := max(b.declared, b.read) - b.counted
	if b.lease.AddRequest(more) == nil {
		b.counted += more
		return n, err
	}
	_, _ = io.CopyN(io.Discard, b.ReadCloser, b.largest) // a client that is still sending would not hear the refusal
	const full = "The request was refused, because large uploads are at their limit of %d MiB in all, " +
		"or a quarter of that from one address. Try again in a moment."
	return 0, &core.Error{Kind: core.Throttled, Message: fmt.Sprintf(full, uploadBytes>>20)}
}
