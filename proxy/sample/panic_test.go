package sample_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"toolgate/proxy/sample"
)

func TestAPanicInAToolFailsOnlyThatCall(t *testing.T) {
	request := httptest.NewRequest(http.MethodPost, sample.URL,
		strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_orders","arguments":{}}}`))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	reply := httptest.NewRecorder()
	// Without a store, every tool that reads the shop panics.
	sample.New(nil).ForTeam("team").ServeHTTP(reply, request)
	if body := reply.Body.String(); !strings.Contains(body, "internal error") || strings.Contains(body, "goroutine") {
		t.Errorf("got %s", body)
	}
}
