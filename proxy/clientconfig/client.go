package clientconfig

import (
	"strings"

	"toolgate/proxy/wire"
)

// Client is a program whose configuration is JSON.
type Client string

// The clients.
const (
	ClaudeDesktop Client = "claude-desktop"
	ClaudeCode    Client = "claude-code"
	Cursor        Client = "cursor"
	VSCode        Client = "vscode"
	Gemini        Client = "gemini"
)

// Clients lists them all.
func Clients() []Client { return []Client{ClaudeDesktop, ClaudeCode, Cursor, VSCode, Gemini} }

// clientOf guesses from one entry. Commands alone tell nothing, and Claude Desktop's form works everywhere.
func clientOf(fields wire.Object) Client {
	switch {
	case fields.Has("httpUrl"):
		return Gemini
	case fields.Has("type"):
		return ClaudeCode
	case fields.Has("url"):
		return Cursor
	}
	return ClaudeDesktop
}

// ListKey returns the member under which the client lists its servers.
func (c Client) ListKey() string {
	if c == VSCode {
		return "servers"
	}
	return "mcpServers"
}

// Remote returns the client's entry for a Streamable HTTP server that takes a token.
func (c Client) Remote(url, token string) wire.Object {
	headers := wire.Fields("Authorization", wire.String("Bearer "+token)).JSON()
	switch c {
	case ClaudeCode, VSCode:
		return wire.Fields("type", wire.String("http")).With("url", wire.String(url)).With("headers", headers)
	case Cursor:
		return wire.Fields("url", wire.String(url)).With("headers", headers)
	case Gemini:
		return wire.Fields("httpUrl", wire.String(url)).With("headers", headers)
	}
	// The header's value is in a variable, because Claude on Windows splits arguments at spaces.
	args := []wire.Value{
		wire.String("-y"),
		wire.String("mcp-remote"),
		wire.String(url),
		wire.String("--header"),
		wire.String("Authorization:${TOOLGATE_AUTH}"),
	}
	if strings.HasPrefix(url, "http:") {
		args = append(args, wire.String("--allow-http"))
	}
	return wire.Fields("command", wire.String("npx")).
		With("args", wire.Array(args...)).
		With("env", wire.Fields("TOOLGATE_AUTH", wire.String("Bearer "+token)).JSON())
}
