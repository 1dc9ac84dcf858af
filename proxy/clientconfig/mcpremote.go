package clientconfig

import (
	"regexp"
	"slices"
	"strings"

	"toolgate/proxy/wire"
)

var (
	wrapperName = regexp.MustCompile(`(^|[/\\])mcp-remote(@[\w.^~-]+|\.cmd|\.exe)?$`)
	optionName  = regexp.MustCompile(`^(--[a-z][a-z0-9-]*|-[A-Za-z])$`)
	// valueOptions are those of mcp-remote's whose value is read, or could be taken for the URL.
	valueOptions = []string{"--header", "--ignore-tool", "--resource", "--static-oauth-client-info", "--static-oauth-client-metadata"}
)

// unwrap reads the arguments of mcp-remote.
func (e *Entry) unwrap(arguments []string, env []setting) (address word, headers []setting) {
	var dropped []string
	for i := 0; i < len(arguments); i++ {
		flag, value, joined := strings.Cut(arguments[i], "=")
		if !joined && i+1 < len(arguments) && slices.Contains(valueOptions, flag) {
			i++
			value = arguments[i]
		}
		switch {
		case flag == "--allow-http":
		case flag == "--header" && value != "":
			name, value, _ := strings.Cut(value, ":")
			headers = append(headers, setting{strings.TrimSpace(name), expand(strings.TrimSpace(value), env)})
		case flag == "--ignore-tool" && value != "":
			e.Access.ignore(value)
		case flag == "--static-oauth-client-info":
			e.Notes = append(e.Notes, "Enter its OAuth client on the server's Connection page.")
		case flag == "--static-oauth-client-metadata" && scopeIn(value) != "":
			e.Scope = scopeIn(value)
			dropped = append(dropped, flag+" (but a new sign-in asks for its scope)")
		case optionName.MatchString(flag):
			dropped = append(dropped, flag)
		case address == nil && (isHTTP(arguments[i]) || strings.HasPrefix(arguments[i], "${")):
			address = expand(arguments[i], env)
		}
	}
	if len(dropped) > 0 {
		e.Notes = append(e.Notes, "Not carried over: mcp-remote's "+strings.Join(dropped, ", ")+".")
	}
	return address, headers
}

// scopeIn returns the scope in an OAuth client's metadata, which may also be the path of a file.
func scopeIn(metadata string) string {
	if value := wire.Value(metadata); value.IsValid() {
		return wire.AsObject(value).Text("scope")
	}
	return ""
}

// noteUnusedEnv names the variables of a remote server's entry that no argument refers to.
func (e *Entry) noteUnusedEnv(env []setting, arguments []string) {
	used := expandAll(strings.Join(arguments, " ")).variables()
	var names []string
	for _, s := range env {
		if !slices.Contains(used, s.name) {
			names = append(names, s.name)
		}
	}
	if len(names) > 0 {
		e.Notes = append(e.Notes, "Not carried over from its env: "+strings.Join(names, ", ")+".")
	}
}
