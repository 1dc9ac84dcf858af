// Package ssotest is an OpenID Connect provider on loopback, which signs in whomever a test names.
package ssotest

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

// The one client that it knows.
const (
	ClientID     = "toolgate"
	ClientSecret = "provider-secret"
)

// Claims are those of an ID token or a UserInfo answer.
type Claims map[string]any

// Provider insists on the client's secret, the redirect URI and PKCE, and takes a code once.
type Provider struct {
	URL string

	key             *rsa.PrivateKey
	mu              sync.Mutex
	token, userInfo Claims
	asked           map[string]url.Values
}

// New starts a provider that stops with the test.
func New(t testing.TB) *Provider {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	p := &Provider{key: key, asked: map[string]url.Values{}}
	routes := http.NewServeMux()
	routes.Handle("GET /keys",
		&oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "1", Algorithm: oidc.RS256}}})
	routes.HandleFunc("GET /.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, Claims{"issuer": p.URL, "authorization_endpoint": p.URL + "/authorize", "token_endpoint": p.URL + "/token",
			"userinfo_endpoint": p.URL + "/userinfo", "jwks_uri": p.URL + "/keys"})
	})
	routes.HandleFunc("GET /authorize", p.authorize)
	routes.HandleFunc("POST /token", p.exchange)
	routes.HandleFunc("GET /userinfo", func(w http.ResponseWriter, _ *http.Request) {
		info := Claims{"sub": p.token["sub"]}
		maps.Copy(info, p.userInfo)
		answer(w, info)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mu.Lock()
		defer p.mu.Unlock()
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.URL = server.URL
	return p
}

// Says sets what the provider tells of the next visitors. The token's claims override the standard ones.
func (p *Provider) Says(token, userInfo Claims) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.token = token
	p.userInfo = userInfo
}

func (p *Provider) authorize(w http.ResponseWriter, r *http.Request) {
	code := rand.Text()
	query := r.URL.Query()
	p.asked[code] = query
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {query.Get("state")}}.Encode(), http.StatusFound)
}

func (p *Provider) exchange(w http.ResponseWriter, r *http.Request) {
	asked := p.asked[r.FormValue("code")]
	delete(p.asked, r.FormValue("code"))
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret ||
		asked.Get("redirect_uri") != r.FormValue("redirect_uri") ||
		asked.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) {
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	claims := Claims{"iss": p.URL, "aud": ClientID, "nonce": asked.Get("nonce"), "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, p.token)
	text, _ := json.Marshal(claims) // a failure gives a token that is refused
	answer(w,
		Claims{"access_token": "access", "token_type": "Bearer", "id_token": oidctest.SignIDToken(p.key, "1", oidc.RS256, string(text))})
}

func answer(w http.ResponseWriter, body Claims) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // the client notices
}
