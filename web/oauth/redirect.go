package oauth

import (
	"net/url"
	"slices"
	"strings"

	"toolgate/proxy/upstream"
)

const (
	maxRedirectBytes = 1000
	redirectRule     = "A redirect URI must be https://, or http:// on localhost, without a fragment. " +
		"The operator can allow an application's own scheme with --allow-redirect-schemes."
)

// usableRedirect returns nil for an address that no code may be sent to.
func (s *Server) usableRedirect(text string) *url.URL {
	address, err := url.Parse(text)
	// Only plain ASCII, so that the host on the page of consent cannot pass for another.
	odd := strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '#' || r == '\\' })
	if err != nil || odd || len(text) > maxRedirectBytes || address.User != nil || address.Opaque != "" ||
		strings.ContainsFunc(address.Host, func(r rune) bool { return r > '~' }) {
		return nil
	}
	if (address.Scheme == "https" && address.Hostname() != "") || isLoopback(address) || isCursor(address) ||
		slices.Contains(s.site.RedirectSchemes, address.Scheme) {
		return address
	}
	return nil
}

func isLoopback(address *url.URL) bool {
	return address.Scheme == "http" && upstream.IsLoopbackHost(address.Hostname())
}

// isCursor allows one extension's address, not the whole scheme, under which any other extension can listen.
func isCursor(address *url.URL) bool {
	return address.Scheme == "cursor" && address.Host == "anysphere.cursor-mcp"
}

// sameRedirect is exact but for a loopback port, which a program chooses anew each time.
func sameRedirect(registered, asked string) bool {
	withoutPort := func(text string) string {
		if address, err := url.Parse(text); err == nil && isLoopback(address) {
			return address.Hostname() + " " + strings.TrimPrefix(text, "http://"+address.Host)
		}
		return text
	}
	return withoutPort(registered) == withoutPort(asked)
}
