package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"toolgate/proxy/upstream/oauthtest"
)

// desktop is the Go SDK's OAuth client, with the loopback listener that a desktop program has.
type desktop struct {
	t        *testing.T
	callback string
	opens    chan string
	answers  chan *auth.AuthorizationResult
}

func newDesktop(t *testing.T) *desktop {
	d := &desktop{t: t, opens: make(chan string, 1), answers: make(chan *auth.AuthorizationResult, 1)}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.URL.Path == "/callback" {
			d.answers <- &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}
			_, _ = fmt.Fprint(w, "Back at the client.")
		}
	}))
	t.Cleanup(listener.Close)
	d.callback = listener.URL + "/callback"
	return d
}

// spendthrift refreshes before each request.
type spendthrift struct {
	config *oauth2.Config
	token  *oauth2.Token
}

func (s *spendthrift) Token() (_ *oauth2.Token, err error) {
	s.token, err = s.config.TokenSource(context.Background(), &oauth2.Token{RefreshToken: s.token.RefreshToken}).Token()
	return s.token, err
}

// connect is given nothing but the URL. inBrowser gets the address that the client opens.
func (d *desktop) connect(url string, config auth.AuthorizationCodeHandlerConfig, inBrowser func(address string)) *mcp.ClientSession {
	d.t.Helper()
	config.RedirectURL = d.callback
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		d.opens <- args.URL
		select {
		case answer := <-d.answers:
			return answer, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	handler, err := auth.NewAuthorizationCodeHandler(&config)
	must(d.t, err)
	var session *mcp.ClientSession
	connected := make(chan error, 1)
	go func() {
		session, err = mcp.NewClient(&mcp.Implementation{Name: "desk", Version: "1"}, nil).
			Connect(d.t.Context(), &mcp.StreamableClientTransport{Endpoint: url, OAuthHandler: handler, MaxRetries: -1}, nil)
		connected <- err
	}()
	select {
	case address := <-d.opens:
		inBrowser(address)
	case err := <-connected:
		d.t.Fatalf("the client never asked for consent: %v", err)
	}
	must(d.t, <-connected)
	d.t.Cleanup(func() { _ = session.Close() })
	return session
}

func TestBothSidesOfOAuthInABrowser(t *testing.T) {
	tracker := oauthtest.Start(t, oauthtest.Options{Sessions: true})
	owner := start(t).signUp("owner@example.com")
	owner.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	b := newBrowser(t)
	b.signIn(owner.url, "owner@example.com")
	b.open(owner.url + "/t/" + owner.slug + "/servers/new")
	b.fill("#url", tracker.URL)
	b.fill("#name", "Tracker")
	b.press("Add the server")
	b.sees("its tools appear once you connect")
	b.eval(`document.querySelector("form[action$='/connect']").submit()`)
	b.fill("#account", "support")
	b.press("Allow")
	b.sees("Tracker is connected.")
	b.press("Agents")
	url := b.text("#bare-url")
	b.press("Sign out")

	client := newDesktop(t)
	session := client.connect(url, auth.AuthorizationCodeHandlerConfig{
		DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
			Metadata: &oauthex.ClientRegistrationMetadata{ClientName: "Desk", RedirectURIs: []string{client.callback}}},
		NewTokenSource: func(_ context.Context, config *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			return &spendthrift{config, token}, nil
		},
	}, func(address string) {
		b.open(address)
		b.fill("#email", "owner@example.com")
		b.fill("#password", testPassword)
		b.press("Sign in")
		b.sees("Let Desk use your tools?", hostOf(t, client.callback), "any program can claim this name")
		b.press("Only chosen ones")
		b.press("Tracker")
		b.inspect("consent")
		b.press("Allow")
		b.sees("Back at the client.")
	})
	contains(t, callText(t.Context(), session, "sample-shop__list_orders", "{}"), "error: ")
	contains(t, callText(t.Context(), session, "tracker__get_account", "{}"), "account support")

	b.open(owner.url + "/t/" + owner.slug + "/agents")
	b.inspect("agents-oauth")
	b.press("Desk (owner)")
	b.sees("Connected with OAuth", url, "It works.")
	b.inspect("agent-oauth")
	b.open(b.eval("location.href") + "/settings")
	b.press("Revoke")
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		<-client.opens // a client whose grant has ended starts again
		stop()
	}()
	contains(t, callText(ctx, session, "tracker__get_account", "{}"), "error: ")
}

func TestAClientWithAMetadataDocumentInABrowser(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux does SSL_CERT_FILE make the binary trust the client's site")
	}
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(
			w,
			`{"client_id":"https://%s/client.json","client_name":"Published desk","redirect_uris":["http://127.0.0.1/callback"]}`,
			r.Host,
		)
	}))
	t.Cleanup(site.Close)
	roots := filepath.Join(t.TempDir(), "roots.pem")
	must(t, os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: site.Certificate().Raw}), 0o600))
	t.Setenv("SSL_CERT_FILE", roots)
	owner := start(t).signUp("owner@example.com")
	owner.api(http.StatusCreated, "POST /servers", `{"sample":true}`)
	b := newBrowser(t)
	b.signIn(owner.url, "owner@example.com")
	session := newDesktop(t).connect(owner.url+"/mcp/"+owner.slug+"/sample-shop", auth.AuthorizationCodeHandlerConfig{
		ClientIDMetadataDocumentConfig: &auth.ClientIDMetadataDocumentConfig{URL: site.URL + "/client.json"},
	}, func(address string) {
		b.open(address + "&response_type=token")
		b.sees("The client cannot be connected", "given twice")
		b.inspect("consent-refused")
		b.open(address)
		b.sees("Published desk", "as published by "+hostOf(t, site.URL), "Sample shop")
		b.inspect("consent-one-server")
		b.press("Allow")
	})
	contains(t, callText(t.Context(), session, "list_orders", "{}"), `"orders"`)
}
