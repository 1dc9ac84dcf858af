// Package oauth makes Toolgate an OAuth client of the servers that teams register:
// it finds their authorization servers, registers, redeems codes and keeps tokens
// fresh. It knows nothing of browsers or roles.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"toolgate/models"
	"toolgate/proxy/upstream"
)

const (
	requestTimeout   = 15 * time.Second
	maxDocumentBytes = 1 << 20
	maxScopeBytes    = 4096
	maxRedirects     = 5
)

// Client talks to authorization servers, always through the egress guard. The text of
// each error that it makes is a sentence for the user, free of tokens.
type Client struct {
	store    *models.Store
	upstream *upstream.Client
	http     *http.Client
}

// New makes a Client, which holds no state of its own.
func New(store *models.Store, servers *upstream.Client) *Client {
	return &Client{store: store, upstream: servers, http: &http.Client{Transport: servers.Guarded(), Timeout: requestTimeout,
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			// A redirected POST would take a code or a secret to wherever it is sent.
			if earlier[0].Method != http.MethodGet || len(earlier) > maxRedirects || !Secure(next.URL.String()) {
				return http.ErrUseLastResponse
			}
			return nil
		}}}
}

// withTimeout returns a client that waits that long for each answer.
func (c *Client) withTimeout(timeout time.Duration) *Client {
	sender := *c.http
	sender.Timeout = timeout
	return &Client{store: c.store, upstream: c.upstream, http: &sender}
}

// Secure reports whether OAuth may use an address: it is HTTPS, or on this machine.
func Secure(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Hostname() != "" && address.User == nil && address.Fragment == "" &&
		(address.Scheme == "https" || (address.Scheme == "http" && upstream.IsLoopbackHost(address.Hostname())))
}

// Host returns the part of an address that tells people whose it is.
func Host(text string) string {
	address, err := url.Parse(text)
	if err != nil {
		return ""
	}
	return address.Host
}

func unreachable(ctx context.Context, address string, err error) error {
	return fmt.Errorf("The authorization server %.100s %s.", Host(address), upstream.Describe(ctx, err).What)
}

// errAbsent means that there is no document at an address.
var errAbsent = errors.New("no such document")

// exchangeJSON sends a request and reads the answer into out, whatever its status.
func exchangeJSON[T any](c *Client, request *http.Request, out *T) (status int, err error) {
	request.Header.Set("Accept", "application/json")
	response, err := c.http.Do(request)
	if err != nil {
		return 0, unreachable(request.Context(), request.URL.String(), err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes))
	if err != nil && request.Method == http.MethodPost {
		return 0, unreachable(request.Context(), request.URL.String(), err)
	}
	if json.Unmarshal(body, out) != nil {
		return response.StatusCode, errAbsent
	}
	return response.StatusCode, nil
}

// firstDocument returns the first of the addresses' documents that is there.
func firstDocument[T any](ctx context.Context, c *Client, isOne func(T) bool, addresses ...string) (T, error) {
	var none T
	for _, address := range slices.Compact(addresses) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
		if err != nil || !Secure(address) {
			return none, fmt.Errorf("OAuth needs HTTPS, and the metadata at %.100s is not served over it.", Host(address))
		}
		var document T
		switch status, err := exchangeJSON(c, request, &document); {
		case status == 0:
			return none, err
		case status >= http.StatusInternalServerError:
			return none, fmt.Errorf("%.100s failed with HTTP %d when asked for its OAuth metadata.", Host(address), status)
		case status == http.StatusOK && err == nil && isOne(document):
			return document, nil
		}
	}
	return none, errAbsent
}

// bearerChallenge returns the parameters of a WWW-Authenticate header's Bearer challenge.
func bearerChallenge(header string) map[string]string {
	// The parser refuses the empty values that servers do send.
	challenges, _ := oauthex.ParseWWWAuthenticate([]string{strings.ReplaceAll(header, `=""`, `=" "`)})
	for _, challenge := range challenges {
		if challenge.Scheme == "bearer" {
			return challenge.Params
		}
	}
	return nil
}

// JoinScopes returns the union of lists of scopes, leaving out what cannot be a scope.
func JoinScopes(lists ...string) string {
	var scopes []string
	size := 0
	for _, scope := range strings.Fields(strings.Join(lists, " ")) {
		valid := !strings.ContainsFunc(scope, func(r rune) bool { return r < '!' || r > '~' || r == '"' || r == '\\' })
		if valid && size+len(scope) < maxScopeBytes && !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
			size = size + len(scope) + 1
		}
	}
	return strings.Join(scopes, " ")
}
