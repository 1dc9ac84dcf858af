package risk

import "slices"

// Version changes whenever the rules do, so that stored assessments are redone.
const Version = 3

// Confidence is how well a definition supports its category.
type Confidence string

// The confidences. A low one always comes with NeedsReview.
const (
	HighConfidence   Confidence = "high"
	MediumConfidence Confidence = "medium"
	LowConfidence    Confidence = "low"
)

// Assessment is what the classifier makes of one tool.
type Assessment struct {
	Category   Category   `json:"category"`
	Risk       Level      `json:"risk"`
	Confidence Confidence `json:"confidence"`
	// NeedsReview asks a person to look: the definition is unclear,
	// contradicts itself or looks poisoned.
	NeedsReview bool `json:"needs_review"`
	// Evidence holds the words of the definition that decided the category.
	Evidence []string `json:"evidence"`
	// Explanation says what the tool can do, and why not the next class down.
	Explanation string   `json:"explanation"`
	Signals     []Signal `json:"signals"`
	// Arguments is set for a tool whose calls differ in kind by their arguments.
	Arguments *ArgumentRoles `json:"arguments,omitempty"`
}

// SignalNames lists the names of the tool's signals, each once. It is never nil.
func (a Assessment) SignalNames() []string {
	names := make([]string, 0, len(a.Signals))
	for _, s := range a.Signals {
		if !slices.Contains(names, s.Name) {
			names = append(names, s.Name)
		}
	}
	return names
}

// Has reports whether the tool has the named signal.
func (a Assessment) Has(signal string) bool {
	return slices.ContainsFunc(a.Signals, func(s Signal) bool { return s.Name == signal })
}
