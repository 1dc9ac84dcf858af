// Package upstream talks to the servers that teams register: it guards where
// requests may go, adds credentials and keeps them out of replies, and discovers
// what a server offers. It knows nothing of agents or policies.
package upstream

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/budget"
	"toolgate/proxy/upstream/oneshot"
)

const maxRedirects = 5

// Target is a server with all that is needed to reach it.
type Target struct {
	teamID    string
	transport models.Transport
	url       *url.URL
	headers   map[string]string
	secrets   secrets
	oauth     *authorization // nil without OAuth
	// connectionID and agentID are set for a connector.
	connectionID, agentID string
	// replica holds the socket, if that is a window's.
	replica string
	// key changes whenever the address or a credential does.
	key string
	// allowed may be nil.
	allowed Access
}

// NewTarget prepares a server's endpoint for use.
func NewTarget(teamID string, transport models.Transport, endpoint models.Endpoint) (*Target, error) {
	address, err := url.Parse(endpoint.URL)
	if err != nil {
		return nil, &Failure{Cause: Unreachable, What: "has a URL that cannot be read", NeverSent: true}
	}
	return &Target{teamID: teamID, transport: transport, url: address, headers: endpoint.Headers,
		secrets: secretsOf(endpoint, address), key: models.Digest(teamID, endpoint.URL, fmt.Sprint(endpoint.Headers))}, nil
}

// Key identifies the address and credentials without revealing them.
func (t *Target) Key() string { return t.key }

// Resource returns the server's canonical URI, by which OAuth names it.
func (t *Target) Resource() *url.URL {
	resource := &url.URL{Scheme: t.url.Scheme, Host: t.url.Host}
	if t.url.Path != "/" {
		resource.Path = t.url.Path
		resource.RawPath = t.url.RawPath
	}
	return resource
}

// Config sets up a Client.
type Config struct {
	Guard *Guard
	// Sample serves a team's sample server inside this process.
	Sample func(teamID string) http.Handler
	// Connectors may be nil.
	Connectors      Connectors
	MaxMessageBytes int
	Version         string
	// MaxListBytes bounds all the pages of a list. With 0, MaxMessageBytes does.
	MaxListBytes int
	// Budget may be nil.
	Budget *budget.Budget
}

// Client sends requests to servers. It never sends a call twice.
type Client struct {
	config     Config
	oneshot    *oneshot.Transport
	standard   standardTransport
	connectors *http.Transport
	lastRuns   lastRuns
	bridge     sseBridge
	eventRates eventRates
	// calls and others are oneshot and standard, behind the guard's proxy if it has one.
	calls, others http.RoundTripper
}

// NewClient makes a client whose every connection passes the guard.
func NewClient(config Config) *Client {
	c := &Client{
		config:     config,
		connectors: connectorTransport(config.Connectors),
		oneshot:    &oneshot.Transport{Dial: config.Guard.DialContext},
		standard:   newStandardTransport(config.Guard),
	}
	c.calls = config.Guard.Transport(c.oneshot)
	c.others = config.Guard.Transport(c.standard)
	c.bridge.client = c
	return c
}

// Close drops the connections that are kept open.
func (c *Client) Close() {
	c.bridge.closeAll()
	c.oneshot.CloseIdleConnections()
	c.standard.CloseIdleConnections()
}

// Guarded returns the transport for other requests that a tenant can steer.
func (c *Client) Guarded() http.RoundTripper { return c.others }

// Request is one HTTP request of the Streamable HTTP transport.
type Request struct {
	Method string
	// Header is taken over by Do.
	Header http.Header
	Body   []byte
	// Silence is how long the server may send nothing; 0 is for ever.
	Silence time.Duration

	// maxBytes, if set, replaces the limit on a message.
	maxBytes int
	// standby marks a stream of Toolgate's own, for which no client waits.
	standby bool
}

// Do sends a request. A server on the old HTTP+SSE transport is made to look
// like any other. The error is a *Failure, also for 401 and 403, which must
// not be mistaken for a verdict on the caller's own token.
func (c *Client) Do(ctx context.Context, target *Target, request Request) (*Response, error) {
	if ctx.Err() != nil {
		return nil, describe(ctx, connectError{ctx.Err()}, 0)
	}
	response := newResponse(ctx, target, request.Silence, cmp.Or(request.maxBytes, c.config.MaxMessageBytes), &c.eventRates)
	response.memory.Start(c.config.Budget, target.teamID)
	var answer *http.Response
	var err error
	if target.transport == models.LegacySSE {
		if target.oauth != nil {
			_, err = target.oauth.remember(target.oauth.Token(ctx)) // the connection may be an earlier Target's, and this one redacts
		}
		if err == nil {
			answer, err = c.bridge.roundTrip(response.ctx, target, request) //nolint:bodyclose // the Response closes it
		}
	} else {
		answer, err = c.roundTrip(response.ctx, target, target.url, request) //nolint:bodyclose // the Response closes it
	}
	if err == nil {
		err = response.open(answer)
	}
	if err != nil {
		failure := describe(response.ctx, err, c.config.MaxMessageBytes)
		response.Close()
		return nil, failure
	}
	return response, nil
}

// roundTrip follows redirects within the origin that say the request was not
// acted on. 302 and 303 can follow a POST that was, so those are not repeated.
func (c *Client) roundTrip(ctx context.Context, target *Target, address *url.URL, request Request) (*http.Response, error) {
	for range maxRedirects {
		answer, err := c.sendAuthorized(ctx, target, address, request)
		if err != nil {
			return nil, err
		}
		if refusal := credentialFailure(answer.StatusCode, len(target.headers) > 0); refusal != nil {
			answer.Body.Close()
			refusal.challenge = challengeOf(answer)
			return nil, refusal
		}
		next, err := answer.Location()
		if answer.StatusCode/100 != 3 || err != nil {
			return answer, nil //nolint:nilerr // without a Location it is an answer like any other
		}
		answer.Body.Close()
		ambiguous := answer.StatusCode == http.StatusFound || answer.StatusCode == http.StatusSeeOther
		if !SameOrigin(next, target.url) || (ambiguous && request.Method != http.MethodGet) {
			shown := target.redact([]byte(DisplayURL(next)))
			return nil, &Failure{
				Cause:  NotMCP,
				Status: answer.StatusCode,
				What: fmt.Sprintf(
					"redirects to %.200s, where Toolgate does not follow; if that is the MCP endpoint, register that URL",
					shown,
				),
			}
		}
		address = next
	}
	return nil, &Failure{Cause: NotMCP, What: "redirects in a loop"}
}

func challengeOf(answer *http.Response) string {
	return strings.Join(answer.Header.Values("WWW-Authenticate"), ", ")
}

func credentialFailure(status int, hasHeaders bool) *Failure {
	switch {
	case status == http.StatusForbidden:
		return &Failure{Cause: Forbidden, Status: status, What: "refused access (HTTP 403); it needs credentials, or ones with more rights"}
	case status != http.StatusUnauthorized:
		return nil
	case hasHeaders:
		return &Failure{
			Cause:  Unauthorized,
			Status: status,
			What:   "needs credentials and did not accept the ones that Toolgate has (HTTP 401)",
		}
	}
	return &Failure{
		Cause:  Unauthorized,
		Status: status,
		What:   "needs credentials, and Toolgate has none for it (HTTP 401); an admin can add a header or turn on OAuth in its settings",
	}
}

func (c *Client) send(ctx context.Context, target *Target, address *url.URL, request Request) (*http.Response, error) {
	outgoing := (&http.Request{Method: request.Method, URL: address, Host: address.Host, Header: request.Header,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Body: http.NoBody}).WithContext(ctx)
	if request.Body != nil {
		outgoing.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(request.Body)), nil }
		outgoing.Body = io.NopCloser(bytes.NewReader(request.Body))
		outgoing.ContentLength = int64(len(request.Body))
		outgoing.Header.Set("Content-Type", "application/json")
	}
	if outgoing.Header.Get("Accept") == "" {
		outgoing.Header.Set("Accept", "application/json, text/event-stream")
	}
	outgoing.Header.Set("User-Agent", "Toolgate/"+c.config.Version)
	target.setHeaders(outgoing.Header)
	if target.transport == models.Sample {
		return serveInProcess(c.config.Sample(target.teamID), outgoing)
	}
	if target.transport == models.Connector {
		return c.sendToConnector(target, outgoing, request.Silence == 0)
	}
	return c.transportFor(request).RoundTrip(outgoing)
}

// setHeaders adds the configured headers. A configured cookie joins those of the session, once.
func (t *Target) setHeaders(header http.Header) {
	for name, value := range t.headers {
		switch ofSession := header.Get(name); {
		case ofSession == "" || !strings.EqualFold(name, "Cookie"):
			header.Set(name, value)
		case !strings.HasPrefix(ofSession, value):
			header.Set(name, value+"; "+ofSession)
		}
	}
}
