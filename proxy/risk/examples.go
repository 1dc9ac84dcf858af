package risk

import (
	"regexp"
	"slices"
)

var fencedExample = regexp.MustCompile("(?s)```.*?```|<examples?>.*?</examples?>")

// withoutExamples drops the sections that show how a tool might be used, whose verbs are the user's and not the tool's.
func withoutExamples(sentences []phrase) []phrase {
	var kept []phrase
	inExamples := false
	for _, s := range sentences {
		if startsExamples(s) {
			inExamples = true
		} else if isSectionHeading(s) || says(s.words[:1], "note", "warning", "important", "caution", "action", "operation") {
			inExamples = false
		}
		if !inExamples && s.pair("for", "example", "instance") != 0 {
			kept = append(kept, s)
		}
	}
	return kept
}

func startsExamples(s phrase) bool {
	const longestHeading = 3
	heading := s.words
	if end := slices.IndexFunc(s.words[1:], func(w word) bool { return w.gap == ':' }); end >= 0 {
		heading = s.words[:end+1]
	}
	return len(heading) <= longestHeading &&
		(says(heading, "example", "e.g", "eg") || s.pair("use", "cases") >= 0 && says(heading, "cases"))
}
