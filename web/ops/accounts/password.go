package accounts

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"toolgate/web/internal/core"
)

const (
	// MinPasswordLength is in characters.
	MinPasswordLength = 8
	maxPasswordBytes  = 1024

	argonMemoryKiB = 19 * 1024
	argonPasses    = 2
	argonKeyBytes  = 32
	// hashesAtOnce bounds the memory that a burst of sign-ins can take.
	hashesAtOnce = 2
)

// passwordHasher makes and checks argon2id hashes in the PHC string format,
// which carries its parameters so that they can be raised later.
type passwordHasher struct{ slots chan struct{} }

func newPasswordHasher() *passwordHasher {
	return &passwordHasher{slots: make(chan struct{}, hashesAtOnce)}
}

func checkNewPassword(password string) error {
	switch {
	case utf8.RuneCountInString(password) < MinPasswordLength:
		return core.Invalidf("password", "The password needs at least %d characters.", MinPasswordLength)
	case len(password) > maxPasswordBytes:
		return core.Invalidf("password", "The password can have at most %d bytes.", maxPasswordBytes)
	}
	return nil
}

func (h *passwordHasher) derive(password string, salt []byte, memoryKiB, passes uint32) string {
	h.slots <- struct{}{}
	defer func() { <-h.slots }()
	// Keyboards differ in how they compose the same accented letter.
	key := argon2.IDKey([]byte(norm.NFKC.String(password)), salt, passes, memoryKiB, 1, argonKeyBytes)
	return fmt.Sprintf("$argon2id$v=%d$m=%d,t=%d,p=1$%s$%s", argon2.Version, memoryKiB, passes,
		base64.RawStdEncoding.EncodeToString(salt), base64.RawStdEncoding.EncodeToString(key))
}

func (h *passwordHasher) hash(password string) string {
	return h.derive(password, []byte(rand.Text()), argonMemoryKiB, argonPasses)
}

// matches takes as long for a stored hash of "", which stands for no account.
func (h *passwordHasher) matches(stored, password string) bool {
	memoryKiB := uint32(argonMemoryKiB)
	passes := uint32(argonPasses)
	salt := []byte("no such account")
	if parts := strings.Split(stored, "$"); len(parts) == 6 {
		// A hash that cannot be read fails the comparison below.
		_, _ = fmt.Sscanf(parts[3], "m=%d,t=%d", &memoryKiB, &passes)
		salt, _ = base64.RawStdEncoding.DecodeString(parts[4])
	}
	return subtle.ConstantTimeCompare([]byte(h.derive(password, salt, memoryKiB, max(passes, 1))), []byte(stored)) == 1
}
