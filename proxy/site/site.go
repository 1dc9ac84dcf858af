// Package site knows how this Toolgate is reached from outside: its origin, its paths,
// and which hosts and origins may use it. It knows nothing of teams or tokens.
package site

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"toolgate/proxy/upstream"
)

// Site is how this Toolgate is reached from outside.
type Site struct {
	// PublicURL is an origin without a trailing slash, or "" to go by each request's Host.
	PublicURL string
	// Local is set when it listens on loopback and has no public URL.
	Local bool
	// AddressHeader names the header in which a trusted balancer sends the client's address.
	AddressHeader string
	// ClientOrigins are those from which a web page may act as an MCP client.
	ClientOrigins []string
	// RedirectSchemes are those of applications to which an OAuth code may be sent.
	RedirectSchemes []string
	// NoClientDocuments has OAuth clients register, for a Toolgate that cannot fetch their metadata documents.
	NoClientDocuments bool
}

// BaseURL returns the origin for links that leave the site.
func (s Site) BaseURL(r *http.Request) string {
	if s.PublicURL != "" {
		return s.PublicURL
	}
	return "http://" + r.Host
}

// ForeignHost reports whether a local Toolgate was reached under another name,
// as happens when a web page rebinds its own name to 127.0.0.1.
func (s Site) ForeignHost(r *http.Request) bool {
	return s.Local && !upstream.IsLoopbackHost((&url.URL{Host: r.Host}).Hostname())
}

// ForeignOrigin reports whether a request comes from a web page that may not act as an MCP client.
func (s Site) ForeignOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin != "" && !strings.EqualFold(origin, s.BaseURL(r)) && !slices.Contains(s.ClientOrigins, origin)
}

// ClientAddress returns the IP address that a request came from.
func (s Site) ClientAddress(r *http.Request) string {
	if values := r.Header.Values(s.AddressHeader); len(values) > 0 {
		// Only the last entry of a list is the balancer's own.
		last := values[len(values)-1]
		if address, err := netip.ParseAddr(strings.TrimSpace(last[strings.LastIndexByte(last, ',')+1:])); err == nil {
			return address.WithZone("").String()
		}
	}
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}
