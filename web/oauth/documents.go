package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/models"
	"toolgate/proxy/upstream"
)

const (
	fetchTimeout       = 10 * time.Second
	maxDocumentBytes   = 32 << 10
	maxCachedDocuments = 256
	maxCacheSeconds    = 3600
)

var maxAge = regexp.MustCompile(`(?:^|[ ,])max-age=(\d{1,9})`)

// errUnavailable means that nothing was learned of a document, not even that it is missing.
var errUnavailable = errors.New("could not be fetched")

// blockedStatuses are what a company's proxy, or a publisher's protection against bots, answers with.
var blockedStatuses = []int{http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusTooManyRequests}

// documents fetches what clients publish about themselves, and keeps it as long as they allow.
type documents struct {
	client *http.Client
	now    func() time.Time

	mu    sync.Mutex
	cache map[string]document
}

type document struct {
	body  []byte
	until time.Time
}

func newDocuments(guard *upstream.Guard, now func() time.Time) *documents {
	guard = cmp.Or(guard, new(upstream.Guard))
	transport := guard.Transport(&http.Transport{
		DialContext:            guard.DialContext,
		ForceAttemptHTTP2:      true,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: 64 << 10,
	})
	return &documents{now: now, cache: map[string]document{}, client: &http.Client{Transport: transport, Timeout: fetchTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// read decodes the JSON at an address. Its errors complete "The document …".
func read[T any](ctx context.Context, d *documents, address string) (value T, err error) {
	d.mu.Lock()
	found := d.cache[address]
	d.mu.Unlock()
	if !d.now().Before(found.until) {
		if found, err = d.fetch(ctx, address); err != nil {
			return value, err
		}
	}
	if json.Unmarshal(found.body, &value) != nil {
		return value, errors.New("is not the JSON that it should be")
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.cache) >= maxCachedDocuments {
		clear(d.cache)
	}
	d.cache[address] = found
	return value, nil
}

func (d *documents) fetch(ctx context.Context, address string) (found document, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return found, errors.New("has an address that cannot be read")
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"Toolgate"}}
	response, err := d.client.Do(request)
	if refusal, refused := errors.AsType[*upstream.RefusedError](err); refused {
		return found, fmt.Errorf("is at an address that is not allowed: %w", refusal)
	}
	if err != nil {
		return found, errUnavailable
	}
	defer response.Body.Close()
	found.body, err = io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes+1))
	switch {
	case response.StatusCode >= http.StatusInternalServerError, slices.Contains(blockedStatuses, response.StatusCode):
		return found, fmt.Errorf("%w (HTTP %d)", errUnavailable, response.StatusCode)
	case response.StatusCode != http.StatusOK:
		return found, fmt.Errorf("was answered with HTTP %d", response.StatusCode)
	case err != nil || len(found.body) > maxDocumentBytes:
		return found, fmt.Errorf("was cut off, or is larger than %d bytes", maxDocumentBytes)
	}
	control := strings.ToLower(strings.Join(response.Header.Values("Cache-Control"), ","))
	if match := maxAge.FindStringSubmatch(control); match != nil && !strings.Contains(control, "no-") {
		seconds, _ := strconv.Atoi(match[1]) // the pattern admits only a number
		found.until = d.now().Add(time.Duration(min(seconds, maxCacheSeconds)) * time.Second)
	}
	return found, nil
}

type clientDocument struct {
	clientMetadata
	ID      string         `json:"client_id"`
	Secret  string         `json:"client_secret"`
	KeysURL string         `json:"jwks_uri"`
	Keys    jsontext.Value `json:"jwks"`
}

// unavailableError is the refusal of a client whose document could not be fetched.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// publishedOrLocalClient lets a program on the member's own computer in without its document, as a client that nobody vouches for.
// That gives it no more than registering would.
func (s *Server) publishedOrLocalClient(ctx context.Context, id, redirectURI string) (models.OAuthClient, []string, error) {
	client, registered, err := s.publishedClient(ctx, id)
	_, unavailable := errors.AsType[unavailableError](err)
	redirect := s.usableRedirect(redirectURI)
	if !unavailable || redirect == nil || redirect.Scheme == "https" {
		return client, registered, err
	}
	return models.OAuthClient{ID: id, Name: plainName(strings.TrimPrefix(id, "https://")), Unverified: true}, []string{redirectURI}, nil
}

// publishedClient reads a client ID metadata document.
func (s *Server) publishedClient(ctx context.Context, id string) (client models.OAuthClient, redirectURIs []string, err error) {
	if !isDocumentURL(id) {
		return client, nil, refuse(invalidClient,
			"A client_id that is a URL must be ASCII and have a path, and no user, fragment or dot segments.")
	}
	found, err := read[clientDocument](ctx, s.documents, id)
	if err == nil {
		err = found.check(id)
	}
	if errors.Is(err, errUnavailable) {
		return client, nil, unavailableError{refuse(invalidClient, "The client's metadata document at %.200s %v. "+
			"On a closed network, the operator can start Toolgate with --no-client-documents, so that clients register.", id, err)}
	}
	if err != nil {
		return client, nil, refuse(invalidClient, "The client's metadata document at %.200s %v.", id, err)
	}
	client = models.OAuthClient{ID: id, Name: plainName(found.Name)}
	if found.AuthMethod == authSigned {
		client.KeysURL = found.KeysURL
		client.Keys = string(found.Keys)
	}
	return client, found.RedirectURIs, nil
}

func isDocumentURL(id string) bool {
	address, err := url.Parse(id)
	if err != nil || address.User != nil || len(address.Path) < 2 {
		return false
	}
	if strings.ContainsFunc(id, func(r rune) bool { return r > '~' || r == '#' }) {
		return false
	}
	return !slices.ContainsFunc(strings.Split(address.Path, "/"), func(part string) bool { return part == "." || part == ".." })
}

func (d clientDocument) check(id string) error {
	switch method := cmp.Or(d.AuthMethod, authNone); {
	case d.ID != id:
		return errors.New("has a client_id that differs from its own URL")
	case plainName(d.Name) == "" || len(d.RedirectURIs) == 0:
		return errors.New("lacks client_name or redirect_uris")
	case d.Secret != "" || (method != authNone && method != authSigned):
		return errors.New("asks for a shared secret or a method other than none and private_key_jwt")
	case method == authSigned && d.Keys.Kind() != '{' && !strings.HasPrefix(d.KeysURL, "https://"):
		return errors.New("asks for private_key_jwt but has neither jwks nor an https jwks_uri")
	}
	return nil
}
