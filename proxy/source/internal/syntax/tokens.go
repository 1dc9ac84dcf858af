package syntax

import (
	"fmt"
	"strconv"
	"strings"
)

// These bound the parsers' recursion, and the memory of one file.
const (
	maxNesting = 200
	maxTokens  = 1_500_000
)

var (
	errNesting = fmt.Errorf("it nests more than %d deep", maxNesting)
	errTokens  = fmt.Errorf("it has more than %d tokens", maxTokens)
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	textToken
	numberToken
	markToken     // punctuation, and the end of a line of Python
	groupToken    // text is the opening bracket, or indented for a block of Python
	templateToken // its children are text and groups
)

const indented = "indented"

type token struct {
	kind     tokenKind
	line     int32
	text     string
	children []token
}

func (t token) is(text string) bool {
	return (t.kind == wordToken || t.kind == markToken) && t.text == text
}
func (t token) opens(bracket string) bool { return t.kind == groupToken && t.text == bracket }

// nester puts a lexer's tokens inside their brackets.
type nester struct {
	open  []token
	count int
	err   error
}

func newNester() *nester { return &nester{open: make([]token, 1)} }

func (n *nester) top() *token { return &n.open[len(n.open)-1] }

func (n *nester) add(t token) {
	n.count++
	if n.count > maxTokens {
		n.err = errTokens
	}
	n.top().children = append(n.top().children, t)
}

func (n *nester) push(t token) {
	if len(n.open) > maxNesting {
		n.err = errNesting
	}
	n.open = append(n.open, t)
}

func (n *nester) pop() {
	if len(n.open) > 1 {
		closed := *n.top()
		n.open = n.open[:len(n.open)-1]
		n.add(closed)
	}
}

// last returns the latest token at this level.
func (n *nester) last() token {
	if children := n.top().children; len(children) > 0 {
		return children[len(children)-1]
	}
	return token{}
}

func (n *nester) finish() ([]token, error) {
	for len(n.open) > 1 {
		n.pop()
	}
	return n.open[0].children, n.err
}

// unescape reads the escapes that the three languages share, and keeps the character of any other.
func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found || after == "" {
			return out.String()
		}
		r, _, rest, err := strconv.UnquoteChar(text[len(before):], 0)
		switch {
		case err == nil:
			out.WriteRune(r)
			text = rest
		case after[0] == '\n':
			text = after[1:]
		default:
			out.WriteByte(after[0])
			text = after[1:]
		}
	}
}
