package oauth

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"toolgate/models/storetest"
	"toolgate/proxy"
	"toolgate/proxy/upstream"
)

var must = storetest.Must

// publisher is a client's own site, and a Server that trusts its certificate.
type publisher struct {
	*Server
	clock   *storetest.Clock
	id      string
	fetches atomic.Int32
}

func newPublisher(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, id string)) *publisher {
	p := &publisher{clock: storetest.NewClock()}
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.fetches.Add(1)
		answer(w, r, "https://"+r.Host+"/client.json")
	}))
	t.Cleanup(site.Close)
	p.id = site.URL + "/client.json"
	p.Server = &Server{site: new(proxy.Site), clock: p.clock, documents: newDocuments(&upstream.Guard{Loopback: true}, p.clock.Now)}
	p.documents.client.Transport.(*http.Transport).TLSClientConfig = site.Client().Transport.(*http.Transport).TLSClientConfig
	return p
}

func writeDocument(w http.ResponseWriter, id, more string) {
	_, _ = fmt.Fprintf(w, `{"client_id":%q,"client_name":"Desk","redirect_uris":["https://desk.example/cb"]%s}`, id, more)
}

func TestADocumentMustBeWholeAndItsOwn(t *testing.T) {
	for says, answer := range map[string]func(http.ResponseWriter, *http.Request, string){
		"client_id that differs": func(w http.ResponseWriter, _ *http.Request, id string) { writeDocument(w, id+"2", "") },
		"lacks client_name":      func(w http.ResponseWriter, _ *http.Request, id string) { _, _ = fmt.Fprintf(w, `{"client_id":%q}`, id) },
		"not the JSON":           func(w http.ResponseWriter, _ *http.Request, _ string) { _, _ = fmt.Fprint(w, "<html>") },
		"HTTP 302":               func(w http.ResponseWriter, r *http.Request, id string) { http.Redirect(w, r, id, http.StatusFound) },
		"shared secret":          func(w http.ResponseWriter, _ *http.Request, id string) { writeDocument(w, id, `,"client_secret":"x"`) },
		"larger than": func(w http.ResponseWriter, _ *http.Request, id string) {
			writeDocument(w, id, strings.Repeat(" ", maxDocumentBytes))
		},
		"neither jwks": func(w http.ResponseWriter, _ *http.Request, id string) {
			writeDocument(w, id, `,"token_endpoint_auth_method":"private_key_jwt"`)
		},
	} {
		p := newPublisher(t, answer)
		if _, _, err := p.publishedClient(t.Context(), p.id); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("want %q, got %v", says, err)
		}
	}
}

func TestADocumentIsKeptAsLongAsItsHeadersAllow(t *testing.T) {
	for control, want := range map[string]int32{"public, max-age=90": 2, "no-store, max-age=90": 3, "": 3} {
		p := newPublisher(t, func(w http.ResponseWriter, _ *http.Request, id string) {
			w.Header().Set("Cache-Control", control)
			writeDocument(w, id, "")
		})
		for range 3 {
			_, _, err := p.publishedClient(t.Context(), p.id)
			must(t, err)
			p.clock.Advance(time.Minute)
		}
		if got := p.fetches.Load(); got != want {
			t.Errorf("%q: %d fetches, want %d", control, got, want)
		}
	}
}

func TestADocumentIsFetchedThroughTheGuard(t *testing.T) {
	s := &Server{documents: newDocuments(&upstream.Guard{
		Resolve: func(context.Context, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr("10.0.0.7")}, nil
		},
		Dial: func(_ context.Context, address netip.AddrPort) (net.Conn, error) {
			t.Errorf("%s was dialled", address)
			return nil, errors.New("no network")
		}}, time.Now)}
	for id, says := range map[string]string{
		"https://inside.example/client.json": "private address",
		"https://inside.example/":            "have a path",
		"https://inside.example/a/../b":      "dot segments",
	} {
		if _, _, err := s.publishedClient(t.Context(), id); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: want %q, got %v", id, says, err)
		}
	}
}

func TestAClientWithPublishedKeysMustSign(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	_, stranger, err := ed25519.GenerateKey(nil)
	must(t, err)
	key, err := jose.JSONWebKey{Key: public}.MarshalJSON()
	must(t, err)
	p := newPublisher(t, func(w http.ResponseWriter, r *http.Request, id string) {
		if r.URL.RawQuery == "keys" {
			_, _ = fmt.Fprintf(w, `{"keys":[%s]}`, key)
		} else {
			writeDocument(w, id, fmt.Sprintf(`,"token_endpoint_auth_method":"private_key_jwt","jwks_uri":%q`, id+"?keys"))
		}
	})
	client, _, err := p.publishedClient(t.Context(), p.id)
	must(t, err)
	sign := func(key ed25519.PrivateKey, audience string, life time.Duration) string {
		signed, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, jwt.RegisteredClaims{Issuer: p.id, Subject: p.id,
			Audience: jwt.ClaimStrings{audience}, ExpiresAt: jwt.NewNumericDate(p.clock.Now().Add(life))}).SignedString(key)
		must(t, err)
		return signed
	}
	const endpoint = "http://localhost" + tokenPath
	for assertion, good := range map[string]bool{
		sign(private, endpoint, time.Minute):  true,
		"":                                    false,
		sign(stranger, endpoint, time.Minute): false,
		sign(private, "https://other.example/token", time.Minute): false,
		sign(private, endpoint, -time.Hour):                       false,
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, endpoint, nil)
		request.PostForm = url.Values{"client_id": {p.id}, "client_assertion_type": {assertionType}, "client_assertion": {assertion}}
		if err := p.checkClient(request, client); (err == nil) != good {
			t.Errorf("%q gave %v", assertion, err)
		}
	}
}
