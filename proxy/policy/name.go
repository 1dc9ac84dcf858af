package policy

import (
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"toolgate/proxy/policy/document"
)

// NameKey is equal for names that differ only by case, surrounding space,
// invisible characters or Unicode form.
func NameKey(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII }) {
		return strings.ToLower(strings.TrimSpace(name))
	}
	visible := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			return -1
		}
		return r
	}, name)
	// Upper case first, so that a dotless ı meets i.
	folded := cases.Fold().String(strings.ToUpper(norm.NFKC.String(visible)))
	return strings.TrimSpace(norm.NFKC.String(folded))
}

// Literal writes a tool's name so that a policy reads no wildcard in it.
func Literal(name string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`).Replace(name)
}

// pattern is the characters of a name, among which may be wildcards.
type pattern []rune

const (
	anyRun rune = -1 - iota
	anyOne
)

func parsePattern(text string) pattern {
	var p pattern
	characters := []rune(text)
	for i := 0; i < len(characters); i++ {
		c := characters[i]
		switch {
		case c == '\\' && i+1 < len(characters) && strings.ContainsRune(`\*?`, characters[i+1]):
			i++
			c = characters[i]
		case c == '*':
			c = anyRun
		case c == '?':
			c = anyOne
		}
		p = append(p, c)
	}
	return p
}

// name returns the one name that a pattern without wildcards stands for.
func (p pattern) name() (string, bool) {
	for _, c := range p {
		if c < 0 {
			return "", false
		}
	}
	return string(p), true
}

// String quotes the pattern for a message.
func (p pattern) String() string {
	var text strings.Builder
	for _, c := range p {
		switch c {
		case anyRun:
			text.WriteByte('*')
		case anyOne:
			text.WriteByte('?')
		default:
			text.WriteString(Literal(string(c)))
		}
	}
	return document.Excerpt(text.String())
}

func (p pattern) matches(name []rune) bool {
	at := 0
	star := -1
	resume := 0
	for i := 0; i < len(name); {
		switch {
		case at < len(p) && p[at] == anyRun:
			star = at
			resume = i
			at++
			if at == len(p) {
				return true
			}
		case at < len(p) && (p[at] == anyOne || p[at] == name[i]):
			at++
			i++
		case star >= 0:
			resume++
			at = star + 1
			i = resume
		default:
			return false
		}
	}
	for at < len(p) && p[at] == anyRun {
		at++
	}
	return at == len(p)
}

func pointer(parent, key string) string {
	return parent + "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

func pointerSteps(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, step := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
	}
	return steps
}
