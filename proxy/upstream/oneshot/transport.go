// Package oneshot is an HTTP/1.1 transport that sends each request once, in the
// caller's goroutine. net/http's own resends some requests, and spends two goroutines
// on each connection, which costs a call three hand-overs and a stream a third of its
// memory. Requests and responses are still written and parsed by net/http.
package oneshot

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/idna"
)

const (
	handshakeTimeout = 10 * time.Second
	maxHeaderBytes   = 256 << 10
)

// Transport keeps connections open between requests. It does not follow redirects or decompress.
type Transport struct {
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// TLS may be nil.
	TLS *tls.Config

	idle pool
}

type origin struct{ scheme, host string }

type connection struct {
	net.Conn
	// socket is what lies under TLS.
	socket net.Conn
	origin origin
	// allowance bounds the headers of a response.
	allowance io.LimitedReader
	reader    *bufio.Reader
	idleSince time.Time
}

var writers = sync.Pool{New: func() any { return bufio.NewWriter(nil) }}

// CloseIdleConnections drops the connections that are kept open.
func (t *Transport) CloseIdleConnections() { t.idle.closeOlderThan(0) }

// RoundTrip returns once the headers have come. The request's context also ends the body.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	c, err := t.connectionFor(request)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	body := &body{ctx: ctx, pool: &t.idle, connection: c, unwatch: context.AfterFunc(ctx, c.drop)}
	sendErr := c.send(request)
	// A server may refuse a large request, and hang up, before it has all of it.
	response, err := c.receive(request)
	if err != nil {
		body.finish(false)
		if sendErr != nil {
			err = sendErr
		}
		return nil, causeOr(ctx, err)
	}
	body.source = response.Body
	body.reusable = sendErr == nil && !response.Close && !request.Close && response.StatusCode >= http.StatusOK
	if response.Body == http.NoBody {
		body.finish(body.reusable)
	} else {
		response.Body = body
	}
	return response, nil
}

// causeOr returns the reason why ctx ended, if it has, since that is what broke the connection.
func causeOr(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func (t *Transport) connectionFor(request *http.Request) (*connection, error) {
	for name, values := range request.Header {
		for _, value := range values {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, errors.New("a header contains a character that HTTP does not allow")
			}
		}
	}
	if err := context.Cause(request.Context()); err != nil {
		return nil, err
	}
	if kept := t.idle.take(origin{request.URL.Scheme, request.URL.Host}); kept != nil {
		return kept, nil
	}
	return t.connect(request.Context(), request.URL)
}

func (t *Transport) connect(ctx context.Context, address *url.URL) (*connection, error) {
	usualPort, known := map[string]string{"http": "80", "https": "443"}[address.Scheme]
	if !known {
		return nil, errors.New("the scheme is neither http nor https")
	}
	host := address.Hostname()
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	socket, err := t.Dial(ctx, "tcp", net.JoinHostPort(host, cmp.Or(address.Port(), usualPort)))
	if err != nil {
		return nil, err
	}
	c := &connection{Conn: socket, socket: socket, origin: origin{address.Scheme, address.Host}}
	if address.Scheme == "https" {
		config := cmp.Or(t.TLS, new(tls.Config)).Clone()
		config.ServerName = host
		config.NextProtos = []string{"http/1.1"}
		secure := tls.Client(socket, config)
		ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
		defer cancel()
		c.Conn = secure
		err = secure.HandshakeContext(ctx)
		if err != nil {
			c.drop()
			return nil, err
		}
	}
	c.allowance.R = c.Conn
	c.reader = bufio.NewReader(&c.allowance)
	return c, nil
}

// drop closes the socket itself, since TLS's close message could block.
func (c *connection) drop() { _ = c.socket.Close() }

func (c *connection) send(request *http.Request) error {
	writer := writers.Get().(*bufio.Writer)
	defer writers.Put(writer)
	defer writer.Reset(nil)
	writer.Reset(c.Conn)
	if err := request.Write(writer); err != nil {
		// If the fault was the request's own, no answer will come.
		_ = c.SetReadDeadline(time.Now().Add(time.Second))
		return err
	}
	return writer.Flush()
}

// receive passes over informational responses, which share the one allowance.
func (c *connection) receive(request *http.Request) (response *http.Response, err error) {
	c.allowance.N = maxHeaderBytes
	for {
		if response, err = http.ReadResponse(c.reader, request); err != nil {
			return nil, err
		}
		if response.StatusCode >= http.StatusOK || response.StatusCode == http.StatusSwitchingProtocols {
			c.allowance.N = math.MaxInt64
			return response, nil
		}
	}
}

// body hands its connection back once it has been read to its end, and drops it otherwise.
type body struct {
	ctx        context.Context
	source     io.Reader
	reusable   bool
	pool       *pool
	connection *connection
	unwatch    func() bool
	once       sync.Once
}

func (b *body) Read(buffer []byte) (int, error) {
	n, err := b.source.Read(buffer)
	if errors.Is(err, io.EOF) {
		b.finish(b.reusable)
	} else if err != nil {
		b.finish(false)
		err = causeOr(b.ctx, err)
	}
	return n, err
}

func (b *body) Close() error {
	b.finish(false)
	return nil
}

func (b *body) finish(reuse bool) {
	b.once.Do(func() {
		// Bytes beyond the response would be taken for the answer to someone else's request.
		if b.unwatch() && reuse && b.connection.reader.Buffered() == 0 {
			b.pool.put(b.connection)
		} else {
			b.connection.drop()
		}
	})
}
