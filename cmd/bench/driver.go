package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	revision    = "2025-11-25"
	callTimeout = time.Minute
)

// caller is an agent's session at one URL. Any connection may carry its calls.
type caller struct {
	addr, path, token, tool string
	// denied says that the right answer is a denial and not the echo.
	denied bool
	// ownCall replaces the call of the echo tool. It gets a marker that no other call has.
	ownCall func(c *connection, from *caller, marker string) error
	calls   *atomic.Int64

	headers string
	lastID  atomic.Int64
}

// connection writes requests by hand, so that the driver takes little of the machine.
type connection struct {
	net.Conn
	reader  *bufio.Reader
	request []byte
	reply   bytes.Buffer
}

func dial(addr string) (*connection, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("connect: %w", err)
	}
	return &connection{Conn: conn, reader: bufio.NewReader(conn)}, nil
}

func (c *connection) send(method string, from *caller, body []byte) (*http.Response, error) {
	c.request = fmt.Appendf(
		c.request[:0],
		"%s %s HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s",
		method,
		from.path,
		from.headers,
		len(body),
		body,
	)
	if err := c.SetDeadline(time.Now().Add(callTimeout)); err != nil {
		return nil, err
	}
	if _, err := c.Write(c.request); err != nil {
		return nil, err
	}
	return http.ReadResponse(c.reader, nil)
}

// post leaves the answer in c.reply.
func (c *connection) post(from *caller, body []byte) (http.Header, error) {
	response, err := c.send(http.MethodPost, from, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	c.reply.Reset()
	if _, err = io.Copy(&c.reply, response.Body); err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s answered %d: %.300s", from.path, response.StatusCode, c.reply.Bytes())
	}
	return response.Header, err
}

// handshake opens the caller's session, once.
func (c *connection) handshake(from *caller) error {
	if from.headers != "" {
		return nil
	}
	from.headers = "Host: " + from.addr + "\r\nAuthorization: Bearer " + from.token + "\r\nContent-Type: application/json\r\n" +
		"Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: " + revision + "\r\n"
	header, err := c.post(from, []byte(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"`+revision+
		`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`))
	if err != nil {
		return err
	}
	if session := header.Get("Mcp-Session-Id"); session != "" {
		from.headers += "Mcp-Session-Id: " + session + "\r\n"
	}
	_, err = c.post(from, []byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	return err
}

// call expects the reply to hold this very call's marker.
func (c *connection) call(from *caller, padding string) error {
	id := from.lastID.Add(1)
	expected := []byte("call-" + strconv.FormatInt(id, 10) + "-end")
	if from.calls != nil {
		from.calls.Add(1)
	}
	if from.ownCall != nil {
		return from.ownCall(c, from, string(expected))
	}
	body := fmt.Appendf(
		nil,
		`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"amount":5,"text":"%s%s"}}}`,
		id,
		from.tool,
		padding,
		expected,
	)
	if from.denied {
		expected = []byte("Policy violation:")
	}
	return c.expect(from, body, expected)
}

func (c *connection) expect(from *caller, body, expected []byte) error {
	_, err := c.post(from, body)
	if err == nil && !bytes.Contains(c.reply.Bytes(), expected) {
		err = fmt.Errorf("%s returned a wrong reply: %.300s", from.path, c.reply.Bytes())
	}
	return err
}

// connect dials the callers' one address, and opens their sessions.
func connect(callers ...*caller) (*connection, error) {
	c, err := dial(callers[0].addr)
	if err != nil {
		return nil, err
	}
	for _, from := range callers {
		if err := c.handshake(from); err != nil {
			return nil, errors.Join(fmt.Errorf("open a session: %w", err), c.Close())
		}
	}
	return c, nil
}

// load is a closed loop: each connection sends its next call when the last is answered.
type load struct {
	callers     []*caller
	connections int
	// pause is how long a connection waits between calls.
	pause time.Duration
	// padding is text for each call to carry.
	padding string
}

type result struct {
	calls     int
	perSecond float64
	p50, p99  time.Duration
}

// run goes on until the time is up or ctx ends. The callers take turns.
func (l load) run(ctx context.Context, length time.Duration) (result, error) {
	connections := make([]*connection, l.connections)
	for i := range connections {
		var err error
		if connections[i], err = connect(l.callers...); err != nil {
			return result{}, err
		}
		defer func() { _ = connections[i].Close() }() // all that it sent was answered
	}
	var turn atomic.Int64
	var loops errgroup.Group
	times := make([][]time.Duration, l.connections)
	began := time.Now()
	for i, c := range connections {
		loops.Go(func() error {
			for sent := time.Now(); sent.Sub(began) < length && ctx.Err() == nil; sent = time.Now() {
				if err := c.call(l.callers[int(turn.Add(1))%len(l.callers)], l.padding); err != nil {
					return err
				}
				times[i] = append(times[i], time.Since(sent))
				time.Sleep(l.pause)
			}
			return nil
		})
	}
	if err := loops.Wait(); err != nil {
		return result{}, err
	}
	elapsed := time.Since(began)
	all := slices.Concat(times...)
	if len(all) == 0 {
		return result{}, ctx.Err()
	}
	slices.Sort(all)
	return result{len(all), float64(len(all)) / elapsed.Seconds(), all[len(all)/2], all[len(all)*99/100]}, nil
}
