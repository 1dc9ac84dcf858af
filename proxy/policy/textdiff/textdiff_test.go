package textdiff

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMerge(t *testing.T) {
	lines := func(words string) string { return join(strings.Fields(words)) }
	for _, c := range []struct {
		name, mine, theirs, want string
		conflicts                int
	}{
		{"far apart", "A b c d", "a b c D", lines("A b c D"), 0},
		{"next to each other", "a B c d", "a b C d", lines("a B C d"), 0},
		{"the same change", "a B c d", "a B c d", lines("a B c d"), 0},
		{"both add at one place", "a b x c d", "a b y c d", lines("a b y x c d"), 0},
		{"one line, two ways", "a x c d", "a y c D", "a\n<<<<<<< me\nx\n=======\ny\n>>>>>>> them\nc\nD\n", 1},
		{"changed and removed", "a x c d", "a c d", "a\n<<<<<<< me\nx\n=======\n>>>>>>> them\nc\nd\n", 1},
	} {
		got, conflicts := Merge(lines("a b c d"), Side{"me", lines(c.mine)}, Side{"them", lines(c.theirs)})
		if got != c.want || conflicts != c.conflicts || len(ConflictLines(got)) != c.conflicts {
			t.Errorf("%s: got %q with %d conflicts, want %q", c.name, got, conflicts, c.want)
		}
	}
}

func someText(t *rapid.T, label string, words ...string) string {
	return join(rapid.SliceOfN(rapid.SampledFrom(append(words, "a", "b", "c", "d", "")), 0, 30).Draw(t, label))
}

func TestMergeLosesNoNewLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := someText(t, "base")
		mine := someText(t, "mine", "M")
		theirs := someText(t, "theirs", "T")
		merged, _ := Merge(base, Side{"me", mine}, Side{"them", theirs})
		if strings.Count(merged, "M") != strings.Count(mine, "M") || strings.Count(merged, "T") != strings.Count(theirs, "T") {
			t.Fatalf("lines were lost: %q", merged)
		}
		if alone, conflicts := Merge(base, Side{"me", mine}, Side{"them", base}); alone != mine || conflicts != 0 {
			t.Fatalf("one side's change gave %q", alone)
		}
	})
}

func TestCompareNumbersEveryLineRightly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before := someText(t, "before")
		after := someText(t, "after")
		diff := Compare(before, after)
		for _, line := range slices.Concat(diff.Hunks...) {
			if line.Old > 0 && split(before)[line.Old-1] != line.Text || line.New > 0 && split(after)[line.New-1] != line.Text {
				t.Fatalf("%+v is misplaced", line)
			}
		}
		if len(split(before))+diff.Added-diff.Removed != len(split(after)) || (len(diff.Hunks) == 0) != (before == after) {
			t.Fatalf("the diff does not add up: %+v", diff)
		}
	})
}
