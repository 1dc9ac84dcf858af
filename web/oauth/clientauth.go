package oauth

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/golang-jwt/jwt/v5"

	"toolgate/models"
	"toolgate/proxy"
)

const (
	assertionType = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
	clockSkew     = time.Minute
)

var assertionAlgorithms = []string{"RS256", "PS256", "ES256", "EdDSA"}

// checkClient makes sure that a request comes from the client that was given the consent.
func (s *Server) checkClient(r *http.Request, client models.OAuthClient) error {
	id := r.PostForm.Get("client_id")
	secret := r.PostForm.Get("client_secret")
	if user, password, basic := r.BasicAuth(); basic {
		// What cannot be unescaped comes out empty, and matches nothing.
		id, _ = url.QueryUnescape(user)
		secret, _ = url.QueryUnescape(password)
	}
	signs := client.KeysURL != "" || client.Keys != ""
	switch {
	case id == "" && !signs:
		return refuse(invalidClient, "The client_id is missing.")
	case id != "" && id != client.ID:
		return refuse(invalidGrant, "That code or token was issued to another client.")
	case signs:
		return s.checkAssertion(r, client)
	case client.SecretHash != "" && subtle.ConstantTimeCompare([]byte(models.HashToken(secret)), []byte(client.SecretHash)) != 1:
		return refuse(invalidClient, "The client_secret is missing or wrong.")
	}
	return nil
}

func (s *Server) checkAssertion(r *http.Request, client models.OAuthClient) (err error) {
	if r.PostForm.Get("client_assertion_type") != assertionType {
		return refuse(invalidClient, "This client's metadata asks for private_key_jwt, so it must send a client_assertion.")
	}
	invalid := refuse(invalidClient,
		"The client_assertion has expired, is meant for someone else, or is not signed by one of the client's keys.")
	var published jose.JSONWebKeySet
	if client.KeysURL != "" {
		if published, err = read[jose.JSONWebKeySet](r.Context(), s.documents, client.KeysURL); err != nil {
			return fmt.Errorf("the client's key set %w", err) // it may be back in a moment
		}
	} else if json.Unmarshal([]byte(client.Keys), &published) != nil {
		return invalid
	}
	var keys jwt.VerificationKeySet
	for _, key := range published.Keys {
		keys.Keys = append(keys.Keys, key.Public().Key)
	}
	base := s.site.BaseURL(r)
	_, err = jwt.Parse(r.PostForm.Get("client_assertion"), func(*jwt.Token) (any, error) { return keys, nil },
		jwt.WithValidMethods(assertionAlgorithms), jwt.WithIssuer(client.ID), jwt.WithSubject(client.ID),
		jwt.WithAudience(base+proxy.IssuerPath, base+tokenPath, base+revokePath),
		jwt.WithExpirationRequired(), jwt.WithLeeway(clockSkew), jwt.WithTimeFunc(s.clock.Now))
	if err != nil {
		return invalid
	}
	return nil
}
