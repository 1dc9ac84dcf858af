// Package signin keeps a browser's state in cookies: a signed JWT that names a
// stored sign-in, and a message for the next page. It knows nothing of teams.
package signin

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"toolgate/models"
)

const (
	audience  = "toolgate-dashboard"
	flashLife = time.Minute
)

// Cookies reads and writes them.
type Cookies struct {
	keys   *models.Keyring
	secure bool
	now    func() time.Time
}

// New takes secure as true where the site is served over HTTPS.
func New(keys *models.Keyring, secure bool, now func() time.Time) *Cookies {
	return &Cookies{keys: keys, secure: secure, now: now}
}

// name uses the __Host- prefix where it can, so that no sibling domain can plant a cookie.
func (c *Cookies) name(kind string) string {
	if c.secure {
		return "__Host-toolgate_" + kind
	}
	return "toolgate_" + kind
}

func (c *Cookies) set(w http.ResponseWriter, kind, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{Name: c.name(kind), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, Secure: c.secure, SameSite: http.SameSiteLaxMode})
}

func (c *Cookies) get(r *http.Request, kind string) string {
	cookie, err := r.Cookie(c.name(kind))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// Issue sets the session cookie.
func (c *Cookies) Issue(w http.ResponseWriter, signIn models.SignIn) error {
	claims := jwt.RegisteredClaims{ID: signIn.ID, Subject: signIn.UserID, Audience: jwt.ClaimStrings{audience},
		IssuedAt: jwt.NewNumericDate(signIn.Created.Time()), ExpiresAt: jwt.NewNumericDate(signIn.Expires.Time())}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(c.keys.Derive("session cookie"))
	if err != nil {
		return fmt.Errorf("sign token: %w", err)
	}
	c.set(w, "session", token, signIn.Expires.Time().Sub(c.now()))
	return nil
}

// SignInID returns the sign-in that a valid cookie names, or "". The caller must
// still find it in the store, since it may have been revoked.
func (c *Cookies) SignInID(r *http.Request) string {
	var claims jwt.RegisteredClaims
	key := func(*jwt.Token) (any, error) { return c.keys.Derive("session cookie"), nil }
	if _, err := jwt.ParseWithClaims(c.get(r, "session"), &claims, key, jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}),
		jwt.WithAudience(audience), jwt.WithExpirationRequired(), jwt.WithTimeFunc(c.now)); err != nil {
		return ""
	}
	return claims.ID
}

// Clear removes the session cookie.
func (c *Cookies) Clear(w http.ResponseWriter) { c.set(w, "session", "", -time.Second) }

// CSRFToken returns the value that a sign-in's forms must carry.
func (c *Cookies) CSRFToken(signInID string) string {
	mac := hmac.New(sha256.New, c.keys.Derive("csrf"))
	mac.Write([]byte(signInID))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// ValidCSRF checks that value.
func (c *Cookies) ValidCSRF(signInID, token string) bool {
	return hmac.Equal([]byte(token), []byte(c.CSRFToken(signInID)))
}

// Flash is shown once, on the page that follows a redirect.
type Flash struct {
	Message string `json:"m,omitempty"`
	Failed  bool   `json:"f,omitempty"`
	// Secret is a new token. It travels sealed, so that it is never stored in clear.
	Secret string `json:"s,omitempty"`
	// Path is the page that it is meant for, since other tabs load pages too.
	Path    string `json:"p"`
	Expires int64  `json:"e"`
}

// SetFlash leaves a flash for the sign-in's next visit to flash.Path.
func (c *Cookies) SetFlash(w http.ResponseWriter, signInID string, flash Flash) error {
	flash.Message = models.Storable(flash.Message, 400)
	flash.Expires = c.now().Add(flashLife).Unix()
	plain, err := json.Marshal(flash)
	if err != nil {
		return fmt.Errorf("encode JSON: %w", err)
	}
	c.set(w, "flash", base64.RawURLEncoding.EncodeToString(c.keys.Seal(plain, "flash "+signInID)), flashLife)
	return nil
}

// TakeFlash returns the flash for this page and removes it.
func (c *Cookies) TakeFlash(w http.ResponseWriter, r *http.Request, signInID string) (flash Flash) {
	if !unseal(c, c.get(r, "flash"), "flash "+signInID, &flash) || flash.Path != r.URL.Path || c.now().Unix() > flash.Expires {
		return Flash{}
	}
	c.set(w, "flash", "", -time.Second)
	return flash
}
