package policy

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/proxy/policy/textdiff"
)

func BenchmarkMergeAndDiff(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		for name, entry := range map[string]string{"tools": "  get_%[1]d: {action: allow} # tool %[1]d\n", "hide": "  - get_%d\n"} {
			base := fmt.Sprintf("version: \"1\"\ndefault: allow\n%s:\n%s", name, repeat(n, entry))
			mine := textdiff.Side{Text: strings.Replace(base, "get_7", "put_7", 1)}
			theirs := textdiff.Side{Text: strings.Replace(base, "get_7", "set_7", 1)}
			b.Run(fmt.Sprint("merge ", n, " ", name), func(b *testing.B) {
				for b.Loop() {
					Merge(base, mine, theirs)
				}
			})
			b.Run(fmt.Sprint("diff ", n, " ", name), func(b *testing.B) {
				for b.Loop() {
					textdiff.Compare(base, strings.ReplaceAll(base, "0", "x"))
				}
			})
		}
	}
}
