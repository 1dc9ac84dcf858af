// Package tunnel carries requests to connectors. A connector dials out and holds one
// WebSocket, on which Toolgate opens a stream for each HTTP request. The package knows
// nothing of MCP, agents or policies.
package tunnel

import (
	"context"
	"io"
	"log/slog"
	"net"
	"time"

	"toolgate/models/background"

	"github.com/coder/websocket"
	"github.com/hashicorp/yamux"
)

// What Toolgate and a connector agree on.
const (
	// Path is where connectors dial.
	Path        = "/connector"
	Subprotocol = "toolgate-connector-1"
	// HeaderRun names the connector's process. HeaderTakeOver is set until it has been connected once.
	HeaderRun      = "Toolgate-Run"
	HeaderTakeOver = "Toolgate-Take-Over"
	// MovePath asks a connector to open another socket, because this replica is stopping.
	MovePath = "/move"
)

// Session is one end of a multiplexed connection. It is also a net.Listener.
type Session struct{ *yamux.Session }

// multiplex starts a session. Only the opener's end opens streams.
func multiplex(conn io.ReadWriteCloser, opener bool) Session {
	config := yamux.DefaultConfig()
	// A peer that has gone silent is noticed within the interval and the write time-out.
	config.KeepAliveInterval = 5 * time.Second
	config.ConnectionWriteTimeout = 10 * time.Second
	config.StreamOpenTimeout = 15 * time.Second
	config.StreamCloseTimeout = 90 * time.Second
	config.LogOutput = io.Discard
	// Both fail only for a bad configuration.
	if !opener {
		session, _ := yamux.Server(conn, config)
		return Session{session}
	}
	session, _ := yamux.Client(conn, config)
	go func() {
		defer background.Recover(slog.Default(), "watch a multiplexed connection")
		// Streams from the other end would only pile up in memory.
		_, _ = session.Accept()
		_ = session.Close()
	}()
	return Session{session}
}

// Serve returns the connector's end of a WebSocket.
func Serve(socket *websocket.Conn) Session { return multiplex(asConn(socket), false) }

// closeNowConn does not wait for the close frame of a peer that may be gone.
type closeNowConn struct {
	net.Conn
	socket *websocket.Conn
}

func (a closeNowConn) Close() error { return a.socket.CloseNow() }

func asConn(socket *websocket.Conn) io.ReadWriteCloser {
	return closeNowConn{websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket}
}

// stream closes as a socket does. In yamux, closing does not end a read that waits.
type stream struct {
	net.Conn
	closed func()
}

func (s stream) Close() error {
	if s.closed != nil {
		s.closed()
	}
	_ = s.SetDeadline(time.Unix(1, 0)) // never fails in yamux
	return s.Conn.Close()
}

// Accept waits for the next stream.
func (s Session) Accept() (net.Conn, error) {
	conn, err := s.Session.Accept()
	if err != nil {
		return nil, err
	}
	return stream{Conn: conn}, nil
}
