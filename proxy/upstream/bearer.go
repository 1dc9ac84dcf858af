package upstream

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// rememberedTokens is how many of a connection's latest tokens are kept out of replies.
const rememberedTokens = 4

// Bearer returns the access tokens of one connection. Its errors are *Failure.
type Bearer interface {
	// Token returns one that is not about to expire.
	Token(ctx context.Context) (string, error)
	// Replace returns another for one that the server has refused.
	Replace(ctx context.Context, refused string) (string, error)
	// GiveUp ends the connection, because the server refuses a token that was just issued.
	GiveUp(ctx context.Context, refused string) error
	// Forbidden takes the challenge of a 403, and returns nil unless more scope would fix it.
	Forbidden(ctx context.Context, challenge string) error
}

// authorization is a target's Bearer, with the tokens that it has given.
type authorization struct {
	Bearer
	mu      sync.Mutex
	tokens  []string
	secrets secrets
}

// Authorized returns the target as one OAuth connection reaches it.
func (t *Target) Authorized(connectionID string, bearer Bearer) *Target {
	authorized := *t
	authorized.key = models.Digest(t.key, connectionID)
	authorized.oauth = &authorization{Bearer: bearer}
	return &authorized
}

func (a *authorization) remember(token string, err error) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err == nil && !slices.Contains(a.tokens, token) {
		a.tokens = append(a.tokens[max(len(a.tokens)-rememberedTokens+1, 0):], token)
		a.secrets = nil
		for _, known := range a.tokens {
			a.secrets = append(a.secrets, secretsOf(models.Endpoint{Headers: map[string]string{"Token": known}}, new(url.URL))...)
		}
	}
	return token, err
}

// redact takes all of the target's credentials out of a message.
func (t *Target) redact(message []byte) []byte {
	if t.oauth != nil {
		t.oauth.mu.Lock()
		tokens := t.oauth.secrets
		t.oauth.mu.Unlock()
		message = tokens.redact(message)
	}
	return t.secrets.redact(message)
}

// sendAuthorized is send with the target's access token. A 401 renews the token, but
// does not prove that a call has not run: a server may pass on that of its own backend.
func (c *Client) sendAuthorized(ctx context.Context, target *Target, address *url.URL, request Request) (*http.Response, error) {
	oauth := target.oauth
	if oauth == nil {
		return c.send(ctx, target, address, request)
	}
	token, err := oauth.remember(oauth.Token(ctx))
	for again := false; err == nil; again = true {
		request.Header = request.Header.Clone()
		request.Header.Set("Authorization", "Bearer "+token)
		answer, sendErr := c.send(ctx, target, address, request)
		if sendErr == nil && answer.StatusCode == http.StatusForbidden {
			if err := oauth.Forbidden(ctx, challengeOf(answer)); err != nil {
				answer.Body.Close()
				return nil, err
			}
		}
		if sendErr != nil || answer.StatusCode != http.StatusUnauthorized {
			return answer, sendErr
		}
		answer.Body.Close()
		if again && request.Header.Get(wire.HeaderSession) != "" {
			// Some servers answer 401 for a session that they have lost. A new handshake tells whether it is the token.
			return nil, credentialFailure(http.StatusUnauthorized, true)
		}
		if again {
			return nil, afterSending(oauth.GiveUp(ctx, token))
		}
		if token, err = oauth.remember(oauth.Replace(ctx, token)); err != nil {
			return nil, afterSending(err)
		}
		if !request.repeatable() {
			return nil, &Failure{
				Cause:  Forbidden,
				Status: http.StatusUnauthorized,
				What: "refused its access token (HTTP 401). Toolgate has a fresh one now, but never repeats a call; " +
					"make it again if it had no effect",
			}
		}
	}
	return nil, err
}

func afterSending(err error) *Failure {
	failure := *AsFailure(err)
	failure.NeverSent = false
	return &failure
}

// repeatable reports whether a request does nothing that may not be done twice.
func (r Request) repeatable() bool {
	return r.Method != http.MethodPost || slices.Contains([]string{wire.Initialize, wire.Initialized, wire.Discover, wire.Ping,
		wire.ListTools, wire.ListPrompts, wire.ListResources, wire.ListTemplates}, wire.AsObject(r.Body).Text("method"))
}
