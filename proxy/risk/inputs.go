package risk

import (
	"slices"
	"strings"
)

func (in input) quote() string {
	if len(in.about.words) == 0 {
		return excerpt("parameter " + in.Name)
	}
	return excerpt("parameter " + in.Name + ": " + in.about.quote(0, len(in.about.words)))
}

// isText reports whether the caller may write anything in the parameter.
func (in input) isText() bool {
	return len(in.Enum) == 0 && (in.Type == "" || in.Type == "array" || strings.Contains(in.Type, "string"))
}

// isNamed reports whether the parameter is free text whose name ends in one of the words.
func (in input) isNamed(wanted ...string) bool {
	n := len(in.name.words)
	if n == 0 || !in.isText() {
		return false
	}
	last := in.name.words[n-1]
	return says(in.name.words[n-1:], wanted...) || says([]word{{text: strings.TrimSuffix(last.text, "s")}}, wanted...)
}

func (in input) takesCode() bool {
	if in.isNamed("script", "command", "cmd", "javascript", "js", "shell", "bash") {
		return true
	}
	// Most codes are of countries, currencies and the like.
	about := slices.Concat(in.name.words, in.about.words)
	return in.isNamed("code", "expression", "function", "source") &&
		says(about, "execute", "run", "python", "javascript", "typescript", "snippet", "script", "program") ||
		in.isNamed("code") && len(about) == 1
}

func (in input) takesWritableQuery() bool {
	return in.isNamed("sql", "cypher", "graphql", "gql") ||
		in.isNamed("query", "statement") && (classOf(in.about.words)|classOf(in.name.words))&writableSQL != 0
}

func (in input) takesQuery() bool {
	return in.takesWritableQuery() || in.isNamed("jql", "promql", "logql", "soql", "kql", "nrql") ||
		in.isNamed("query", "statement", "expr") &&
			says(in.about.words, "promql", "logql", "jql", "soql", "kql", "nrql", "dsl", "execute", "select")
}

func (in input) takesURL() bool {
	return in.isNamed("url", "uri", "href", "endpoint", "webhook", "website") ||
		in.isNamed("link", "source", "target", "address") && says(in.about.words, "url")
}

func (in input) takesPath() bool {
	if says(in.name.words, "json", "url", "api", "field", "key") || says(in.about.words, "endpoint", "jsonpath") {
		return false
	}
	return in.isNamed("path", "filepath", "filename", "dir", "directory", "cwd", "workdir") ||
		in.isNamed("file", "folder", "source", "destination", "output") && says(in.about.words, "path", "paths")
}

func (in input) takesHTML() bool {
	return in.isText() && says(in.name.words, "html") && !in.takesURL() && !in.takesPath() ||
		in.isNamed("body", "content", "template", "markup") && says(in.about.words, "html")
}

func (in input) takesSecret() bool { return in.isText() && secretAt(in.name) >= 0 }

// secretAt finds a word for a credential, or returns -1. Most keys and tokens
// are something else, so those need the word before them.
func secretAt(p phrase) int {
	for i, w := range p.words {
		if w.is(secret) {
			return i
		}
		if i > 0 && says(p.words[i:i+1], "key", "keys", "token") &&
			says(
				p.words[i-1:i],
				"api",
				"access",
				"private",
				"auth",
				"authentication",
				"ssh",
				"refresh",
				"oauth",
				"signing",
				"encryption",
				"bot",
			) {
			return i
		}
	}
	// A process's environment is where its keys usually are.
	return max(p.pair("environment", "variable", "variables"), p.pair("env", "var", "vars", "variable", "variables"))
}
