package clientconfig

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"toolgate/proxy/wire"
)

const (
	maxConfigBytes = 1 << 20
	// maxBrackets bounds how deep the parser can recurse.
	maxBrackets = 20_000
	// maxRules bounds the permission rules of one file, each of which is matched against every server.
	maxRules = 1000
	// MaxEntries bounds the servers of one import.
	MaxEntries = 100
)

var (
	codeFence   = regexp.MustCompile("(?s)```[a-z0-9]*[ \t]*\n(.*?)```")
	startsBare  = regexp.MustCompile(`^(?s:\s|//[^\n]*|/\*.*?\*/)*"`)
	errorPlace  = regexp.MustCompile(`line \d+, column \d+`)
	errTooMany  = fmt.Errorf("The configuration has more than %d servers. Import them in parts.", MaxEntries)
	plainSpaces = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")
)

// Config is a client's configuration as it was pasted, comments and all.
type Config struct {
	// Entries has each distinct server once, under a name of its own.
	Entries []Entry
	// Client is the one that the configuration looks made for.
	Client Client

	// HubName returns a tool's name on the hub. HubEntry is the entry that the file has for the hub already, if any.
	// With these and each imported Entry's Slug, Replace keeps the client's own rules for tools in force.
	HubName  func(slug, tool string) string
	HubEntry string

	root  hujson.Value
	lists []*hujson.Object
	// projectLists are those of the lists that apply to one project only.
	projectLists []*hujson.Object
	// bare is set when the root is itself the list of servers.
	bare bool
	// toml is the text of a TOML file, which has no root.
	toml   string
	hubURL string
}

// Parse reads a whole file or a part of one. Values in `env` reach no Entry unless they
// are harmless parts of its Launch, or headersFromEnv lets mcp-remote's headers have them.
func Parse(pasted string, headersFromEnv bool) (*Config, error) {
	return ParseFor("", pasted, headersFromEnv)
}

// ParseFor is Parse for a known client, which decides what a placeholder or a rule means. "" detects the client.
func ParseFor(client Client, pasted string, headersFromEnv bool) (*Config, error) {
	text, err := cleanText(pasted)
	if err != nil {
		return nil, err
	}
	c := &Config{Client: client}
	isTOML := looksLikeTOML.MatchString(text) && !strings.HasPrefix(strings.TrimSpace(text), "{")
	switch {
	case isTOML && client != "" && client != Codex:
		return nil, errors.New("That is Codex's TOML. Choose Codex as the client, or let it be detected.")
	case isTOML:
		c.Client = Codex
		err = c.readTOML(text, headersFromEnv)
	case client == Codex:
		return nil, errors.New("No server was found. Codex's config.toml lists each one under [mcp_servers.NAME].")
	default:
		err = c.readJSON(text, headersFromEnv)
	}
	if err != nil {
		return nil, err
	}
	if len(c.Entries) == 0 {
		return nil, errors.New(`No server was found. The configuration should list them under ` +
			`"mcpServers", "servers", "mcp", "context_servers" or [mcp_servers.NAME].`)
	}
	return c, nil
}

func cleanText(pasted string) (string, error) {
	text := plainSpaces.Replace(pasted)
	// A TOML file may have a fenced block inside its instructions.
	before, _, _ := strings.Cut(text, "```")
	isFile := strings.HasPrefix(strings.TrimSpace(text), "{") || strings.Contains(before, `"""`) || strings.Contains(before, "'''")
	if fenced := codeFence.FindStringSubmatch(text); fenced != nil && !isFile {
		text = fenced[1]
	}
	switch {
	case strings.TrimSpace(text) == "":
		return "", errors.New("Paste the contents of the client's configuration file.")
	case len(text) > maxConfigBytes, strings.Count(text, "{")+strings.Count(text, "[") > maxBrackets:
		return "", fmt.Errorf(
			`The configuration has more than %d bytes or %d brackets. Paste only its "mcpServers" part.`,
			maxConfigBytes,
			maxBrackets,
		)
	}
	return text, nil
}

func (c *Config) readJSON(text string, headersFromEnv bool) (err error) {
	c.root, err = parseJSON(text)
	if err != nil {
		return err
	}
	chosen := c.Client
	c.Client = ClaudeDesktop
	c.findLists(&c.root, "")
	if top, isObject := c.root.Value.(*hujson.Object); len(c.lists) == 0 && isObject && slices.ContainsFunc(top.Members, isServer) {
		c.lists = []*hujson.Object{top}
		c.bare = true
	} else if len(c.lists) == 0 && isServer(hujson.ObjectMember{Value: c.root}) {
		return errors.New(`That is one server without its name. Paste it with the name, as in "github": { … }.`)
	}
	settings := wire.AsObject(plain(c.root))
	c.Client = cmp.Or(chosen, c.detectClient(settings))
	if c.countRules() > maxRules {
		return fmt.Errorf("The configuration has more than %d permission rules. Paste it without those for other tools.", maxRules)
	}
	for _, list := range c.lists {
		for _, member := range list.Members {
			entry := c.add(nameOf(member), plain(member.Value), headersFromEnv)
			if entry == nil {
				continue
			}
			if len(c.Entries) > MaxEntries {
				return errTooMany
			}
			c.applySettings(entry, settings)
			if slices.Contains(c.projectLists, list) {
				entry.Notes = append(entry.Notes, "Not carried over: that it was set up for one project only. "+
					"The team's URL offers it wherever that is set up.")
			}
		}
	}
	return nil
}

// detectClient goes by the file's layout and settings first, and then by its entries.
func (c *Config) detectClient(settings wire.Object) Client {
	if c.Client != ClaudeDesktop {
		return c.Client
	}
	if !c.bare && isGeminis(settings) {
		return Gemini
	}
	found := ClaudeDesktop
	for _, list := range c.lists {
		for _, member := range list.Members {
			if client := clientOf(wire.AsObject(plain(member.Value))); found == ClaudeDesktop || client == Gemini {
				found = client
			}
		}
	}
	return found
}

func parseJSON(text string) (hujson.Value, error) {
	if startsBare.MatchString(text) {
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
	fields := ClaudeDesktop.normalize(wire.AsObject(plain(member.Value)))
	return fields.Text("command") != "" || addressOf(fields) != ""
}

// findLists looks where clients keep servers: at the top, under "mcp" in OpenCode's and VS Code's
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
		case isList && within == "" && name == "context_servers":
			c.Client = Zed
			c.lists = slices.Insert(c.lists, 0, list)
		case isList && within == "" && name == "mcp" && slices.ContainsFunc(list.Members, isServer):
			c.Client = OpenCode
			c.lists = slices.Insert(c.lists, 0, list)
		case isList && within != "project" && (name == "servers" || name == "mcp.servers"):
			c.Client = VSCode
			fallthrough
		case isList && strings.EqualFold(name, "mcpServers"):
			if within == "project" {
				c.lists = append(c.lists, list)
				c.projectLists = append(c.projectLists, list)
				c.Client = ClaudeCode
			} else {
				c.lists = slices.Insert(c.lists, 0, list)
			}
		case within == "" && (name == "mcp" || name == "projects" || name == "settings"), within == "settings" && name == "mcp":
			c.findLists(inner, name)
		}
	}
}

// add returns the new entry, or nil if there is none.
func (c *Config) add(name string, definition wire.Value, headersFromEnv bool) *Entry {
	isSame := func(e Entry) bool { return e.key == name && e.definition == string(definition) }
	if definition.Kind() != '{' || slices.ContainsFunc(c.Entries, isSame) {
		return nil // people write comments as strings, too
	}
	entry := readEntry(c.Client, name, definition, headersFromEnv)
	entry.key = entry.Name
	for n := 2; slices.ContainsFunc(c.Entries, func(e Entry) bool { return strings.EqualFold(e.Name, entry.Name) }); n++ {
		entry.Name = fmt.Sprint(entry.key, "-", n)
	}
	c.Entries = append(c.Entries, entry)
	return &c.Entries[len(c.Entries)-1]
}

// freeHubName returns a name for the hub's entry that is neither taken nor excluded.
func (c *Config) freeHubName(taken func(string) bool) string {
	var excluded []string
	for _, path := range []string{"mcp.excluded", "excludeMCPServers", "disabledMcpServers", "projects.*.disabledMcpServers"} {
		for _, list := range lookUp(&c.root, strings.Split(path, ".")...) {
			excluded = append(excluded, textsOf(plain(*list))...)
		}
	}
	name := "toolgate"
	for n := 2; taken(name) || slices.Contains(excluded, name); n++ {
		name = fmt.Sprint("toolgate-", n)
	}
	return name
}

func (e Entry) is(member hujson.ObjectMember) bool {
	return e.key == nameOf(member) && e.definition == string(plain(member.Value))
}

// Replace returns the configuration with one entry for Toolgate in place of the imported
// ones, in each list that needs it. All else stays as it was written, and rules that name them are repeated for the hub.
// With a nil hub it adds no entry but copies of HubEntry.
func (c *Config) Replace(imported []Entry, hub wire.Object) string {
	if c.toml != "" {
		return c.replaceTOML(imported, hub)
	}
	for _, name := range c.placeHub(c.takeOut(imported), hub) {
		if !c.bare {
			renamer{c, imported, name}.run()
		}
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
