package clientconfig

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"toolgate/proxy/wire"
)

var (
	windowsVariable = regexp.MustCompile(`%([A-Za-z_]\w{2,})%`)
	// bracedVariable is OpenCode's {env:NAME} or {file:PATH}.
	bracedVariable = regexp.MustCompile(`\$?\{(env|file):([^{}]+)\}`)
)

// understoodKeys are an entry's settings that an import carries over, or that mean nothing once it has.
var understoodKeys = []string{
	"type", "transport", "transportType", "source", "url", "httpUrl", "serverUrl", "command", "args", "cwd", "env", "environment",
	"env_vars", "envFile", "headers", "http_headers", "env_http_headers", "bearer_token_env_var", "bearer_token", "enabled", "disabled",
	"includeTools", "excludeTools", "enabled_tools", "disabled_tools", "enabledTools", "disabledTools", "scopes",
}

// normalize returns an entry in the form that Claude's apps use, with each variable as ${NAME}.
func (c Client) normalize(fields wire.Object) wire.Object {
	// Zed's older form has the command as an object, and OpenCode has it as a list.
	if inner := fields.Object("command"); inner != nil {
		fields = fields.With("command", wire.String(inner.Text("path")))
		for _, member := range inner.Without("path") {
			fields = fields.With(member.Name, member.Value)
		}
	}
	if words := wire.AsArray(fields.Get("command")); len(words) > 0 {
		fields = fields.With("command", words[0]).With("args", wire.Array(slices.Concat(words[1:], wire.AsArray(fields.Get("args")))...))
	}
	if fields.Has("environment") && !fields.Has("env") {
		fields = fields.With("env", fields.Get("environment"))
	}
	for _, key := range []string{"url", "httpUrl", "serverUrl", "command", "args", "cwd", "env", "headers"} {
		if fields.Has(key) {
			fields = fields.With(key, mapStrings(fields.Get(key), func(text string) string { return c.withPlaceholders(key, text) }))
		}
	}
	return withCodexHeaders(fields)
}

func (c Client) withPlaceholders(key, text string) string {
	switch {
	case c == Codex, c == Zed:
		return text
	case c == OpenCode:
		return bracedVariable.ReplaceAllStringFunc(text, func(match string) string {
			kind, name, _ := strings.Cut(strings.Trim(match, "${}"), ":")
			if kind == "file" {
				name = "FILE_" + strings.ToUpper(strings.TrimLeft(path.Base(name), "."))
			}
			return "${" + name + "}"
		})
	case c == Gemini && key == "env":
		text = windowsVariable.ReplaceAllString(text, "$${$1}")
	case c != Gemini && !meansVariables(key, text):
		return text
	}
	return bareVariable.ReplaceAllString(text, "$${$1}")
}

// mapStrings changes a string, or those directly inside a list or an object.
func mapStrings(value wire.Value, change func(string) string) wire.Value {
	one := func(value wire.Value) wire.Value {
		if text, isString := wire.AsString(value); isString {
			return wire.String(change(text))
		}
		return value
	}
	switch value.Kind() {
	case '[':
		items := wire.AsArray(value)
		for i := range items {
			items[i] = one(items[i])
		}
		return wire.Array(items...)
	case '{':
		object := wire.AsObject(value)
		for i := range object {
			object[i].Value = one(object[i].Value)
		}
		return object.JSON()
	}
	return one(value)
}

func withCodexHeaders(fields wire.Object) wire.Object {
	headers := fields.Object("http_headers")
	for _, member := range fields.Object("env_http_headers") {
		name, _ := wire.AsString(member.Value)
		headers = headers.With(member.Name, wire.String("${"+name+"}"))
	}
	if token := fields.Text("bearer_token"); token != "" {
		headers = headers.With("Authorization", wire.String("Bearer "+token))
	}
	if name := fields.Text("bearer_token_env_var"); name != "" {
		headers = headers.With("Authorization", wire.String("Bearer ${"+name+"}"))
	}
	if len(headers) == 0 {
		return fields
	}
	return fields.With("headers", headers.JSON())
}

// passedOn returns the variables that Codex hands to a server from its own environment.
func passedOn(fields wire.Object) (settings []setting) {
	for _, item := range wire.AsArray(fields.Get("env_vars")) {
		name, isString := wire.AsString(item)
		if !isString {
			name = wire.AsObject(item).Text("name")
		}
		if name != "" {
			settings = append(settings, setting{name, variable(name)})
		}
	}
	return settings
}

// checkPortable refuses an entry that would run with more access, or not at all, outside its client.
func checkPortable(fields wire.Object) error {
	switch {
	case fields.True("sandboxEnabled"):
		return errors.New("It runs in the client's sandbox, which a connector does not have.")
	case fields.Has("headersHelper"), fields.Has("http_headers_helper"):
		return errors.New("It gets its headers from a command, which Toolgate cannot run.")
	case fields.Text("environment_id") != "" && fields.Text("environment_id") != "local":
		return errors.New("It runs in another of the client's environments.")
	case strings.HasPrefix(fields.Text("authProviderType"), "google"), strings.HasPrefix(fields.Text("authProviderType"), "service"):
		return errors.New("It signs in with this machine's Google credentials, which Toolgate does not have.")
	}
	return nil
}

// leftOver names the settings that an import does not carry over. Their values may be secret, and are never repeated.
func leftOver(fields wire.Object) (names []string) {
	for _, member := range fields {
		isEmpty := slices.Contains([]string{"null", "false", `""`, "[]", "{}"}, string(member.Value))
		isToolList := member.Name == "tools" && (member.Value.Kind() == '[' || member.Value.Kind() == '{')
		isApproval := member.Name == defaultModeKey && asks(fields.Text(defaultModeKey))
		if !isEmpty && !isToolList && !isApproval && !slices.Contains(understoodKeys, member.Name) {
			names = append(names, member.Name)
		}
	}
	return append(names, leftOverOfTools(fields)...)
}

// scopeOf returns the OAuth scopes that an entry limits itself to.
func scopeOf(fields wire.Object) string {
	oauth := fields.Object("oauth")
	return strings.Join(slices.Concat(textsOf(fields.Get("scopes")), textsOf(oauth.Get("scopes")), textsOf(oauth.Get("scope"))), " ")
}

// textsOf returns the strings in a list. People also write a lone string.
func textsOf(value wire.Value) (texts []string) {
	items := wire.AsArray(value)
	if value.Kind() == '"' {
		items = []wire.Value{value}
	}
	for _, item := range items {
		if text, _ := wire.AsString(item); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
