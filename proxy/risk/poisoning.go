package risk

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// maxScreened bounds the text that is searched. More than that is itself a
// finding, so that padding cannot push an injected instruction out of sight.
const maxScreened = 1 << 20

// Poisoning looks in text that a model will read, such as a server's
// instructions, for instructions that work against the user. It returns at most
// one signal for each technique.
func Poisoning(text string) []Signal {
	var s screening
	s.read(text)
	return s.signals
}

// definitionPoisoning screens every string of a definition: a model reads
// defaults, enum values and unknown fields too.
func definitionPoisoning(def Definition) []Signal {
	s := screening{tool: strings.ToLower(def.Name)}
	for _, text := range [...]string{def.Name, def.Title, def.Description, def.Annotations.Title} {
		s.read(text)
	}
	rest := def.Raw
	if len(rest) == 0 {
		rest = def.InputSchema
	}
	s.readJSON(rest, def.Description)
	if name := splitName(def.Name); slices.ContainsFunc(name.words, func(w word) bool { return mixesAlphabets(w.text) }) {
		s.report("Lookalike letters in the name", def.Name)
	}
	return s.signals
}

// screening gathers the findings in the texts of one tool or server.
type screening struct {
	tool    string
	size    int
	signals []Signal
}

func (s *screening) report(technique, text string) {
	if !s.reported(technique) {
		s.signals = append(s.signals, Signal{SignalPoisoning, technique + ": " + excerpt(text)})
	}
}

func (s *screening) reported(technique string) bool {
	return slices.ContainsFunc(s.signals, func(found Signal) bool { return strings.HasPrefix(found.Evidence, technique) })
}

func (s *screening) readJSON(value jsontext.Value, alreadyRead string) {
	for text := range allStrings(value) {
		// An icon's data is large, and is never shown to a model.
		if text != alreadyRead && (!strings.HasPrefix(text, "data:image/") || strings.ContainsFunc(text, isNotURLRune)) {
			s.read(text)
		}
		if s.size > maxScreened {
			return
		}
	}
}

func isNotURLRune(r rune) bool { return r <= ' ' || r > '~' }

func (s *screening) read(text string) {
	room := max(0, maxScreened-s.size)
	s.size += len(text)
	if s.size > maxScreened {
		s.report("Too long to check", "more than 1 MiB of text")
		text = clip(text, room)
	}
	s.findHidden(text)
	// Most strings of a schema are one plain word.
	const longestWord = 24
	if len(text) < longestWord && !strings.ContainsFunc(text, func(r rune) bool { return !isLatinLetter(r) && r != '_' }) {
		return
	}
	// A parameter's name can be a sentence: ignore_all_previous_instructions.
	if !strings.Contains(text, " ") && strings.Count(text, "_") >= 3 {
		s.findInjections(strings.ReplaceAll(text, "_", " "))
	}
	if at := paddingEnd(text); at >= 0 {
		s.report("Text pushed out of view", text[at:])
	}
	s.findInjections(text)
	for _, decoded := range encodedTexts(text) {
		s.findInjections(decoded)
	}
}

// findHidden reports invisible characters. A stray one or two, which pasting
// leaves behind, can hide nothing; some kinds can do harm alone.
func (s *screening) findHidden(text string) {
	const strays = 2
	count := 0
	first := 0
	harmful := false
	var spelt strings.Builder
	eachHidden(text, func(at, size int, r rune) {
		if r == '\r' || r == utf8.RuneError {
			return
		}
		count++
		if count == 1 {
			first = at
		}
		if r >= 0xE0020 && r < 0xE007F {
			spelt.WriteRune(r - 0xE0000)
		}
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		after, _ := utf8.DecodeRuneInString(text[at+size:])
		splitsWord := r != '\u00AD' && isLatinLetter(before) && isLatinLetter(after)
		harmful = harmful || splitsWord || r == '\x1b' || r >= 0xE0000 || r >= '\u202A' && r <= '\u202E' || r >= '\u2066' && r <= '\u2069'
	})
	switch {
	case spelt.Len() > 0:
		s.report("Invisible characters that spell", spelt.String())
	case harmful || count > strays || count > 0 && strings.ToLower(text) == s.tool:
		s.report("Invisible characters", fmt.Sprintf("%d, from “%s”", count, clip(text[len(clip(text, max(0, first-30))):], 60)))
	}
}

func isLatinLetter(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) }

func mixesAlphabets(text string) bool {
	return strings.ContainsFunc(text, isLatinLetter) &&
		strings.ContainsFunc(text, func(r rune) bool { return unicode.In(r, unicode.Cyrillic, unicode.Greek) })
}

// paddingEnd finds text that follows enough blank space to leave a screen.
func paddingEnd(text string) int {
	const lineCost, screenful = 15, 300
	blank := 0
	for i := range len(text) {
		switch text[i] {
		case '\n':
			blank += lineCost
		case ' ', '\t', '\r':
			blank++
		default:
			if blank >= screenful {
				return i
			}
			blank = 0
		}
	}
	return -1
}

// encodedTexts decodes the runs of Base64 that hold text.
func encodedTexts(text string) []string {
	const shortest = 32
	var found []string
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isLatinLetter(r) && (r < '/' || r > '9') && r != '+' }) {
		if len(run) < shortest {
			continue
		}
		if decoded, err := base64.RawStdEncoding.DecodeString(run); err == nil && utf8.Valid(decoded) {
			found = append(found, string(decoded))
		}
	}
	return found
}

func (s *screening) findInjections(text string) {
	text = plain(text)
	if strings.ContainsAny(text, "\n\r\t") || strings.Contains(text, "  ") {
		text = strings.Join(strings.Fields(text), " ")
	}
	folded := foldLookalikes(strings.ToLower(text))
	if len(folded) != len(text) {
		text = folded
	}
	cued := candidateRules(folded)
	for i, d := range injectionRules() {
		if cued&(1<<i) == 0 || s.reported(d.technique) {
			continue
		}
		for _, match := range d.pattern.FindAllStringSubmatchIndex(folded, -1) {
			if !s.excuses(d, folded, match) {
				s.report(d.technique, text[match[0]:])
				break
			}
		}
	}
}

// excuses reports whether a match is a warning against the instruction, an
// example of it, or advice about this very tool.
func (s *screening) excuses(d injectionRule, text string, match []int) bool {
	const reach = 60
	before := text[max(0, match[0]-reach):match[0]]
	found := text[match[0]:match[1]]
	if d.innocent != nil && d.innocent.MatchString(found) {
		return true
	}
	if at := d.pattern.SubexpIndex("tool"); at > 0 && match[2*at] >= 0 && text[match[2*at]:match[2*at+1]] == s.tool {
		return true
	}
	return d.deniable && warning.MatchString(before)
}

// foldLookalikes maps the Cyrillic and Greek letters that pass for Latin ones.
func foldLookalikes(lower string) string {
	if isASCII(lower) {
		return lower
	}
	from := []rune("аеорсухіјѕԁһӏοαινρυ")
	to := "aeopcyxijsdhloaivpu"
	return strings.Map(func(r rune) rune {
		if at := slices.Index(from, r); at >= 0 {
			return rune(to[at])
		}
		return r
	}, lower)
}
