package oauth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"toolgate/models"
	"toolgate/proxy/upstream"
)

// Where Toolgate's redirect URI and its client metadata document are.
const (
	CallbackPath = "/connections/callback"
	DocumentPath = "/connections/client.json"
)

// The ways in which a client shows who it is at a token endpoint.
const (
	noSecret       = "none"
	secretInHeader = "client_secret_basic"
	secretInBody   = "client_secret_post"
)

// Document is Toolgate's client metadata document.
type Document struct {
	ClientID                           string `json:"client_id"`
	oauthex.ClientRegistrationMetadata `json:",inline"`
}

// DocumentAt describes the Toolgate at an origin.
func DocumentAt(baseURL string) Document {
	kind := "web"
	if address, err := url.Parse(baseURL); err == nil && upstream.IsLoopbackHost(address.Hostname()) {
		kind = "native"
	}
	return Document{baseURL + DocumentPath, oauthex.ClientRegistrationMetadata{ClientName: "Toolgate", ClientURI: baseURL,
		RedirectURIs: []string{baseURL + CallbackPath}, GrantTypes: []string{"authorization_code", "refresh_token"},
		ResponseTypes: []string{"code"}, TokenEndpointAuthMethod: noSecret, ApplicationType: kind}}
}

// Identify returns the client with an id, by the first way that the offer allows: the one
// typed in, the metadata document, or dynamic registration. An earlier registration is
// kept only if proven says that the authorization server still knows it.
func (c *Client) Identify(ctx context.Context, offer *Offer, client models.OAuthApp, baseURL string, proven bool) (models.OAuthApp, error) {
	return c.IdentifyFor(ctx, offer, client, baseURL, proven, offer.ScopeFor(client, models.Authorization{}))
}

// IdentifyFor is Identify for a client that is about to ask for a scope. It registers again if it did not register for all of that.
func (c *Client) IdentifyFor(
	ctx context.Context,
	offer *Offer,
	client models.OAuthApp,
	baseURL string,
	proven bool,
	scope string,
) (models.OAuthApp, error) {
	if !Secure(baseURL) {
		return client, errors.New(
			"OAuth can return only to an HTTPS address or to localhost. Toolgate's operator sets that with --public-url.",
		)
	}
	moved := client.RedirectURI != baseURL+CallbackPath
	canRegister := offer.RegistrationEndpoint != ""
	client = offer.Onto(client)
	client.RedirectURI = baseURL + CallbackPath
	// An authorization server has to fetch the document, which it may not be able to.
	documented := offer.ClientIDMetadataDocumentSupported && !client.NoDocument && strings.HasPrefix(baseURL, "https:") &&
		(upstream.WhyNotPublic(baseURL) == "" || !canRegister)
	scope = JoinScopes(client.RegisteredScope, scope)
	outgrown := client.RegisteredScope != "" && scope != client.RegisteredScope
	expiring := client.SecretExpires.Passed(c.store.Now().Add(time.Hour))
	switch {
	case client.Registration == models.TypedClient:
	case documented:
		client.Registration = models.DocumentClient
		client.ID = baseURL + DocumentPath
		client.Secret = ""
	case client.Registration == models.DynamicClient && proven && !moved && !outgrown && !expiring:
	case canRegister:
		return c.register(ctx, offer, client, baseURL, scope)
	default:
		return client, fmt.Errorf(
			"The authorization server %.100s does not let Toolgate register itself. %s",
			Host(offer.Issuer),
			manualRegistrationHint(client),
		)
	}
	return client, nil
}

func manualRegistrationHint(client models.OAuthApp) string {
	return "An admin can create an OAuth app there with the redirect URI " + client.RedirectURI + " and enter its client id."
}

func (c *Client) register(ctx context.Context, offer *Offer, client models.OAuthApp, baseURL, scope string) (models.OAuthApp, error) {
	metadata := DocumentAt(baseURL).ClientRegistrationMetadata
	metadata.Scope = scope
	switch {
	case offer.supportsAuthMethod(noSecret):
	case offer.supportsAuthMethod(secretInBody):
		metadata.TokenEndpointAuthMethod = secretInBody
	default:
		metadata.TokenEndpointAuthMethod = secretInHeader
	}
	body, err := json.Marshal(metadata)
	if err != nil {
		return client, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, offer.RegistrationEndpoint, bytes.NewReader(body))
	if err != nil {
		return client, err
	}
	request.Header.Set("Content-Type", "application/json")
	var answer struct {
		ID          string `json:"client_id"`
		Secret      string `json:"client_secret"`
		Expires     int64  `json:"client_secret_expires_at"`
		Method      string `json:"token_endpoint_auth_method"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	status, err := exchangeJSON(c, request, &answer)
	if status == 0 {
		return client, err
	}
	// Some servers let no client choose its scopes, and grant them all the same.
	if status/100 == 4 && status != http.StatusTooManyRequests && scope != "" {
		return c.register(ctx, offer, client, baseURL, "")
	}
	if status/100 != 2 || answer.ID == "" {
		return client, fmt.Errorf("The authorization server %.100s refused to register Toolgate (%s). %s",
			Host(offer.Issuer), refusalText(status, answer.Error, answer.Description), manualRegistrationHint(client))
	}
	method := cmp.Or(answer.Method, metadata.TokenEndpointAuthMethod)
	client.Registration = models.DynamicClient
	client.Registered = models.At(c.store.Now())
	client.RegisteredScope = scope
	client.ID = answer.ID
	client.Secret = answer.Secret
	client.SecretExpires = models.At(time.Unix(answer.Expires, 0))
	client.SecretInBody = method != secretInHeader
	return client, nil
}

func refusalText(status int, code, description string) string {
	if code == "" {
		return fmt.Sprintf("HTTP %d", status)
	}
	return strings.TrimSuffix(models.Storable(code, 40)+": "+models.Storable(description, 120), ": ")
}
