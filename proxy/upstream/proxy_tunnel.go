package upstream

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	socks "golang.org/x/net/proxy"
)

// dialProxy passes no guard, because the proxy is the operator's own choice.
func dialProxy(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, connectError{&proxyError{"is unreachable: no connection could be made to the proxy"}}
	}
	return conn, nil
}

func proxyRefusal(status int, byName bool) error {
	what := fmt.Sprintf("is unreachable: the proxy answered HTTP %d", status)
	switch {
	case status == http.StatusProxyAuthRequired:
		what += ". The operator can put a user name and password in the proxy's URL"
	case status/100 == 4 && !byName:
		what += ". If it admits hosts only by name, the operator can list this one in --proxy-hosts"
	}
	return &proxyError{what}
}

// openTunnel returns a connection to a host and port through the route's proxy.
func openTunnel(ctx context.Context, route proxyRoute, hostPort string) (net.Conn, error) {
	usualPort, isHTTP := map[string]string{"http": "80", "https": "443"}[route.proxy.Scheme]
	if !isHTTP {
		return openSOCKSTunnel(ctx, route.proxy, hostPort)
	}
	socket, err := dialProxy(ctx, "tcp", net.JoinHostPort(route.proxy.Hostname(), cmp.Or(route.proxy.Port(), usualPort)))
	if err != nil {
		return nil, err
	}
	conn := socket
	if route.proxy.Scheme == "https" {
		conn = tls.Client(socket, &tls.Config{ServerName: route.proxy.Hostname()})
	}
	unwatch := context.AfterFunc(ctx, func() { _ = socket.Close() })
	status, err := requestTunnel(conn, route.proxy, hostPort)
	switch {
	case !unwatch():
		err = &proxyError{"is unreachable: the proxy did not answer in time"}
	case err != nil:
		err = &proxyError{"is unreachable: the proxy did not open a tunnel, or its certificate cannot be trusted"}
	case status/100 != 2:
		err = proxyRefusal(status, route.byName)
	default:
		return conn, nil
	}
	_ = socket.Close()
	return nil, err
}

func requestTunnel(conn net.Conn, proxy *url.URL, hostPort string) (status int, err error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: hostPort}, Host: hostPort, Header: http.Header{}}
	request.Header.Set("User-Agent", "Toolgate")
	if proxy.User != nil {
		password, _ := proxy.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return 0, err
	}
	// The reader can be dropped, since no HTTP or TLS server speaks first.
	reader := bufio.NewReader(io.LimitReader(conn, maxResponseHeaderBytes))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return 0, err
	}
	return response.StatusCode, nil
}

func openSOCKSTunnel(ctx context.Context, proxy *url.URL, hostPort string) (net.Conn, error) {
	dialer, err := socks.FromURL(proxy, socks.Direct)
	contextDialer, ok := dialer.(socks.ContextDialer)
	if err != nil || !ok {
		return nil, &proxyError{"is unreachable: the proxy's URL must start with http://, https:// or socks5://"}
	}
	conn, err := contextDialer.DialContext(ctx, "tcp", hostPort)
	if err != nil {
		return nil, &proxyError{"is unreachable: the proxy did not open a tunnel"}
	}
	return conn, nil
}
