package upstream

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"toolgate/models/background"
	"toolgate/proxy/wire"
)

const (
	tlsHandshakeTimeout    = 10 * time.Second
	maxResponseHeaderBytes = 256 << 10
	maxIdleConnections     = 1024
	maxIdlePerHost         = 32
	// idleConnectionTimeout is below the minute that many servers allow.
	idleConnectionTimeout = 50 * time.Second
	// pingAfter finds a dead HTTP/2 connection, which every later request would otherwise share.
	pingAfter = 15 * time.Second
)

// standardTransport is net/http's transport behind the egress guard. It speaks HTTP/2, and may resend a request.
type standardTransport struct{ *http.Transport }

// newStandardTransport leaves proxies to Guard.Transport, since net/http would use one without asking the guard.
func newStandardTransport(guard *Guard) standardTransport {
	return standardTransport{&http.Transport{
		DialContext:            recovering(guard.DialContext),
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: pingAfter},
		DisableCompression:     true,
		TLSHandshakeTimeout:    tlsHandshakeTimeout,
		MaxResponseHeaderBytes: maxResponseHeaderBytes,
		MaxIdleConns:           maxIdleConnections,
		MaxIdleConnsPerHost:    maxIdlePerHost,
		IdleConnTimeout:        idleConnectionTimeout,
	}}
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// recovering keeps a panic in dial from ending the process, since net/http dials in a goroutine of its own.
func recovering(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		panicked := background.Catch(func() error {
			conn, err = dial(ctx, network, address)
			return nil
		})
		if panicked != nil {
			slog.Error("a server could not be dialled", "error", panicked)
			return nil, connectError{errors.New("the dialer panicked")}
		}
		return conn, err
	}
}

func (t standardTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		// This body is the bare connection, and no timeout would end a read from it.
		response.Body.Close()
		response.Body = http.NoBody
	}
	return response, nil
}

// transportFor keeps calls, and the event streams that bring their results, on the transport that never resends.
func (c *Client) transportFor(request Request) http.RoundTripper {
	isStream := request.Method == http.MethodGet && strings.Contains(request.Header.Get("Accept"), "text/event-stream")
	// The search only saves most calls from being parsed again. repeatable is false for them too.
	if isStream || bytes.Contains(request.Body, []byte(wire.CallTool)) || !request.repeatable() {
		return c.calls
	}
	return c.others
}
