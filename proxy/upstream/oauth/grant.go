package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"

	"toolgate/models"
	"toolgate/proxy/wire"
)

// maxTokenLifetime caps what an authorization server says of a token's life.
const maxTokenLifetime = 365 * 24 * time.Hour

// ScopeFor returns what to ask for: the admin's choice or the server's, with all that an
// earlier connection asked for or turned out to lack.
func (o *Offer) ScopeFor(client models.OAuthApp, earlier models.Authorization) string {
	scope := JoinScopes(cmp.Or(client.Scope, o.Scope), earlier.Scope, earlier.WantedScope)
	// On its own it would stand in for the default scopes that the server would have given.
	if scope != "" && slices.Contains(o.ScopesSupported, "offline_access") {
		scope = JoinScopes(scope, "offline_access")
	}
	return scope
}

// AuthorizationURL returns the page on which a person grants access.
func (o *Offer) AuthorizationURL(client models.OAuthApp, scope, state, verifier string) string {
	config := oauth2.Config{
		ClientID:    client.ID,
		RedirectURL: client.RedirectURI,
		Scopes:      strings.Fields(scope),
		Endpoint:    oauth2.Endpoint{AuthURL: o.AuthorizationEndpoint},
	}
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", client.Resource)}
	// Google has no offline_access, and issues a refresh token only for this parameter. Others must ignore what they do not know.
	if !slices.Contains(config.Scopes, "offline_access") {
		options = append(options, oauth2.AccessTypeOffline)
	}
	// Google, and OpenID Connect itself, issue one only when consent is asked for anew.
	// Entra does not need that, and would turn away people whose admin has consented for them.
	if !strings.HasPrefix(Host(o.AuthorizationEndpoint), "login.microsoftonline.") {
		options = append(options, oauth2.SetAuthURLParam("prompt", "consent"))
	}
	return config.AuthCodeURL(state, options...)
}

// Grant is what a token endpoint gave.
type Grant struct {
	models.Tokens
	Expires models.Instant
}

// Redeem checks an authorization response and trades its code for tokens.
func (c *Client) Redeem(ctx context.Context, client models.OAuthApp, response url.Values, verifier string) (Grant, error) {
	// The issuer comes first: not even the error of another may be shown.
	switch named := response["iss"]; {
	case len(named) == 0 && client.SendsIssuer, len(named) > 0 && !slices.Equal(named, []string{client.Issuer}):
		return Grant{}, fmt.Errorf("The response could not be verified as coming from %.100s, so Toolgate ignored it.", Host(client.Issuer))
	case response.Get("error") == "access_denied":
		return Grant{}, errors.New("Access was not granted, so nothing is connected.")
	case response.Has("error"), response.Get("code") == "":
		return Grant{}, fmt.Errorf(
			"The authorization server refused (%s).",
			refusalText(0, cmp.Or(response.Get("error"), "no code"), response.Get("error_description")),
		)
	}
	return c.token(ctx, client, url.Values{"grant_type": {"authorization_code"}, "code": {response.Get("code")},
		"redirect_uri": {client.RedirectURI}, "code_verifier": {verifier}, "resource": {client.Resource}})
}

// refusedError is a token endpoint's answer that asking again would not change.
type refusedError struct{ why string }

func (e *refusedError) Error() string {
	return "The authorization server refused to issue a token (" + e.why + ")."
}

// unansweredError is a token request that may have been acted on, although no whole answer came.
type unansweredError struct{ error }

// temporaryErrors are the codes of OAuth, and those that Slack sends with HTTP 200, after which a later request may succeed.
var temporaryErrors = []string{
	"temporarily_unavailable", "server_error", "slow_down",
	"internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited", "team_added_to_org", "org_login_required",
}

// token is written out because x/oauth2 cannot send `resource` with a refresh, as MCP requires.
func (c *Client) token(ctx context.Context, client models.OAuthApp, form url.Values) (Grant, error) {
	request, err := formRequest(ctx, client, client.TokenURL, form)
	if err != nil {
		return Grant{}, err
	}
	var answer struct {
		Access  string `json:"access_token"`
		Refresh string `json:"refresh_token"`
		Type    string `json:"token_type"`
		// Some servers give the number as a string.
		Life  wire.Value `json:"expires_in"`
		Error string     `json:"error"`
	}
	asked := c.store.Now()
	status, err := exchangeJSON(c, request, &answer)
	temporary := status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	switch {
	case status == 0:
		return Grant{}, unansweredError{err}
	case slices.Contains(temporaryErrors, answer.Error):
		return Grant{}, fmt.Errorf("The authorization server %.100s returned no token (%s).", Host(client.TokenURL), answer.Error)
	case !temporary && (answer.Error != "" || status == http.StatusBadRequest || status == http.StatusUnauthorized):
		// Its description is left out, since it may repeat a token.
		return Grant{}, &refusedError{refusalText(status, answer.Error, "")}
	case status != http.StatusOK || answer.Access == "" || !httpguts.ValidHeaderFieldValue(answer.Access):
		return Grant{}, fmt.Errorf("The authorization server %.100s returned no token (HTTP %d).", Host(client.TokenURL), status)
	case strings.EqualFold(answer.Type, "DPoP"):
		return Grant{}, &refusedError{"it issues only DPoP tokens"}
	}
	grant := Grant{Tokens: models.Tokens{Access: answer.Access, Refresh: cmp.Or(answer.Refresh, form.Get("refresh_token")), Client: client}}
	if seconds, err := strconv.ParseFloat(strings.Trim(string(answer.Life), `"`), 64); err == nil && seconds > 0 {
		grant.Expires = models.At(asked.Add(time.Duration(min(seconds, maxTokenLifetime.Seconds()) * float64(time.Second))))
	}
	return grant, nil
}

func formRequest(ctx context.Context, client models.OAuthApp, endpoint string, form url.Values) (*http.Request, error) {
	inHeader := client.Secret != "" && !client.SecretInBody
	if !inHeader {
		form.Set("client_id", client.ID)
		if client.Secret != "" {
			form.Set("client_secret", client.Secret)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if inHeader {
		request.SetBasicAuth(url.QueryEscape(client.ID), url.QueryEscape(client.Secret))
	}
	return request, nil
}

// Revoke tells the authorization server that a removed connection's tokens are done
// with. A failure is ignored.
func (c *Client) Revoke(ctx context.Context, connection models.Connection) {
	tokens, err := c.store.Tokens(connection)
	if err != nil || tokens.Client.RevocationURL == "" {
		return
	}
	request, err := formRequest(
		ctx,
		tokens.Client,
		tokens.Client.RevocationURL,
		url.Values{"token": {cmp.Or(tokens.Refresh, tokens.Access)}},
	)
	if err == nil {
		_, _ = exchangeJSON(c, request, new(struct{}))
	}
}
