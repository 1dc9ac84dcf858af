package tunnel

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"toolgate/models"
	"toolgate/models/background"
	"toolgate/proxy/upstream"
)

const (
	peerTimeout = 3 * time.Second
	// A stream between replicas starts with a Route, padded to routeBytes. One byte back accepts it.
	routeBytes = 96
)

// peers joins replicas to each other, with one TLS connection for each pair and direction.
type peers struct {
	// address is where the others reach this replica.
	address   string
	log       *slog.Logger
	listener  net.Listener
	tls       *tls.Config
	openLocal func(upstream.Route) net.Conn

	ctx      context.Context
	stop     context.CancelFunc
	dialling singleflight.Group
	sessions sync.Map // address → Session
}

// peerTLS makes the key pair that all replicas derive from the secret key. Each end
// accepts only that public key, so holding the secret key is what authenticates a replica.
func peerTLS(keys *models.Keyring) (*tls.Config, error) {
	key := ed25519.NewKeyFromSeed(keys.Derive("replica"))
	public := key.Public().(ed25519.PublicKey)
	certificate, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), public, key)
	if err != nil {
		return nil, fmt.Errorf("create the replicas' certificate: %w", err)
	}
	return &tls.Config{MinVersion: tls.VersionTLS13, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		// There is no name or authority to check. VerifyConnection takes their place.
		InsecureSkipVerify: true, ClientAuth: tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errors.New("the other end does not have this install's secret key")
			}
			return nil
		}}, nil
}

func listenToPeers(address string, keys *models.Keyring, log *slog.Logger, openLocal func(upstream.Route) net.Conn) (*peers, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || host == "" || net.ParseIP(host).IsUnspecified() {
		return nil, fmt.Errorf("give the host and port at which other replicas reach this one, such as 10.0.0.5:7946, not %q", address)
	}
	p := &peers{log: log, openLocal: openLocal}
	if p.tls, err = peerTLS(keys); err != nil {
		return nil, err
	}
	if p.listener, err = net.Listen("tcp", address); err != nil {
		return nil, err
	}
	p.address = net.JoinHostPort(host, strconv.Itoa(p.listener.Addr().(*net.TCPAddr).Port))
	p.ctx, p.stop = context.WithCancel(context.Background())
	go p.acceptAll()
	return p, nil
}

func (p *peers) close() {
	p.stop()
	_ = p.listener.Close() // nothing is left to lose
}

func (p *peers) acceptAll() {
	defer background.Recover(p.log, "accept replicas")
	for p.ctx.Err() == nil {
		if conn, err := p.listener.Accept(); err == nil {
			go p.serve(tls.Server(conn, p.tls))
		} else {
			time.Sleep(50 * time.Millisecond) // out of descriptors, or closing
		}
	}
}

func (p *peers) serve(conn *tls.Conn) {
	defer background.Recover(p.log, "serve a replica")
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithTimeout(p.ctx, peerTimeout)
	defer cancel()
	if conn.HandshakeContext(ctx) != nil {
		return
	}
	session := multiplex(conn, false)
	defer func() { _ = session.Close() }()
	defer context.AfterFunc(p.ctx, func() { _ = session.Close() })()
	for {
		from, err := session.Accept()
		if err != nil {
			return
		}
		go p.forward(from)
	}
}

func (p *peers) forward(from net.Conn) {
	defer background.Recover(p.log, "forward a replica's stream")
	defer func() { _ = from.Close() }()
	var route upstream.Route
	header := make([]byte, routeBytes)
	if _, err := io.ReadFull(from, header); err != nil {
		return
	}
	if _, err := fmt.Sscan(string(header), &route.TeamID, &route.ConnectionID, &route.Standing); err != nil {
		return
	}
	to := p.openLocal(route)
	if to == nil {
		return
	}
	defer func() { _ = to.Close() }()
	if _, err := from.Write([]byte{1}); err != nil {
		return
	}
	// Either end finds out by itself that the other has gone.
	go func() {
		defer background.Recover(p.log, "forward a replica's stream")
		defer func() { _ = to.Close() }()
		_, _ = io.Copy(to, from)
	}()
	_, _ = io.Copy(from, to)
}

// open returns a stream to a connector that another replica holds. Nothing of a request
// is sent until that replica has said that it does.
func (p *peers) open(address string, route upstream.Route) (net.Conn, error) {
	session, err := p.session(address)
	if err != nil {
		return nil, fmt.Errorf("connect to the replica: %w", err)
	}
	conn, err := session.Open()
	if err != nil {
		return nil, fmt.Errorf("open a stream to the replica: %w", err)
	}
	opened := stream{Conn: conn}
	_ = opened.SetDeadline(time.Now().Add(peerTimeout)) // never fails in yamux
	header := fmt.Sprint(route.TeamID, " ", route.ConnectionID, " ", route.Standing)
	if _, err := fmt.Fprintf(opened, "%-*s", routeBytes, header); err != nil {
		return nil, errors.Join(fmt.Errorf("send the route: %w", err), opened.Close())
	}
	if _, err := io.ReadFull(opened, make([]byte, 1)); err != nil {
		return nil, errors.Join(fmt.Errorf("wait for the replica to accept: %w", err), opened.Close())
	}
	_ = opened.SetDeadline(time.Time{})
	return opened, nil
}

func (p *peers) session(address string) (Session, error) {
	session, err, _ := p.dialling.Do(address, func() (any, error) {
		if known, ok := p.sessions.Load(address); ok && !known.(Session).IsClosed() {
			return known, nil
		}
		ctx, cancel := context.WithTimeout(p.ctx, peerTimeout)
		defer cancel()
		conn, err := (&tls.Dialer{Config: p.tls}).DialContext(ctx, "tcp", address)
		if err != nil {
			return Session{}, err
		}
		session := multiplex(conn, true)
		p.sessions.Store(address, session)
		go func() {
			defer background.Recover(p.log, "watch a replica's session")
			select {
			case <-session.CloseChan():
			case <-p.ctx.Done():
				_ = session.Close()
			}
			p.sessions.CompareAndDelete(address, session)
		}()
		return session, nil
	})
	return session.(Session), err
}
