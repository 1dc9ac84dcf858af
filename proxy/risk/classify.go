package risk

import (
	"slices"
	"strings"
	"unicode"
)

var firstVerbs = map[Category]string{
	Read:        "get list search read find fetch describe show view echo count check",
	Write:       "create update add set send write edit post generate move upload",
	Execute:     "run execute start stop restart deploy trigger click",
	Destructive: "delete remove clear drop purge destroy kill cancel",
	Financial:   "pay refund buy sell charge withdraw",
}

// Classify says what a tool can do, from the first verb that it knows.
func Classify(def Definition) Assessment {
	a := Assessment{Category: Execute, Confidence: LowConfidence, NeedsReview: true, Evidence: []string{}, Signals: []Signal{},
		Explanation: "The definition does not say what the tool does."}
	words := strings.FieldsFunc(strings.ToLower(def.Name+" "+clip(def.Description, 400)), func(r rune) bool { return !unicode.IsLetter(r) })
search:
	for _, word := range words {
		for category, verbs := range firstVerbs {
			if slices.Contains(strings.Fields(verbs), word) {
				a.Category, a.Confidence, a.NeedsReview, a.Evidence = category, MediumConfidence, false, []string{word}
				a.Explanation = "The definition says “" + word + "”."
				break search
			}
		}
	}
	a.Risk = a.Category.Level()
	if a.Category != Read && slices.Contains(words, "all") {
		a.Signals = append(a.Signals, Signal{SignalBulk, "all"})
	}
	a.Signals = append(a.Signals, Poisoning(def.Description)...)
	return a
}

// Poisoning finds invisible characters in text that a model will read.
func Poisoning(text string) []Signal {
	if Reveal(text) == text {
		return nil
	}
	return []Signal{{SignalPoisoning, "Invisible characters: " + excerpt(text)}}
}
