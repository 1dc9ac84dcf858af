package oneshot

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// peer is a server with a transport to it that counts its connections.
type peer struct {
	*httptest.Server
	t         *testing.T
	transport Transport
	dials     atomic.Int32
}

func eachPeer(t *testing.T, handler http.HandlerFunc, test func(*peer)) {
	for name, start := range map[string]func(http.Handler) *httptest.Server{"plain": httptest.NewServer, "tls": httptest.NewTLSServer} {
		t.Run(name, func(t *testing.T) {
			p := &peer{Server: start(handler), t: t}
			t.Cleanup(p.Close)
			t.Cleanup(p.transport.CloseIdleConnections)
			p.transport.TLS = p.Client().Transport.(*http.Transport).TLSClientConfig
			p.transport.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
				p.dials.Add(1)
				return new(net.Dialer).DialContext(ctx, network, address)
			}
			test(p)
		})
	}
}

func (p *peer) open(ctx context.Context, body string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, p.URL, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	return p.transport.RoundTrip(request)
}

// expect sends a body, and wants the answer or the error to hold a text, after so many dials in all.
func (p *peer) expect(body, want string, dials int32) {
	p.t.Helper()
	response, err := p.open(p.t.Context(), body)
	var got []byte
	if err == nil {
		got, err = io.ReadAll(response.Body)
		response.Body.Close()
	}
	if err != nil {
		got = []byte("error: " + err.Error())
	}
	if !strings.Contains(string(got), want) || p.dials.Load() != dials {
		p.t.Errorf("%.20q gave %.200q after %d dials, want %q after %d", body, got, p.dials.Load(), want, dials)
	}
}

// scripted answers with the request's body as its raw bytes, and leaves the connection open.
func scripted(w http.ResponseWriter, _ *http.Request) {
	conn, buffered, _ := http.NewResponseController(w).Hijack()
	defer func() { _ = conn.Close() }()
	for {
		script, err := buffered.ReadString('|')
		_, _ = io.WriteString(conn, strings.TrimSuffix(script, "|"))
		if err != nil || script == "|" {
			return
		}
		if _, err := http.ReadRequest(bufio.NewReader(buffered.Reader)); err != nil {
			return
		}
	}
}

const fine = "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nfine"

func TestAConnectionIsReusedOnlyAfterAWholeAndLoneAnswer(t *testing.T) {
	eachPeer(t, scripted, func(p *peer) {
		p.expect(fine+"|", "fine", 1)
		p.expect("HTTP/1.1 103 Early Hints\r\n\r\n"+fine+"|", "fine", 1)
		p.expect("HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n|", "", 1)
		p.expect("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n|", "ok", 1)
		p.expect(fine+"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nforged|", "fine", 1)
		p.expect("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 4\r\n\r\nlast|", "last", 2)
		p.expect("HTTP/1.1 200 OK\r\nLong: "+strings.Repeat("x", maxHeaderBytes)+"\r\n\r\n|", "error: ", 3)
		p.expect(fine+"|", "fine", 4)
	})
}

func TestARequestThatGotNoAnswerIsNotSentAgain(t *testing.T) {
	eachPeer(t, scripted, func(p *peer) {
		p.expect(fine+"|", "fine", 1)
		p.expect("|", "error: unexpected EOF", 1)
	})
}

func TestAConnectionThatTheServerClosedIsNotUsed(t *testing.T) {
	eachPeer(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }, func(p *peer) {
		p.expect("first", "first", 1)
		p.CloseClientConnections()
		p.expect("second", "second", 2)
	})
}

func TestARefusalOfALargeRequestIsRead(t *testing.T) {
	eachPeer(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "too large", http.StatusRequestEntityTooLarge)
	}, func(p *peer) {
		p.expect(strings.Repeat("x", 32<<20), "too large", 1)
	})
}

func TestTheContextOrCloseEndsAStream(t *testing.T) {
	left := make(chan struct{})
	eachPeer(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
		left <- struct{}{}
	}, func(p *peer) {
		why := errors.New("the caller's reason")
		for _, byContext := range []bool{true, false} {
			ctx, cancel := context.WithCancelCause(p.t.Context())
			response, err := p.open(ctx, "")
			if err != nil {
				p.t.Fatal(err)
			}
			if byContext {
				cancel(why)
				if _, err := io.ReadAll(response.Body); !errors.Is(err, why) {
					p.t.Errorf("the read gave %v", err)
				}
			}
			response.Body.Close()
			<-left
			cancel(nil)
		}
	})
}

func TestAnUnknownCertificateIsRefused(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	p := &peer{Server: server, transport: Transport{Dial: new(net.Dialer).DialContext}}
	_, err := p.open(t.Context(), "") //nolint:bodyclose // there must be none
	if _, refused := errors.AsType[*tls.CertificateVerificationError](err); !refused {
		t.Errorf("got %v", err)
	}
}
