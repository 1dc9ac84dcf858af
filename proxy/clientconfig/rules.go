package clientconfig

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/proxy/policy"
	"toolgate/proxy/wire"
)

// maxRuleBytes bounds the work of matching one rule against each server.
const maxRuleBytes = 256

// geminiBuiltIns are names in Gemini CLI's lists of tools that do not mean a server's.
var geminiBuiltIns = []string{
	"run_shell_command", "write_file", "read_file", "read_many_files", "replace", "glob", "grep_search", "search_file_content",
	"list_directory", "web_fetch", "google_web_search", "save_memory", "write_todos",
	"ShellTool", "WriteFileTool", "ReadFileTool", "EditTool", "WebFetchTool", "WebSearchTool",
}

// toolsIn returns the patterns for those of a server's tools that one of the client's rules names.
func (c Client) toolsIn(rule, server string) []string {
	spelled := asModelSeesIt(server)
	switch {
	case len(rule) > maxRuleBytes || len(server) > maxRuleBytes:
		return nil
	case c == Zed:
		if tool, found := strings.CutPrefix(rule, "mcp:"+server+":"); found && tool != "" {
			return []string{policy.Literal(tool)}
		}
		return nil
	case c == OpenCode && rule == server, rule == "mcp__"+spelled:
		return []string{"*"}
	case c == OpenCode:
		return after(rule, spelled+"_")
	case c != Gemini:
		return after(rule, "mcp__"+spelled+"__")
	case strings.HasPrefix(rule, "mcp_"), strings.Contains(rule, "__"):
		return slices.Concat(after(rule, "mcp_"+spelled+"_"), after(rule, spelled+"__"))
	case strings.Contains(rule, "("), slices.Contains(geminiBuiltIns, rule):
		return nil
	}
	return []string{rule} // Gemini CLI also takes a tool's own name, for any server
}

// applySettings reads what the rest of the file says about an entry.
func (c *Config) applySettings(entry *Entry, settings wire.Object) {
	name := entry.key
	mcp := settings.Object("mcp")
	allowed := slices.Concat(textsOf(mcp.Get("allowed")), textsOf(settings.Get("allowMCPServers")))
	excluded := slices.Concat(textsOf(mcp.Get("excluded")), textsOf(settings.Get("excludeMCPServers")),
		textsOf(settings.Get("disabledMcpServers")), textsOf(settings.Get("disabledMcpjsonServers")))
	isName := func(listed string) bool { return strings.EqualFold(strings.TrimSpace(listed), name) }
	if slices.ContainsFunc(excluded, isName) || (len(allowed) > 0 && !slices.ContainsFunc(allowed, isName)) {
		entry.Disabled = true
	}
	applyClaudeLists(entry, settings)
	switch c.Client {
	case OpenCode:
		applyOpenCodeRules(entry, settings)
	case Zed:
		applyZedRules(entry, settings.Object("agent"))
	case Gemini:
		for _, rule := range slices.Concat(textsOf(settings.Object("tools").Get("exclude")), textsOf(settings.Get("excludeTools"))) {
			entry.Access.switchOff(Gemini.toolsIn(rule, name)...)
		}
	default:
		for _, rule := range textsOf(settings.Object("permissions").Get("deny")) {
			entry.Access.switchOff(ClaudeCode.toolsIn(rule, name)...)
		}
	}
}

// applyClaudeLists reads the lists with which Claude Code switches whole servers off.
func applyClaudeLists(entry *Entry, settings wire.Object) {
	isEntry := func(item wire.Value) bool {
		matcher := wire.AsObject(item)
		address := matcher.Text("serverUrl")
		fields := wire.AsObject([]byte(entry.definition))
		command := append([]string{fields.Text("command")}, textsOf(fields.Get("args"))...)
		return matcher.Text("serverName") == entry.key || slices.Equal(textsOf(matcher.Get("serverCommand")), command) ||
			(entry.URL != "" && len(address)+len(entry.URL) < 4*maxRuleBytes && matches(address, entry.URL))
	}
	allowed := settings.Get("allowedMcpServers")
	if slices.ContainsFunc(wire.AsArray(settings.Get("deniedMcpServers")), isEntry) ||
		(allowed.Kind() == '[' && !slices.ContainsFunc(wire.AsArray(allowed), isEntry)) {
		entry.Disabled = true
	}
	for _, project := range settings.Object("projects") {
		fields := wire.AsObject(project.Value)
		if slices.Contains(textsOf(fields.Get("disabledMcpServers")), entry.key) {
			entry.Disabled = true
			entry.Problem = "It is switched off in the project " + project.Name + ", where the team's URL would switch it on again."
		}
	}
}

// openCodeRule is one line of `tools` or `permission`. The last one that matches decides.
type openCodeRule struct {
	tool   string
	denies bool
}

func openCodeRules(settings wire.Object, server string) (rules []openCodeRule) {
	permission := settings.Object("permission")
	if settings.Text("permission") != "" {
		permission = wire.Fields("*", settings.Get("permission"))
	}
	for _, member := range slices.Concat(settings.Object("tools"), permission) {
		action := member.Value
		if byInput := wire.AsObject(action); byInput != nil {
			action = byInput.Get("*")
		}
		for _, tool := range OpenCode.toolsIn(member.Name, server) {
			rules = append(rules, openCodeRule{tool, string(action) == "false" || string(action) == `"deny"`})
		}
	}
	return rules
}

// applyOpenCodeRules switches off what no later rule and no agent switches on again. The rest stays the client's to enforce.
func applyOpenCodeRules(entry *Entry, settings wire.Object) {
	rules := openCodeRules(settings, entry.key)
	global := len(rules)
	for _, agent := range slices.Concat(settings.Object("agent"), settings.Object("mode")) {
		rules = append(rules, openCodeRules(wire.AsObject(agent.Value), entry.key)...)
	}
	for i, rule := range rules[:global] {
		if !rule.denies {
			continue
		}
		var exceptions []string
		for _, later := range rules[i+1:] {
			if !later.denies && mayOverlap(rule.tool, later.tool) {
				exceptions = append(exceptions, later.tool)
			}
		}
		if len(exceptions) == 0 {
			entry.Access.switchOff(rule.tool)
		} else if rule.tool == "*" {
			entry.Access.keepOnly(exceptions)
		}
	}
}

func mayOverlap(a, b string) bool {
	if !isPattern(a) || !isPattern(b) {
		return matches(a, b) || matches(b, a)
	}
	a = a[:strings.IndexAny(a, "*?")]
	b = b[:strings.IndexAny(b, "*?")]
	return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
}

// applyZedRules switches off what is denied, and what the default profile has off and no other has on.
func applyZedRules(entry *Entry, agent wire.Object) {
	for _, rule := range agent.Object("tool_permissions").Object("tools") {
		if wire.AsObject(rule.Value).Text("default") == "deny" {
			entry.Access.switchOff(Zed.toolsIn(rule.Name, entry.key)...)
		}
	}
	toolsOf := func(profile wire.Value) wire.Object {
		return wire.AsObject(profile).Object("context_servers").Object(entry.key).Object("tools")
	}
	profiles := agent.Object("profiles")
	for _, tool := range toolsOf(profiles.Get(cmp.Or(agent.Text("default_profile"), "write"))) {
		if !slices.ContainsFunc(profiles, func(profile wire.Member) bool { return toolsOf(profile.Value).True(tool.Name) }) {
			entry.Access.switchOff(policy.Literal(tool.Name))
		}
	}
}
