package clientconfig

import (
	"slices"
	"strings"

	"toolgate/proxy/wire"
)

// Client is a program whose configuration Toolgate reads and writes.
type Client string

// The clients.
const (
	ClaudeDesktop Client = "claude-desktop"
	ClaudeCode    Client = "claude-code"
	Cursor        Client = "cursor"
	VSCode        Client = "vscode"
	Gemini        Client = "gemini"
	Codex         Client = "codex"
	OpenCode      Client = "opencode"
	Zed           Client = "zed"
)

// Clients lists them all.
func Clients() []Client {
	return []Client{ClaudeDesktop, ClaudeCode, Cursor, VSCode, Gemini, Codex, OpenCode, Zed}
}

// clientOf guesses from one entry. Commands alone tell nothing, and Claude Desktop's form works everywhere.
func clientOf(fields wire.Object) Client {
	switch {
	case slices.ContainsFunc([]string{"httpUrl", "includeTools", "excludeTools", "trust"}, fields.Has):
		return Gemini
	case fields.Get("command").Kind() == '[', fields.Text("type") == "remote":
		return OpenCode
	case fields.Object("command") != nil:
		return Zed
	case fields.Has("type"):
		return ClaudeCode
	case fields.Has("url"):
		return Cursor
	}
	return ClaudeDesktop
}

// isGeminis reports whether a file has settings that only Gemini CLI has.
func isGeminis(settings wire.Object) bool {
	keys := []string{"allowMCPServers", "excludeMCPServers", "excludeTools", "selectedAuthType", "general", "security", "ui"}
	return slices.ContainsFunc(keys, settings.Has) || settings.Object("tools").Get("exclude").Kind() == '[' ||
		settings.Object("mcp").Get("allowed").Kind() == '[' || settings.Object("mcp").Get("excluded").Kind() == '['
}

// ListKey returns the member under which the client lists its servers.
func (c Client) ListKey() string {
	switch c {
	case VSCode:
		return "servers"
	case OpenCode:
		return "mcp"
	case Codex:
		return codexListKey
	case Zed:
		return "context_servers"
	}
	return "mcpServers"
}

// Remote returns the client's entry for a Streamable HTTP server that takes a token.
func (c Client) Remote(url, token string) wire.Object {
	headers := wire.Fields("Authorization", wire.String("Bearer "+token)).JSON()
	switch c {
	case ClaudeCode, VSCode:
		return wire.Fields("type", wire.String("http")).With("url", wire.String(url)).With("headers", headers)
	case OpenCode:
		// Otherwise it answers a 401 by starting a sign-in, in place of saying that the token was refused.
		return wire.Fields("type", wire.String("remote")).With("url", wire.String(url)).
			With("oauth", wire.Bool(false)).With("headers", headers)
	case Codex:
		return wire.Fields("url", wire.String(url)).With("http_headers", headers)
	case Cursor, Zed:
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
