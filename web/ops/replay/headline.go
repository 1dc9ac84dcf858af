package replay

import (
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
	if g.Count == 1 {
		return "1 call " + rest
	}
	return message.NewPrinter(language.English).Sprintf("%d calls %s", g.Count, rest)
}
