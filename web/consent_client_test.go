package web

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
)

const clientCallback = "http://127.0.0.1:7777/callback"

// oauthClient is an MCP client that has registered itself.
type oauthClient struct {
	*visitor
	ID       string `json:"client_id"`
	Secret   string `json:"client_secret"`
	resource string
	verifier string
}

type tokenPair struct {
	Access  string `json:"access_token"`
	Refresh string `json:"refresh_token"`
}

func (s *testSite) register(metadata string) answer {
	v := s.nobody()
	return v.send(v.request(http.MethodPost, "/oauth/register", strings.NewReader(metadata)))
}

func (s *testSite) newOAuthClient(authMethod, path string) *oauthClient {
	s.t.Helper()
	c := decoded[oauthClient](s.register(fmt.Sprintf(`{"client_name":"Desk <b>","redirect_uris":[%q],"token_endpoint_auth_method":%q}`,
		clientCallback, authMethod)).is(http.StatusCreated))
	c.visitor = s.nobody()
	c.resource = origin + path
	c.verifier = oauth2.GenerateVerifier()
	return &c
}

// authorizePath returns the request for consent, with pairs of names and values changed.
func (c *oauthClient) authorizePath(changes ...string) string {
	query := url.Values{"client_id": {c.ID}, "redirect_uri": {clientCallback}, "response_type": {"code"}, "state": {"a b&c"},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(c.verifier)}, "code_challenge_method": {"S256"}, "resource": {c.resource}}
	for i := 0; i < len(changes); i += 2 {
		query.Set(changes[i], changes[i+1])
	}
	return "/oauth/authorize?" + query.Encode()
}

func callbackQuery(redirect answer) url.Values {
	redirect.t.Helper()
	back, err := url.Parse(redirect.is(http.StatusSeeOther).header.Get("Location"))
	must(redirect.t, err)
	return back.Query()
}

func (c *oauthClient) codeFrom(member *visitor) string {
	c.t.Helper()
	return callbackQuery(member.submit(c.authorizePath(), url.Values{"answer": {"allow"}, "name": {"Desk"}})).Get("code")
}

func (c *oauthClient) post(path string, form url.Values) answer {
	sent := url.Values{"client_id": {c.ID}, "client_secret": {c.Secret}}
	maps.Copy(sent, form)
	return c.submit(path, sent)
}

func (c *oauthClient) redeem(code string, changes url.Values) answer {
	form := url.Values{"grant_type": {"authorization_code"}, "code": {code}, "code_verifier": {c.verifier},
		"redirect_uri": {clientCallback}, "resource": {c.resource}}
	maps.Copy(form, changes)
	return c.post("/oauth/token", form)
}

func (c *oauthClient) refresh(token string) answer {
	return c.post("/oauth/token", url.Values{"grant_type": {"refresh_token"}, "refresh_token": {token}})
}

func tokensOf(a answer) tokenPair {
	a.t.Helper()
	return decoded[tokenPair](a.is(http.StatusOK))
}

func (c *oauthClient) tokensFrom(member *visitor) tokenPair {
	c.t.Helper()
	return tokensOf(c.redeem(c.codeFrom(member), nil))
}
