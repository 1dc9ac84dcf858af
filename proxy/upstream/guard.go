package upstream

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"time"
)

const (
	dialTimeout        = 10 * time.Second
	dialTimeoutPerAddr = 4 * time.Second
)

func prefixes(texts ...string) []netip.Prefix {
	list := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		list[i] = netip.MustParsePrefix(text)
	}
	return list
}

var (
	// forbidden holds link-local and cloud metadata addresses, and those that
	// name no single host. No setting opens them.
	forbidden = prefixes("169.254.0.0/16", "fe80::/10", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32",
		"fd00:ec2::/32", "fd20:ce::254/128", "0.0.0.0/8", "::/128", "224.0.0.0/4", "ff00::/8", "255.255.255.255/32")
	// internal holds what is not the public internet.
	internal = prefixes("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15",
		"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "192.88.99.0/24", "240.0.0.0/4",
		"fc00::/7", "fec0::/10", "100::/64", "2001:db8::/32", "2001::/32", "64:ff9b:1::/48")
	// These carry an IPv4 address that a gateway would deliver to.
	lastFourBytes = prefixes("64:ff9b::/96", "64:ff9b:1::/48", "::/96", "::ffff:0:0:0/96")
	sixToFour     = netip.MustParsePrefix("2002::/16")
	teredo        = netip.MustParsePrefix("2001::/32")
)

func within(list []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(list, func(prefix netip.Prefix) bool { return prefix.Contains(address) })
}

// Guard keeps tenants from steering requests into the operator's network. It
// resolves a name, checks the address and dials that very address, so a DNS
// answer that changes in between gains nothing.
type Guard struct {
	// Loopback allows servers on this machine, as in local mode.
	Loopback bool
	// Allowed lists the loopback and private ranges that the operator opens.
	Allowed []netip.Prefix
	// Resolve and Dial default to the system's.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Dial    func(ctx context.Context, address netip.AddrPort) (net.Conn, error)
	// Proxy, if set, picks the proxy for a URL. It applies to requests that pass Transport.
	Proxy func(*url.URL) (*url.URL, error)
	// ProxyHosts lists, in lower case, the domains that the proxy is left to resolve. "*" is any public name, over HTTPS.
	ProxyHosts []string

	anyProxyHost bool
}

// OwnNetwork returns the guard for an address that whoever runs the command has chosen.
func OwnNetwork() *Guard {
	return &Guard{Allowed: prefixes("0.0.0.0/0", "::/0"), Proxy: ProxyFromEnvironment(), anyProxyHost: true}
}

// RefusedError says why the guard would not dial an address.
type RefusedError struct{ Why string }

func (e *RefusedError) Error() string { return e.Why }

// connectError marks a failure from before any byte of a request was sent.
type connectError struct{ error }

func (e connectError) Unwrap() error { return e.error }

// Check reports whether an address may be dialled.
func (g *Guard) Check(address netip.Addr) error {
	address = address.WithZone("").Unmap()
	if carried, ok := embeddedIPv4(address); ok {
		// A translator's loopback is not this machine's.
		if err := (&Guard{Allowed: g.Allowed}).Check(carried); err != nil {
			return err
		}
	}
	switch {
	case within(forbidden, address):
		return &RefusedError{"it is a link-local, metadata or unspecified address, which Toolgate never calls"}
	case within(g.Allowed, address), address.IsLoopback() && g.Loopback:
		return nil
	case address.IsLoopback():
		return &RefusedError{
			"it is a loopback address, which would be Toolgate's own machine and not yours; the operator can open it with --allow-networks",
		}
	case within(internal, address):
		return &RefusedError{"it is a private address; the operator can open its range with --allow-networks"}
	}
	return nil
}

func embeddedIPv4(address netip.Addr) (netip.Addr, bool) {
	b := address.As16()
	switch {
	case address.Is4(), address.IsLoopback():
		return netip.Addr{}, false
	case within(lastFourBytes, address):
		return netip.AddrFrom4([4]byte(b[12:])), true
	case sixToFour.Contains(address):
		return netip.AddrFrom4([4]byte(b[2:6])), true
	case teredo.Contains(address):
		return netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]}), true
	}
	return netip.Addr{}, false
}

// DialContext dials the first allowed address of a host that answers.
func (g *Guard) DialContext(ctx context.Context, _, hostPort string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if route, proxied := ctx.Value(proxyRouteKey{}).(proxyRoute); proxied {
		conn, err := g.dialThroughProxy(ctx, route, hostPort)
		if err != nil {
			return nil, connectError{err}
		}
		return conn, nil
	}
	targets, err := g.allowedTargets(ctx, hostPort)
	for i, target := range targets {
		var conn net.Conn
		if conn, err = g.dial(ctx, target, i < len(targets)-1); err == nil {
			return conn, nil
		}
	}
	return nil, connectError{err}
}

func (g *Guard) allowedTargets(ctx context.Context, hostPort string) (targets []netip.AddrPort, err error) {
	host, portText, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	port, err := net.LookupPort("tcp", portText)
	if err != nil {
		return nil, err
	}
	addresses, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	err = errors.New("it has no address")
	for _, address := range addresses {
		if refusal := g.Check(address); refusal != nil {
			err = refusal
		} else {
			targets = append(targets, netip.AddrPortFrom(address.Unmap(), uint16(port)))
		}
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("%s: %w", host, err)
	}
	return targets, nil
}

func (g *Guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	if g.Resolve != nil {
		return g.Resolve(ctx, host)
	}
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func (g *Guard) dial(ctx context.Context, target netip.AddrPort, othersWait bool) (net.Conn, error) {
	if othersWait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, dialTimeoutPerAddr)
		defer cancel()
	}
	if g.Dial != nil {
		return g.Dial(ctx, target)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", target.String())
}
