package views

import (
	"fmt"

	"toolgate/proxy/clientconfig"
	"toolgate/proxy/wire"
)

// client is a program that people connect, with its known limits.
type client struct {
	id, label string
	// where says what to do with the snippet.
	where string
	// snippet is nil for a client that cannot be given a header.
	snippet func(setup) string
	// maxTools and maxName are 0 where no limit is known.
	maxTools, maxName int
	// nameOverhead is what the client adds to a tool's name, apart from the entry's name.
	nameOverhead int
}

// setup is what a snippet is made of. The name is a slug and the token is
// letters and digits; only the URL needs quoting.
type setup struct{ name, url, token string }

// configFor returns a snippet that is a whole configuration file.
func configFor(kind clientconfig.Client) func(setup) string {
	return func(s setup) string {
		return prettyJSON(string(wire.Fields(kind.ListKey(), wire.Fields(s.name, kind.Remote(s.url, s.token).JSON()).JSON()).JSON()))
	}
}

func clients() []client {
	return []client{
		{id: "claude-code", label: "Claude Code", where: "Run this in a terminal.", maxName: 64, nameOverhead: len("mcp____"),
			snippet: func(s setup) string {
				return fmt.Sprintf(`claude mcp add --scope user --transport http %s %s --header "Authorization: Bearer %s"`, s.name,
					clientconfig.Quote(s.url), s.token)
			}},
		{
			id:      "claude-desktop",
			label:   "Claude Desktop",
			maxName: 64,
			snippet: configFor(clientconfig.ClaudeDesktop),
			where: "Add this to claude_desktop_config.json (Settings, Developer, Edit Config) and restart Claude. " +
				"It uses mcp-remote, which needs Node.js.",
		},
		{id: "cursor", label: "Cursor", where: "Add this to ~/.cursor/mcp.json.", maxName: 60, nameOverhead: 1,
			snippet: configFor(clientconfig.Cursor)},
		{id: "vscode", label: "VS Code", where: "Run “MCP: Open User Configuration” and add this to mcp.json.", maxTools: 128,
			snippet: configFor(clientconfig.VSCode)},
		{id: "codex", label: "Codex", where: "Run this in a terminal, and put the first line in your shell's profile too.",
			snippet: func(s setup) string {
				return fmt.Sprintf(
					"export TOOLGATE_AGENT_TOKEN=%s\ncodex mcp add %s --url %s --bearer-token-env-var TOOLGATE_AGENT_TOKEN", s.token,
					s.name, clientconfig.Quote(s.url))
			}},
		{id: "gemini", label: "Gemini CLI", where: "Add this to ~/.gemini/settings.json.", maxTools: 512, maxName: 63,
			snippet: configFor(clientconfig.Gemini)},
		{id: "opencode", label: "OpenCode", where: "Add this to ~/.config/opencode/opencode.json.",
			snippet: configFor(clientconfig.OpenCode)},
		{id: "zed", label: "Zed", where: "Run “zed: open settings file” and add this.", snippet: configFor(clientconfig.Zed)},
		{
			id:    "chatgpt",
			label: "ChatGPT, claude.ai",
			where: "Add a custom connector in its settings, paste the URL above and choose OAuth. " +
				"It brings you here to allow it, and then appears as an agent of its own.",
		},
		{id: "other", label: "Other", where: "Use the Streamable HTTP transport with the URL above and this header.",
			snippet: func(s setup) string { return "Authorization: Bearer " + s.token }},
	}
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
		warnings = append(warnings,
			fmt.Sprintf("This URL offers %d tools, and %s takes at most %d. Hide tools, or limit the agent to fewer servers.",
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
		warnings = append(warnings, fmt.Sprintf(
			"%s has room for tool names of %d characters here, so it will cut or drop %s, such as %.80s. "+
				"The team's URL shortens names to fit.", c.label, room, plural(len(long), "name"), long[0]))
	}
	return warnings
}
