package policy

import (
	"slices"
	"strings"

	"toolgate/proxy/policy/document"
	"toolgate/proxy/policy/textdiff"
)

const (
	// maxComparisons bounds the work of merging by keys, which looks each key or item up among the others.
	// Beyond it, lines that both sides changed stay a conflict.
	maxComparisons     = 20_000_000
	bytesPerComparison = 10
)

// Merge applies both sides' changes to the base. Changes to different keys never conflict, even
// on one line. Where both changed the same value, it marks the lines as textdiff.Merge does.
func Merge(base string, mine, theirs textdiff.Side) (text string, conflicts int) {
	text, conflicts = textdiff.Merge(base, mine, theirs)
	if conflicts == 0 && compiles(text) {
		return text, 0
	}
	for _, sides := range [][2]string{{theirs.Text, mine.Text}, {mine.Text, theirs.Text}} {
		if merged, ok := mergeKeys(base, sides[0], sides[1]); ok && keepsComments(base, sides[1], merged) {
			return merged, 0
		}
	}
	if conflicts == 0 && compiles(mine.Text) && compiles(theirs.Text) {
		return text, 1 // both added one key with different values, and the text has it twice
	}
	return text, conflicts
}

func compiles(text string) bool {
	_, err := Compile(text)
	return err == nil
}

// mergeKeys repeats in one text the changes that lead from the base to another.
func mergeKeys(base, onto, changed string) (string, bool) {
	start, err := document.Parse(base)
	if err != nil {
		return "", false
	}
	end, err := document.Parse(changed)
	if err != nil {
		return "", false
	}
	merger := keyMerger{room: bulkParseBytes * 8 / (len(onto) + 1)}
	merged, err := edit(onto, func(e *document.Editor) error {
		merger.Editor = e
		merger.merge(nil, start.Root, end.Root)
		return nil
	})
	return merged, err == nil && !merger.failed
}

type keyMerger struct {
	*document.Editor
	// room is how many more changes may be made, since each parses the text again.
	room     int
	compared int
	failed   bool
}

func (m *keyMerger) spend() bool {
	m.room--
	m.failed = m.failed || m.room < 0
	return !m.failed
}

// mayCompare reports whether each of some keys or items may be looked up among the others.
func (m *keyMerger) mayCompare(count int) bool {
	m.compared += count * count
	m.failed = m.failed || m.compared > maxComparisons
	return !m.failed
}

func (m *keyMerger) merge(path []string, base, wanted *document.Node) {
	current := m.Get(path...)
	switch {
	case m.failed || base.Equal(wanted) || current.Equal(wanted):
	case isSet(path) && !current.Equal(base):
		m.mergeItems(path, base.Elements(), wanted.Elements())
	case isMap(wanted) && isMap(current) && (isMap(base) || base == nil || base.Kind == document.Null) && !isLimit(path):
		m.mergeFields(path, base, wanted)
	case !current.Equal(base) || !m.spend():
		m.failed = true
	case wanted == nil:
		m.Delete(path...)
	default:
		m.Set(wanted, path...)
	}
}

func (m *keyMerger) mergeFields(path []string, base, wanted *document.Node) {
	if !m.mayCompare(len(wanted.Fields)) || base != nil && !m.mayCompare(len(base.Fields)) {
		return
	}
	for _, field := range wanted.Fields {
		m.merge(below(path, field.Key.Text), base.Get(field.Key.Text), field.Value)
	}
	if base == nil {
		return
	}
	for _, field := range base.Fields {
		if wanted.Get(field.Key.Text) == nil {
			m.merge(below(path, field.Key.Text), field.Value, nil)
		}
	}
}

func (m *keyMerger) mergeItems(path []string, base, wanted []*document.Node) {
	if !m.mayCompare(len(base) + len(wanted)) {
		return
	}
	for _, item := range base {
		if slices.ContainsFunc(wanted, item.Equal) {
			continue
		}
		at := slices.IndexFunc(m.Get(path...).Elements(), item.Equal)
		if at < 0 && !item.IsScalar() {
			m.failed = true // both changed it, perhaps in different ways
		} else if at >= 0 && m.spend() {
			m.DeleteElement(at, path...)
		}
	}
	for _, item := range wanted {
		if !slices.ContainsFunc(base, item.Equal) && !slices.ContainsFunc(m.Get(path...).Elements(), item.Equal) && m.spend() {
			m.Append(item, path...)
		}
	}
}

func isMap(n *document.Node) bool { return n != nil && n.Kind == document.Map }

// isSet reports whether a path holds a list whose items stand each for itself.
func isSet(path []string) bool {
	return len(path) == 1 && (path[0] == "hide" || path[0] == "tests") || keyOfEntry(path) == "when"
}

// isLimit reports whether a path holds a limit, whose keys make sense only together.
func isLimit(path []string) bool {
	key := keyOfEntry(path)
	return key == "rate_limit" || key == "budget"
}

func keyOfEntry(path []string) string {
	depth := 2
	if len(path) > 0 && (path[0] == "tools" || path[0] == "categories") {
		depth = 3
	}
	if len(path) != depth {
		return ""
	}
	return path[depth-1]
}

// keepsComments reports whether the comments that one side wrote are all in the merged text.
func keepsComments(base, changed, merged string) bool {
	known := map[string]bool{}
	for _, comment := range slices.Concat(commentsOf(base), commentsOf(merged)) {
		known[comment] = true
	}
	searches := maxComparisons / (len(base) + len(merged) + 1) * bytesPerComparison
	for _, comment := range commentsOf(changed) {
		if known[comment] {
			continue
		}
		searches--
		if searches < 0 || !strings.Contains(base, comment) && !strings.Contains(merged, comment) {
			return false
		}
	}
	return true
}

func commentsOf(text string) (comments []string) {
	for line := range strings.Lines(text) {
		for _, marker := range []string{"#", "//", "/*"} {
			if at := strings.Index(line, marker); at >= 0 {
				comments = append(comments, strings.TrimSpace(line[at:]))
			}
		}
	}
	return comments
}
