package clientconfig

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"toolgate/proxy/wire"
)

// renamer repeats the client's own rules for the names that imported tools have on the hub, so
// that what was allowed, asked about or denied still is. Each copy follows its original, since order can matter.
type renamer struct {
	*Config
	imported []Entry
	// hub is the name of the hub's entry.
	hub string
}

func (r renamer) run() {
	root := &r.root
	for _, list := range slices.Concat(lookUp(root, "mcp", "allowed"), lookUp(root, "allowMCPServers")) {
		// To Gemini CLI an empty list allows all.
		if len(textsOf(plain(*list))) > 0 {
			appendOnce(list, wire.String(r.hub))
		}
	}
	for _, list := range lookUp(root, "allowedMcpServers") {
		appendOnce(list, wire.Fields("serverName", wire.String(r.hub)).JSON())
		if r.hubURL != "" && bytes.Contains(plain(*list), []byte(`"serverUrl"`)) {
			appendOnce(list, wire.Fields("serverUrl", wire.String(r.hubURL)).JSON())
		}
	}
	for _, list := range lookUp(root, "enabledMcpjsonServers") {
		appendOnce(list, wire.String(r.hub))
	}
	for _, rules := range r.ruleLists() {
		r.copyRules(rules)
	}
	for _, servers := range lookUp(root, "agent", "profiles", "*", "context_servers") {
		r.copyZedProfile(servers)
	}
}

// ruleLists returns the lists and objects in which the client's settings name tools.
func (c *Config) ruleLists() (lists []*hujson.Value) {
	for _, path := range c.Client.rulePaths() {
		lists = append(lists, lookUp(&c.root, strings.Split(path, ".")...)...)
	}
	return lists
}

// countRules counts the rules that may name a server's tools.
func (c *Config) countRules() (count int) {
	for _, list := range c.ruleLists() {
		rules := plain(*list)
		count += len(wire.AsArray(rules)) + len(wire.AsObject(rules))
	}
	return count
}

func (c Client) rulePaths() []string {
	switch c {
	case OpenCode:
		return []string{"tools", "permission", "agent.*.tools", "agent.*.permission", "mode.*.tools", "mode.*.permission"}
	case Zed:
		return []string{"agent.tool_permissions.tools"}
	case Gemini:
		return []string{"tools.allowed", "tools.exclude", "tools.confirmationRequired", "excludeTools"}
	}
	return []string{"permissions.allow", "permissions.ask", "permissions.deny", "projects.*.allowedTools"}
}

// onHub returns a tool's name on the hub, or a pattern for such names.
func (r renamer) onHub(entry Entry, tool string) string {
	if isPattern(tool) || r.HubName == nil {
		return entry.Slug + "__" + tool
	}
	return r.HubName(entry.Slug, tool)
}

// copiesOf returns a rule as it reads for the hub.
func (r renamer) copiesOf(rule string) (copies []string) {
	if rule == "*" || rule == "mcp__*" || rule == "mcp_*" {
		return nil
	}
	prefix := "mcp__" + r.hub + "__"
	switch r.Client {
	case OpenCode:
		prefix = r.hub + "_"
	case Zed:
		prefix = "mcp:" + r.hub + ":"
	case Gemini:
		prefix = "mcp_" + r.hub + "_"
	}
	for _, entry := range r.imported {
		for _, tool := range r.Client.toolsIn(rule, entry.key) {
			if entry.Slug != "" {
				copies = append(copies, prefix+r.onHub(entry, tool))
			}
		}
	}
	return copies
}

// copyRules works on a list of rules, or on an object whose names are rules.
func (r renamer) copyRules(rules *hujson.Value) {
	switch container := rules.Value.(type) {
	case *hujson.Array:
		listed := map[string]bool{}
		for _, rule := range textsOf(plain(*rules)) {
			listed[rule] = true
		}
		for _, rule := range textsOf(plain(*rules)) {
			for _, copied := range r.copiesOf(rule) {
				if !listed[copied] {
					listed[copied] = true
					appendElement(container, wire.String(copied))
				}
			}
		}
	case *hujson.Object:
		r.copyMembers(container)
	}
}

// copyMembers goes backwards, so that of two rules with the same copy the later one, which decides, keeps it.
func (r renamer) copyMembers(rules *hujson.Object) {
	listed := map[string]bool{}
	for _, member := range rules.Members {
		listed[nameOf(member)] = true
	}
	var reversed []hujson.ObjectMember
	for _, member := range slices.Backward(rules.Members) {
		for _, copied := range r.copiesOf(nameOf(member)) {
			if !listed[copied] {
				listed[copied] = true
				reversed = append(reversed, newMember(copied, plain(member.Value), member.Name.BeforeExtra))
			}
		}
		reversed = append(reversed, member)
	}
	slices.Reverse(reversed)
	rules.Members = reversed
}

func (r renamer) copyZedProfile(value *hujson.Value) {
	servers, isObject := value.Value.(*hujson.Object)
	if !isObject {
		return
	}
	known := wire.AsObject(plain(*value))
	tools := known.Object(r.hub).Object("tools")
	before := len(tools)
	for _, entry := range r.imported {
		for _, tool := range known.Object(entry.key).Object("tools") {
			tools = tools.With(r.onHub(entry, tool.Name), tool.Value)
		}
	}
	if len(tools) > before {
		servers.Members = slices.DeleteFunc(servers.Members, func(member hujson.ObjectMember) bool { return nameOf(member) == r.hub })
		member := newMember(r.hub, wire.Fields("tools", tools.JSON()).JSON(), hujson.Extra("\n"+indentOf(servers)))
		servers.Members = append(servers.Members, member)
	}
}

// lookUp returns the values at a path, in which * is any name.
func lookUp(value *hujson.Value, path ...string) (found []*hujson.Value) {
	if len(path) == 0 {
		return []*hujson.Value{value}
	}
	object, isObject := value.Value.(*hujson.Object)
	if !isObject {
		return nil
	}
	for i := range object.Members {
		if path[0] == "*" || path[0] == nameOf(object.Members[i]) {
			found = append(found, lookUp(&object.Members[i].Value, path[1:]...)...)
		}
	}
	return found
}

func hasMember(object *hujson.Object, name string) bool {
	return slices.ContainsFunc(object.Members, func(member hujson.ObjectMember) bool { return nameOf(member) == name })
}

// spaceLike returns the line break and indent of a neighbour, without its comments.
func spaceLike(before hujson.Extra) hujson.Extra {
	at := bytes.LastIndexByte(before, '\n')
	if at < 0 || len(bytes.TrimSpace(before[at:])) > 0 {
		return hujson.Extra(" ")
	}
	return bytes.Clone(before[at:])
}

func newMember(name string, value wire.Value, neighbourSpace hujson.Extra) hujson.ObjectMember {
	return hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: spaceLike(neighbourSpace), Value: hujson.String(name)},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: parsed(value)},
	}
}

func appendOnce(list *hujson.Value, item wire.Value) {
	array, isArray := list.Value.(*hujson.Array)
	if isArray && !slices.ContainsFunc(array.Elements, func(other hujson.Value) bool { return bytes.Equal(plain(other), item) }) {
		appendElement(array, item)
	}
}

func appendElement(array *hujson.Array, item wire.Value) {
	element := hujson.Value{Value: parsed(item)}
	if last := len(array.Elements) - 1; last >= 0 {
		element.BeforeExtra = spaceLike(array.Elements[last].BeforeExtra)
	}
	array.Elements = append(array.Elements, element)
}

func parsed(value wire.Value) hujson.ValueTrimmed {
	tree, _ := hujson.Parse(value) // it is valid, being ours
	return tree.Value
}
