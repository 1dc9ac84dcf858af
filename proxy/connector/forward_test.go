package connector

import (
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/proxy/upstream/upstreamtest"
)

func TestNothingInARequestSteersAForward(t *testing.T) {
	private := upstreamtest.Start(t, upstreamtest.Legacy)
	other := upstreamtest.Start(t, upstreamtest.Legacy)
	const greeting = `{"jsonrpc":"2.0", "id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25",` +
		`"capabilities":{"roots":{},"Roots":{},"sampling":{}}}}`
	for _, allowRoots := range []bool{false, true} {
		forward := NewForward(models.Endpoint{URL: private.URL}, allowRoots, "test", log.Default())
		defer forward.Close()
		request := httptest.NewRequest(http.MethodPost, other.URL+"/../admin?steered=1", strings.NewReader(greeting))
		request.Header = http.Header{"Cookie": {"steered"}, "X-Forwarded-Host": {"steered"}, "Authorization": {"steered"}}
		forward.ServeHTTP(httptest.NewRecorder(), request)
		received := private.Received("initialize")
		got := received[len(received)-1]
		want := greeting
		if !allowRoots {
			want = strings.NewReplacer(`"roots":{},"Roots":{},`, "", " ", "").Replace(greeting)
		}
		if got.Body != want || got.URI != received[0].URI || len(other.Received("initialize")) > 0 {
			t.Errorf("the server got %s at %s", got.Body, got.URI)
		}
		for name := range request.Header {
			if got.Header.Get(name) != "" {
				t.Errorf("%s was passed on", name)
			}
		}
	}
}

func TestAWrongForwardAddressShowsInTheLog(t *testing.T) {
	gone := upstreamtest.Start(t, upstreamtest.Legacy)
	gone.Stop()
	var logged strings.Builder
	forward := NewForward(models.Endpoint{URL: gone.URL}, false, "test", log.New(&logged, "", 0))
	defer forward.Close()
	forward.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil))
	if !strings.Contains(logged.String(), "nothing is listening") {
		t.Errorf("the log says %q", logged.String())
	}
}
