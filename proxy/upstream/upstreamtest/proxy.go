package upstreamtest

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Proxy is a company's forward proxy, with a password. It connects only to the loopback servers in its table.
type Proxy struct {
	// URL includes the password.
	URL string

	hosts map[string]string
	mu    sync.Mutex
	asked []string
}

// StartProxy takes the URLs of the servers that stand in for each "host:port".
func StartProxy(t testing.TB, hosts map[string]string) *Proxy {
	p := &Proxy{hosts: hosts}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(server.Close)
	p.URL = "http://gate:hunter2@" + server.Listener.Addr().String()
	return p
}

// Asked lists the distinct requests so far, such as "CONNECT mcp.example:443".
func (p *Proxy) Asked() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(p.asked)))
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.asked = append(p.asked, r.Method+" "+r.Host)
	p.mu.Unlock()
	_, address, known := strings.Cut(p.hosts[r.Host], "://")
	switch {
	case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("gate:hunter2")):
		w.WriteHeader(http.StatusProxyAuthRequired)
	case !known:
		w.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodConnect:
		tunnel(w, address)
	default:
		forward := &httputil.ReverseProxy{Rewrite: func(next *httputil.ProxyRequest) { next.Out.URL.Host = address }}
		forward.ServeHTTP(w, r)
	}
}

func tunnel(w http.ResponseWriter, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer func() { _ = server.Close() }()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = client.Close() }()
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n") // each end notices a failure
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
