package proxy

import (
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"toolgate/proxy/site"
	"toolgate/proxy/upstream"
)

const (
	// AccessTokenLife is how long an OAuth client goes between refreshes.
	AccessTokenLife = 15 * time.Minute
	// IssuerPath keeps OAuth metadata away from the site's root, where some clients
	// find it and then ignore the token that they were given.
	IssuerPath = "/oauth"
	// ResourceMetadataPath is followed by the path of an MCP endpoint.
	ResourceMetadataPath = "/.well-known/oauth-protected-resource"
	// ScopePrefix is followed by "team" or "team/server".
	ScopePrefix = "mcp:"

	accessTokenType = "at+jwt"
)

// AccessClaims are those of an OAuth client's access token. The subject is its agent.
type AccessClaims struct {
	jwt.RegisteredClaims
	TeamID   string `json:"team"`
	ClientID string `json:"client_id"`
}

// OffersOAuth is false where tokens would cross a network in clear.
func OffersOAuth(baseURL string) bool {
	base, err := url.Parse(baseURL)
	return err == nil && (base.Scheme == "https" || upstream.IsLoopbackHost(base.Hostname()))
}

// ScopeOf returns the one scope of the MCP endpoint at a path. It names the endpoint
// for clients that send no resource parameter.
func ScopeOf(path string) string {
	return ScopePrefix + strings.TrimSuffix(strings.TrimPrefix(path, site.PathPrefix), "/")
}

func (p *Proxy) accessTokenKey() []byte { return p.Store.Keys().Derive("access token") }

// NewAccessToken makes a token that opens one proxy URL as an agent.
func (p *Proxy) NewAccessToken(teamID, agentID, clientID, resource string) (string, error) {
	now := p.Store.Now()
	base, _, _ := strings.Cut(resource, site.PathPrefix)
	registered := jwt.RegisteredClaims{
		Issuer:    base + IssuerPath,
		Subject:   agentID,
		Audience:  jwt.ClaimStrings{resource},
		ID:        rand.Text(),
		IssuedAt:  jwt.NewNumericDate(now),
		ExpiresAt: jwt.NewNumericDate(now.Add(AccessTokenLife)),
	}
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, AccessClaims{RegisteredClaims: registered, TeamID: teamID, ClientID: clientID})
	token.Header["typ"] = accessTokenType
	return token.SignedString(p.accessTokenKey())
}

// ReadAccessToken checks a token's signature and age, and whatever the options add.
func (p *Proxy) ReadAccessToken(token string, options ...jwt.ParserOption) (claims AccessClaims, err error) {
	key := func(*jwt.Token) (any, error) { return p.accessTokenKey(), nil }
	required := []jwt.ParserOption{
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}),
		jwt.WithExpirationRequired(),
		jwt.WithTimeFunc(p.Store.Now),
	}
	_, err = jwt.ParseWithClaims(token, &claims, key, slices.Concat(options, required)...)
	return claims, err
}

// teamOfAccessToken checks the token's age only here, so that a call or a stream
// may outlive it. Revoking the agent still ends both.
func teamOfAccessToken(r *request, token string) (teamID string, err error) {
	resource := r.baseURL + strings.TrimSuffix(site.RelayPath(r.identity.team, r.identity.server), "/")
	claims, err := r.proxy.ReadAccessToken(token, jwt.WithAudience(resource))
	switch {
	case errors.Is(err, jwt.ErrTokenInvalidAudience):
		return "", unauthorized("This access token was issued for another URL.")
	case errors.Is(err, jwt.ErrTokenExpired):
		return "", unauthorized("The access token has expired. Refresh it.")
	case err != nil:
		return "", badToken()
	case r.identity.viaURL:
		return "", unauthorized("An access token is accepted only as Authorization: Bearer.")
	}
	r.identity.oauthAgent = claims.Subject
	return claims.TeamID, nil
}

// challenge returns the WWW-Authenticate header of a 401, which is where OAuth starts.
func challenge(r *http.Request, baseURL string) string {
	header := `Bearer realm="toolgate"`
	if BearerToken(r.Header) != "" {
		header += `, error="invalid_token"`
	}
	path := r.URL.EscapedPath()
	if OffersOAuth(baseURL) {
		header += `, resource_metadata="` + baseURL + ResourceMetadataPath + path + `", scope="` + ScopeOf(path) + `"`
	}
	return header
}
