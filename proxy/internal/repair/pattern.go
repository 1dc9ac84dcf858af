package repair

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

var (
	// lookaround is valid in JavaScript and unknown to Go.
	lookaround = regexp.MustCompile(`\(\?<?[=!]`)
	// patternToken matches the pieces of a pattern that JavaScript's Unicode mode accepts.
	patternToken = regexp.MustCompile(`^(?:` + escape + `|\[(?:\\-|` + escape + `|[^\\\]])*\]|` +
		`\(\?<?[=!]|\(\?:|\(\?<[A-Za-z]\w*>|\{\d+(?:,\d*)?\}|[^\\\[\]{}])`)
	// classRange is a range that starts or ends with a class such as \w.
	classRange    = regexp.MustCompile(`\\[dDwWsS]-[^\]]|[^\[^\\]-\\[dDwWsS]`)
	unicodeEscape = regexp.MustCompile(`\\u([0-9A-Fa-f]{4})`)
)

const escape = `\\(?:[dDwWsSbBfnrtv^$\\.*+?()\[\]{}|/]|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|[pP]\{[LMNPSZC][a-z]?\})`

var errNotPortable = errors.New("not portable")

// goPattern converts a pattern that both JavaScript and Go can compile, and fails for any other.
func goPattern(pattern string) (string, error) {
	var tokens []string
	for rest := pattern; rest != ""; {
		token := patternToken.FindString(rest)
		isFlags := token == "(" && strings.HasPrefix(rest, "(?")
		if token == "" || isFlags || (token[0] == '[' && classRange.MatchString(token)) {
			return "", errNotPortable
		}
		tokens = append(tokens, token)
		rest = rest[len(token):]
	}
	if repeatsAssertion(tokens) || repeatsGroupName(tokens) {
		return "", errNotPortable
	}
	pattern = lookaround.ReplaceAllString(pattern, "(?:")
	pattern = unicodeEscape.ReplaceAllString(pattern, `\x{$1}`)
	_, err := regexp.Compile(pattern)
	return pattern, err
}

// repeatsAssertion finds a quantifier after an anchor or a lookaround, which only Go accepts.
func repeatsAssertion(tokens []string) bool {
	var openGroups []string
	afterAssertion := false
	for _, token := range tokens {
		if afterAssertion && strings.ContainsAny(token[:1], "*+?{") {
			return true
		}
		afterAssertion = slices.Contains([]string{"^", "$", `\b`, `\B`}, token)
		switch last := len(openGroups) - 1; {
		case token[0] == '(':
			openGroups = append(openGroups, token)
		case token == ")" && last >= 0:
			afterAssertion = lookaround.MatchString(openGroups[last])
			openGroups = openGroups[:last]
		}
	}
	return false
}

func repeatsGroupName(tokens []string) bool {
	seen := map[string]bool{}
	for _, token := range tokens {
		if seen[token] {
			return true
		}
		seen[token] = token[0] == '(' && strings.HasSuffix(token, ">")
	}
	return false
}
