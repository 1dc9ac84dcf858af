package upstream

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

const (
	maxURLBytes    = 4096
	maxHeaders     = 32
	maxHeaderBytes = 8192
)

var (
	commandPattern = regexp.MustCompile(
		`(?i)^(\$\s*)?(npx|npm|pnpm|yarn|bunx?|uvx?|pipx?|python3?|node|deno|docker|podman|go|cargo|java|dotnet|cmd|claude)(\.exe|` +
			`\.cmd)?(\s|$)|^(@|\./|~/|/|[a-z]:\\)`,
	)
	databaseScheme = regexp.MustCompile(
		`^(postgres(ql)?|mysql|mariadb|mongodb|rediss?|sqlite3?|mssql|sqlserver|jdbc|clickhouse|neo4j|bolt)(\+\w+)?$`,
	)
	schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(//|[a-z]+://)`)
)

// ParseURL reads a server's address as a person pasted it. Its errors say what
// the text is instead, and never repeat it, since it may hold a password.
func ParseURL(text string) (*url.URL, error) {
	text = strings.Trim(strings.TrimSpace(text), "\"'<>`\u200b\ufeff")
	var scheme string
	if match := schemePattern.FindStringSubmatch(text); match != nil {
		scheme = strings.ToLower(match[1])
	}
	switch {
	case text == "":
		return nil, errors.New("Enter the server's URL, such as https://mcp.example.com/mcp.")
	case len(text) > maxURLBytes:
		return nil, fmt.Errorf("The URL is longer than %d bytes.", maxURLBytes)
	case strings.HasPrefix(text, "{"):
		return nil, errors.New(
			`That is a client's configuration, not a URL. Use “Import from a client”, or paste only the value of its "url" field.`,
		)
	case commandPattern.MatchString(text):
		return nil, errors.New("That is a command that starts a local server, not a URL, and Toolgate never runs commands. " +
			"Add it as a local server, which you run with `toolgate connect`.")
	case databaseScheme.MatchString(scheme):
		return nil, errors.New(
			"That is a database address, not an MCP server. Run an MCP server for the database, and enter that server's http(s) URL.",
		)
	case scheme != "" && scheme != "http" && scheme != "https":
		return nil, fmt.Errorf("The URL starts with %.20s:// but MCP servers are reached over https:// or http://.", scheme)
	case strings.ContainsAny(text, " \t\r\n"):
		return nil, errors.New("The URL contains a space. Enter only the address, such as https://mcp.example.com/mcp.")
	case scheme == "":
		return withLikelyScheme(text)
	}
	return parseHTTP(text)
}

func parseHTTP(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" {
		return nil, errors.New("That is not a valid URL. It should look like https://mcp.example.com/mcp.")
	}
	if port, _ := strconv.Atoi(address.Port()); address.Port() != "" && (port < 1 || port > 65535) {
		return nil, errors.New("The URL's port must be between 1 and 65535.")
	}
	if address.User != nil {
		return nil, errors.New("Remove the user name and password from the URL, and send them in an Authorization header.")
	}
	address.Fragment = ""
	address.Host = strings.ToLower(address.Host)
	return address, nil
}

// withLikelyScheme takes "mcp.example.com/mcp" as https and "localhost:3000" as http.
func withLikelyScheme(text string) (*url.URL, error) {
	address, err := parseHTTP("https://" + text)
	if err != nil {
		return nil, err
	}
	if IsLoopbackHost(address.Hostname()) {
		address.Scheme = "http"
	} else if !strings.ContainsAny(address.Host, ".:") || strings.HasSuffix(address.Host, ":") {
		return nil, errors.New("That is not a URL. It should look like https://mcp.example.com/mcp.")
	}
	return address, nil
}

// IsLoopbackHost reports whether a host name or address means this machine.
func IsLoopbackHost(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && address.IsLoopback())
}

// SameOrigin reports whether two URLs share scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Port() != "" {
			return u.Port()
		}
		return map[string]string{"http": "80", "https": "443"}[u.Scheme]
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

// reservedHeaders are set by the transport or the protocol.
var reservedHeaders = []string{"Host", "Connection", "Content-Length", "Content-Type", "Content-Encoding", "Accept",
	"Accept-Encoding", "Transfer-Encoding", "Upgrade", "Te", "Trailer", "Expect", "Last-Event-Id",
	"Mcp-Session-Id", "Mcp-Protocol-Version", "Mcp-Method", "Mcp-Name",
	// These would make net/http send a call twice.
	"Idempotency-Key", "X-Idempotency-Key"}

// CleanHeaders checks a server's extra headers and puts their names in one spelling.
func CleanHeaders(headers map[string]string) (map[string]string, error) {
	if len(headers) > maxHeaders {
		return nil, fmt.Errorf("A server can have at most %d headers.", maxHeaders)
	}
	clean := make(map[string]string, len(headers))
	for name, value := range headers {
		name = http.CanonicalHeaderKey(strings.TrimSuffix(strings.TrimSpace(name), ":"))
		value = strings.TrimSpace(value)
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return nil, errors.New(
				"A header's name is missing or contains a space or an invalid character. " +
					"Names look like Authorization or X-Api-Key; the key itself goes in the value.",
			)
		case slices.Contains(reservedHeaders, name) || strings.HasPrefix(name, "Mcp-Param-"):
			return nil, fmt.Errorf("The header %s belongs to the protocol and cannot be set.", name)
		case clean[name] != "":
			return nil, fmt.Errorf("The header %s is given twice.", name)
		case value == "":
			return nil, fmt.Errorf("The header %s has no value.", name)
		case len(value) > maxHeaderBytes || !httpguts.ValidHeaderFieldValue(value):
			return nil, fmt.Errorf("The value of %s contains a line break or is longer than %d bytes.", name, maxHeaderBytes)
		}
		clean[name] = value
	}
	return clean, nil
}

// WhyNotPublic says why a service on the internet could not call this address, or "".
func WhyNotPublic(baseURL string) string {
	address, err := url.Parse(baseURL)
	if err != nil {
		return ""
	}
	host := address.Hostname()
	ip, notIP := netip.ParseAddr(host)
	suffix := host[strings.LastIndexByte(host, '.')+1:]
	switch {
	case IsLoopbackHost(host):
		return "works only on this machine"
	case notIP == nil && new(Guard).Check(ip) != nil,
		notIP != nil && (suffix == host ||
			slices.Contains([]string{"local", "internal", "lan", "home", "corp", "localhost", "test"}, suffix)):
		return "works only inside your network"
	case address.Scheme != "https":
		return "is not HTTPS"
	}
	return ""
}
