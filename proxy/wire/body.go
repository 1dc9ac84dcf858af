package wire

import (
	"bytes"
	"io"
)

// trustedLength is how much of a declared length is set aside before it arrives.
const trustedLength = 64 << 10

// ReadUpTo reads a body of at most limit bytes, with little to spare. It believes a large
// declared length only once its start has arrived, so that a header alone cannot claim memory.
func ReadUpTo(source io.Reader, declared, limit int64) ([]byte, error) {
	if declared < 0 || declared > limit {
		return io.ReadAll(io.LimitReader(source, limit))
	}
	body := make([]byte, min(declared, trustedLength))
	if _, err := io.ReadFull(source, body); err != nil || declared <= trustedLength {
		return body, err
	}
	whole := make([]byte, declared)
	_, err := io.ReadFull(io.MultiReader(bytes.NewReader(body), source), whole)
	return whole, err
}

// SlowBody is what a client is told whose request did not arrive whole.
const SlowBody = "The request's body broke off, or came more slowly than the operator's --send-timeout allows."
