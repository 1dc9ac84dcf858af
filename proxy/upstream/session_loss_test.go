package upstream_test

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

// renewable is an OAuth connection whose token can always be renewed.
type renewable struct{ givenUp atomic.Bool }

func (*renewable) Token(context.Context) (string, error)           { return "first", nil }
func (*renewable) Replace(context.Context, string) (string, error) { return "second", nil }
func (*renewable) Forbidden(context.Context, string) error         { return nil }

func (r *renewable) GiveUp(context.Context, string) error {
	r.givenUp.Store(true)
	return &upstream.Failure{Cause: upstream.Unauthorized, What: "must be connected again", Reconnect: true}
}

func TestA401ForALostSessionDoesNotEndAnOAuthConnection(t *testing.T) {
	t.Parallel()
	for _, tokenIsBad := range []bool{false, true} {
		server := upstreamtest.Start(t, upstreamtest.Legacy)
		client := localClient(t)
		connection := new(renewable)
		authorized := target(t, models.Endpoint{URL: server.URL}).Authorized("con", connection)
		session, _, err := client.Handshake(t.Context(), authorized, wire.RevisionLegacy, nil)
		storetest.Must(t, err)
		server.On("*", func(x *upstreamtest.Exchange) {
			if tokenIsBad || x.Session == session.ID {
				x.Raw(http.StatusUnauthorized, "text/plain", "Unauthorized")
			} else {
				x.Default()
			}
		})
		for _, method := range []string{wire.ListTools, wire.CallTool} {
			_, err = client.Exchange(t.Context(), authorized, session, upstream.Call{Method: method})
			failure := upstream.AsFailure(err)
			if (failure.Cause == upstream.SessionFailed) == tokenIsBad || connection.givenUp.Load() != tokenIsBad || failure.NeverSent {
				t.Errorf("%s with a bad token (%t): got %+v, given up: %t", method, tokenIsBad, failure, connection.givenUp.Load())
			}
		}
		if calls := len(server.Received(wire.CallTool)); calls != 1 {
			t.Errorf("the call was sent %d times", calls)
		}
	}
}

func TestA401OutsideASessionDoesNotStopDiscovery(t *testing.T) {
	t.Parallel()
	const oauthChallenge = `Bearer resource_metadata="https://shop.example/.well-known/oauth-protected-resource"`
	for _, challenge := range []string{"", oauthChallenge} {
		server := upstreamtest.Start(t, upstreamtest.Legacy, upstreamtest.Tool("get_item"))
		server.On("*", func(x *upstreamtest.Exchange) {
			if x.Session != "" || x.Method == wire.Initialize {
				x.Default()
				return
			}
			x.W.Header().Set("WWW-Authenticate", challenge)
			x.Raw(http.StatusUnauthorized, "text/plain", "Unauthorized")
		})
		found, err := discover(t, server.URL)
		if challenge == "" && (err != nil || len(found.Tools) != 1) {
			t.Errorf("without a challenge: got %+v, %v", found, err)
		}
		if challenge != "" && (err == nil || upstream.AsFailure(err).Cause != upstream.Unauthorized) {
			t.Errorf("with an OAuth challenge: got %v", err)
		}
	}
}
