package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxRemarks bounds the work and the reply for a text that is wrong throughout.
const maxRemarks = 200

// Remark is something to tell the author about a place in the text.
type Remark struct {
	Offset  int
	Message string
}

// Report gathers what a reader of a tree finds, and checks the shapes of values
// on its way. A check that fails adds a problem and returns a zero value.
type Report struct{ Problems, Notices []Remark }

// Problem records a fault that makes the document unusable.
func (r *Report) Problem(at *Node, format string, args ...any) {
	r.Problems = remark(r.Problems, at, format, args)
}

// Notice records something that the author may not have meant.
func (r *Report) Notice(at *Node, format string, args ...any) {
	r.Notices = remark(r.Notices, at, format, args)
}

// HasRoomForNotices reports whether another notice would be kept.
func (r *Report) HasRoomForNotices() bool { return len(r.Notices) < maxRemarks }

func remark(remarks []Remark, at *Node, format string, args []any) []Remark {
	if len(remarks) >= maxRemarks {
		return remarks
	}
	next := Remark{at.Start, fmt.Sprintf(format, args...)}
	if slices.Contains(remarks, next) {
		return remarks
	}
	return append(remarks, next)
}

// Fields returns the fields of a map, which may be left out or empty.
func (r *Report) Fields(n *Node, what string) []Field {
	if n == nil || n.Kind == Null {
		return nil
	}
	if n.Kind != Map {
		r.Problem(n, "%s must be a map of keys and values, not %s", what, n.Describe())
	}
	return n.Fields
}

// Keys checks that n is a map with no keys but the valid ones.
func (r *Report) Keys(n *Node, what string, valid ...string) bool {
	ok := n.Kind == Map || n.Kind == Null
	for _, field := range r.Fields(n, what) {
		if !slices.Contains(valid, field.Key.Text) {
			nearest, _ := Nearest(field.Key.Text, valid)
			r.Problem(field.Key, "unknown key %s in %s; did you mean %q? It takes %s",
				Excerpt(field.Key.Text), what, nearest, strings.Join(valid, ", "))
			ok = false
		}
	}
	return ok
}

// Require checks that a map has each of the keys.
func (r *Report) Require(n *Node, what string, keys ...string) bool {
	for _, key := range keys {
		if n.Get(key) == nil {
			r.Problem(n, "%s needs %q", what, key)
			return false
		}
	}
	return true
}

// Text returns a scalar's text, or "" for one that is left out.
func (r *Report) Text(n *Node, what string) string {
	if n == nil {
		return ""
	}
	if n.Kind == Map || n.Kind == List {
		r.Problem(n, "%s must be text, not %s; put it in quotes if it contains a colon or a bracket", what, n.Describe())
	}
	return n.Text
}

// Word returns the one of the choices that n spells, whatever its case and
// whether it parts words by _, - or a space; or "" if n is left out.
func (r *Report) Word(n *Node, what string, choices ...string) string {
	if n == nil {
		return ""
	}
	word := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToLower(n.Text), "-", " ")), "_")
	if slices.Contains(choices, word) {
		return word
	}
	hint := ""
	if nearest, near := Nearest(word, choices); near {
		hint = fmt.Sprintf("; did you mean %q?", nearest)
	}
	r.Problem(n, "%s must be one of %s, not %s%s", what, strings.Join(choices, ", "), n.Describe(), hint)
	return ""
}

// Nearest returns the candidate most like the word, and whether it is near
// enough to be a typo.
func Nearest(word string, candidates []string) (string, bool) {
	const longest = 128
	word = strings.ToLower(word[:min(len(word), longest)])
	best := ""
	least := -1
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate[:min(len(candidate), longest)]))
		if least < 0 || distance < least {
			best = candidate
			least = distance
		}
	}
	return best, least >= 0 && word != "" && least <= max(2, len(word)/4)
}
