package main

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"toolgate/proxy/upstream/upstreamtest"
)

func TestASenderThatStallsIsCutOff(t *testing.T) {
	s := newShop(start(t, "--send-timeout", "1s"), upstreamtest.Modern, 1)
	post := func(path, token, framing string) string {
		return fmt.Sprintf(
			"POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n%s",
			path,
			token,
			framing,
		)
	}
	const short = "Content-Length: 100\r\n\r\n{"
	const form = "POST /login HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\n"
	relay := "/mcp/" + s.slug + "/shop"
	cases := []struct{ sent, answer string }{
		{"POST /login HTTP/1.1\r\nHost: localhost\r\n", ""},
		{post(relay, s.agent.Token, short), "408 "},
		{post(relay, s.agent.Token, "Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n"), "--send-timeout"},
		{post(relay, s.agent.Token, "Content-Length: 99000000\r\n\r\n"), "limit of 16777216 bytes"},
		{post(relay, "no token", short), "401 "},
		{post("/api/v1/agents", s.key, short), "408 "},
		{post("/api/v1/agents", s.key, "Content-Length: 99000000\r\n\r\n"), "limit of 6291456 bytes"},
		{form + short, "408 "},
		{form + short, "--send-timeout"},
		{form + "Content-Length: 99000000\r\n\r\n", "limit of 6291456 bytes"},
		{post("/oauth/register", "", short), "400 "},
		{post("/oauth/register", "", short), "--send-timeout"},
		{strings.Replace(form, "/login", "/oauth/token", 1) + short, "--send-timeout"},
		{post("/connector", "", short), "HTTP/1.1 4"},
	}
	conns := make([]net.Conn, len(cases))
	for i, c := range cases {
		var err error
		conns[i], err = net.Dial("tcp", hostOf(t, s.url))
		must(t, err)
		_, err = io.WriteString(conns[i], c.sent)
		must(t, err)
	}
	for i, c := range cases {
		must(t, conns[i].SetReadDeadline(time.Now().Add(waitTimeout)))
		answer, err := io.ReadAll(conns[i])
		must(t, conns[i].Close())
		if err != nil || !strings.Contains(string(answer), c.answer) {
			t.Errorf("%q gave %.300q, %v", c.sent, answer, err)
		}
	}

	// The limit is on sending, so a server may take longer than that to answer.
	s.server.On("tools/call", func(x *upstreamtest.Exchange) {
		time.Sleep(1500 * time.Millisecond)
		x.Result(`{"content":[{"type":"text","text":"in its own time"}]}`)
	})
	contains(t, s.call("free", "small"), "in its own time")
	contains(t, s.call("free", strings.Repeat("x", bytesPerExtraSecond)), "in its own time")
}
