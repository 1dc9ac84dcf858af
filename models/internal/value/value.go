// Package value holds the small types and functions that models and the packages below it share.
package value

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"
	"unicode/utf8"
)

// Instant is a time as microseconds since 1970, which both databases store and
// compare alike. Zero means never.
type Instant int64

// At converts a time.
func At(t time.Time) Instant { return Instant(t.UnixMicro()) }

// Time converts back, in UTC.
func (i Instant) Time() time.Time { return time.UnixMicro(int64(i)).UTC() }

// Passed reports whether the instant is set and not after now.
func (i Instant) Passed(now time.Time) bool { return i != 0 && i <= At(now) }

// NewID makes a random id whose prefix says what it names.
func NewID(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()[:16]) }

// Digest hashes a list of texts so that no other list has the same result.
func Digest(parts ...string) string {
	buffer := make([]byte, 0, 1024)
	for _, part := range parts {
		buffer = append(binary.BigEndian.AppendUint32(buffer, uint32(len(part))), part...)
	}
	sum := sha256.Sum256(buffer)
	return hex.EncodeToString(sum[:])
}

// Storable makes a untrusted text fit a text column: PostgreSQL refuses NUL
// and invalid UTF-8, and one refusal would fail a whole batch of records.
func Storable(text string, maxBytes int) string {
	if len(text) > maxBytes {
		text = CutAtRune(text, maxBytes) + "…"
	}
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return text
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\u2400")
}

// CutAtRune returns at most size bytes of text, without splitting a character.
func CutAtRune(text string, size int) string {
	for size > 0 && size < len(text) && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:min(size, len(text))]
}
