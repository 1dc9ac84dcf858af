// Package document reads YAML or JSON into one tree that remembers where each
// value stands, and changes the text in place. It knows nothing of what a
// policy means.
package document

import (
	"slices"
	"strconv"
)

// Kind is the type of a value.
type Kind uint8

// The kinds of value, as in JSON.
const (
	Null Kind = iota
	String
	Number
	Bool
	Map
	List
)

// Node is a value in a document, or one built to be written into it.
type Node struct {
	Kind   Kind
	Text   string // a scalar's value; a number is spelt as its author spelt it
	Fields []Field
	Items  []*Node
	Inline bool // a collection written in brackets
	Start  int  // byte offsets in the document's text
	End    int

	shared bool // a YAML anchor or alias: its text stands for several places
	merges bool // a map with YAML's << key
}

// Field is one key of a map and its value.
type Field struct {
	Key, Value *Node

	merged bool // brought in by YAML's << key
}

// NewString builds a string.
func NewString(text string) *Node { return &Node{Kind: String, Text: text} }

// NewNumber builds a number from its decimal spelling.
func NewNumber(text string) *Node { return &Node{Kind: Number, Text: text} }

// NewMap builds an empty map that YAML writes a key to a line.
func NewMap() *Node { return &Node{Kind: Map} }

// NewInlineMap builds an empty map that is written in braces.
func NewInlineMap() *Node { return &Node{Kind: Map, Inline: true} }

// NewList builds a list that YAML writes an item to a line.
func NewList(items ...*Node) *Node { return &Node{Kind: List, Items: items} }

// NewStrings builds a list of strings that is written in brackets.
func NewStrings(texts ...string) *Node {
	list := &Node{Kind: List, Inline: true}
	for _, text := range texts {
		list.Items = append(list.Items, NewString(text))
	}
	return list
}

// At returns a built node the position of the one it was made from.
func (n *Node) At(source *Node) *Node {
	n.Start = source.Start
	return n
}

// With sets a key of a map, and returns the map.
func (n *Node) With(key string, value *Node) *Node {
	if i := n.index(key); i >= 0 {
		n.Fields[i].Value = value
	} else {
		n.Fields = append(n.Fields, Field{Key: NewString(key).At(value), Value: value})
	}
	return n
}

// WithText sets a key to a string, unless the string is empty.
func (n *Node) WithText(key, text string) *Node {
	if text == "" {
		return n
	}
	return n.With(key, NewString(text).At(n))
}

// Get follows map keys and list indexes. It returns nil where there is nothing.
func (n *Node) Get(path ...string) *Node {
	for _, step := range path {
		i := n.index(step)
		switch {
		case i < 0:
			return nil
		case n.Kind == Map:
			n = n.Fields[i].Value
		default:
			n = n.Items[i]
		}
	}
	return n
}

// IsScalar reports whether n is a string, a number or a boolean.
func (n *Node) IsScalar() bool {
	return n != nil && (n.Kind == String || n.Kind == Number || n.Kind == Bool)
}

// Elements reads a value that may be a list, one item alone, or left out.
func (n *Node) Elements() []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	default:
		return []*Node{n}
	}
}

// Describe names the value for a message.
func (n *Node) Describe() string {
	switch n.Kind {
	case Null:
		return "nothing"
	case Map:
		return "a map"
	case List:
		return "a list"
	default:
		return Excerpt(n.Text)
	}
}

// Excerpt quotes text for a message, cut short if it is long.
func Excerpt(text string) string {
	const longest = 80
	if len(text) > longest {
		return strconv.Quote(string([]rune(text[:longest]))) + "…"
	}
	return strconv.Quote(text)
}

func (n *Node) size() int { return len(n.Fields) + len(n.Items) }

func (n *Node) index(step string) int {
	if n == nil {
		return -1
	}
	if n.Kind == List {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(n.Items) {
			return i
		}
	}
	return slices.IndexFunc(n.Fields, func(f Field) bool { return f.Key.Text == step })
}

// Equal reports whether two nodes hold the same value, key order aside.
func (n *Node) Equal(other *Node) bool {
	if n == nil || other == nil {
		return n == other
	}
	if n.Kind != other.Kind || n.Text != other.Text || n.size() != other.size() {
		return false
	}
	for i, field := range n.Fields {
		twin := other.Fields[i].Value
		if other.Fields[i].Key.Text != field.Key.Text {
			twin = other.Get(field.Key.Text)
		}
		if !field.Value.Equal(twin) {
			return false
		}
	}
	return slices.EqualFunc(n.Items, other.Items, (*Node).Equal)
}

func (n *Node) shallowCopy() *Node {
	twin := *n
	twin.Fields = slices.Clone(n.Fields)
	twin.Items = slices.Clone(n.Items)
	return &twin
}
