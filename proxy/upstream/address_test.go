package upstream_test

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/proxy/upstream"
)

func TestURLsAreTakenAsPeoplePasteThem(t *testing.T) {
	t.Parallel()
	for pasted, want := range map[string]string{
		"<HTTPS://MCP.Example.com/Mcp#top>\n": "https://mcp.example.com/Mcp",
		`"https://mcp.example.com/mcp?k=v"`:   "https://mcp.example.com/mcp?k=v",
		"mcp.example.com/mcp":                 "https://mcp.example.com/mcp",
		"localhost:3000/sse":                  "http://localhost:3000/sse",
		"[::1]:3000":                          "http://[::1]:3000",
		"node.example.com":                    "https://node.example.com",
	} {
		if got, err := upstream.ParseURL(pasted); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v", pasted, got, err)
		}
	}
}

func TestWhatIsNoURLIsNamedAndNotRepeated(t *testing.T) {
	t.Parallel()
	for pasted, says := range map[string]string{
		"":                                   "Enter the server's URL",
		`{"url":"https://hunter2"}`:          "configuration",
		"npx -y server --key hunter2":        "command",
		`C:\tools\hunter2.exe`:               "command",
		"postgres://me:hunter2@db/shop":      "database",
		"jdbc:mysql://db/hunter2":            "database",
		"wss://example.com/hunter2":          "wss://",
		"https://example.com/a hunter2":      "space",
		"https://me:hunter2@example.com":     "Authorization header",
		"https://example.com:99999/hunter2":  "port",
		"https:///hunter2":                   "not a valid URL",
		"https://example.com/%zzhunter2":     "not a valid URL",
		"hunter2":                            "not a URL",
		"https:/example.com/hunter2":         "not a URL",
		strings.Repeat("hunter2.com/", 1000): "longer than",
	} {
		_, err := upstream.ParseURL(pasted)
		wantError(t, err, says)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%q repeats what was pasted", err)
		}
	}
}

func TestHeadersAreCleanedOrRefused(t *testing.T) {
	t.Parallel()
	if clean, err := upstream.CleanHeaders(
		map[string]string{" x-api-key: ": " abc\n"},
	); fmt.Sprint(
		clean,
		err,
	) != "map[X-Api-Key:abc] <nil>" {
		t.Errorf("got %v, %v", clean, err)
	}
	for says, headers := range map[string]map[string]string{
		"the key itself goes in the value": {"Bearer abc": "x"},
		"Host belongs":                     {"host": "x"},
		"Mcp-Param-A belongs":              {"mcp-param-a": "x"},
		"Idempotency-Key belongs":          {"Idempotency-Key": "x"},
		"twice":                            {"a": "x", "A": "y"},
		"no value":                         {"A": " "},
		"line break":                       {"A": "x\r\nB: y"},
	} {
		_, err := upstream.CleanHeaders(headers)
		wantError(t, err, says)
	}
}

func TestADisplayedURLHoldsNoKey(t *testing.T) {
	t.Parallel()
	address, err := upstream.ParseURL("https://example.com/s/k3yAb9x7Qw2Lm4Np8Rs6Tu/mcp?token=abc")
	if err != nil || upstream.DisplayURL(address) != "https://example.com/s/…/mcp?…" {
		t.Errorf("got %v, %v", upstream.DisplayURL(address), err)
	}
}
