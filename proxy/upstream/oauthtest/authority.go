package oauthtest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// TokenPrefix starts every token, so that a test can look for leaks.
const TokenPrefix = "upstream-token-"

type client struct {
	secret       string
	redirectURIs []string
	scopes       []string
}

type grant struct {
	clientID, account, scope, challenge, redirectURI string
	expires                                          time.Time
	offline                                          bool
}

var consentPage = template.Must(template.New("").Parse(`<!doctype html><title>Tracker</title><link rel="icon" href="data:,">
<h1>Let Toolgate use your tracker account?</h1><p>It asks for: {{.}}</p>
<form method="post"><input id="account" name="account" value="tester" aria-label="Account"><button>Allow</button></form>`))

func (s *Server) mountAuthority(routes *http.ServeMux, origin string) {
	routes.HandleFunc(
		"GET "+cmp.Or(s.options.IssuerMetadataPath, "/.well-known/oauth-authorization-server"+s.options.IssuerPath),
		func(w http.ResponseWriter, _ *http.Request) {
			metadata := oauthex.AuthServerMeta{
				Issuer:                                     s.statedIssuer(),
				AuthorizationEndpoint:                      origin + "/authorize",
				TokenEndpoint:                              origin + "/token",
				RegistrationEndpoint:                       origin + "/register",
				RevocationEndpoint:                         origin + "/revoke",
				ResponseTypesSupported:                     []string{"code"},
				CodeChallengeMethodsSupported:              []string{"S256"},
				TokenEndpointAuthMethodsSupported:          []string{"none", "client_secret_basic"},
				AuthorizationResponseIssParameterSupported: true,
			}
			if s.options.EditIssuer != nil {
				s.options.EditIssuer(&metadata)
			}
			writeJSON(w, http.StatusOK, metadata)
		},
	)
	routes.HandleFunc("POST /register", s.register)
	routes.HandleFunc("/authorize", s.authorize)
	routes.HandleFunc("POST /token", s.token)
	routes.HandleFunc("POST /revoke", func(_ http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if token := r.PostFormValue("token"); s.refresh[token] != nil {
			s.counts["revoke"]++
			delete(s.refresh, token)
		}
	})
}

// AddClient registers a client by hand. One without a secret is public.
func (s *Server) AddClient(id, secret string, redirectURIs ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients[id] = client{secret: secret, redirectURIs: redirectURIs}
}

func (s *Server) statedIssuer() string { return cmp.Or(s.options.StatedIssuer, s.Issuer) }

func refuse(w http.ResponseWriter, code string) {
	writeJSON(w, http.StatusBadRequest, oauthex.ClientRegistrationError{ErrorCode: code})
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	s.count("register")
	answer := &oauthex.ClientRegistrationResponse{ClientID: "client-" + rand.Text()}
	metadata := &answer.ClientRegistrationMetadata
	if json.NewDecoder(r.Body).Decode(metadata) != nil || len(metadata.RedirectURIs) == 0 ||
		!slices.Contains(metadata.GrantTypes, "refresh_token") {
		refuse(w, "invalid_client_metadata")
		return
	}
	if (metadata.ApplicationType == "native") != strings.HasPrefix(metadata.RedirectURIs[0], "http:") {
		refuse(w, "invalid_redirect_uri")
		return
	}
	if metadata.TokenEndpointAuthMethod != "none" {
		answer.ClientSecret = TokenPrefix + rand.Text()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients[answer.ClientID] = client{answer.ClientSecret, metadata.RedirectURIs, strings.Fields(metadata.Scope)}
	writeJSON(w, http.StatusCreated, answer)
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query := r.URL.Query()
	unregistered := func(scope string) bool { return !slices.Contains(s.clients[query.Get("client_id")].scopes, scope) }
	switch {
	case !slices.Contains(s.clients[query.Get("client_id")].redirectURIs, query.Get("redirect_uri")):
		refuse(w, "invalid_client")
	case query.Get("response_type") != "code",
		query.Get("code_challenge_method") != "S256",
		query.Get("code_challenge") == "",
		query.Get("state") == "":
		refuse(w, "invalid_request")
	case query.Get("resource") != s.URL:
		refuse(w, "invalid_target")
	case s.options.RegisteredScopesOnly && slices.ContainsFunc(strings.Fields(query.Get("scope")), unregistered):
		refuse(w, "invalid_scope")
	case r.Method == http.MethodGet:
		_ = consentPage.Execute(w, query.Get("scope")) // the browser shows what is missing
	default:
		code := rand.Text()
		s.codes[code] = &grant{clientID: query.Get("client_id"), account: r.PostFormValue("account"), scope: query.Get("scope"),
			challenge: query.Get("code_challenge"), redirectURI: query.Get("redirect_uri"),
			offline: query.Get("access_type") == "offline" && query.Get("prompt") == "consent"}
		http.Redirect(
			w,
			r,
			query.Get("redirect_uri")+"?"+url.Values{"code": {code}, "state": {query.Get("state")}, "iss": {s.statedIssuer()}}.Encode(),
			http.StatusSeeOther,
		)
	}
}

// Allow does what a person does at an authorization URL, and returns where they are sent next.
func Allow(t testing.TB, authorizationURL, account string) *url.URL {
	t.Helper()
	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := browser.PostForm(authorizationURL, url.Values{"account": {account}})
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	next, err := response.Location()
	if err != nil {
		t.Fatalf("the authorization server refused %s", authorizationURL)
	}
	return next
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	s.count(r.PostFormValue("grant_type"))
	s.mu.Lock()
	hook := s.onToken
	s.mu.Unlock()
	if hook != nil && hook(w) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	id, secret, inHeader := r.BasicAuth()
	if !inHeader {
		id = r.PostFormValue("client_id")
		secret = r.PostFormValue("client_secret")
	}
	given := s.refresh[r.PostFormValue("refresh_token")]
	if code := s.codes[r.PostFormValue("code")]; code != nil && code.redirectURI == r.PostFormValue("redirect_uri") &&
		code.challenge == oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) {
		given = code
	}
	switch known, registered := s.clients[id]; {
	case !registered || known.secret != secret:
		refuse(w, "invalid_client")
	case r.PostFormValue("resource") != s.URL:
		refuse(w, "invalid_target")
	case given == nil || given.clientID != id:
		refuse(w, "invalid_grant")
	default:
		delete(s.codes, r.PostFormValue("code"))
		delete(s.refresh, r.PostFormValue("refresh_token"))
		writeJSON(w, http.StatusOK, s.issue(*given))
	}
}

func (s *Server) issue(given grant) oauth2.Token {
	given.expires = s.options.Now().Add(s.options.TokenLife)
	token := oauth2.Token{AccessToken: TokenPrefix + rand.Text(), TokenType: "Bearer", ExpiresIn: int64(s.options.TokenLife.Seconds())}
	s.access[token.AccessToken] = &given
	if !s.options.NoRefresh && (given.offline || !s.options.OfflineOnRequest) {
		token.RefreshToken = TokenPrefix + rand.Text()
		s.refresh[token.RefreshToken] = &given
	}
	return token
}
