package proxy_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

func TestAFailingServerIsNamedAndNeverAskedTwice(t *testing.T) {
	faults := map[string]func(*upstreamtest.Exchange){
		"a web page":            func(x *upstreamtest.Exchange) { x.Raw(http.StatusOK, "text/html", "<html>") },
		"HTTP 503":              func(x *upstreamtest.Exchange) { x.Raw(http.StatusServiceUnavailable, "text/html", "<html>") },
		"closed the connection": (*upstreamtest.Exchange).Cut,
		"before it had":         func(x *upstreamtest.Exchange) { x.Write("data: {\"jsonrpc\":"); x.Cut() },
		"closed its stream":     func(x *upstreamtest.Exchange) { x.Write(": hello\n\n") },
		"needs credentials":     func(x *upstreamtest.Exchange) { x.Fail(http.StatusUnauthorized, -32001, "no") },
		"refused access":        func(x *upstreamtest.Exchange) { x.Fail(http.StatusForbidden, -32001, "no") },
	}
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		for says, fault := range faults {
			before := len(w.calls())
			w.upstream.On("tools/call", fault)
			got := c.call("get_item", `{}`)
			got.wantError(http.StatusOK, wire.CodeInternal, `"shop"`, says)
			equal(t, says+": id", string(got.ID), fmt.Sprint(c.ids.Load()))
			equal(t, says+": outcome", w.lastRecord().Outcome, models.UpstreamError)
			w.wantCalls(before + 1)
			if !c.door.hub {
				w.upstream.On("initialize", fault)
				w.upstream.On("server/discover", fault)
				c.handshake().wantError(http.StatusBadGateway, wire.CodeInternal, `"shop"`, says)
			}
		}
	})
}

func TestASilentServerTimesOut(t *testing.T) {
	through(t, []door{relay2026, hub2026}, func(t *testing.T, w *world, c *client) {
		w.upstream.On("*", func(x *upstreamtest.Exchange) { <-x.Gone })
		c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, `"shop"`, "sent nothing for 200ms")
		equal(t, "outcome", w.lastRecord().Outcome, models.UpstreamError)
		if !c.door.hub {
			c.handshake().wantError(http.StatusGatewayTimeout, wire.CodeInternal, `"shop"`)
		}
	}, func(s *settings) { s.ServerSilence = 200 * time.Millisecond })
}

func TestHealthFollowsWhatCallsMeet(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		healthAfterACall := func() models.Health {
			got := c.call("get_item", `{}`)
			equal(t, "status and challenge", fmt.Sprint(got.status, got.header["Www-Authenticate"]), "200 []")
			server, err := w.read().Server(w.server.ID)
			storetest.Must(t, err)
			return server.Health
		}
		w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
			x.W.Header().Set("WWW-Authenticate", "Bearer")
			x.W.WriteHeader(http.StatusUnauthorized)
		})
		equal(t, "health", healthAfterACall(), models.NeedsCredentials)
		w.upstream.On("tools/call", nil)
		eventually(t, "health to return", func() bool { return healthAfterACall() == models.Healthy })
		w.upstream.Stop()
		eventually(t, "the server to be down", func() bool { return healthAfterACall() == models.Down })
		if !c.door.hub {
			c.handshake().wantError(http.StatusBadGateway, wire.CodeInternal, "unreachable")
		}
	})
}

func TestARelayKeepsTheStatusesThatTellRevisionsApart(t *testing.T) {
	through(t, relays, func(t *testing.T, w *world, c *client) {
		const body = `{"jsonrpc":"2.0", "id":null, "error":{"code":-32022,"message":"No","data":{"supported":["x"]}}}`
		for _, status := range []int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed} {
			w.upstream.On("*", func(x *upstreamtest.Exchange) { x.Raw(status, "application/json", body) })
			for _, got := range []reply{c.handshake(), c.call("get_item", `{}`), c.start(http.MethodGet, "").finish()} {
				equal(t, "answer", fmt.Sprint(got.status, got.raw), fmt.Sprint(status, body))
			}
			equal(t, "outcome", w.lastRecord().Outcome, models.ProtocolError)
			w.upstream.On("*", func(x *upstreamtest.Exchange) { x.Raw(status, "text/plain", "no") })
			equal(t, "status", c.handshake().status, status)
		}
	})
}

func TestTheHubDoesNotRepeatACallThatOnlyLooksLikeALostSession(t *testing.T) {
	through(t, []door{hub2025}, func(t *testing.T, w *world, c *client) {
		for i, status := range []int{http.StatusBadRequest, http.StatusNotFound} {
			w.upstream.On("tools/call", func(x *upstreamtest.Exchange) { x.Fail(status, -32000, "Paid, but the checkout session is gone") })
			c.call("create_item", `{}`).wantError(http.StatusOK, -32000, "Paid")
			w.wantCalls(i + 1)
		}
	})
}

func TestRedirectsAreFollowedOnlyWithinTheOrigin(t *testing.T) {
	through(t, bothURLs, func(t *testing.T, w *world, c *client) {
		elsewhere := upstreamtest.Start(t, w.door.server)
		redirect := func(status int, to string) {
			w.upstream.On("tools/call", func(x *upstreamtest.Exchange) {
				if strings.HasSuffix(x.URI, "/moved") {
					x.Default()
					return
				}
				x.W.Header().Set("Location", to)
				x.W.WriteHeader(status)
			})
		}
		redirect(http.StatusTemporaryRedirect, "/moved")
		c.call("get_item", `{"a":1}`).wantRan()
		equal(t, "body", w.calls()[1].Body, w.calls()[0].Body)
		redirect(http.StatusSeeOther, "/moved") // the call may have run
		c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, "redirects to")
		redirect(http.StatusTemporaryRedirect, elsewhere.URL)
		c.call("get_item", `{}`).wantError(http.StatusOK, wire.CodeInternal, "redirects to")
		w.wantCalls(4)
		equal(t, "requests elsewhere", len(elsewhere.Received("")), 0)
	})
}
