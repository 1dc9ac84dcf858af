package main

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy"
	"toolgate/proxy/upstream"
)

// storeFlags say where an install keeps its data.
type storeFlags struct {
	Data        string `placeholder:"DIR" help:"The folder for SQLite and the generated secret key. Default: toolgate in your user's configuration folder."`
	DatabaseURL string `placeholder:"URL" help:"Keep the data in PostgreSQL: postgres://user:password@host/database."`
	SecretKey   string `placeholder:"BASE64" help:"32 bytes in Base64 that seal stored credentials. Default: generated into the data folder."`
	Durable     bool   `help:"Make SQLite sync every commit, so that records survive a loss of power too."`
}

// limitFlags are the limits of docs/operating.md.
type limitFlags struct {
	MaxRequestBytes      int           `default:"16777216" help:"Largest request from a client."`
	MaxMessageBytes      int           `default:"67108864" help:"Largest message from a server."`
	MaxJSONDepth         int           `default:"128" name:"max-json-depth" help:"Deepest nesting in a request."`
	MaxPolicyBytes       int           `default:"1048576" help:"Largest policy."`
	MaxTools             int           `default:"5000" help:"Most tools on one server."`
	MaxArgumentBytes     int           `default:"16384" help:"Most of a call's arguments that its record keeps."`
	MaxCallsInFlight     int           `default:"2000" help:"Most requests in flight for one team, on each replica."`
	MaxOpenStreams       int           `default:"10000" help:"Most open streams for one team, on each replica."`
	MaxPendingApprovals  int           `default:"200" help:"Most requests for approval waiting in one team."`
	MaxRefusalsPerMinute int           `default:"1000" help:"Refusals of one agent that get a record each. A sixtieth returns each minute; the rest share one record a minute."`
	MaxSignupsPerHour    int           `default:"60" help:"Most sign-ups from one address, on each replica."`
	ServerTimeout        time.Duration `default:"5m" help:"How long a server may stay silent during a call."`
	ApprovalHold         time.Duration `default:"45s" help:"How long a call waits for approval before its agent is told to retry."`
	KeepAlive            time.Duration `default:"15s" help:"How long a stream may stay quiet before it gets a keep-alive."`
}

func (l limitFlags) check() error {
	for name, value := range map[string]int{
		"max-request-bytes": l.MaxRequestBytes, "max-message-bytes": l.MaxMessageBytes, "max-json-depth": l.MaxJSONDepth,
		"max-policy-bytes": l.MaxPolicyBytes, "max-tools": l.MaxTools, "max-argument-bytes": l.MaxArgumentBytes,
		"max-calls-in-flight": l.MaxCallsInFlight, "max-open-streams": l.MaxOpenStreams, "max-pending-approvals": l.MaxPendingApprovals,
		"max-refusals-per-minute": l.MaxRefusalsPerMinute, "max-signups-per-hour": l.MaxSignupsPerHour,
		"server-timeout": int(l.ServerTimeout.Milliseconds()), "keep-alive": int(l.KeepAlive.Milliseconds()),
	} {
		if value < 1 {
			return fmt.Errorf("--%s must be above zero", name)
		}
	}
	return nil
}

func (l limitFlags) forProxy() proxy.Limits {
	return proxy.Limits{RequestBytes: l.MaxRequestBytes, MessageBytes: l.MaxMessageBytes, JSONDepth: l.MaxJSONDepth,
		ToolsPerServer: l.MaxTools, ArgumentBytes: l.MaxArgumentBytes, CallsInFlight: l.MaxCallsInFlight, OpenStreams: l.MaxOpenStreams,
		ServerSilence: l.ServerTimeout, ApprovalHold: l.ApprovalHold, KeepAlive: l.KeepAlive}
}

// config gives the store's settings, and words where the data is. It makes the
// data folder only if something has to be kept there.
func (f storeFlags) config() (config models.Config, where string, err error) {
	config = models.Config{DatabaseURL: f.DatabaseURL, Durable: f.Durable}
	if f.DatabaseURL != "" {
		address, err := url.Parse(f.DatabaseURL)
		if err != nil || (address.Scheme != "postgres" && address.Scheme != "postgresql") {
			return config, "", errors.New("--database-url must look like postgres://user:password@host/database; for SQLite, use --data")
		}
		where = "PostgreSQL at " + address.Host + address.Path
	}
	if f.SecretKey != "" {
		if config.SecretKey, err = decodeKey(f.SecretKey, "--secret-key"); err != nil || f.DatabaseURL != "" {
			return config, where, err
		}
	}
	folder, err := f.folder()
	if err != nil {
		return config, "", fmt.Errorf("--data: %w", err)
	}
	if config.SQLitePath = filepath.Join(folder, "toolgate.db"); f.DatabaseURL == "" {
		where = folder
	} else {
		where += ", with the secret key in " + folder
	}
	if config.SecretKey == nil {
		config.SecretKey, err = keyFile(filepath.Join(folder, "secret.key"))
	}
	return config, where, err
}

func (f storeFlags) folder() (string, error) {
	folder := f.Data
	if folder == "" {
		folder = "toolgate-data"
		if base, err := os.UserConfigDir(); err == nil {
			folder = filepath.Join(base, "toolgate")
		}
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return "", err
	}
	return filepath.Abs(folder)
}

func decodeKey(text, source string) ([]byte, error) {
	text = strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(strings.TrimSpace(text))
	key, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil || len(key) != models.SecretKeyBytes {
		return nil, fmt.Errorf("%s must be %d bytes in Base64, as `openssl rand -base64 32` prints them", source, models.SecretKeyBytes)
	}
	return key, nil
}

// keyFile reads the secret key, making it first if there is none. Linking the
// finished file into place lets two processes that start together agree on one.
func keyFile(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key, draft := make([]byte, models.SecretKeyBytes), path+"."+rand.Text()
		_, _ = rand.Read(key) // never fails
		if err := os.WriteFile(draft, []byte(base64.StdEncoding.EncodeToString(key)+"\n"), 0o600); err != nil {
			return nil, err
		}
		if err := os.Link(draft, path); err != nil && !errors.Is(err, fs.ErrExist) {
			_ = os.Rename(draft, path) // for file systems without links; the read below reports a failure
		}
		_ = os.Remove(draft)
		text, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	return decodeKey(string(text), path)
}

func siteOf(addr, publicURL, addressHeader string) (proxy.Site, error) {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return proxy.Site{}, fmt.Errorf("--addr must be a host and a port, such as 127.0.0.1:8080, not %q", addr)
	}
	site := proxy.Site{Local: publicURL == "" && upstream.IsLoopbackHost(host), AddressHeader: addressHeader}
	if addressHeader == "" && os.Getenv("FLY_APP_NAME") != "" {
		site.AddressHeader = "Fly-Client-IP"
	}
	if publicURL == "" {
		return site, nil
	}
	var ok bool
	if site.PublicURL, ok = originOf(publicURL); !ok {
		return site, fmt.Errorf("--public-url must be an origin without a path, such as https://toolgate.example.com, not %q", publicURL)
	}
	return site, nil
}

// originOf spells an origin as browsers do.
func originOf(text string) (string, bool) {
	address, err := url.Parse(strings.TrimSuffix(strings.TrimSpace(text), "/"))
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Host == "" || address.Path != "" || address.RawQuery != "" || address.User != nil {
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
