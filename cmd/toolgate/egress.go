package main

import (
	"fmt"
	"regexp"
	"strings"

	"toolgate/proxy/upstream"
)

// egressFlags say how to use the proxy in HTTPS_PROXY or HTTP_PROXY.
type egressFlags struct {
	ProxyHosts []string `placeholder:"DOMAIN" help:"Domains that the proxy in HTTPS_PROXY may resolve itself, with their subdomains; * is any public name over HTTPS. For others it is given an address that Toolgate has checked."`
}

var domainForm = regexp.MustCompile(`^([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*$`)

// useProxy gives a guard the environment's proxy.
func (f egressFlags) useProxy(guard *upstream.Guard) error {
	guard.Proxy = upstream.ProxyFromEnvironment()
	for _, text := range f.ProxyHosts {
		domain := strings.Trim(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "*."), ".")
		if domain != "*" && !domainForm.MatchString(domain) {
			return fmt.Errorf("--proxy-hosts takes domains, such as example.com, or *, not %q", text)
		}
		guard.ProxyHosts = append(guard.ProxyHosts, domain)
	}
	return nil
}
