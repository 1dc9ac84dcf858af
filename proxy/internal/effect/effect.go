// Package effect describes what one call, statement or command does. It knows nothing of any language.
package effect

import (
	"slices"
	"strings"

	"toolgate/proxy/risk"
)

// Effect is the most severe thing that was found. The zero value is nothing found.
type Effect struct {
	Category risk.Category
	// Evidence says why. Only what follows its first ": " may quote the call.
	Evidence string
	// Signals are as a tool's, but hold for this call alone.
	Signals []string
}

// Raise takes a category and its evidence, if that is more severe than what was found so far.
func (e *Effect) Raise(category risk.Category, evidence string) {
	if category.Exceeds(e.Category) {
		e.Category = category
		e.Evidence = evidence
	}
}

// Signal adds a signal.
func (e *Effect) Signal(name string) {
	if !slices.Contains(e.Signals, name) {
		e.Signals = append(e.Signals, name)
	}
}

// Include takes in a part's effect, with a prefix to its evidence.
func (e *Effect) Include(part Effect, prefix string) {
	e.Raise(part.Category, prefix+part.Evidence)
	for _, name := range part.Signals {
		e.Signal(name)
	}
}

// Set is a set of words.
type Set map[string]bool

// Words makes a set of the words of a text.
func Words(text string) Set {
	set := Set{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}
