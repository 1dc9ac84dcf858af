package connector

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/proxy/wire"
)

func TestABalancersCookieStaysWithItsSessionAndOnThisNetwork(t *testing.T) {
	t.Parallel()
	server := upstreamtest.Start(t, upstreamtest.Legacy)
	server.On("initialize", func(x *upstreamtest.Exchange) {
		x.W.Header().Set("Set-Cookie", "node=b; HttpOnly")
		x.Default()
	})
	forward := NewForward(models.Endpoint{URL: server.URL}, false, "test", log.New(io.Discard, "", 0))
	defer forward.Close()
	post := func(method, session string) http.Header {
		body := strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"` + method + `","params":{}}`)
		request := httptest.NewRequest(http.MethodPost, "/", body)
		request.Header.Set(wire.HeaderSession, session)
		request.Header.Set("Cookie", "from=toolgate")
		answer := httptest.NewRecorder()
		forward.ServeHTTP(answer, request)
		return answer.Header()
	}
	greeting := post("initialize", "")
	post("ping", greeting.Get(wire.HeaderSession))
	if got := server.Received("ping")[0].Header.Get("Cookie"); got != "node=b" || greeting.Get("Set-Cookie") != "" {
		t.Errorf("the server got the cookie %q, and Toolgate %q", got, greeting.Get("Set-Cookie"))
	}
}
