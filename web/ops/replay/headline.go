package replay

import (
	"cmp"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Headline describes a group, as in "14 calls that ran would now be denied".
func (g Group) Headline() string {
	rest := map[Effect]string{
		Denied:     "that ran would now be denied",
		Held:       "that ran without approval would now need it",
		Unknown:    "cannot be evaluated from what was recorded",
		Allowed:    "that Toolgate denied would now run",
		Unasked:    "that needed approval would now run without it",
		Approvable: "that Toolgate denied could now be approved",
		Refused:    "that asked for approval and never ran would now be denied outright",
		Flagged:    "would run only because of observe mode",
	}[g.Effect]
	// Where an earlier version decided otherwise, what happened then is not what the draft changes.
	if g.RecordedOtherwise > 0 {
		rest = cmp.Or(map[Effect]string{
			Denied:     "that the current version lets through would now be denied",
			Held:       "that the current version allows would now need approval",
			Allowed:    "that the current version denies would now run",
			Unasked:    "that the current version holds for approval would now run without it",
			Approvable: "that the current version denies could now be approved",
			Refused:    "that the current version holds for approval would now be denied outright",
		}[g.Effect], rest)
	}
	if g.Count == 1 {
		return "1 call " + rest
	}
	return message.NewPrinter(language.English).Sprintf("%d calls %s", g.Count, rest)
}
