package document

import (
	"bytes"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"toolgate/proxy/internal/textfile"
)

const (
	maxDepth = 200
	maxNodes = 1_000_000 // with YAML aliases expanded
)

// Error is a fault at a place in a text.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message) }

// Document is a text and the tree that it spells.
type Document struct {
	Text string
	Root *Node
	JSON bool
	// Repeated counts the values that YAML's aliases add to those in the text.
	Repeated int

	lineStarts []int
	aliases    []*Node
}

// Decode turns a file as an editor saved it into UTF-8 with LF line ends.
func Decode(source []byte) (string, error) {
	decoded := textfile.Decode(source)
	wasUTF16 := !bytes.HasSuffix(source, decoded)
	if wasUTF16 && (len(source)%2 != 0 || bytes.IndexByte(decoded, 0) >= 0) {
		return "", &Error{1, 1, "the file is neither UTF-8 nor whole UTF-16; save it as UTF-8"}
	}
	text := strings.TrimLeft(string(decoded), "\ufeff")
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	text = strings.TrimSuffix(text, "\x1a") // the end-of-file mark of DOS tools
	for offset, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[offset:], "\ufffd") {
			return "", newDocument(text).errorAt(offset, "byte 0x%02X is not UTF-8; save the file as UTF-8", text[offset])
		}
		if r < ' ' && r != '\n' && r != '\t' {
			return "", newDocument(text).errorAt(offset, "the control character %U is not allowed in a policy; remove it", r)
		}
	}
	return text, nil
}

// Parse reads decoded text as JSON, which may hold comments and trailing
// commas, or as YAML. Its error is an *Error.
func Parse(text string) (*Document, error) {
	d := newDocument(text)
	start := strings.TrimSpace(text)
	read := d.readYAML
	if strings.HasPrefix(start, "{") || strings.HasPrefix(start, "//") || strings.HasPrefix(start, "/*") {
		read = d.readBraced
	}
	if err := read(); err != nil {
		return nil, err
	}
	return d, nil
}

// ParseJSON reads any JSON value.
func ParseJSON(text string) (*Node, error) {
	d := newDocument(text)
	if err := d.readJSON(); err != nil {
		return nil, err
	}
	return d.Root, nil
}

// readBraced reads text that opens as JSON does, and may be YAML in braces.
func (d *Document) readBraced() error {
	jsonErr := d.readJSON()
	if jsonErr == nil || d.JSON || hasSlashComment(d.Text) {
		return jsonErr
	}
	yamlErr := d.readYAML()
	if yamlErr != nil && strings.HasPrefix(strings.TrimLeft(d.Text, "{ \t\n"), `"`) {
		return jsonErr
	}
	return yamlErr
}

func hasSlashComment(text string) bool {
	return strings.HasPrefix(text, "/") || strings.Contains(text, "\n//") || strings.Contains(text, " //") || strings.Contains(text, " /*")
}

func newDocument(text string) *Document {
	d := &Document{Text: text, lineStarts: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' {
			d.lineStarts = append(d.lineStarts, i+1)
		}
	}
	return d
}

// Line returns the line of a byte offset, counted from 1.
func (d *Document) Line(offset int) int { return sort.SearchInts(d.lineStarts, offset+1) }

// Column returns the column of a byte offset in characters, counted from 1.
func (d *Document) Column(offset int) int {
	offset = min(offset, len(d.Text))
	return utf8.RuneCountInString(d.Text[d.lineStart(offset):offset]) + 1
}

// Within returns the offset of a character of a scalar's value where the text
// spells that value as it is, and else the scalar's own offset.
func (d *Document) Within(n *Node, character int) int {
	if n.End <= n.Start {
		return n.Start
	}
	value := []rune(n.Text)
	at := strings.Index(d.Text[n.Start:n.End], n.Text)
	if at < 0 || character < 0 || character > len(value) {
		return n.Start
	}
	return n.Start + at + len(string(value[:character]))
}

func (d *Document) lineStart(offset int) int { return d.lineStarts[d.Line(offset)-1] }

func (d *Document) lineEnd(offset int) int {
	if line := d.Line(offset); line < len(d.lineStarts) {
		return d.lineStarts[line] - 1
	}
	return len(d.Text)
}

func (d *Document) errorAt(offset int, format string, args ...any) error {
	return &Error{d.Line(offset), d.Column(offset), fmt.Sprintf(format, args...)}
}

func (d *Document) checkKeysDiffer(fields []Field) error {
	seen := make(map[string]*Node, len(fields))
	for _, field := range fields {
		if first, twice := seen[field.Key.Text]; twice {
			return d.errorAt(
				field.Key.Start,
				"the key %s is given twice; the first is on line %d",
				Excerpt(first.Text),
				d.Line(first.Start),
			)
		}
		seen[field.Key.Text] = field.Key
	}
	return nil
}

// syntaxError prefers a cause that people cannot see to the parser's words.
func (d *Document) syntaxError(offset int, format, message string) error {
	// The parser may stop a line after the cause, or a line before it.
	start := d.lineStart(max(d.lineStart(offset)-1, 0))
	near := d.Text[start:d.lineEnd(min(d.lineEnd(offset)+1, len(d.Text)))]
	for _, suspect := range []struct{ characters, advice string }{
		{"\u00a0\u202f\u3000", "this is a no-break or wide space; type a plain space"},
		{"\u200b\ufeff", "there is an invisible character here; remove it"},
		{"“”‘’", "this is a curly quote; type a straight one"},
	} {
		if at := strings.IndexAny(near, suspect.characters); at >= 0 {
			return d.errorAt(start+at, "not valid %s: %s (%s)", format, message, suspect.advice)
		}
	}
	if at := strings.Index(near, "```"); at >= 0 {
		return d.errorAt(start+at, "leave out the ``` lines around a pasted policy")
	}
	if at := strings.Index("\n"+near, "\n\t"); at >= 0 && format == "YAML" {
		return d.errorAt(start+at, "this line is indented with a tab; YAML takes only spaces")
	}
	return d.errorAt(offset, "not valid %s: %s", format, message)
}
