package upstream

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/http/httpproxy"

	"toolgate/models"
	"toolgate/proxy/upstream/upstreamtest"
)

// proxiedNetwork is a network whose only way out is a proxy on loopback. The proxy knows one
// public address and two names, and a direct dial is only noted.
type proxiedNetwork struct {
	*upstreamtest.Proxy
	guard  *Guard
	client *Client

	mu      sync.Mutex
	answers []string
	dialled []string
}

// newProxiedNetwork resolves every name to the answers in turn. "" is no such name.
func newProxiedNetwork(t *testing.T, answers ...string) *proxiedNetwork {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Host+r.Header.Get("Proxy-Authorization"))
	})
	secure := httptest.NewTLSServer(handler)
	t.Cleanup(secure.Close)
	plain := httptest.NewServer(handler)
	t.Cleanup(plain.Close)
	n := &proxiedNetwork{answers: answers, Proxy: upstreamtest.StartProxy(t, map[string]string{
		"192.0.1.1:443": secure.URL, "example.com:443": secure.URL, "192.0.1.1:8080": plain.URL, "example.com:8080": plain.URL,
	})}
	n.guard = &Guard{Resolve: n.resolve, Dial: n.dial}
	n.use(n.URL, "")
	n.client = NewClient(Config{Guard: n.guard, MaxMessageBytes: 1 << 20})
	t.Cleanup(n.client.Close)
	roots := x509.NewCertPool()
	roots.AddCert(secure.Certificate())
	n.client.oneshot.TLS = &tls.Config{RootCAs: roots}
	n.client.standard.TLSClientConfig = &tls.Config{RootCAs: roots}
	return n
}

func (n *proxiedNetwork) use(proxy, except string) {
	n.guard.Proxy = (&httpproxy.Config{HTTPProxy: proxy, HTTPSProxy: proxy, NoProxy: except}).ProxyFunc()
}

func (n *proxiedNetwork) resolve(context.Context, string) (addresses []netip.Addr, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for text := range strings.FieldsSeq(n.answers[0]) {
		addresses = append(addresses, netip.MustParseAddr(text))
	}
	n.answers = n.answers[min(1, len(n.answers)-1):]
	if addresses == nil {
		return nil, &net.DNSError{IsNotFound: true}
	}
	return addresses, nil
}

func (n *proxiedNetwork) dial(_ context.Context, address netip.AddrPort) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialled = append(n.dialled, address.String())
	return nil, errors.New("the fake network has no hosts")
}

// post returns the Host that the server saw, or the failure.
func (n *proxiedNetwork) post(t *testing.T, address, method string) string {
	target, err := NewTarget("team", models.Streamable, models.Endpoint{URL: address})
	if err != nil {
		t.Fatal(err)
	}
	request := Request{Method: http.MethodPost, Header: http.Header{}, Body: fmt.Appendf(nil, `{"method":%q}`, method)}
	response, err := n.client.Do(t.Context(), target, request)
	if err != nil {
		if !AsFailure(err).NeverSent && !strings.Contains(err.Error(), "407") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s failed with %+v", address, AsFailure(err))
		}
		return err.Error()
	}
	defer response.Close()
	body, err := response.Body()
	if err != nil {
		t.Fatal(err)
	}
	return "reached " + string(body) + "."
}

func TestTheGuardAppliesBehindAProxy(t *testing.T) {
	t.Parallel()
	const secure, plain, public = "https://example.com", "http://example.com:8080", "192.0.1.1"
	for _, c := range []struct{ url, resolves, hosts, except, says, asked, dialled string }{
		{url: secure, resolves: public, says: "reached example.com.", asked: "CONNECT 192.0.1.1:443"},
		{url: plain, resolves: public, says: "reached example.com:8080.", asked: "CONNECT 192.0.1.1:8080"},
		{url: "http://192.0.1.1:8080", says: "reached 192.0.1.1:8080.", asked: "POST 192.0.1.1:8080"},
		{url: secure, resolves: "10.0.0.1 " + public, says: "reached", asked: "CONNECT 192.0.1.1:443"},
		{url: secure, resolves: "192.0.1.2", says: "HTTP 403. If it admits hosts only by name", asked: "CONNECT 192.0.1.2:443"},
		{url: secure, resolves: "10.0.0.1", says: "private address"},
		{url: secure, resolves: "127.0.0.1", says: "loopback address"},
		{url: plain, resolves: "169.254.169.254", says: "never calls"},
		{url: "http://169.254.169.254", hosts: "*", says: "never calls"},
		{url: "https://[::ffff:10.0.0.1]", hosts: "*", says: "private address"},

		{url: secure, says: "--proxy-hosts"},
		{url: secure, hosts: "ample.com", says: "--proxy-hosts"},
		{url: secure, hosts: "example.com", says: "reached example.com.", asked: "CONNECT example.com:443"},
		{url: plain, hosts: "example.com", says: "reached example.com:8080.", asked: "POST example.com:8080"},
		{url: secure, hosts: "*", says: "reached", asked: "CONNECT example.com:443"},
		{url: secure, hosts: "*", resolves: public + " 10.0.0.1", says: "private address"},
		{url: plain, hosts: "example.com", resolves: "10.0.0.1", says: "private address"},
		{url: plain, hosts: "*", says: "not found"},
		{url: "https://metadata.google.internal", hosts: "*", says: "not found"},
		{url: "https://wiki", hosts: "*", says: "not found"},
		{url: "https://0xa9.0xfe.0xa9.0xfe", hosts: "*", says: "not found"},

		{url: secure, resolves: public, except: "example.com", says: "no connection", dialled: "192.0.1.1:443"},
		{url: secure, resolves: public, except: "192.0.1.0/24", says: "no connection", dialled: "192.0.1.1:443"},
		{url: secure, resolves: "10.0.0.1", except: "*", says: "private address"},
	} {
		// A call and a list travel on different transports.
		for _, method := range []string{"tools/call", "tools/list"} {
			n := newProxiedNetwork(t, c.resolves)
			n.guard.ProxyHosts = strings.Fields(c.hosts)
			n.use(n.URL, c.except)
			got := n.post(t, c.url, method)
			if !strings.Contains(got, c.says) || strings.Join(n.Asked(), ",") != c.asked || strings.Join(n.dialled, ",") != c.dialled {
				t.Errorf("%s, %+v: %s Asked for %v, dialled %v", method, c, got, n.Asked(), n.dialled)
			}
		}
	}
}

func TestANameThatIsReboundGainsNothingBehindAProxy(t *testing.T) {
	t.Parallel()
	n := newProxiedNetwork(t, "192.0.1.1", "169.254.169.254")
	for _, want := range []string{"reached", "never calls"} {
		if got := n.post(t, "http://example.com:8080", "tools/call"); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		n.client.oneshot.CloseIdleConnections()
	}
	if asked := fmt.Sprint(n.Asked()); asked != "[CONNECT 192.0.1.1:8080]" {
		t.Errorf("the proxy was asked for %s", asked)
	}
}

func TestAProxysFailureIsNamed(t *testing.T) {
	t.Parallel()
	gone := httptest.NewServer(nil)
	gone.Close()
	n := newProxiedNetwork(t, "192.0.1.1")
	for proxy, says := range map[string]string{
		strings.Replace(n.URL, "hunter2", "hunter2x", 1): "user name and password",
		gone.URL: "could be made to the proxy",
	} {
		n.use(proxy, "")
		for _, address := range []string{"https://example.com", "http://192.0.1.1:8080"} {
			if got := n.post(t, address, "tools/call"); !strings.Contains(got, says) {
				t.Errorf("%s: got %q, want %q", address, got, says)
			}
		}
	}
}
