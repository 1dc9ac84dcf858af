package sqlrisk

import (
	"iter"
	"regexp"
	"slices"
	"strings"
)

// lexing is one way of telling code from quotes and comments. The parsers have their own lexers, each for its
// database's default settings. These exist to notice a text that other settings, or another database, would read differently.
type lexing struct {
	// quotes open a string or a name, and in escaping ones a backslash escapes the next character.
	quotes, escaping string
	// postgres has dollar quotes and E'' strings, and ends a comment at a carriage return.
	postgres bool
	// mysql has # comments, needs a space after --, and runs what is in /*! comments.
	mysql bool
	// sqlite lets a variable's name run on through brackets.
	sqlite         bool
	nestedComments bool
}

// The first of each dialect is its default.
var (
	postgresLexings = []lexing{
		{quotes: `'"`, postgres: true, nestedComments: true},
		{quotes: `'"`, escaping: `'`, postgres: true, nestedComments: true}, // standard_conforming_strings = off
	}
	mysqlLexings = []lexing{
		{quotes: "'\"`", escaping: `'"`, mysql: true},
		{quotes: "'\"`", escaping: `'`, mysql: true}, // ANSI_QUOTES
		{quotes: "'\"`", mysql: true},                // NO_BACKSLASH_ESCAPES
	}
	sqliteLexings = []lexing{{quotes: "'\"`[", sqlite: true}}
	// An unnamed database may also be SQL Server.
	allLexings = slices.Concat(postgresLexings, mysqlLexings, sqliteLexings, []lexing{{quotes: `'"[`, nestedComments: true}})
)

func lexingsOf(dialect Dialect) []lexing {
	switch dialect {
	case PostgreSQL:
		return postgresLexings
	case MySQL:
		return mysqlLexings
	case SQLite:
		return sqliteLexings
	}
	return allLexings
}

// token is a word, a quoted text, a comment that MySQL runs, or one other character.
type token struct {
	at   int
	text string
}

// keyword returns a word in lower case, or "" for any other token.
func (t token) keyword() string {
	if !isWordByte(t.text[0]) {
		return ""
	}
	return strings.ToLower(t.text)
}

func (t token) isCodeComment() bool { return strings.HasPrefix(t.text, "/*") }

func isLetter(c byte) bool   { return c == '_' || c >= 0x80 || (c|0x20 >= 'a' && c|0x20 <= 'z') }
func isDigit(c byte) bool    { return c >= '0' && c <= '9' }
func isWordByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '$' }

var (
	dollarTag      = regexp.MustCompile(`^\$(?:[A-Za-z_[:^ascii:]][\w[:^ascii:]]*)?\$`)
	codeComment    = regexp.MustCompile("^/\\*(?:[MT]?!|\\+[^*]*['\"`])") // quotes in a hint can hide its end
	sqliteVariable = regexp.MustCompile(`^[$@:#][\w$:[:^ascii:]]+\([^\s)]*\)?`)
)

// tokens leaves out white space and comments.
func (l lexing) tokens(text string) iter.Seq[token] {
	return func(yield func(token) bool) {
		// PostgreSQL goes on reading a string as E'' if it continues in the next line.
		inEscapeString := false
		for at := 0; at < len(text); {
			rest := text[at:]
			if blank := l.blankLength(rest); blank > 0 {
				at += blank
				continue
			}
			length := l.tokenLength(rest, inEscapeString)
			if !yield(token{at, rest[:length]}) {
				return
			}
			opens := l.postgres && length == 1 && rest[0]|0x20 == 'e' && strings.HasPrefix(rest[1:], "'")
			inEscapeString = opens || (inEscapeString && rest[0] == '\'')
			at += length
		}
	}
}

// blankLength returns the length of the white space or the comment that starts a text.
func (l lexing) blankLength(rest string) int {
	dashes := strings.HasPrefix(rest, "--") && (!l.mysql || len(rest) == 2 || rest[2] <= ' ' || rest[2] == 0x7f)
	switch {
	case rest[0] <= ' ':
		return 1
	case dashes, l.mysql && rest[0] == '#':
		ends := "\n"
		if l.postgres {
			ends = "\r\n"
		}
		return orAll(strings.IndexAny(rest, ends), rest)
	case strings.HasPrefix(rest, "/*") && (!l.mysql || !codeComment.MatchString(rest)):
		return l.commentLength(rest)
	}
	return 0
}

func orAll(length int, rest string) int {
	if length < 0 {
		return len(rest)
	}
	return length
}

func (l lexing) commentLength(rest string) int {
	depth := 1
	for i := 2; i+1 < len(rest); i++ {
		switch pair := rest[i : i+2]; {
		case pair == "*/" && depth == 1:
			return i + 2
		case pair == "*/":
			depth--
			i++
		case pair == "/*" && l.nestedComments:
			depth++
			i++
		}
	}
	return len(rest)
}

func (l lexing) tokenLength(rest string, inEscapeString bool) int {
	first := rest[0]
	if strings.IndexByte(l.quotes, first) >= 0 {
		return quotedLength(rest, strings.IndexByte(l.escaping, first) >= 0 || (inEscapeString && first == '\''))
	}
	if special := l.specialLength(rest); special > 0 {
		return special
	}
	length := 1
	switch {
	case isDigit(first):
		// A number ends where a keyword or a dollar quote starts.
		for length < len(rest) && isDigit(rest[length]) {
			length++
		}
	case isLetter(first):
		for length < len(rest) && isWordByte(rest[length]) {
			length++
		}
	}
	return length
}

// specialLength returns the length of a token that only one dialect has, or 0.
func (l lexing) specialLength(rest string) int {
	switch {
	case l.mysql && strings.HasPrefix(rest, "/*"):
		return len(codeComment.FindString(rest))
	case l.sqlite && strings.IndexByte("$@:#", rest[0]) >= 0:
		return len(sqliteVariable.FindString(rest[:min(len(rest), maxVariableBytes)]))
	case l.postgres && rest[0] == '$':
		tag := dollarTag.FindString(rest)
		if tag == "" {
			return 0
		}
		if end := strings.Index(rest[len(tag):], tag); end >= 0 {
			return end + 2*len(tag)
		}
		return len(rest)
	}
	return 0
}

// maxVariableBytes keeps a run of colons from being searched again and again.
const maxVariableBytes = 256

// quotedLength takes a doubled quote as the end of one token and the start of the next, which hides the same text.
func quotedLength(rest string, escapes bool) int {
	closing := rest[0]
	if closing == '[' {
		closing = ']'
	}
	for i := 1; i < len(rest); i++ {
		if rest[i] == closing {
			return i + 1
		}
		if escapes && rest[i] == '\\' {
			i++
		}
	}
	return len(rest)
}

func (l lexing) withinLimits(text string) bool {
	count := 0
	depth := 0
	for each := range l.tokens(text) {
		count++
		switch each.text {
		case "(", "[":
			depth++
		case ")", "]":
			depth = max(depth-1, 0)
		}
		if count > maxTokens || depth > maxDepth {
			return false
		}
	}
	return true
}

// firstWord returns the keyword that starts a statement.
func (l lexing) firstWord(text string) string {
	for each := range l.tokens(text) {
		if word := each.keyword(); word != "" {
			return word
		}
	}
	return ""
}
