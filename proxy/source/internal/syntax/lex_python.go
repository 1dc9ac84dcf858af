package syntax

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const newline = "\n"

var pythonMarks = []string{"**=", "//=", "...", "->", "**", "//", "==", "!=", "<=", ">=", ":=", "+=", "-=", "*=", "/=", "|=", "&="}

type pythonLexer struct {
	rest     string
	line     int32
	tokens   *nester
	brackets int
	indents  []int
}

func lexPython(source string, line int32) ([]token, error) {
	l := pythonLexer{rest: source, line: line, tokens: newNester(), indents: []int{0}}
	for l.rest != "" && l.tokens.err == nil {
		l.next()
	}
	return l.tokens.finish()
}

func (l *pythonLexer) take(size int) string {
	taken := l.rest[:min(size, len(l.rest))]
	l.rest = l.rest[len(taken):]
	l.line += int32(strings.Count(taken, newline))
	return taken
}

func (l *pythonLexer) span(belongs func(rune) bool) int {
	return len(l.rest) - len(strings.TrimLeftFunc(l.rest, belongs))
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func (l *pythonLexer) next() {
	r, size := utf8.DecodeRuneInString(l.rest)
	switch {
	case r == '\n':
		l.take(1)
		l.startLine()
	case r == '#':
		l.take(l.span(func(r rune) bool { return r != '\n' }))
	case r == '\\':
		l.take(2)
	case unicode.IsSpace(r):
		l.take(size)
	case r == '"' || r == '\'':
		l.text("")
	case unicode.IsDigit(r):
		l.tokens.add(token{kind: numberToken, line: l.line, text: l.take(l.span(func(r rune) bool { return isWordRune(r) || r == '.' }))})
	case isWordRune(r):
		l.word()
	case strings.ContainsRune("([{", r):
		l.brackets++
		l.tokens.push(token{kind: groupToken, line: l.line, text: l.take(1)})
	case strings.ContainsRune(")]}", r):
		l.take(1)
		if l.brackets > 0 {
			l.brackets--
			l.tokens.pop()
		}
	default:
		if at := slices.IndexFunc(pythonMarks, func(mark string) bool { return strings.HasPrefix(l.rest, mark) }); at >= 0 {
			size = len(pythonMarks[at])
		}
		l.tokens.add(token{kind: markToken, line: l.line, text: l.take(size)})
	}
}

func (l *pythonLexer) word() {
	word := l.take(l.span(isWordRune))
	prefix := strings.ToLower(word)
	if len(word) <= 2 && strings.Trim(prefix, "rbfut") == "" && strings.IndexAny(l.rest[:min(1, len(l.rest))], `"'`) == 0 {
		l.text(prefix)
		return
	}
	l.tokens.add(token{kind: wordToken, line: l.line, text: word})
}

// startLine ends a statement, and opens or closes blocks by the next line's indentation.
func (l *pythonLexer) startLine() {
	width := l.span(func(r rune) bool { return r == ' ' || r == '\t' })
	if l.brackets > 0 || width == len(l.rest) || strings.ContainsRune("#\n", rune(l.rest[width])) {
		return
	}
	if width > l.indents[len(l.indents)-1] {
		l.indents = append(l.indents, width)
		l.tokens.push(token{kind: groupToken, line: l.line, text: indented})
		return
	}
	for width < l.indents[len(l.indents)-1] {
		l.indents = l.indents[:len(l.indents)-1]
		l.tokens.pop()
	}
	l.tokens.add(token{kind: markToken, line: l.line, text: newline})
}

func (l *pythonLexer) text(prefix string) {
	made := token{kind: textToken, line: l.line}
	quote := l.rest[:1]
	if strings.HasPrefix(l.rest, quote+quote+quote) {
		quote = l.rest[:3]
	}
	l.take(len(quote))
	end := 0
	for end < len(l.rest) && !strings.HasPrefix(l.rest[end:], quote) && (len(quote) == 3 || l.rest[end] != '\n') {
		if l.rest[end] == '\\' {
			end++
		}
		end++
	}
	made.text = l.take(end)
	if strings.HasPrefix(l.rest, quote) {
		l.take(len(quote))
	}
	if !strings.Contains(prefix, "r") {
		made.text = unescape(made.text)
	}
	if strings.Contains(prefix, "f") {
		made = formatted(made)
	}
	l.tokens.add(made)
}

// formatted splits an f-string into its text and its expressions.
func formatted(whole token) token {
	made := token{kind: templateToken, line: whole.line}
	for rest := whole.text; rest != ""; {
		before, after, opens := strings.Cut(rest, "{")
		if escaped, isBrace := strings.CutPrefix(after, "{"); isBrace {
			before += "{"
			after = escaped
			opens = false
		}
		made.children = append(made.children, token{kind: textToken, line: whole.line, text: strings.ReplaceAll(before, "}}", "}")})
		rest = after
		if opens {
			var expression string
			expression, rest, _ = strings.Cut(after, "}")
			// With no brace left in it, an f-string in the expression has none of its own.
			inner, _ := lexPython(strings.ReplaceAll(expression, "{", " "), whole.line)
			made.children = append(made.children, token{kind: groupToken, line: whole.line, text: "(", children: inner})
		}
	}
	return made
}
