package models

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"golang.org/x/crypto/chacha20poly1305"
)

// SecretKeyBytes is the size of the key from which all others derive.
const SecretKeyBytes = 32

// sealVersion opens every sealed value, so that the format can change.
const sealVersion = 1

// Keyring derives a key for each purpose from the one secret key.
type Keyring struct {
	secret []byte
	sealer cipher.AEAD
}

// NewKeyring takes a key of SecretKeyBytes.
func NewKeyring(secret []byte) (*Keyring, error) {
	if len(secret) != SecretKeyBytes {
		return nil, fmt.Errorf("the secret key has %d bytes and needs %d", len(secret), SecretKeyBytes)
	}
	k := &Keyring{secret: secret}
	var err error
	// XChaCha20's nonces are long enough to be random for any number of values.
	k.sealer, err = chacha20poly1305.NewX(k.Derive("seal"))
	return k, err
}

// Derive returns the key for one purpose.
func (k *Keyring) Derive(purpose string) []byte {
	mac := hmac.New(sha256.New, k.secret)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Seal encrypts plain. It opens only under the same binding, which names the
// value's owner so that it cannot be moved to another.
func (k *Keyring) Seal(plain []byte, binding string) []byte {
	head := 1 + k.sealer.NonceSize()
	sealed := make([]byte, head, head+len(plain)+k.sealer.Overhead())
	sealed[0] = sealVersion
	_, _ = rand.Read(sealed[1:]) // never fails
	return k.sealer.Seal(sealed, sealed[1:], plain, []byte(binding))
}

// Unseal reverses Seal.
func (k *Keyring) Unseal(sealed []byte, binding string) ([]byte, error) {
	head := 1 + k.sealer.NonceSize()
	if len(sealed) < head || sealed[0] != sealVersion {
		return nil, errors.New("not an encrypted value")
	}
	return k.sealer.Open(nil, sealed[1:head], sealed[head:], []byte(binding))
}
