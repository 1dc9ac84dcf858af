package upstream_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/proxy/upstream"
)

// fakeNetwork returns a guard whose names resolve to the answers in turn, and
// which only notes what it would dial.
func fakeNetwork(guard upstream.Guard, answers ...string) (*upstream.Guard, *[]string) {
	dialled := new([]string)
	guard.Resolve = func(context.Context, string) (addresses []netip.Addr, _ error) {
		for text := range strings.FieldsSeq(answers[0]) {
			addresses = append(addresses, netip.MustParseAddr(text))
		}
		answers = answers[min(1, len(answers)-1):]
		return addresses, nil
	}
	guard.Dial = func(_ context.Context, address netip.AddrPort) (net.Conn, error) {
		*dialled = append(*dialled, address.String())
		return nil, errors.New("the fake network has no hosts")
	}
	return &guard, dialled
}

func TestWhichAddressesEachSettingOpens(t *testing.T) {
	t.Parallel()
	guards := map[string]upstream.Guard{"hosted": {}, "local": {Loopback: true},
		"listed": {Allowed: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}}}
	for opened, addresses := range map[string]string{
		"hosted local listed": "93.184.216.34 2606:2800:220:1::1 64:ff9b::5db8:d822 172.32.0.1",
		"local listed":        "127.0.0.1 127.8.8.8 ::1 ::ffff:127.0.0.1",
		"listed": "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fdaa::3 ::ffff:10.0.0.1 64:ff9b::7f00:1 " +
			"64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1",
		"": "169.254.169.254 ::ffff:169.254.169.254 fe80::1 fe80::1%eth0 fd00:ec2::254 100.100.100.200 168.63.129.16 0.0.0.0 " +
			":: 224.0.0.1 " +
			"255.255.255.255 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: 2001::5601:5601",
	} {
		for address := range strings.FieldsSeq(addresses) {
			for name, settings := range guards {
				for _, host := range []string{"mcp.example", address} {
					guard, dialled := fakeNetwork(settings, address)
					_, err := guard.DialContext(t.Context(), "tcp", net.JoinHostPort(host, "443"))
					_, refused := errors.AsType[*upstream.RefusedError](err)
					if want := strings.Contains(opened, name); refused == want || (len(*dialled) == 1) != want {
						t.Errorf("%s as %s under %q: dialled %v, %v", address, host, name, *dialled, err)
					}
				}
			}
		}
	}
}

func TestEachDialChecksTheAddressThatItDials(t *testing.T) {
	t.Parallel()
	guard, dialled := fakeNetwork(upstream.Guard{}, "10.0.0.1 93.184.216.34 127.0.0.1 93.184.216.35", "10.0.0.1")
	client := upstream.NewClient(upstream.Config{Guard: guard, MaxMessageBytes: 1 << 20})
	for _, want := range []upstream.Cause{upstream.Unreachable, upstream.Refused} {
		_, err := client.Do(
			t.Context(),
			target(t, models.Endpoint{URL: "https://mcp.example/mcp?key=hunter2hunter2"}),
			upstream.Request{Method: http.MethodGet, Header: http.Header{}},
		)
		if failure := upstream.AsFailure(err); failure.Cause != want || !failure.NeverSent || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %+v, want the cause %d", failure, want)
		}
	}
	if got := fmt.Sprint(*dialled); got != "[93.184.216.34:443 93.184.216.35:443]" {
		t.Errorf("dialled %s", got)
	}
}

func TestDiscoveryExplainsWhatTheNetworkSays(t *testing.T) {
	t.Parallel()
	for answer, says := range map[string]string{
		"10.0.0.1": "--allow-networks", "127.0.0.1": "loopback", "169.254.169.254": "never calls", "": "not found",
	} {
		guard, dialled := fakeNetwork(upstream.Guard{}, answer)
		if answer == "" {
			guard.Resolve = func(context.Context, string) ([]netip.Addr, error) { return nil, &net.DNSError{IsNotFound: true} }
		}
		_, err := upstream.NewClient(upstream.Config{Guard: guard}).
			Discover(t.Context(), target(t, models.Endpoint{URL: "https://mcp.example"}), 10)
		wantError(t, err, says)
		if len(*dialled) > 0 {
			t.Errorf("dialled %v", *dialled)
		}
	}
}
