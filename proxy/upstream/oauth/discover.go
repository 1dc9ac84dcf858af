package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"toolgate/models"
	"toolgate/proxy/upstream"
)

// ErrNotOffered means that a server publishes no OAuth metadata at all.
var ErrNotOffered = errors.New("The server publishes no OAuth metadata, so it cannot be connected to with OAuth.")

// maxIssuers bounds the requests that one server's metadata can cause.
const maxIssuers = 4

// Offer is how a server lets clients get a token, as its checked metadata says.
type Offer struct {
	oauthex.AuthServerMeta
	Resource string
	Scope    string
}

// Discover follows a server's challenge and metadata to its authorization server.
// Of several, it keeps to the issuer that is in use.
func (c *Client) Discover(ctx context.Context, endpoint models.Endpoint, issuerInUse string) (*Offer, error) {
	target, err := upstream.NewTarget("", models.Streamable, endpoint)
	if err != nil {
		return nil, err
	}
	header, err := c.upstream.Challenge(ctx, target)
	if err != nil {
		return nil, err
	}
	server := target.Resource()
	challenge := bearerChallenge(header)
	origin := server.Scheme + "://" + server.Host
	if !Secure(origin) && challenge["resource_metadata"] == "" {
		return nil, ErrNotOffered
	}
	if !Secure(origin) {
		return nil, errors.New("The server asks for OAuth, whose tokens may travel only over HTTPS. Use its https:// URL.")
	}
	addresses := []string{wellKnown(server, "oauth-protected-resource"), origin + "/.well-known/oauth-protected-resource"}
	if named := strings.TrimSpace(challenge["resource_metadata"]); named != "" {
		addresses = append([]string{named}, addresses...)
	}
	resource, err := firstDocument(
		ctx,
		c,
		func(m oauthex.ProtectedResourceMetadata) bool { return len(m.AuthorizationServers) > 0 },
		addresses...)
	described := !errors.Is(err, errAbsent)
	switch {
	case !described:
		// Servers of the 2025-03-26 revision are their own authorization servers.
		resource = oauthex.ProtectedResourceMetadata{Resource: server.String(), AuthorizationServers: []string{origin}}
	case err != nil:
		return nil, err
	case !covers(resource.Resource, server):
		return nil, fmt.Errorf(
			"The server's OAuth metadata is for %.200q, which is another resource. If that is the MCP endpoint, register that URL.",
			resource.Resource,
		)
	}
	issuers := resource.AuthorizationServers
	if at := slices.IndexFunc(issuers, func(issuer string) bool { return sameIssuer(issuer, issuerInUse) }); at >= 0 {
		issuers = issuers[at : at+1]
	}
	var first error
	for _, issuer := range issuers[:min(len(issuers), maxIssuers)] {
		metadata, err := c.describeIssuer(ctx, issuer)
		if err == nil {
			return &Offer{metadata, resource.Resource, cmp.Or(JoinScopes(challenge["scope"]), JoinScopes(resource.ScopesSupported...))}, nil
		}
		if errors.Is(err, errAbsent) {
			err = ErrNotOffered
			if described {
				err = fmt.Errorf("The authorization server %.200q publishes no metadata.", issuer)
			}
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// wellKnown puts a document's name between an address's host and its path.
func wellKnown(address *url.URL, name string) string {
	return address.Scheme + "://" + address.Host + "/.well-known/" + name + strings.TrimSuffix(address.EscapedPath(), "/")
}

// covers reports whether a resource is the server, or a part of its origin that holds it.
// Otherwise a server could have Toolgate fetch it the tokens of another.
func covers(resource string, server *url.URL) bool {
	address, err := url.Parse(resource)
	return err == nil && address.Fragment == "" && upstream.SameOrigin(address, server) &&
		strings.HasPrefix(server.Path+"/", strings.TrimSuffix(address.Path, "/")+"/")
}

// sameIssuer overlooks only a final slash, which makes no difference to where metadata is.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func (c *Client) describeIssuer(ctx context.Context, issuer string) (metadata oauthex.AuthServerMeta, err error) {
	address, err := url.Parse(issuer)
	if err != nil || !Secure(issuer) || address.RawQuery != "" {
		return metadata, fmt.Errorf("The server names %.200q as its authorization server, which is not an HTTPS address.", issuer)
	}
	metadata, err = firstDocument(
		ctx,
		c,
		func(m oauthex.AuthServerMeta) bool { return m.Issuer != "" },
		wellKnown(address, "oauth-authorization-server"),
		wellKnown(address, "openid-configuration"),
		strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration",
	)
	insecure := func(endpoint string) bool { return endpoint != "" && !Secure(endpoint) }
	switch {
	case err != nil:
	case !sameIssuer(metadata.Issuer, issuer):
		err = fmt.Errorf(
			"The metadata of the authorization server %.200q names another issuer, %.200q, so it cannot be trusted.",
			issuer,
			metadata.Issuer,
		)
	case !slices.Contains(metadata.CodeChallengeMethodsSupported, "S256"):
		err = fmt.Errorf("The authorization server %.100s does not offer PKCE with S256, which MCP requires.", address.Host)
	case !Secure(metadata.AuthorizationEndpoint),
		!Secure(metadata.TokenEndpoint),
		insecure(metadata.RegistrationEndpoint),
		insecure(metadata.RevocationEndpoint):
		err = fmt.Errorf("The authorization server %.100s has an endpoint that is missing or is not HTTPS.", address.Host)
	}
	return metadata, err
}

// Onto returns the client with the offer's addresses. Nothing carries over to another issuer.
func (o *Offer) Onto(client models.OAuthApp) models.OAuthApp {
	if client.Issuer != o.Issuer {
		client = models.OAuthApp{Issuer: o.Issuer}
	}
	client.Resource = o.Resource
	client.TokenURL = o.TokenEndpoint
	client.RevocationURL = o.RevocationEndpoint
	client.SendsIssuer = o.AuthorizationResponseIssParameterSupported
	if client.Registration != models.DynamicClient {
		client.SecretInBody = o.supportsAuthMethod(secretInBody) && !o.supportsAuthMethod(secretInHeader)
	}
	return client
}

func (o *Offer) supportsAuthMethod(method string) bool {
	return slices.Contains(o.TokenEndpointAuthMethodsSupported, method)
}
