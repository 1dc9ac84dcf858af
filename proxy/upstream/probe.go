package upstream

import (
	"context"
	"net/http"
	"strings"

	"toolgate/models"
	"toolgate/proxy/risk"
	"toolgate/proxy/wire"
)

// HasCredentials reports whether the target has headers, a key in its URL, OAuth or a connector.
func (t *Target) HasCredentials() bool {
	return len(t.headers) > 0 || len(t.secrets) > 0 || t.oauth != nil || t.connectionID != ""
}

// Challenge returns the WWW-Authenticate header with which a server turns the target
// away, or "" if it does not. It fails only if the server cannot be reached or is too busy to say.
func (c *Client) Challenge(ctx context.Context, target *Target) (string, error) {
	_, err := c.Discover(ctx, target, 1)
	if err == nil {
		return "", nil
	}
	if failure := AsFailure(err); !failure.NeverSent && failure.Cause != TurnedAway {
		return failure.challenge, nil
	}
	return "", err
}

// ProbeAuth asks a server for its tools without credentials, and says how it answers.
func (c *Client) ProbeAuth(ctx context.Context, target *Target) risk.Auth {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	address := *target.url
	if len(secretsOf(models.Endpoint{}, &address)) > 0 {
		address.RawQuery = ""
		if len(secretsOf(models.Endpoint{}, &address)) > 0 {
			return risk.AuthKey // the key is part of the path, so there is no URL without it
		}
	}
	bare := &Target{teamID: target.teamID, transport: target.transport, url: &address, key: models.Digest("probe", address.String())}
	_, err := c.Discover(ctx, bare, 1)
	switch failure := AsFailure(err); {
	case err == nil, failure.Cause == TooMany:
		return risk.AuthNone
	case failure.Cause == Forbidden:
		return risk.AuthKey
	case failure.Cause != Unauthorized:
		return risk.AuthUnknown
	case failure.pointsToOAuth(), c.hasResourceMetadata(ctx, bare):
		return risk.AuthOAuth
	}
	return risk.AuthKey
}

// pointsToOAuth reports whether a 401's challenge names an OAuth resource's description.
func (f *Failure) pointsToOAuth() bool {
	return strings.Contains(strings.ToLower(f.challenge), "resource_metadata")
}

// hasResourceMetadata looks where RFC 9728 puts an OAuth resource's description.
func (c *Client) hasResourceMetadata(ctx context.Context, bare *Target) bool {
	for _, suffix := range []string{strings.TrimSuffix(bare.url.Path, "/"), ""} {
		address := *bare.url
		address.Path = "/.well-known/oauth-protected-resource" + suffix
		address.RawPath = ""
		address.RawQuery = ""
		response, err := c.Do(ctx, &Target{transport: models.Streamable, url: &address},
			Request{Method: http.MethodGet, Header: http.Header{"Accept": {"application/json"}}})
		if err != nil {
			continue
		}
		body, err := response.Body()
		response.Close()
		if err == nil && response.OK() && wire.AsObject(body).Has("authorization_servers") {
			return true
		}
	}
	return false
}
