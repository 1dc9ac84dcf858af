package clientconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"toolgate/proxy/wire"
)

const codexListKey = "mcp_servers"

var looksLikeTOML = regexp.MustCompile(`(?m)^[ \t]*(\[[ \t]*["']?mcp_servers["']?[ \t]*[.\]]|mcp_servers[ \t]*[.=])`)

// statement is a table's header or a key with its value, in a TOML file.
type statement struct {
	// path is the whole key, from the root.
	path []string
	// start is where its first line starts.
	start int
}

// server returns the name of the server that the statement belongs to, or "".
func (s statement) server() string {
	if len(s.path) < 2 || s.path[0] != codexListKey {
		return ""
	}
	return s.path[1]
}

// statementsOf lists the statements of a valid file.
func statementsOf(text string) (statements []statement) {
	var parser unstable.Parser
	var table []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		expression := parser.Expression()
		var current statement
		for keys := expression.Key(); keys.Next(); {
			if current.path == nil {
				current.start = strings.LastIndexByte(text[:keys.Node().Raw.Offset], '\n') + 1
			}
			current.path = append(current.path, string(keys.Node().Data))
		}
		if expression.Kind == unstable.KeyValue {
			current.path = slices.Concat(table, current.path)
		} else {
			table = current.path
		}
		statements = append(statements, current)
	}
	return statements
}

func decodeTOML(text string) (settings, servers map[string]any, err error) {
	err = toml.Unmarshal([]byte(text), &settings)
	servers, _ = settings[codexListKey].(map[string]any)
	return settings, servers, err
}

// readTOML reads Codex's config.toml.
func (c *Config) readTOML(text string, headersFromEnv bool) error {
	settings, servers, err := decodeTOML(text)
	if err != nil {
		// Web pages indent with no-break spaces.
		text = strings.ReplaceAll(text, "\u00a0", " ")
		settings, servers, err = decodeTOML(text)
	}
	if err != nil {
		return describeTOMLError(text, err)
	}
	if len(servers) > MaxEntries {
		return errTooMany
	}
	c.toml = text
	var names []string
	for _, s := range statementsOf(text) {
		if servers[s.server()] != nil && !slices.Contains(names, s.server()) {
			names = append(names, s.server())
		}
	}
	for _, name := range sortedKeys(servers) {
		if !slices.Contains(names, name) {
			names = append(names, name) // it is inside an inline table
		}
	}
	for _, name := range names {
		definition, err := json.Marshal(servers[name])
		if err != nil {
			return fmt.Errorf("The server %.80q has a value that is neither text, a finite number, true nor false.", name)
		}
		if entry := c.add(name, definition, headersFromEnv); entry != nil {
			applyProfiles(entry, settings)
		}
	}
	return nil
}

// applyProfiles keeps in the file a server that any profile has settings for, since --profile can choose each of them.
func applyProfiles(entry *Entry, settings map[string]any) {
	profiles, _ := settings["profiles"].(map[string]any)
	for _, name := range sortedKeys(profiles) {
		profile, _ := profiles[name].(map[string]any)
		servers, _ := profile[codexListKey].(map[string]any)
		own, _ := servers[entry.key].(map[string]any)
		if len(own) == 0 {
			continue
		}
		entry.Problem = fmt.Sprintf("The profile %.80q has its own settings for it, which would not apply on the team's URL.", name)
		definition, _ := json.Marshal(own) // the entry stays even if they cannot be read
		fields := wire.AsObject(definition)
		if access, err := accessOf(fields); err != nil || access.Restricted() || fields.Get("enabled").Kind() == 'f' {
			entry.Disabled = true
		}
	}
}

// describeTOMLError leaves out the parser's own words, which would repeat a piece of the text that may be a secret.
func describeTOMLError(text string, err error) error {
	place := ""
	if failure, known := errors.AsType[*toml.DecodeError](err); known {
		line, column := failure.Position()
		place = fmt.Sprintf(" at line %d, column %d", line, column)
	}
	hint := "Look for a missing quote or bracket, a name that is defined twice, or a backslash that should be doubled."
	if strings.ContainsAny(text, "“”") {
		hint = `It has curly quotes, where TOML needs straight ones (").`
	}
	return fmt.Errorf("The configuration is not valid TOML%s. %s", place, hint)
}

// replaceTOML cuts the imported servers' lines out, and adds the hub's table at the end.
func (c *Config) replaceTOML(imported []Entry, hub wire.Object) string {
	settings, servers, _ := decodeTOML(c.toml) // it has been read before
	for _, entry := range imported {
		delete(servers, entry.key)
	}
	var kept strings.Builder
	position := 0
	statements := append(statementsOf(c.toml), statement{start: len(c.toml)})
	for i, s := range statements[:len(statements)-1] {
		if s.server() != "" && servers[s.server()] == nil {
			kept.WriteString(c.toml[position:s.start])
			position = s.start + len(withoutLastComments(c.toml[s.start:statements[i+1].start]))
		}
	}
	text := strings.TrimSpace(kept.String() + c.toml[position:])
	if hub != nil {
		name := c.freeHubName(func(name string) bool { return servers[name] != nil })
		authorization := hub.Object("http_headers").Text("Authorization")
		servers[name] = map[string]any{"url": hub.Text("url"), "http_headers": map[string]string{"Authorization": authorization}}
		// A JSON string is a TOML string too.
		text += fmt.Sprintf("\n\n[%s.%s]\nurl = %s\nhttp_headers = { Authorization = %s }",
			codexListKey, name, wire.String(hub.Text("url")), wire.String(authorization))
	}
	if _, written, err := decodeTOML(text); err == nil && slices.Equal(sortedKeys(written), sortedKeys(servers)) {
		return strings.TrimSpace(text)
	}
	// The servers are in one inline table, which cannot be edited line by line.
	rewritten, _ := toml.Marshal(settings) // all of it came from TOML
	return strings.TrimSpace(string(rewritten))
}

// withoutLastComments leaves out the comments that follow a statement, which describe the next one.
func withoutLastComments(text string) string {
	lines := strings.SplitAfter(text, "\n")
	end := len(lines)
	for i := end - 1; i > 0; i-- {
		line := strings.TrimSpace(lines[i])
		if strings.HasPrefix(line, "#") {
			end = i
		} else if line != "" {
			break
		}
	}
	return strings.Join(lines[:end], "")
}

func sortedKeys(table map[string]any) []string { return slices.Sorted(maps.Keys(table)) }
