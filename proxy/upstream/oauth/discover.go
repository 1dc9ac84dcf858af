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

// Offer is how a server lets clients get a token, as its checked metadata says.
type Offer struct {
	oauthex.AuthServerMeta
	Resource string
	Scope    string
	// ListedIssuer is the address that the server lists, where a confirmed Issuer differs from it.
	ListedIssuer string
}

// Discover follows a server's challenge and metadata to its authorization server.
// Of several, it keeps to the issuer that is in use.
func (c *Client) Discover(ctx context.Context, endpoint models.Endpoint, issuerInUse string) (*Offer, error) {
	return c.DiscoverFor(ctx, endpoint, models.OAuthApp{Issuer: issuerInUse}, "")
}

// DiscoverFor is Discover for a server that may already have a client. Metadata that names another issuer
// gives an *IssuerError, unless an admin confirms that issuer now or did so for this client.
func (c *Client) DiscoverFor(ctx context.Context, endpoint models.Endpoint, client models.OAuthApp, confirmed string) (*Offer, error) {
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
	offer, err := c.chooseIssuer(ctx, resource.AuthorizationServers, client, confirmed)
	if _, silent := errors.AsType[noMetadataError](err); silent && !described {
		return nil, ErrNotOffered
	}
	if err != nil {
		return nil, err
	}
	offer.Resource = resource.Resource
	offer.Scope = cmp.Or(JoinScopes(challenge["scope"]), JoinScopes(resource.ScopesSupported...))
	return offer, nil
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

// Onto returns the client with the offer's addresses. Nothing carries over to another issuer.
func (o *Offer) Onto(client models.OAuthApp) models.OAuthApp {
	if client.Issuer != o.Issuer {
		client = models.OAuthApp{Issuer: o.Issuer}
	}
	client.ListedIssuer = o.ListedIssuer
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
