package upstream_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"toolgate/models"
	"toolgate/models/storetest"
	"toolgate/proxy/upstream"
	"toolgate/proxy/upstream/upstreamtest"
)

func target(t *testing.T, endpoint models.Endpoint) *upstream.Target {
	made, err := upstream.NewTarget("team", models.Streamable, endpoint)
	storetest.Must(t, err)
	return made
}

func localClient(t *testing.T) *upstream.Client {
	client := upstream.NewClient(upstream.Config{Guard: &upstream.Guard{Loopback: true}, MaxMessageBytes: 1 << 20})
	t.Cleanup(client.Close)
	return client
}

func wantError(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want an error that says %q", err, says)
	}
}

func post(ctx context.Context, t *testing.T, endpoint models.Endpoint) (string, error) {
	request := upstream.Request{Method: http.MethodPost, Header: http.Header{}, Body: []byte(`{}`)}
	response, err := localClient(t).Do(ctx, target(t, endpoint), request)
	if err != nil {
		return "", err
	}
	defer response.Close()
	body, err := response.Body()
	return string(body), err
}

func TestCredentialsAreTakenOutOfReplies(t *testing.T) {
	t.Parallel()
	server := upstreamtest.Start(t, upstreamtest.Legacy)
	basic := base64.StdEncoding.EncodeToString([]byte("me:open-sesame"))
	endpoint := models.Endpoint{URL: server.URL + "/k3yAb9x7Qw2Lm4Np8Rs6Tu?api_key=in%2Fthe%2Fquery&region=europe-west",
		Headers: map[string]string{"Authorization": "Basic " + basic, "X-Api-Key": "a/b+c&d=efgh", "X-Tenant": "acme-industries"}}
	secret := []string{basic, "open-sesame", "k3yAb9x7Qw2Lm4Np8Rs6Tu", "in/the/query", "in%2Fthe%2Fquery",
		"a/b+c&d=efgh", `a\/b+c&d=efgh`, `a/b+c\u0026d=efgh`, `a/b\u002Bc\u0026d=efgh`, `a/b+c\u0026d\u003defgh`}
	server.On("*", func(x *upstreamtest.Exchange) {
		x.Raw(http.StatusOK, "application/json", strings.Join(secret, " ")+" europe-west acme-industries")
	})
	if got, err := post(t.Context(), t, endpoint); got != strings.Repeat("[redacted] ", len(secret))+"europe-west acme-industries" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhichRedirectsAreFollowed(t *testing.T) {
	t.Parallel()
	elsewhere := upstreamtest.Start(t, upstreamtest.Legacy)
	for _, c := range []struct {
		status   int
		to, says string
		requests int
	}{
		{301, "/there", "arrived with abcdefghij", 2}, {307, "there", "arrived with abcdefghij", 2},
		{308, "/there", "arrived with abcdefghij", 2},
		{302, "/there", "register that URL", 1}, {303, "/there", "register that URL", 1}, {307, "/mcp", "loop", 5},
		{307, elsewhere.URL + "?key=abcdefghij", "/mcp?…, where", 1},
		{307, strings.Replace(elsewhere.URL, "http", "https", 1), "register that URL", 1},
	} {
		server := upstreamtest.Start(t, upstreamtest.Legacy)
		server.On("*", func(x *upstreamtest.Exchange) {
			x.W.Header().Set("Location", c.to)
			if x.URI == "/mcp" {
				x.W.WriteHeader(c.status)
			} else {
				x.Raw(http.StatusOK, "text/plain", "arrived with "+x.Header.Get("X-Tenant"))
			}
		})
		got := fmt.Sprint(post(t.Context(), t, models.Endpoint{URL: server.URL, Headers: map[string]string{"X-Tenant": "abcdefghij"}}))
		if !strings.Contains(got, c.says) || len(server.Received("")) != c.requests || len(elsewhere.Received("")) > 0 {
			t.Errorf("%+v: %s after %d requests", c, got, len(server.Received("")))
		}
	}
}

func TestARequestGivenUpBeforehandNeverLeaves(t *testing.T) {
	t.Parallel()
	server := upstreamtest.Start(t, upstreamtest.Legacy)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := post(ctx, t, models.Endpoint{URL: server.URL})
	if failure := upstream.AsFailure(err); !failure.NeverSent || failure.Cause != upstream.Abandoned || len(server.Received("")) > 0 {
		t.Errorf("got %+v", failure)
	}
}
