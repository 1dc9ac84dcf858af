package main

import (
	"fmt"

	"toolgate/proxy"
)

// clientFlags say which MCP clients may reach the proxy.
type clientFlags struct {
	AllowOrigins []string `placeholder:"ORIGIN" help:"Origins of browser-based MCP clients, such as http://localhost:6274."`
}

func (f clientFlags) applyTo(site *proxy.Site) error {
	for _, text := range f.AllowOrigins {
		origin, ok := originOf(text)
		if !ok {
			return fmt.Errorf("--allow-origins takes origins without a path, such as https://client.example.com, not %q", text)
		}
		site.ClientOrigins = append(site.ClientOrigins, origin)
	}
	return nil
}
