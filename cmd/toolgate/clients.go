package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"toolgate/proxy/site"
)

var (
	schemeForm     = regexp.MustCompile(`^[a-z][a-z0-9+.-]*$`)
	browserSchemes = []string{"http", "https", "javascript", "vbscript", "data", "blob", "file", "about", "ftp", "ws", "wss"}
)

// clientFlags say which MCP clients may reach the proxy.
type clientFlags struct {
	AllowOrigins         []string `placeholder:"ORIGIN" help:"Origins of browser-based MCP clients, such as http://localhost:6274."`
	AllowRedirectSchemes []string `placeholder:"SCHEME" help:"URL schemes of applications that may finish OAuth, such as vscode, in addition to https, localhost and Cursor's."`
	ClientDocuments      bool     `default:"true" negatable:"" help:"Offer to fetch OAuth clients' metadata documents. Turn it off on a closed network, and clients register instead."`
}

func (f clientFlags) applyTo(site *site.Site) error {
	site.NoClientDocuments = !f.ClientDocuments
	for _, text := range f.AllowOrigins {
		origin, ok := originOf(text)
		if !ok {
			return fmt.Errorf("--allow-origins takes origins without a path, such as https://client.example.com, not %q", text)
		}
		site.ClientOrigins = append(site.ClientOrigins, origin)
	}
	for _, text := range f.AllowRedirectSchemes {
		scheme := strings.ToLower(strings.TrimRight(strings.TrimSpace(text), ":/"))
		if !schemeForm.MatchString(scheme) || slices.Contains(browserSchemes, scheme) {
			return fmt.Errorf("--allow-redirect-schemes takes an application's own scheme, such as cursor, not %q", text)
		}
		site.RedirectSchemes = append(site.RedirectSchemes, scheme)
	}
	return nil
}
