package replay

import (
	"fmt"
	"testing"

	"toolgate/proxy/policy"
)

func TestFewerRecordsAreReplayedOnlyWhereEachCallMeetsManyRules(t *testing.T) {
	shared := "version: \"1\"\ndefault: allow\nall_tools:\n  rate_limit:\n"
	own := "version: \"1\"\ndefault: allow\ntools:\n"
	for i := range 1000 {
		shared += fmt.Sprintf("    - {max: 5, window: %dm}\n", i+1)
		own += fmt.Sprintf("  get_%d: {rate_limit: 5/minute}\n", i)
	}
	for text, want := range map[string]int{shared: 5000, own: MaxRecords} {
		draft, err := policy.Compile(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := new(team).affordableRecords(draft); got != want {
			t.Errorf("%d records for %.60q, not %d", got, text, want)
		}
	}
}
