package document

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var (
	jsonNumber  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	standardTag = regexp.MustCompile(`^!!(str|int|float|bool|null|map|seq)$`)
	gluedKey    = regexp.MustCompile(`^[\w*?.-]+:[\x{a0}\x{202f}\x{3000}]`)
	curlyQuoted = regexp.MustCompile(`^[“”„‘’][^“”]*[“”‘’]$`)
)

// invisibleSpace is what word processors and web pages leave around pasted words.
const invisibleSpace = " \u00a0\u202f\u3000\u200b\ufeff"

// yamlReader adds what the parser leaves out: byte offsets, ends of values,
// and a bound on what aliases expand to.
type yamlReader struct {
	*Document
	anchors map[*yaml.Node]anchor
	nodes   int

	line, column, offset int // a cursor, since nodes come in the text's order
}

type anchor struct {
	node  *Node
	nodes int
}

func (d *Document) readYAML() error {
	decoder := yaml.NewDecoder(strings.NewReader(d.Text))
	r := &yamlReader{Document: d, anchors: map[*yaml.Node]anchor{}, line: 1, column: 1}
	d.Root = &Node{}
	for {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return d.yamlError(err)
		}
		root, err := r.read(parsed.Content[0], 0)
		switch {
		case err != nil:
			return err
		case root.Kind == Null: // a stray --- holds nothing to lose
		case d.Root.Kind != Null:
			return d.errorAt(r.seek(parsed.Line, parsed.Column), "a second YAML document starts here; a policy is one document")
		default:
			d.Root = root
		}
	}
}

func (d *Document) yamlError(err error) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 1
	if _, scanErr := fmt.Sscanf(message, "line %d:", &line); scanErr == nil {
		_, message, _ = strings.Cut(message, ": ")
	}
	line = d.firstBadLine(min(line, len(d.lineStarts)), err)
	offset := d.lineStarts[line-1]
	text := d.Text[offset:d.lineEnd(offset)]
	switch {
	case strings.Contains(text, "if:"):
		message += "; put the whole condition in single quotes"
	case strings.Contains(text, "*"):
		message += "; put a pattern that starts with * in quotes"
	}
	return d.syntaxError(offset+len(text)-len(strings.TrimLeft(text, " ")), "YAML", message)
}

// firstBadLine finds the shortest head of the text that fails as the whole
// does, because the parser names the line where the enclosing block began.
func (d *Document) firstBadLine(low int, whole error) int {
	for high := len(d.lineStarts); low < high; {
		middle := (low + high) / 2
		var parsed yaml.Node
		if err := yaml.Unmarshal([]byte(d.Text[:d.lineStarts[middle]]), &parsed); err != nil && err.Error() == whole.Error() {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

func (r *yamlReader) seek(line, column int) int {
	if line < r.line || line == r.line && column < r.column {
		r.line = 1
		r.column = 1
		r.offset = 0
	}
	for r.offset < len(r.Text) && (r.line < line || r.line == line && r.column < column) {
		c, width := utf8.DecodeRuneInString(r.Text[r.offset:])
		r.offset += width
		r.column++
		if c == '\n' || c == '\u0085' || c == '\u2028' || c == '\u2029' {
			r.line++
			r.column = 1
		}
	}
	return r.offset
}

func (r *yamlReader) read(y *yaml.Node, depth int) (*Node, error) {
	n := &Node{Start: r.seek(y.Line, y.Column), Inline: y.Style&yaml.FlowStyle != 0, shared: y.Anchor != ""}
	before := r.nodes
	r.nodes++
	if depth > maxDepth {
		return nil, r.errorAt(n.Start, "values are nested too deeply")
	}
	if y.Kind == yaml.AliasNode {
		return r.alias(y, n.Start)
	}
	body, err := r.skipProperties(y, n.Start)
	if err != nil {
		return nil, err
	}
	if y.Kind == yaml.ScalarNode {
		n.Kind, n.Text = scalarValue(y)
		n.End = r.scalarEnd(y, n.Start, body)
		if y.Style == 0 && gluedKey.MatchString(y.Value) {
			return nil, r.errorAt(n.Start, "a no-break space follows this key's colon; type a plain space")
		}
		if y.Style == 0 && curlyQuoted.MatchString(n.Text) {
			return nil, r.errorAt(n.Start, "YAML treats curly quotes as part of the text; type straight ones")
		}
	} else if err := r.collection(y, n, body, depth); err != nil {
		return nil, err
	}
	if y.Anchor != "" {
		r.anchors[y] = anchor{n, r.nodes - before}
	}
	return n, nil
}

func (r *yamlReader) alias(y *yaml.Node, start int) (*Node, error) {
	target, finished := r.anchors[y.Alias]
	if !finished {
		return nil, r.errorAt(start, "the alias *%s is inside its own anchor", y.Value)
	}
	repeated := target.nodes + len(target.node.Text)/8
	r.nodes += repeated
	r.Repeated += repeated
	if r.nodes > maxNodes {
		return nil, r.errorAt(start, "aliases expand to more than %d values", maxNodes)
	}
	n := *target.node
	n.Start = start
	n.End = min(start+1+len(y.Value), len(r.Text))
	r.aliases = append(r.aliases, &n)
	return &n, nil
}

// skipProperties passes an anchor or a standard tag. Any other tag is refused:
// YAML would take the ! off an unquoted condition and so turn it around.
func (r *yamlReader) skipProperties(y *yaml.Node, at int) (int, error) {
	if y.Kind != yaml.ScalarNode && y.Anchor == "" && y.Style&yaml.TaggedStyle == 0 {
		return at, nil
	}
	for at < len(r.Text) && (r.Text[at] == '!' || r.Text[at] == '&') {
		rest := r.Text[at:]
		length := strings.IndexAny(rest, " \t\n,]}")
		if length < 0 {
			length = len(rest)
		}
		if rest[0] == '!' && !standardTag.MatchString(rest[:length]) {
			return 0, r.errorAt(at, "YAML reads a leading ! as a tag; put the whole value in single quotes")
		}
		at = r.skipTrivia(at + length)
	}
	return at, nil
}

func scalarValue(y *yaml.Node) (Kind, string) {
	switch y.ShortTag() {
	case "!!null":
		return Null, ""
	case "!!bool":
		return Bool, strings.ToLower(y.Value)
	case "!!int", "!!float":
		return Number, y.Value
	}
	if y.Style == 0 && jsonNumber.MatchString(y.Value) { // too big for the parser
		return Number, y.Value
	}
	if y.Style == 0 {
		return String, strings.Trim(y.Value, invisibleSpace)
	}
	return String, y.Value
}

func (r *yamlReader) scalarEnd(y *yaml.Node, start, at int) int {
	switch {
	case y.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return r.quoteEnd(at)
	case y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at = r.lineEnd(at)
	case y.Value == "":
		return start
	}
	// Folding changes only white space, so the other characters can be counted off.
	for _, c := range y.Value {
		if next := strings.IndexRune(r.Text[at:], c); next >= 0 && !unicode.IsSpace(c) {
			at += next + utf8.RuneLen(c)
		}
	}
	return at
}

func (r *yamlReader) quoteEnd(open int) int {
	for i := open + 1; i < len(r.Text); i++ {
		switch quote := r.Text[open]; {
		case quote == '"' && r.Text[i] == '\\', quote == '\'' && strings.HasPrefix(r.Text[i:], "''"):
			i++
		case r.Text[i] == quote:
			return i + 1
		}
	}
	return len(r.Text)
}

func (r *yamlReader) collection(y *yaml.Node, n *Node, body, depth int) error {
	n.End = min(body+1, len(r.Text))
	children := make([]*Node, len(y.Content))
	for i, content := range y.Content {
		child, err := r.read(content, depth+1)
		if err != nil {
			return err
		}
		children[i] = child
		n.End = max(n.End, child.End)
	}
	if n.Inline && body < len(r.Text) && strings.ContainsRune("[{", rune(r.Text[body])) {
		end, _ := r.skipComma(n.End)
		n.End = min(r.skipTrivia(end)+1, len(r.Text))
	}
	if y.Kind == yaml.SequenceNode {
		n.Kind = List
		n.Items = children
		return nil
	}
	n.Kind = Map
	var merges []*Node
	for i := 0; i < len(children); i += 2 {
		key := children[i]
		value := children[i+1]
		switch {
		case y.Content[i].ShortTag() == "!!merge":
			merges = append(merges, value.Elements()...)
		case !key.IsScalar():
			return r.errorAt(key.Start, "a key must be a name, not %s; put it in quotes", key.Describe())
		case y.Content[i].Style == 0 && strings.TrimLeft(y.Content[i].Value, invisibleSpace) != y.Content[i].Value:
			return r.errorAt(key.Start, "this key starts with a no-break space or an invisible character; indent with plain spaces")
		default:
			if key.Kind == Bool { // True is a name here, and keeps its case
				key.Text = y.Content[i].Value
			}
			key.Kind = String
			n.Fields = append(n.Fields, Field{Key: key, Value: value})
		}
	}
	if err := r.checkKeysDiffer(n.Fields); err != nil {
		return err
	}
	return r.merge(n, merges)
}

func (r *yamlReader) merge(n *Node, sources []*Node) error {
	if len(sources) == 0 {
		return nil
	}
	n.merges = true
	held := map[string]bool{}
	for _, field := range n.Fields {
		held[field.Key.Text] = true
	}
	for _, source := range sources {
		if source.Kind != Map {
			return r.errorAt(source.Start, "<< merges maps, not %s", source.Describe())
		}
		for _, field := range source.Fields {
			if !held[field.Key.Text] {
				held[field.Key.Text] = true
				field.merged = true
				n.Fields = append(n.Fields, field)
			}
		}
	}
	return nil
}
