package main

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"toolgate/billing/stripetest"
	"toolgate/proxy/upstream/oauthtest"
	"toolgate/proxy/upstream/upstreamtest"
	"toolgate/web/ops/catalog/registrytest"
)

// outside is a domain that Go never asks DNS about, so only the proxy can reach its hosts.
const outside = "company.onion"

// companyNetwork is a proxy, and behind it HTTPS hosts with certificates from the company's own authority.
type companyNetwork struct {
	*upstreamtest.Proxy
	t           *testing.T
	certificate string
	servers     sync.Map // host → *url.URL
}

func newCompanyNetwork(t *testing.T, names ...string) *companyNetwork {
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is read only on Linux")
	}
	n := &companyNetwork{t: t, certificate: newCertificate(t, "*."+outside)}
	pair, err := tls.LoadX509KeyPair(n.certificate, n.certificate)
	must(t, err)
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if server, found := n.servers.Load(r.In.Host); found {
			r.SetURL(server.(*url.URL))
		}
	}})
	front.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	front.StartTLS()
	t.Cleanup(front.Close)
	hosts := map[string]string{}
	for _, name := range names {
		hosts[name+"."+outside+":443"] = front.URL
	}
	n.Proxy = upstreamtest.StartProxy(t, hosts)
	return n
}

// publish puts a loopback server behind the proxy, and returns its URL there.
func (n *companyNetwork) publish(name, address string) string {
	server, err := url.Parse(address)
	must(n.t, err)
	n.servers.Store(name+"."+outside, &url.URL{Scheme: server.Scheme, Host: server.Host})
	return "https://" + name + "." + outside + server.Path
}

func (n *companyNetwork) command(args ...string) *exec.Cmd {
	cmd := command(n.t, args...)
	cmd.Env = append(cmd.Env, "HTTPS_PROXY="+n.URL, "SSL_CERT_FILE="+n.certificate, "TOOLGATE_PROXY_HOSTS="+outside, "GODEBUG=netdns=go")
	return cmd
}

func TestEveryOutboundRequestUsesTheCompanysProxyAndAuthority(t *testing.T) {
	n := newCompanyNetwork(t, "mcp", "auth", "sso", "hooks", "stripe", "registry", "gate")
	shopURL := n.publish("mcp", upstreamtest.Start(t, upstreamtest.Legacy, upstreamtest.Tool("list_orders")).URL)
	const provider = "https://sso." + outside
	others := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"issuer":%q,"authorization_endpoint":"%[1]s/authorize"}`, provider)
	}))
	defer others.Close()
	stripe := stripetest.New(t)
	flags := append(stripeArgs(stripe), "--stripe-api-url", n.publish("stripe", stripe.URL),
		"--oidc-issuer", n.publish("sso", others.URL), "--oidc-client-id", "gate", "--addr", "127.0.0.1:0", "--data", t.TempDir())
	acme := launch(t, n.command(flags...)).signUp("owner@example.com")

	acme.api(http.StatusCreated, "POST /servers", fmt.Sprintf(`{"name":"Shop","url":%q}`, shopURL))
	token := acme.newAgent("bot").Token
	callText(t.Context(), connect(t, acme.relayURL("shop"), token), "list_orders", "{}")
	acme.awaitOutcome("list_orders", "ok")
	acme.says(http.StatusUnprocessableEntity, "POST /servers", `{"url":"https://unlisted.onion/mcp"}`, "--proxy-hosts")

	const issuer = "https://auth." + outside
	tracker := oauthtest.Start(t, oauthtest.Options{
		StatedIssuer: issuer,
		EditResource: func(m *oauthex.ProtectedResourceMetadata) { m.AuthorizationServers = []string{issuer} },
		EditIssuer:   func(m *oauthex.AuthServerMeta) { m.RegistrationEndpoint = issuer + "/register" },
	})
	n.publish("auth", tracker.Issuer)
	acme.api(http.StatusCreated, "POST /servers", fmt.Sprintf(`{"name":"Tracker","url":%q}`, tracker.URL))
	acme.api(http.StatusCreated, "POST /servers/tracker/connect", "")

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, acme.url+"/login/sso", nil)
	must(t, err)
	response, err := http.DefaultTransport.RoundTrip(request)
	must(t, err)
	defer response.Body.Close()
	contains(t, response.Header.Get("Location"), provider+"/authorize")

	hook := fmt.Sprintf(`{"name":"Hook","kind":"webhook","url":%q}`, n.publish("hooks", others.URL))
	channel := ask[struct{ ID string }](acme, http.StatusCreated, "POST /alerts/channels", hook)
	acme.says(http.StatusOK, "POST /alerts/channels/"+channel.ID+"/test", "", `"delivered"`)

	eventually(t, "the prices", func() bool { return strings.Contains(string(acme.api(http.StatusOK, "GET /plans", "")), "29950") })

	keys := acme.addConnector("Local")
	startConnector(t, n.command("connect", "--url", n.publish("gate", acme.url), "--token", keys.Token, "--forward", shopURL))
	acme.awaitHealth("local", "ok")

	registry := registrytest.Start(t, time.Now)
	registry.Publish("com.example/shop", "1.0.0", registrytest.Remote(shopURL))
	output, err := n.command("catalog", "sync", "--data", t.TempDir(), "--registry", n.publish("registry", registry.URL)).CombinedOutput()
	contains(t, fmt.Sprint(string(output), err), "1 done, 0 failed")
}

func TestBadSettingsForOutsideServicesAreNamed(t *testing.T) {
	for says, flags := range map[string][]string{
		"--proxy-hosts takes domains":  {"--proxy-hosts", "https://example.com"},
		"--oidc-trusted-domains takes": {"--oidc-trusted-domains", "*", "--oidc-issuer", "https://a.onion", "--oidc-client-id", "a"},
		"--oidc-issuer must be":        {"--oidc-trusted-domains", "example.com"},
	} {
		output, _ := command(t, append(flags, "--addr", "127.0.0.1:0", "--data", t.TempDir())...).CombinedOutput()
		contains(t, string(output), says)
	}
}
