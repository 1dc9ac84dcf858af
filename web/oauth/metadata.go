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
		ClientIDMetadataDocumentSupported:               !s.site.NoClientDocuments,
		AuthorizationResponseIssParameterSupported:      !dropsIssuer(r),
	}})
	return nil
}

// dropsIssuer reports whether a request for metadata is from Codex. Some versions drop iss from the response, and then
// fail because it was promised. Others need the promise: the Go SDK refuses an iss without it.
func dropsIssuer(r *http.Request) bool {
	if r.UserAgent() == "" {
		return r.Header.Get("Mcp-Protocol-Version") == "2024-11-05" // as 0.144 asks
	}
	return strings.HasPrefix(strings.ToLower(r.UserAgent()), "codex")
}
