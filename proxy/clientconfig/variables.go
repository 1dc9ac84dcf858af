package clientconfig

import (
	"regexp"
	"slices"
	"strings"

	"toolgate/proxy/wire"
)

// A file of Gemini CLI's, which expands $NAME, often has nothing else to tell it from other clients' files.
var (
	bareVariable = regexp.MustCompile(`\$([A-Za-z_]\w*)`)
	// variableName is written as people name variables, and as passwords seldom are.
	variableName = regexp.MustCompile(`^(?:[A-Z_][A-Z0-9_]+|[a-z][a-z0-9]*(?:_[a-z0-9]+)+)$`)
	afterScheme  = regexp.MustCompile(`(?i)(?:^|: ?)(?:bearer|basic|token) \$[A-Za-z_]\w*$`)
	// plainArgument is one word after another at most, a header or a path, and so no script for a shell to expand.
	plainArgument = regexp.MustCompile(`^(?:(?:\w+ )?\S+$|(?:--header=)?[\w-]+:|\$\w+/)`)
)

// meansVariables reports whether each $NAME in a value of the setting key is clearly a variable.
func meansVariables(key, text string) bool {
	if (key == "args" || key == "command") && !plainArgument.MatchString(text) {
		return false
	}
	found := bareVariable.FindAllStringIndex(text, -1)
	if len(found) != strings.Count(text, "$")-strings.Count(text, "${") {
		return false
	}
	if len(found) == 1 && afterScheme.MatchString(text) {
		return true
	}
	separates := func(i int) bool { return i < 0 || i == len(text) || strings.IndexByte(` =:/\_-.,;@?&`, text[i]) >= 0 }
	return !slices.ContainsFunc(found, func(at []int) bool {
		return !separates(at[0]-1) || !separates(at[1]) || !variableName.MatchString(text[at[0]+1:at[1]])
	})
}

// doubtfulValues names the values of a normalized entry that were read as text, but would be variables to Gemini CLI.
func (c Client) doubtfulValues(fields wire.Object) (names []string) {
	if slices.Contains([]Client{Gemini, Codex, Zed, OpenCode}, c) {
		return nil
	}
	for _, header := range fields.Object("headers") {
		if bareVariable.Match(header.Value) {
			names = append(names, "the header "+header.Name)
		}
	}
	for _, member := range fields.Object("env") {
		if bareVariable.Match(member.Value) || windowsVariable.Match(member.Value) {
			names = append(names, "the variable "+member.Name)
		}
	}
	for _, key := range []string{"url", "httpUrl", "serverUrl", "command", "args", "cwd"} {
		if bareVariable.Match(fields.Get(key)) {
			names = append(names, "its "+key)
		}
	}
	return names
}
