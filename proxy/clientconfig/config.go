package clientconfig

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"toolgate/proxy/wire"
)

const (
	maxConfigBytes = 1 << 20
	// maxBrackets bounds how deep the parser can recurse.
	maxBrackets = 20_000
	// MaxEntries bounds the servers of one import.
	MaxEntries = 100
)

var (
	codeFence   = regexp.MustCompile("(?s)```[a-z0-9]*[ \t]*\n(.*?)```")
	startsBare  = regexp.MustCompile(`^(?s:\s|//[^\n]*|/\*.*?\*/)*"`)
	errorPlace  = regexp.MustCompile(`line \d+, column \d+`)
	plainSpaces = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")
)

// Config is a client's configuration as it was pasted, comments and all.
type Config struct {
	// Entries has each distinct server once, under a name of its own.
	Entries []Entry
	// Client is the one that the configuration looks made for.
	Client Client

	root  hujson.Value
	lists []*hujson.Object
	// bare is set when the root is itself the list of servers.
	bare bool
}

// Parse reads a whole file or a part of one. Values in `env` reach no Entry unless they
// are harmless parts of its Launch, or headersFromEnv lets mcp-remote's headers have them.
func Parse(pasted string, headersFromEnv bool) (*Config, error) {
	root, err := parseJSON(pasted)
	if err != nil {
		return nil, err
	}
	c := &Config{root: root, Client: ClaudeDesktop}
	c.findLists(&c.root, "")
	if top, isObject := root.Value.(*hujson.Object); len(c.lists) == 0 && isObject && slices.ContainsFunc(top.Members, isServer) {
		c.lists = []*hujson.Object{top}
		c.bare = true
	} else if len(c.lists) == 0 && isServer(hujson.ObjectMember{Value: root}) {
		return nil, errors.New(`That is one server without its name. Paste it with the name, as in "github": { … }.`)
	}
	for _, list := range c.lists {
		for _, member := range list.Members {
			c.add(member, headersFromEnv)
			if len(c.Entries) > MaxEntries {
				return nil, fmt.Errorf("The configuration has more than %d servers. Import them in parts.", MaxEntries)
			}
		}
	}
	if len(c.Entries) == 0 {
		return nil, errors.New(`No server was found. The configuration should list them under "mcpServers" or "servers".`)
	}
	return c, nil
}

func parseJSON(pasted string) (hujson.Value, error) {
	text := plainSpaces.Replace(pasted)
	if fenced := codeFence.FindStringSubmatch(text); fenced != nil && !strings.HasPrefix(strings.TrimSpace(text), "{") {
		text = fenced[1]
	}
	switch {
	case strings.TrimSpace(text) == "":
		return hujson.Value{}, errors.New("Paste the contents of the client's configuration file.")
	case len(text) > maxConfigBytes, strings.Count(text, "{")+strings.Count(text, "[") > maxBrackets:
		return hujson.Value{}, fmt.Errorf(
			`The configuration has more than %d bytes or %d brackets. Paste only its "mcpServers" part.`,
			maxConfigBytes,
			maxBrackets,
		)
	case startsBare.MatchString(text):
		text = "{" + text + "\n}"
	}
	// A comment on the last line needs its line break.
	root, err := hujson.Parse([]byte(strings.TrimRight(text, " \t\n") + "\n"))
	if err == nil {
		return root, nil
	}
	// Web pages indent with no-break spaces.
	if root, again := hujson.Parse([]byte(strings.ReplaceAll(text, "\u00a0", " ") + "\n")); again == nil {
		return root, nil
	}
	// The parser's own words would repeat a piece of the text, which may be a secret.
	hint := "Look there for a missing comma, quote or brace, or a backslash that should be doubled."
	if strings.ContainsAny(text, "“”") {
		hint = `It has curly quotes, where JSON needs straight ones (").`
	} else if strings.Contains(text, "[mcp_servers.") {
		hint = "It looks like Codex's TOML, which cannot be imported."
	}
	return root, fmt.Errorf("The configuration is not valid JSON at %s. %s", errorPlace.FindString(err.Error()), hint)
}

func nameOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

func plain(value hujson.Value) wire.Value {
	value = value.Clone()
	value.Minimize()
	return value.Pack()
}

func isServer(member hujson.ObjectMember) bool {
	fields := wire.AsObject(plain(member.Value))
	return fields.Text("command") != "" || addressOf(fields) != ""
}

// findLists looks where clients keep servers: at the top, under "mcp" in VS Code's
// settings, and under each of Claude Code's "projects".
func (c *Config) findLists(value *hujson.Value, within string) {
	object, isObject := value.Value.(*hujson.Object)
	if !isObject {
		return
	}
	for i := range object.Members {
		name := nameOf(object.Members[i])
		inner := &object.Members[i].Value
		list, isList := inner.Value.(*hujson.Object)
		switch {
		case within == "projects":
			c.findLists(inner, "project")
		case isList && within != "project" && (name == "servers" || name == "mcp.servers"):
			c.Client = VSCode
			fallthrough
		case isList && strings.EqualFold(name, "mcpServers"):
			if within == "project" {
				c.lists = append(c.lists, list)
				c.Client = ClaudeCode
			} else {
				c.lists = slices.Insert(c.lists, 0, list)
			}
		case within == "" && (name == "mcp" || name == "projects" || name == "settings"), within == "settings" && name == "mcp":
			c.findLists(inner, name)
		}
	}
}

func (c *Config) add(member hujson.ObjectMember, headersFromEnv bool) {
	definition := plain(member.Value)
	if definition.Kind() != '{' || slices.ContainsFunc(c.Entries, func(e Entry) bool { return e.is(member) }) {
		return // people write comments as strings, too
	}
	entry := readEntry(nameOf(member), definition, headersFromEnv)
	entry.key = entry.Name
	for n := 2; slices.ContainsFunc(c.Entries, func(e Entry) bool { return strings.EqualFold(e.Name, entry.Name) }); n++ {
		entry.Name = fmt.Sprint(entry.key, "-", n)
	}
	c.Entries = append(c.Entries, entry)
	if c.Client == ClaudeDesktop {
		c.Client = clientOf(wire.AsObject(definition))
	}
}

func (e Entry) is(member hujson.ObjectMember) bool {
	return e.key == nameOf(member) && e.definition == string(plain(member.Value))
}

// Replace returns the configuration with one entry for Toolgate in place of the imported
// ones. All else stays as it was written. With a nil hub it only takes them out.
func (c *Config) Replace(imported []Entry, hub wire.Object) string {
	home := c.lists[0]
	indent := indentOf(home)
	for _, list := range c.lists {
		list.Members = slices.DeleteFunc(list.Members, func(member hujson.ObjectMember) bool {
			return slices.ContainsFunc(imported, func(e Entry) bool { return e.is(member) })
		})
	}
	if hub != nil {
		name := "toolgate"
		for n := 2; slices.ContainsFunc(home.Members, func(member hujson.ObjectMember) bool { return nameOf(member) == name }); n++ {
			name = fmt.Sprint("toolgate-", n)
		}
		pretty := hub.JSON()
		_ = pretty.Indent(jsontext.WithIndent("  "), jsontext.WithIndentPrefix(indent)) // it is valid, being ours
		entry, _ := hujson.Parse(append([]byte(" "), bytes.TrimSpace(pretty)...))
		home.Members = slices.Insert(
			home.Members,
			0,
			hujson.ObjectMember{Name: hujson.Value{BeforeExtra: hujson.Extra("\n" + indent), Value: hujson.String(name)}, Value: entry},
		)
	}
	for _, list := range c.lists {
		// Space after the last member would be written with a comma, which strict clients refuse.
		if last := len(list.Members) - 1; last >= 0 && list.Members[last].Value.AfterExtra != nil {
			list.AfterExtra = slices.Concat(list.Members[last].Value.AfterExtra, list.AfterExtra)
			list.Members[last].Value.AfterExtra = nil
		}
	}
	text := strings.TrimSpace(string(c.root.Pack()))
	if c.bare {
		return "{\n  \"" + c.Client.ListKey() + "\": " + strings.ReplaceAll(text, "\n", "\n  ") + "\n}"
	}
	return text
}

func indentOf(list *hujson.Object) string {
	if len(list.Members) > 0 {
		before := string(list.Members[0].Name.BeforeExtra)
		if at := strings.LastIndexByte(before, '\n'); at >= 0 && strings.Trim(before[at+1:], " \t") == "" {
			return before[at+1:]
		}
	}
	return "  "
}
