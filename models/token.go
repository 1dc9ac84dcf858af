package models

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Prefixes of tokens, which let people and secret scanners tell them apart.
const (
	AgentTokenPrefix = "tga_"
	APIKeyPrefix     = "tgk_"
)

// Token is a new secret with the two things about it that may be stored.
type Token struct{ Secret, Hash, Hint string }

// NewToken makes a secret of 200 random bits.
func NewToken(prefix string) Token {
	secret := prefix + strings.ToLower(rand.Text()[:20]+rand.Text()[:20])
	return Token{Secret: secret, Hash: HashToken(secret), Hint: prefix + "…" + secret[len(secret)-4:]}
}

// HashToken returns what is stored in a token's place. Tokens are random, so a
// fast hash is enough.
func HashToken(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
