package signin

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"toolgate/models"
)

const browserKeyCookie = "key"

// BrowserKey returns the key that only this browser holds, and only for this sign-in, or nil. What Toolgate
// stores under it, such as new tokens that a page must be able to show again, Toolgate alone cannot read.
func (c *Cookies) BrowserKey(r *http.Request, signInID string) *models.Keyring {
	keys, err := models.NewKeyring(c.browserSecret(r, signInID))
	if err != nil {
		return nil
	}
	return keys
}

func (c *Cookies) browserSecret(r *http.Request, signInID string) []byte {
	var secret []byte
	if !unseal(c, c.get(r, browserKeyCookie), "browser key "+signInID, &secret) {
		return nil
	}
	return secret
}

// RenewBrowserKey is BrowserKey that makes a key if there is none, and has the browser keep it for the given time.
func (c *Cookies) RenewBrowserKey(w http.ResponseWriter, r *http.Request, signInID string, life time.Duration) (*models.Keyring, error) {
	secret := c.browserSecret(r, signInID)
	if secret == nil {
		secret = make([]byte, models.SecretKeyBytes)
		_, _ = rand.Read(secret) // never fails
	}
	plain, err := json.Marshal(secret)
	if err != nil {
		return nil, fmt.Errorf("encode JSON: %w", err)
	}
	c.set(w, browserKeyCookie, base64.RawURLEncoding.EncodeToString(c.keys.Seal(plain, "browser key "+signInID)), life)
	return models.NewKeyring(secret)
}
