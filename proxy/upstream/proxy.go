package upstream

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/publicsuffix"
)

// ProxyFromEnvironment returns a Guard's Proxy for HTTPS_PROXY, HTTP_PROXY and NO_PROXY, or nil if there is no proxy.
func ProxyFromEnvironment() func(*url.URL) (*url.URL, error) {
	config := httpproxy.FromEnvironment()
	if config.HTTPProxy == "" && config.HTTPSProxy == "" {
		return nil
	}
	return config.ProxyFunc()
}

// proxyError is a failure to get through the operator's proxy. Its text completes a sentence about the server.
type proxyError struct{ what string }

func (e *proxyError) Error() string { return e.what }

// ProxyFailure describes err if it is a failure to get through the proxy, in words that follow a server's name.
func ProxyFailure(err error) (what string, ok bool) {
	failure, ok := errors.AsType[*proxyError](err)
	if !ok {
		return "", false
	}
	return failure.what, true
}

// Transport adds the guard's proxy, if it has one, to a transport that dials with the guard's DialContext.
func (g *Guard) Transport(direct http.RoundTripper) http.RoundTripper {
	if g == nil || g.Proxy == nil {
		return direct
	}
	return &proxyTransport{guard: g, direct: direct, forward: &http.Transport{
		Proxy:                  func(request *http.Request) (*url.URL, error) { return g.Proxy(request.URL) },
		DialContext:            dialProxy,
		DisableCompression:     true,
		TLSHandshakeTimeout:    tlsHandshakeTimeout,
		MaxResponseHeaderBytes: maxResponseHeaderBytes,
		DisableKeepAlives:      true, // net/http resends only on a connection that it has used before
	}}
}

type proxyTransport struct {
	guard *Guard
	// direct dials through a tunnel when its request's context names a route.
	direct http.RoundTripper
	// forward hands the proxy a plain HTTP request whole, since many allow tunnels only to port 443.
	forward *http.Transport
}

// proxyRoute is how one request is to travel.
type proxyRoute struct {
	proxy  *url.URL
	scheme string
	// byName leaves it to the proxy to resolve the host.
	byName bool
}

type proxyRouteKey struct{}

func (t *proxyTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	proxy, err := t.guard.Proxy(request.URL)
	if err != nil {
		return refuseToSend(request, &proxyError{"is unreachable: the settings for the proxy cannot be used"})
	}
	if proxy == nil {
		return t.direct.RoundTrip(request)
	}
	host := request.URL.Hostname()
	route := proxyRoute{proxy: proxy, scheme: request.URL.Scheme, byName: t.guard.proxyResolves(request.URL.Scheme, host)}
	_, notLiteral := netip.ParseAddr(host)
	if route.scheme == "http" && (route.byName || notLiteral == nil) {
		direct, err := t.guard.checkBeforeProxy(request.Context(), route, host)
		if err != nil {
			return refuseToSend(request, err)
		}
		if direct {
			return t.direct.RoundTrip(request)
		}
		return t.sendWhole(request)
	}
	return t.direct.RoundTrip(request.WithContext(context.WithValue(request.Context(), proxyRouteKey{}, route)))
}

func (t *proxyTransport) sendWhole(request *http.Request) (*http.Response, error) {
	response, err := standardTransport{t.forward}.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusProxyAuthRequired {
		response.Body.Close()
		return nil, proxyRefusal(response.StatusCode, true) // not a connectError, since the server too could have sent it
	}
	return response, err
}

func refuseToSend(request *http.Request, why error) (*http.Response, error) {
	if request.Body != nil {
		request.Body.Close()
	}
	return nil, connectError{why}
}

// CloseIdleConnections is what http.Client looks for.
func (t *proxyTransport) CloseIdleConnections() {
	(&http.Client{Transport: t.direct}).CloseIdleConnections()
}

// proxyResolves reports whether the operator lets the proxy resolve a name.
func (g *Guard) proxyResolves(scheme, host string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if _, err := netip.ParseAddr(host); err == nil {
		return false
	}
	return g.anyProxyHost || slices.ContainsFunc(g.ProxyHosts, func(domain string) bool {
		if domain != "*" {
			return host == domain || strings.HasSuffix(host, "."+domain)
		}
		// TLS keeps a stranger's name from reaching a host that is not theirs. A public top-level
		// domain rules out internal names, and numbers that the proxy would read as an address.
		dot := strings.LastIndexByte(host, '.')
		_, public := publicsuffix.PublicSuffix("name." + host[dot+1:])
		return scheme == "https" && dot > 0 && public
	})
}

// checkBeforeProxy checks a host that the proxy is given as it is. The proxy may pick any of its addresses, so all must pass.
// It reports whether they are all to be reached without the proxy.
func (g *Guard) checkBeforeProxy(ctx context.Context, route proxyRoute, host string) (direct bool, err error) {
	// On a closed network the lookup may get no answer at all.
	ctx, cancel := context.WithTimeout(ctx, dialTimeoutPerAddr)
	defer cancel()
	addresses, _ := g.resolve(ctx, host) // a name that only the proxy can resolve has none
	direct = len(addresses) > 0
	for _, address := range addresses {
		if err := g.Check(address); err != nil {
			return false, fmt.Errorf("%s: %w", host, err)
		}
		direct = direct && g.bypassesProxy(route, address)
	}
	return direct, nil
}

// bypassesProxy applies NO_PROXY's ranges to the address that a name resolved to. Loopback is never the proxy's.
func (g *Guard) bypassesProxy(route proxyRoute, address netip.Addr) bool {
	address = address.Unmap()
	proxy, err := g.Proxy(&url.URL{Scheme: route.scheme, Host: net.JoinHostPort(address.String(), "0")})
	return address.IsLoopback() || (proxy == nil && err == nil)
}

// dialThroughProxy asks the proxy for the very address that was checked, unless the route is by name.
func (g *Guard) dialThroughProxy(ctx context.Context, route proxyRoute, hostPort string) (net.Conn, error) {
	if route.byName {
		host, _, err := net.SplitHostPort(hostPort)
		if err != nil {
			return nil, err
		}
		direct, err := g.checkBeforeProxy(ctx, route, host)
		if err != nil {
			return nil, err
		}
		if !direct {
			return openTunnel(ctx, route, hostPort)
		}
	}
	targets, err := g.allowedTargets(ctx, hostPort)
	if _, refused := errors.AsType[*RefusedError](err); err != nil && !refused {
		return nil, &proxyError{"is unreachable: its host name was not found. " +
			"If only the proxy can resolve it, the operator can list it in --proxy-hosts"}
	}
	for i, target := range targets {
		var conn net.Conn
		if g.bypassesProxy(route, target.Addr()) {
			conn, err = g.dial(ctx, target, i < len(targets)-1)
		} else {
			conn, err = openTunnel(ctx, route, target.String())
		}
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}
