package views

import (
	"fmt"
	"strings"

	"toolgate/proxy/wire"
)

// client is a program that people connect, with what it is known to choke on.
type client struct {
	id, label string
	// where says what to do with the snippet.
	where   string
	snippet func(setup) string
	// maxTools and maxName are 0 where no limit is known.
	maxTools, maxName int
	// nameOverhead is what the client adds to a tool's name, apart from the entry's name.
	nameOverhead int
}

// setup is what a snippet is made of. The name is a slug and the token is
// letters and digits; only the URL needs quoting.
type setup struct{ name, url, token string }

func (s setup) headers() wire.Value {
	return wire.Fields("Authorization", wire.String("Bearer "+s.token)).JSON()
}

func (s setup) config(key string, entry wire.Object) string {
	return prettyJSON(string(wire.Fields(key, wire.Fields(s.name, entry.JSON()).JSON()).JSON()))
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

func clients() []client {
	return []client{
		{id: "claude-code", label: "Claude Code", where: "Run this in a terminal.", maxName: 64, nameOverhead: len("mcp____"),
			snippet: func(s setup) string {
				return fmt.Sprintf(`claude mcp add --transport http %s %s --header "Authorization: Bearer %s"`, s.name, shellQuote(s.url), s.token)
			}},
		{id: "claude-desktop", label: "Claude Desktop", maxName: 64, snippet: claudeDesktopSnippet,
			where: "Add this to claude_desktop_config.json (Settings, Developer, Edit Config) and restart Claude. It uses mcp-remote, which needs Node.js."},
		{id: "cursor", label: "Cursor", where: "Add this to ~/.cursor/mcp.json.", maxName: 60, nameOverhead: 1,
			snippet: func(s setup) string {
				return s.config("mcpServers", wire.Fields("url", wire.String(s.url)).With("headers", s.headers()))
			}},
		{id: "vscode", label: "VS Code", where: "Run “MCP: Open User Configuration” and add this to mcp.json.", maxTools: 128,
			snippet: func(s setup) string {
				return s.config("servers", wire.Fields("type", wire.String("http")).With("url", wire.String(s.url)).With("headers", s.headers()))
			}},
		{id: "codex", label: "Codex", where: "Run this in a terminal, and put the first line in your shell's profile too.",
			snippet: func(s setup) string {
				return fmt.Sprintf("export TOOLGATE_AGENT_TOKEN=%s\ncodex mcp add %s --url %s --bearer-token-env-var TOOLGATE_AGENT_TOKEN", s.token, s.name, shellQuote(s.url))
			}},
		{id: "gemini", label: "Gemini CLI", where: "Add this to ~/.gemini/settings.json.", maxTools: 512, maxName: 63,
			snippet: func(s setup) string {
				return s.config("mcpServers", wire.Fields("httpUrl", wire.String(s.url)).With("headers", s.headers()))
			}},
		{id: "other", label: "Other", where: "Use the Streamable HTTP transport with the URL above and this header.",
			snippet: func(s setup) string { return "Authorization: Bearer " + s.token }},
	}
}

// claudeDesktopSnippet puts the header's value in a variable, because Claude on
// Windows splits arguments at spaces.
func claudeDesktopSnippet(s setup) string {
	args := []wire.Value{wire.String("-y"), wire.String("mcp-remote"), wire.String(s.url), wire.String("--header"), wire.String("Authorization:${TOOLGATE_AUTH}")}
	if strings.HasPrefix(s.url, "http:") {
		args = append(args, wire.String("--allow-http"))
	}
	return s.config("mcpServers", wire.Fields("command", wire.String("npx")).With("args", wire.Array(args...)).
		With("env", wire.Fields("TOOLGATE_AUTH", wire.String("Bearer "+s.token)).JSON()))
}

func clientByID(id string) client {
	for _, known := range clients() {
		if known.id == id {
			return known
		}
	}
	return clients()[0]
}

// warnings says where the tools on offer are more, or longer, than the client takes.
func (c client) warnings(entryName string, tools []string) (warnings []string) {
	if c.maxTools > 0 && len(tools) > c.maxTools {
		warnings = append(warnings, fmt.Sprintf("This URL offers %d tools, and %s takes at most %d. Hide tools, or limit the agent to fewer servers.",
			len(tools), c.label, c.maxTools))
	}
	room := c.maxName
	if c.nameOverhead > 0 {
		room -= c.nameOverhead + len(entryName)
	}
	var long []string
	for _, name := range tools {
		if c.maxName > 0 && len(name) > room {
			long = append(long, name)
		}
	}
	if len(long) > 0 {
		warnings = append(warnings, fmt.Sprintf("%s has room for tool names of %d characters here, so it will cut or drop %s, such as %.80s. The team's URL shortens names to fit.",
			c.label, room, plural(len(long), "name"), long[0]))
	}
	return warnings
}
