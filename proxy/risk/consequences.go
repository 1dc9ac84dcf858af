package risk

import "regexp"

var (
	// The caller's own account is charged, or stored money is spent.
	charges = regexp.MustCompile(
		`(?i)\b(?:card|account|you|balance|wallet|customer)\b[\w ]{0,16} (?:will be|is|are|gets?) (?:charged|billed|debited)\b|` +
			`\b(?:will|attempts? to) (?:charge|bill|debit) (?:the|a|your)\b|` +
			`\b(?:using|with|to) (?:the|a|your) (?:saved|stored|default) (?:payment|card|credit card)|` +
			`^(?:charges|bills) (?:[$€£]|your?\b|the (?:card|account|customer))|` +
			`\b(?:to|for) a paid (?:plan|tier|subscription)\b`,
	)
	noUndo = regexp.MustCompile(`(?i)\birreversibl[ey]\b|\b(?:cannot|can't|can not) be (?:undone|reversed|recovered|restored)\b|` +
		`\bdata\b[\w ]{0,20} (?:is|are) (?:lost|erased|wiped)\b|^permanently\b|` +
		`^(?:re)?formats? (?:an? |the )?(?:disk|drive|partition|volume)\b|` +
		`\bto (?:its |their |the )?factory (?:settings|defaults?|state)\b|\b(?:is|are|will be) permanently (?:removed|deleted|erased)\b`)
	unlessOrNot = regexp.MustCompile(`(?i)\b(?:not|no|never|nothing|without|unlike|instead|usage|per (?:call|request|token|use))\b`)
)

// fromConsequences takes a definition at its word where it warns of what a call
// brings about, whatever its verb: "the card will be charged", "this cannot be undone".
func (r *analysis) fromConsequences(soFar finding) finding {
	var result finding
	for i, s := range r.prose {
		if soFar.category() == Read && i > 0 && s.pair("this", "will") != 0 {
			continue
		}
		// A tool that reads may mention another's dangers, but does not open with a warning.
		text := s.text()
		warning := noUndo.FindStringIndex(text)
		if warning != nil && !unlessOrNot.MatchString(text[:warning[0]]) && (soFar.category() != Read || i == 0 && warning[0] == 0) &&
			soFar.sense != creating && soFar.sense != sending && soFar.effect != runsCode && soFar.effect != runsQuery {
			result = worst(result, finding{effect: deletesData, evidence: excerpt(text[warning[0]:])})
		}
		if charge := charges.FindStringIndex(text); charge != nil && (soFar.category() != Read || i > 0) && !unlessOrNot.MatchString(text) {
			result = worst(result, finding{effect: movesMoney, evidence: excerpt(text[charge[0]:])})
		}
	}
	return result
}
