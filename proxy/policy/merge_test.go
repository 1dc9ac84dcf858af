package policy

import (
	"strings"
	"testing"

	"toolgate/proxy/policy/textdiff"
)

func TestMergeConflictsOnlyOverOneValue(t *testing.T) {
	const base = "default: deny # kept\ntools: {}\n"
	tools := func(entries string) string { return strings.Replace(base, "{}", entries, 1) }
	for _, c := range []struct {
		mine, theirs string
		conflicts    int
		has          []string
	}{
		{tools("\n  a: {action: deny} # mine"), tools("\n  b: {action: allow}"), 0, []string{"deny} # mine", "b: {action: allow}"}},
		{base + "hide: [a]\n", base + "hide: [b]\n", 0, []string{"hide: [b, a]"}},
		{base + "guards:\n  data_flow: 1h\n", base + "guards:\n  secrets_in_results: mask\n", 0, []string{"1h", "mask"}},
		{tools("{a: {action: deny}}"), tools("{a: {action: deny, reason: Why}}"), 0, []string{"Why"}},
		{tools("{a: {action: deny}}"), tools("{a: {action: allow}}"), 1, []string{"{action: deny}", "{action: allow}"}},
		{base + "mode: observe\n", base + "mode: enforce\n", 1, []string{"observe", "enforce"}},
		{tools("\n  a: {} # mine"), tools("\n  b: {} # theirs"), 1, []string{"# mine", "# theirs"}},
	} {
		text, conflicts := Merge(base, textdiff.Side{Text: c.mine}, textdiff.Side{Text: c.theirs})
		if _, err := Compile(text); conflicts != c.conflicts || conflicts == 0 && err != nil {
			t.Errorf("got %d conflicts and %v in\n%s", conflicts, err, text)
		}
		for _, part := range append(c.has, "# kept") {
			if !strings.Contains(text, part) {
				t.Errorf("%q is lost in\n%s", part, text)
			}
		}
	}
}
