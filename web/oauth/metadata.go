package oauth

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"toolgate/proxy"
	"toolgate/proxy/site"
)

// The ways in which a client proves itself at the token endpoint.
const (
	authNone   = "none"
	authBasic  = "client_secret_basic"
	authPost   = "client_secret_post"
	authSigned = "private_key_jwt"

	grantCode    = "authorization_code"
	grantRefresh = "refresh_token"
)

var endpointPath = regexp.MustCompile(`^` + site.PathPrefix + `([\w-]{1,100})(?:/([\w-]{1,100}))?/?$`)

// resourceMetadata answers for any well-formed path, so it shows nobody which teams exist.
func (s *Server) resourceMetadata(w http.ResponseWriter, r *http.Request) error {
	base := s.site.BaseURL(r)
	path := strings.TrimPrefix(r.URL.Path, proxy.ResourceMetadataPath)
	if !endpointPath.MatchString(path) {
		writeJSON(w, http.StatusNotFound, refuse(invalidTarget, "That is not the path of a proxy URL."))
		return nil
	}
	writeJSON(w, http.StatusOK, struct {
		Resource      string   `json:"resource"`
		Name          string   `json:"resource_name"`
		Servers       []string `json:"authorization_servers"`
		Scopes        []string `json:"scopes_supported"`
		BearerMethods []string `json:"bearer_methods_supported"`
	}{base + path, "Toolgate", []string{base + proxy.IssuerPath}, []string{proxy.ScopeOf(path)}, []string{"header"}})
	return nil
}

func (s *Server) serverMetadata(w http.ResponseWriter, r *http.Request) error {
	base := s.site.BaseURL(r)
	methods := []string{authNone, authBasic, authPost, authSigned}
	writeJSON(w, http.StatusOK, struct {
		oauthex.AuthServerMeta
		// No keys are published, since only Toolgate reads its tokens, and an empty URL would fail clients' checks.
		KeysURL string `json:"jwks_uri,omitempty"`
	}{AuthServerMeta: oauthex.AuthServerMeta{
		Issuer:                                          base + proxy.IssuerPath,
		AuthorizationEndpoint:                           base + AuthorizePath,
		TokenEndpoint:                                   base + tokenPath,
		RegistrationEndpoint:                            base + registerPath,
		RevocationEndpoint:                              base + revokePath,
		ResponseTypesSupported:                          []string{"code"},
		ResponseModesSupported:                          []string{"query"},
		GrantTypesSupported:                             []string{grantCode, grantRefresh},
		CodeChallengeMethodsSupported:                   []string{"S256"},
		TokenEndpointAuthMethodsSupported:               methods,
		TokenEndpointAuthSigningAlgValuesSupported:      assertionAlgorithms,
		RevocationEndpointAuthMethodsSupported:          methods,
		RevocationEndpointAuthSigningAlgValuesSupported: assertionAlgorithms,
		ClientIDMetadataDocumentSupported:               true,
		AuthorizationResponseIssParameterSupported:      true,
	}})
	return nil
}
