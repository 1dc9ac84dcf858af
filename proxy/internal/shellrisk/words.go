package shellrisk

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/risk"
)

// word is an argument with its quotes removed. A part that is computed stays as it was written.
type word struct {
	text string
	// literal says that the program gets exactly the text.
	literal bool
	// computed says that it has a variable or a substitution.
	computed bool
	// several says that it may become any number of words, and mayBeFlag that one of them may start with a dash.
	several, mayBeFlag bool
}

// unknownWords stands for the arguments that xargs adds.
var unknownWords = word{text: "…", computed: true, several: true, mayBeFlag: true}

func (r *reader) words(nodes []*syntax.Word) []word {
	words := make([]word, len(nodes))
	for i, node := range nodes {
		words[i] = r.word(node)
	}
	return words
}

func (r *reader) word(node *syntax.Word) word {
	built := wordBuilder{reader: r}
	if node != nil {
		for _, part := range node.Parts {
			built.add(part, false)
		}
	}
	built.word.text = built.text.String()
	if opening := built.firstBrace; opening > 0 && braceList.MatchString(built.word.text[opening-1:]) {
		built.several = true
		built.mayBeFlag = built.mayBeFlag || opening == 1
	}
	built.mayBeFlag = built.mayBeFlag || (built.several && strings.HasPrefix(built.word.text, "-") && !built.hasValue())
	built.literal = !built.computed && !built.several
	return built.word
}

var braceList = regexp.MustCompile(`(?s)(,|\.\.).*}`)

type wordBuilder struct {
	word
	reader *reader
	text   strings.Builder
	// firstBrace is the length of the text up to and with the first { outside quotes, or 0.
	firstBrace int
}

// hasValue reports whether the word is a long flag whose name is complete before any pattern, as in --include=*.go.
func (b *wordBuilder) hasValue() bool {
	name, _, found := strings.Cut(b.word.text, "=")
	return found && !strings.ContainsAny(name, "*?[{$`")
}

func (b *wordBuilder) add(part syntax.WordPart, quoted bool) {
	switch n := part.(type) {
	case *syntax.Lit:
		b.addText(n.Value, quoted)
	case *syntax.SglQuoted:
		if n.Dollar && strings.Contains(n.Value, `\`) {
			b.addComputed(n, true)
		} else {
			b.noteDollar(n.Dollar)
			b.text.WriteString(n.Value)
		}
	case *syntax.DblQuoted:
		b.noteDollar(n.Dollar)
		for _, inner := range n.Parts {
			b.add(inner, true)
		}
	default:
		b.addComputed(part, quoted)
	}
}

// noteDollar is for a dollar sign before a quote, which Bash drops and dash keeps.
func (b *wordBuilder) noteDollar(present bool) {
	if present {
		b.computed = true
		b.mayBeFlag = true
	}
}

func (b *wordBuilder) addText(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0):
			i++
			c = text[i]
		case quoted:
		case c == '*' || c == '?' || (c == '[' && len(text) > 1):
			b.several = true
			// A file can have a name such as --output=x.go.
			b.mayBeFlag = b.mayBeFlag || b.text.Len() == 0
		case c == '{' && b.firstBrace == 0:
			b.firstBrace = b.text.Len() + 1
		}
		b.text.WriteByte(c)
	}
}

// folderExpansions give an absolute path. A line that sets one of these variables is opaque already.
var folderExpansions = effect.Words("$HOME ${HOME} $PWD ${PWD} $(pwd)")

func (b *wordBuilder) addComputed(part syntax.Node, quoted bool) {
	source := b.reader.sourceOf(part)
	_, isPipe := part.(*syntax.ProcSubst)
	b.computed = true
	// The line can change to a folder with a space in its name.
	isOnePath := isPipe || (folderExpansions[source] && (quoted || strings.Contains(source, "HOME")))
	if !isOnePath {
		splits := !quoted || strings.Contains(source, "@")
		b.several = b.several || splits
		b.mayBeFlag = b.mayBeFlag || splits || b.text.Len() == 0 || strings.HasPrefix(b.text.String(), "-")
	}
	b.text.WriteString(source)
}

func (w word) holdsCredentials() bool {
	// git names a file of a commit as HEAD:.env.
	file := w.text[strings.LastIndexByte(w.text, ':')+1:]
	if !w.several {
		return effect.HoldsCredentials(file)
	}
	alternatives := strings.FieldsFunc(file, func(r rune) bool { return strings.ContainsRune("{,}", r) })
	return slices.ContainsFunc(alternatives, effect.MayMatchCredentials)
}

func isSocket(file string) bool {
	sockets := []string{"/dev/tcp/", "/dev/udp/", "/inet"}
	return slices.ContainsFunc(sockets, func(prefix string) bool { return strings.HasPrefix(file, prefix) })
}

var (
	systemFolders = effect.Words("bin boot dev etc lib lib32 lib64 opt proc run sbin sys usr var system library private")
	tempFolders   = regexp.MustCompile(`^(/private)?/(tmp|var/tmp|var/folders)/`)
	// inertDotFiles are hidden, but make no program do anything.
	inertDotFiles = effect.Words(".gitignore .gitkeep .dockerignore .editorconfig .env.example")
	disks         = regexp.MustCompile(`^/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper/)`)
)

// isSensitive reports whether a write to a path could change what programs do: it is the system's, is hidden, or cannot be told.
func (w word) isSensitive() bool {
	file := path.Clean(strings.ToLower(w.text))
	parts := strings.Split(file, "/")
	hidden := slices.ContainsFunc(parts, func(part string) bool {
		return strings.HasPrefix(part, ".") && part != "." && !inertDotFiles[part]
	})
	ofSystem := parts[0] == "" && (parts[1] == "" || systemFolders[parts[1]] || strings.ContainsAny(parts[1], "*?[{"))
	return w.computed || hidden || strings.Contains(file, "{") || (ofSystem && !tempFolders.MatchString(file+"/"))
}

// checkTarget raises a command that writes to a file, by where that is.
func (r *reader) checkTarget(command *Command, target word) {
	switch {
	case disks.MatchString(path.Clean(target.text)):
		command.Raise(risk.Destructive, "writes to a disk")
	case target.isSensitive() || r.inSensitiveFolder:
		command.Raise(risk.Execute, "writes to a hidden, system or computed path")
	}
}
