package site_test

import (
	"net/http"
	"testing"

	"toolgate/proxy/site"
)

func TestOnlyTheBalancersOwnWordOnTheAddressIsTrusted(t *testing.T) {
	t.Parallel()
	request := &http.Request{RemoteAddr: "192.0.2.1:4000",
		Header: http.Header{"X-Forwarded-For": {"198.51.100.1", "198.51.100.2, 203.0.113.9"}, "Fly-Client-Ip": {"nonsense"}}}
	for header, want := range map[string]string{"": "192.0.2.1", "X-Forwarded-For": "203.0.113.9", "Fly-Client-IP": "192.0.2.1"} {
		if got := (site.Site{AddressHeader: header}).ClientAddress(request); got != want {
			t.Errorf("with the header %q: got %s, want %s", header, got, want)
		}
	}
}
