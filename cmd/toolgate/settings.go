package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"golang.org/x/net/http/httpguts"

	"toolgate/proxy"
	"toolgate/proxy/site"
	"toolgate/proxy/upstream"
)

// limitFlags are the limits of docs/operating.md.
type limitFlags struct {
	MaxRequestBytes      byteSize      `default:"16MiB" help:"Largest request from a client."`
	MaxMessageBytes      byteSize      `default:"64MiB" help:"Largest message from a server."`
	MaxListBytes         byteSize      `default:"16MiB" help:"Largest list of tools, prompts or resources from a server, with all its pages."`
	MaxTeamToolBytes     byteSize      `default:"32MiB" help:"Most that the tool definitions of all a team's servers may take."`
	MaxBytesInFlight     byteSize      `default:"192MiB" help:"Memory for large requests and answers on each replica. One team may use half."`
	MaxJSONDepth         int           `default:"128" name:"max-json-depth" help:"Deepest nesting in a request."`
	MaxPolicyBytes       byteSize      `default:"1MiB" help:"Largest policy."`
	MaxTeamPolicyBytes   byteSize      `default:"4MiB" help:"Most that all a team's policies may have together. It is at least twice the largest policy."`
	MaxTools             int           `default:"5000" help:"Maximum number of tools on one server."`
	MaxArgumentBytes     byteSize      `default:"16KiB" help:"Maximum size of the arguments stored in an audit record."`
	MaxCallsInFlight     int           `default:"2000" help:"Maximum requests in flight for one team, on each replica."`
	MaxOpenStreams       int           `default:"10000" help:"Maximum open streams for one team, on each replica."`
	MaxPendingApprovals  int           `default:"200" help:"Maximum pending approval requests for one team."`
	MaxRefusalsPerMinute int           `default:"1000" help:"Refusals of one agent that get a record each. A sixtieth is restored each minute; the rest share one record a minute."`
	MaxSignupsPerHour    int           `default:"60" help:"Maximum sign-ups per hour from one address, on each replica."`
	SendTimeout          time.Duration `default:"10s" help:"How long a client has for its headers, and again for its body. Each 64 KiB that arrives adds a second."`
	ServerTimeout        time.Duration `default:"5m" help:"How long a server may stay silent during a call."`
	ApprovalHold         time.Duration `default:"45s" help:"How long a call waits for approval before its agent is told to retry."`
	KeepAlive            time.Duration `default:"15s" help:"How long a stream may stay quiet before it gets a keep-alive."`
}

func (l limitFlags) check() error {
	for name, value := range map[string]int{
		"max-request-bytes":       int(l.MaxRequestBytes),
		"max-message-bytes":       int(l.MaxMessageBytes),
		"max-list-bytes":          int(l.MaxListBytes),
		"max-team-tool-bytes":     int(l.MaxTeamToolBytes),
		"max-bytes-in-flight":     int(l.MaxBytesInFlight),
		"max-json-depth":          l.MaxJSONDepth,
		"max-policy-bytes":        int(l.MaxPolicyBytes),
		"max-team-policy-bytes":   int(l.MaxTeamPolicyBytes),
		"max-tools":               l.MaxTools,
		"max-argument-bytes":      int(l.MaxArgumentBytes),
		"max-calls-in-flight":     l.MaxCallsInFlight,
		"max-open-streams":        l.MaxOpenStreams,
		"max-pending-approvals":   l.MaxPendingApprovals,
		"max-refusals-per-minute": l.MaxRefusalsPerMinute,
		"max-signups-per-hour":    l.MaxSignupsPerHour,
		"send-timeout":            int(l.SendTimeout.Milliseconds()),
		"server-timeout":          int(l.ServerTimeout.Milliseconds()),
		"keep-alive":              int(l.KeepAlive.Milliseconds()),
	} {
		if value < 1 {
			return fmt.Errorf("--%s must be greater than zero", name)
		}
	}
	if l.ApprovalHold < 0 {
		return errors.New("--approval-hold cannot be negative")
	}
	return nil
}

func (l limitFlags) forProxy() proxy.Limits {
	return proxy.Limits{
		RequestBytes:   int(l.MaxRequestBytes),
		MessageBytes:   int(l.MaxMessageBytes),
		JSONDepth:      l.MaxJSONDepth,
		ToolsPerServer: l.MaxTools,
		ArgumentBytes:  int(l.MaxArgumentBytes),
		CallsInFlight:  l.MaxCallsInFlight,
		OpenStreams:    l.MaxOpenStreams,
		ServerSilence:  l.ServerTimeout,
		ApprovalHold:   l.ApprovalHold,
		KeepAlive:      l.KeepAlive,
	}
}

// AfterApply is called by the parser, which alone knows the variables' names.
func (c *serveCmd) AfterApply(parsed *kong.Context) error {
	if c.RefreshEvery < 0 {
		return errors.New("--refresh-every cannot be negative")
	}
	return checkVariables(parsed, os.Environ())
}

// flyApp is "" anywhere but on Fly.
func flyApp() string { return os.Getenv("FLY_APP_NAME") }

func siteOf(addr, publicURL, addressHeader string) (site.Site, error) {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return site.Site{}, fmt.Errorf("--addr must be a host and a port, such as 127.0.0.1:8080, not %q", addr)
	}
	if addressHeader != "" && !httpguts.ValidHeaderFieldName(addressHeader) {
		return site.Site{}, fmt.Errorf("--client-ip-header must be a header's name, such as X-Real-IP, not %q", addressHeader)
	}
	site := site.Site{Local: publicURL == "" && upstream.IsLoopbackHost(host), AddressHeader: addressHeader}
	if app := flyApp(); app != "" {
		site.AddressHeader = cmp.Or(addressHeader, "Fly-Client-IP")
		site.Local = false
		publicURL = cmp.Or(publicURL, "https://"+app+".fly.dev")
	}
	if publicURL == "" {
		return site, nil
	}
	var ok bool
	site.PublicURL, ok = originOf(publicURL)
	if !ok {
		return site, fmt.Errorf("--public-url must be an origin without a path, such as https://toolgate.example.com, not %q", publicURL)
	}
	return site, nil
}

// originOf spells an origin as browsers do.
func originOf(text string) (string, bool) {
	address, err := url.Parse(strings.TrimSuffix(strings.TrimSpace(text), "/"))
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" || address.Path != "" ||
		address.RawQuery != "" ||
		address.User != nil {
		return "", false
	}
	if port, err := strconv.ParseUint(cmp.Or(address.Port(), "80"), 10, 16); err != nil || port == 0 {
		return "", false
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[address.Scheme]
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), defaultPort), true
}

func parseNetworks(texts []string) (networks []netip.Prefix, err error) {
	for _, text := range texts {
		network, err := netip.ParsePrefix(strings.TrimSpace(text))
		if address, notAddress := netip.ParseAddr(strings.TrimSpace(text)); notAddress == nil {
			network, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("--allow-networks takes addresses and ranges such as 10.0.0.0/8, not %q", text)
		}
		networks = append(networks, network.Masked())
	}
	return networks, nil
}
