package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/wire"
)

// tlsServer is an MCP server that offers HTTP/2, with a client that trusts it.
type tlsServer struct {
	url    string
	client *Client
	target *Target

	mu sync.Mutex
	// received has entries such as "tools/list HTTP/2.0".
	received []string
}

func startTLSServer(t *testing.T, guard *Guard) *tlsServer {
	s := &tlsServer{client: NewClient(Config{Guard: guard, MaxMessageBytes: 1 << 20})}
	server := httptest.NewUnstartedServer(s)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	t.Cleanup(server.Close)
	t.Cleanup(s.client.Close)

	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	s.client.oneshot.TLS = &tls.Config{RootCAs: roots}
	s.client.standard.TLSClientConfig = &tls.Config{RootCAs: roots}
	s.url = server.URL
	var err error
	s.target, err = NewTarget("team", models.Streamable, models.Endpoint{URL: server.URL})
	storetest.Must(t, err)
	return s
}

func (s *tlsServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	message := wire.AsObject(body)
	method := message.Text("method")
	if r.Method != http.MethodPost {
		method = r.Method
	}
	s.mu.Lock()
	s.received = append(s.received, method+" "+r.Proto)
	s.mu.Unlock()

	if message.Object("params").Text("name") == "crash" {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set(wire.HeaderSession, "session")
	w.Header().Set("Content-Type", "application/json")
	if id := message.Get("id"); id != nil {
		_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":{"protocolVersion":"2025-11-25","tools":[]}}`, id)
	}
}

func (s *tlsServer) wantReceived(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.received, want) {
		t.Errorf("the server received %q, want %q", s.received, want)
	}
}

func TestDiscoveryAndOAuthUseHTTP2(t *testing.T) {
	s := startTLSServer(t, &Guard{Loopback: true})
	_, err := s.client.Discover(t.Context(), s.target, 10)
	storetest.Must(t, err)
	response, err := (&http.Client{Transport: s.client.Guarded()}).Get(s.url)
	storetest.Must(t, err)
	response.Body.Close()
	s.wantReceived(t, "server/discover HTTP/2.0", "initialize HTTP/2.0", "notifications/initialized HTTP/2.0",
		"tools/list HTTP/2.0", "DELETE HTTP/2.0", "GET HTTP/2.0")
}

func TestACallIsSentOnceOverHTTP1(t *testing.T) {
	for _, spelling := range []string{`tools/call`, `tools\/call`, `resources/read`, `prompts/get`, `vendor/unknown`} {
		t.Run(spelling, func(t *testing.T) {
			s := startTLSServer(t, &Guard{Loopback: true})
			send := func(method, name string) error {
				// With this header, net/http would resend a request whose reused connection breaks.
				header := http.Header{"Idempotency-Key": {"1"}}
				body := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"%s","params":{"name":%q}}`, method, name)
				response, err := s.client.Do(t.Context(), s.target, Request{Method: http.MethodPost, Header: header, Body: body})
				if err != nil {
					return err
				}
				defer response.Close()
				_, err = response.Body()
				return err
			}
			storetest.Must(t, send(wire.ListTools, ""))
			storetest.Must(t, send(spelling, "work"))
			if failure := AsFailure(send(spelling, "crash")); failure.Cause != CutOff || failure.NeverSent {
				t.Errorf("got %+v", failure)
			}
			call := strings.ReplaceAll(spelling, `\`, "") + " HTTP/1.1"
			s.wantReceived(t, "tools/list HTTP/2.0", call, call)
		})
	}
}

func TestTheGuardAlsoCoversRequestsThatAreNotCalls(t *testing.T) {
	s := startTLSServer(t, new(Guard))
	_, err := s.client.Discover(t.Context(), s.target, 10)
	if failure := AsFailure(err); failure.Cause != Refused || !failure.NeverSent {
		t.Errorf("discovery: got %+v", failure)
	}
	_, err = (&http.Client{Transport: s.client.Guarded()}).Get(s.url) //nolint:bodyclose // there is no response
	if _, refused := errors.AsType[*RefusedError](err); !refused {
		t.Errorf("Guarded: got %v", err)
	}
	s.wantReceived(t)
}

func TestAServerThatSwitchesProtocolsCannotHoldARequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: other\r\n\r\nendless")
	}))
	defer server.Close()
	response, err := (&http.Client{Transport: newStandardTransport(&Guard{Loopback: true})}).Get(server.URL)
	storetest.Must(t, err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || len(body) > 0 {
		t.Errorf("read %q and %v from the connection", body, err)
	}
}
