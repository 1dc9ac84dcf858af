package proxy

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"toolgate/proxy/upstream"
	"toolgate/proxy/wire"
)

// Site is how this Toolgate is reached from outside.
type Site struct {
	// PublicURL is an origin without a trailing slash, or "" to go by each request's Host.
	PublicURL string
	// Local is set when it listens on loopback and has no public URL.
	Local bool
	// AddressHeader names the header in which a trusted balancer gives the client's address.
	AddressHeader string
	// ClientOrigins are those from which a web page may act as an MCP client.
	ClientOrigins []string
	// RedirectSchemes are those of applications to which an OAuth code may be sent.
	RedirectSchemes []string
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

func (s Site) foreignOrigin(r *http.Request) bool {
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

// HubPath returns the path of a team's hub.
func HubPath(teamSlug string) string { return PathPrefix + teamSlug }

// RelayPath returns the path of a server's relay.
func RelayPath(teamSlug, serverSlug string) string { return HubPath(teamSlug) + "/" + serverSlug }

// ApprovalPath returns the dashboard page on which a held call is decided.
func ApprovalPath(teamSlug, approvalID string) string {
	return "/t/" + teamSlug + "/approvals/" + approvalID
}

// NamesNoTeam reports whether a path is the start of a proxy URL and no more.
func NamesNoTeam(path string) bool { return path == PathPrefix || path+"/" == PathPrefix }

// ExplainURL tells a client that was given such a path what the URL looks like.
func (s Site) ExplainURL(w http.ResponseWriter, r *http.Request) {
	if s.AllowClientOrigin(w, r) {
		return
	}
	message := fmt.Sprintf(
		"This URL names no team. Use %s for all of a team's servers, or %s for one. The dashboard's Agents page has it ready to copy.",
		HubPath("{team}"),
		RelayPath("{team}", "{server}"),
	)
	newResponder(w, r.Header).answer(http.StatusNotFound, wire.NewError(nil, &wire.Error{Code: wire.CodeInvalidRequest, Message: message}))
}
