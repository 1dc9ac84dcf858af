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
)

// maxIssuers bounds the requests that one server's metadata can cause.
const maxIssuers = 4

// IssuerError means that metadata names an issuer other than the address that it came from (RFC 8414, section 3.3).
// That is how a hostile server would pose as an honest one, but some honest ones do it too.
type IssuerError struct {
	listed   string
	metadata oauthex.AuthServerMeta
}

func (e *IssuerError) Error() string {
	return fmt.Sprintf("The metadata of the authorization server %.200s names another issuer, %.200s, so it is not trusted. "+
		"People would sign in at %.100s, and their codes and tokens would go to %.100s. "+
		"If all of these belong to the service, an admin can enter that issuer as the confirmed issuer (confirmed_issuer in the API).",
		e.listed, e.metadata.Issuer, Host(e.metadata.AuthorizationEndpoint), Host(e.metadata.TokenEndpoint))
}

type noMetadataError struct{ issuer string }

func (e noMetadataError) Error() string {
	return fmt.Sprintf("The authorization server %.200q publishes no metadata.", e.issuer)
}

// sameIssuer overlooks only a final slash, which makes no difference to where metadata is.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

// chooseIssuer returns the offer of the issuer that the client uses, or else of the first usable one.
func (c *Client) chooseIssuer(ctx context.Context, issuers []string, client models.OAuthApp, confirmed string) (*Offer, error) {
	inUse := cmp.Or(client.ListedIssuer, client.Issuer)
	if at := slices.IndexFunc(issuers, func(issuer string) bool { return sameIssuer(issuer, inUse) }); at >= 0 {
		issuers = issuers[at : at+1]
	}
	var first error
	for _, listed := range issuers[:min(len(issuers), maxIssuers)] {
		metadata, err := c.describeIssuer(ctx, listed)
		switch {
		case err != nil:
		case sameIssuer(metadata.Issuer, listed):
			return &Offer{AuthServerMeta: metadata}, nil
		case sameIssuer(metadata.Issuer, confirmed), confirmedEarlier(client, listed, metadata):
			return &Offer{AuthServerMeta: metadata, ListedIssuer: listed}, nil
		default:
			err = &IssuerError{listed, metadata}
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// confirmedEarlier holds a confirmation to what the admin was shown, including where tokens go.
func confirmedEarlier(client models.OAuthApp, listed string, metadata oauthex.AuthServerMeta) bool {
	return client.ListedIssuer == listed && client.Issuer == metadata.Issuer && Host(client.TokenURL) == Host(metadata.TokenEndpoint)
}

// describeIssuer reads an authorization server's metadata, and checks all but its issuer.
func (c *Client) describeIssuer(ctx context.Context, issuer string) (metadata oauthex.AuthServerMeta, err error) {
	address, err := url.Parse(issuer)
	if err != nil || !Secure(issuer) || address.RawQuery != "" {
		return metadata, fmt.Errorf("The server names %.200q as its authorization server, which is not an HTTPS address.", issuer)
	}
	named := func(m oauthex.AuthServerMeta) bool { return strings.Trim(m.Issuer, "/") != "" }
	metadata, err = firstDocument(ctx, c, named, wellKnown(address, "oauth-authorization-server"))
	openID := errors.Is(err, errAbsent)
	if openID {
		appended := strings.TrimSuffix(issuer, "/") + "/.well-known/openid-configuration"
		metadata, err = firstDocument(ctx, c, named, wellKnown(address, "openid-configuration"), appended)
	}
	// OpenID Connect Discovery has no field for PKCE, so Entra and Cognito support S256 without saying so.
	unstated := openID && len(metadata.CodeChallengeMethodsSupported) == 0
	insecure := func(endpoint string) bool { return endpoint != "" && !Secure(endpoint) }
	switch {
	case errors.Is(err, errAbsent):
		err = noMetadataError{issuer}
	case err != nil:
	case !unstated && !slices.Contains(metadata.CodeChallengeMethodsSupported, "S256"):
		err = fmt.Errorf("The authorization server %.100s does not offer PKCE with S256, which MCP requires.", address.Host)
	case !Secure(metadata.AuthorizationEndpoint),
		!Secure(metadata.TokenEndpoint),
		insecure(metadata.RegistrationEndpoint),
		insecure(metadata.RevocationEndpoint):
		err = fmt.Errorf("The authorization server %.100s has an endpoint that is missing or is not HTTPS.", address.Host)
	}
	return metadata, err
}
