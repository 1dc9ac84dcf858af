package servers

import "testing"

func TestGooglesServersAreKnownToAskForOAuthOnlyOnCalls(t *testing.T) {
	for _, c := range []struct {
		url     string
		headers map[string]string
		want    bool
	}{
		{"https://calendarmcp.googleapis.com/mcp/v1", nil, true},
		{"https://calendarmcp.googleapis.com/mcp/v1", map[string]string{"X-Goog-Api-Key": "key"}, false},
		{"https://googleapis.com.example/mcp", nil, false},
	} {
		probe, err := parseEndpoint(c.url, c.headers)
		if err != nil || probe.asksOnlyOnCalls() != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
