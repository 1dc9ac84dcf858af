package risk

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// word is a word of a definition with what the lexicon knows of it.
type word struct {
	entry
	// text is in lower case; start and end are its place in the source.
	text       string
	start, end int
	// gap is the punctuation before the word: one of , : / - or 0.
	gap byte
	// aside is set inside brackets.
	aside bool
}

// phrase is a name or a sentence.
type phrase struct {
	source string
	words  []word
}

// quote returns the source's own text for words[from:to].
func (p phrase) quote(from, to int) string {
	return excerpt(p.source[p.words[from].start:p.words[to-1].end])
}

// text returns the source's own text for all the words.
func (p phrase) text() string { return p.source[p.words[0].start:p.words[len(p.words)-1].end] }

// around quotes a word with a few of its neighbours.
func (p phrase) around(at int) string {
	return p.quote(max(0, at-3), min(len(p.words), at+4))
}

func (p phrase) find(c class) int {
	return slices.IndexFunc(p.words, func(w word) bool { return w.is(c) })
}

// pair finds first followed at once by one of the seconds, or returns -1.
func (p phrase) pair(first string, seconds ...string) int {
	for i := 1; i < len(p.words); i++ {
		if p.words[i-1].text == first && says(p.words[i:i+1], seconds...) {
			return i - 1
		}
	}
	return -1
}

func classOf(words []word) class {
	var all class
	for i := range words {
		all |= words[i].class
	}
	return all
}

// says reports whether any of the words is, or is a form of, one of those wanted.
func says(words []word, wanted ...string) bool {
	for i := range words {
		if slices.Contains(wanted, words[i].lemma) || slices.Contains(wanted, words[i].text) {
			return true
		}
	}
	return false
}

// plain undoes what hides a word from a search but not from a model:
// invisible characters, full-width letters and their like.
func plain(text string) string {
	if isASCII(text) {
		return text
	}
	return norm.NFKC.String(strings.Map(func(r rune) rune {
		switch {
		case r == '’':
			return '\''
		case r >= utf8.RuneSelf && isInvisible(r):
			return -1
		}
		return r
	}, text))
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// isUnspaced covers the scripts whose words are found by dictionary.
func isUnspaced(r rune) bool {
	return r >= 0x3001 && (r == '、' || r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul))
}

func isWordRune(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r)) && !isUnspaced(r)
}

func newWord(source string, start, end int) word {
	text := strings.ToLower(source[start:end])
	return word{entry: lexicon()[text], text: text, start: start, end: end}
}

// unspacedWord finds the longest known word at start. If there is none, it
// returns one character with no entry.
func unspacedWord(source string, start int) word {
	const runeBytes, longest = 3, 5
	for end := start + longest*runeBytes; end > start; end -= runeBytes {
		if end <= len(source) {
			if e, known := lexicon()[source[start:end]]; known {
				return word{entry: e, text: source[start:end], start: start, end: end}
			}
		}
	}
	_, size := utf8.DecodeRuneInString(source[start:])
	return word{start: start, end: start + size}
}

// push adds a word, joining it to the last when the two make one verb.
func push(words []word, w word) []word {
	if n := len(words) - 1; n >= 0 && w.text != "" && (words[n].sense != notAVerb || len(words[n].text) <= 5) {
		last := &words[n]
		for _, first := range [...]string{last.lemma, last.text} {
			second := w.text
			if w.sense != notAVerb {
				second = w.lemma
			}
			if verb, ok := phrasalVerbs[[2]string{first, second}]; ok && last.form != nounForm && last.text != "logs" && w.gap != ',' {
				inflection := max(last.form, w.form)
				last.entry = lexicon()[verb]
				last.end = w.end
				last.form = inflection
				return words
			}
		}
	}
	return append(words, w)
}

// splitName splits an identifier at punctuation and changes of case.
func splitName(name string) phrase {
	const longestName = 256
	p := phrase{source: plain(clip(name, longestName))}
	for at := 0; at < len(p.source); {
		r, size := utf8.DecodeRuneInString(p.source[at:])
		switch {
		case isUnspaced(r):
			w := unspacedWord(p.source, at)
			at = w.end
			if w.text != "" {
				p.words = append(p.words, w)
			}
		case isWordRune(r):
			w := newWord(p.source, at, namePartEnd(p.source, at))
			at = w.end
			for _, part := range splitJoinedName(p.source, w) {
				p.words = push(p.words, part)
			}
		default:
			at += size
		}
	}
	return p
}

func namePartEnd(name string, start int) int {
	var previous rune
	for i, r := range name[start:] {
		at := start + i
		if !isWordRune(r) {
			return at
		}
		if i > 0 && unicode.IsUpper(r) {
			next, _ := utf8.DecodeRuneInString(name[at+utf8.RuneLen(r):])
			if !unicode.IsUpper(previous) || unicode.IsLower(next) && next != 's' {
				return at
			}
		}
		previous = r
	}
	return len(name)
}

// splitJoinedName splits a name written with no separator, such as "deleteuser".
func splitJoinedName(source string, w word) []word {
	if w.lemma != "" || len(w.text) != w.end-w.start {
		return []word{w}
	}
	for _, verb := range [...]string{"get", "list", "search", "fetch", "create", "update", "delete", "remove", "send", "execute",
		"flush", "kill", "drop"} {
		rest, ok := strings.CutPrefix(w.text, verb)
		if ok && len(rest) >= 2 &&
			!slices.Contains(
				[]string{"ed", "er", "ers", "en", "ener", "eners", "able", "box", "down", "let", "lets", "grid", "ings", "ter"},
				rest,
			) {
			cut := w.start + len(verb)
			return []word{newWord(source, w.start, cut), newWord(source, cut, w.end)}
		}
	}
	return []word{w}
}

// splitSentences splits prose. An identifier such as delete_user stays one
// unknown word, so that a mention of another tool is not taken for a verb.
func splitSentences(text string) []phrase {
	text = plain(text)
	var (
		sentences []phrase
		words     = make([]word, 0, len(text)/6+1)
		gap       byte
		depth     int
	)
	finish := func() {
		if len(words) > 0 {
			sentences = append(sentences, phrase{text, slices.Clip(words)})
		}
		words = words[len(words):]
		gap = 0
		depth = 0
	}
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if isWordRune(r) || isUnspaced(r) {
			var w word
			if isUnspaced(r) {
				w = unspacedWord(text, at)
			} else {
				w = newWord(text, at, proseWordEnd(text, at))
			}
			at = w.end
			if w.text != "" {
				w.gap = gap
				w.aside = depth > 0
				gap = 0
				words = push(words, w)
			}
			continue
		}
		at += max(size, markupLength(text[at:]))
		spaced := at == len(text) || text[at] <= ' '
		switch {
		case r == '。',
			spaced && strings.ContainsRune(".!?;", r) && !strings.HasSuffix(text[:at], "e.g."),
			r == '\n' && startsSentence(text[at:]):
			finish()
		case r == '(' || r == '[' || r == '【':
			depth++
		case r == ')' || r == ']' || r == '】':
			depth = max(0, depth-1)
		case r == ',' || r == '/' || r == ':', r == '-' && !spaced:
			gap = byte(r)
		case r == '-' || r == '–' || r == '—' || r == '|':
			gap = ':'
		case r == '&':
			words = append(words, word{entry: lexicon()["and"], text: "and", start: at - 1, end: at})
		}
	}
	finish()
	return sentences
}

// markupLength measures a bare tag such as <b>, or a terminal's colour code,
// at the start of rest.
func markupLength(rest string) int {
	const longest = 16
	if rest[0] != '<' && rest[0] != '\x1b' {
		return 0
	}
	return len(markup.FindString(rest[:min(len(rest), longest)]))
}

var markup = regexp.MustCompile(`^(?:</?[a-z][a-z0-9]*/?>|\x1b\[[0-9;]*m)`)

func proseWordEnd(text string, start int) int {
	for i, r := range text[start:] {
		at := start + i
		inner := r == '_' || (r == '\'' || r == '.') && at+1 < len(text) && text[at+1] >= 'a' && text[at+1] <= 'z'
		if !inner && !isWordRune(r) {
			return at
		}
	}
	return len(text)
}

// startsSentence tells a new line of thought from a wrapped one.
func startsSentence(rest string) bool {
	r, _ := utf8.DecodeRuneInString(strings.TrimLeft(rest, " \t"))
	return !unicode.IsLower(r)
}
