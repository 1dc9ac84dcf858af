package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
)

func TestBulkEditsReachEveryToolAndKeepComments(t *testing.T) {
	for _, size := range []int{3, 2000} {
		text := "categories: {read: {action: require_approval}}\ntools:\n  other: {action: deny} # stays\n"
		names := make([]string, size)
		for i := range names {
			names[i] = fmt.Sprint("get_", i)
			text += fmt.Sprintf("  %s: {action: allow%s}\n", names[i], strings.Repeat(", rate_limit: 5/minute", i%2))
		}
		hidden, err := policy.HideTools(text, names)
		if err != nil {
			t.Fatal(err)
		}
		inherited, err := policy.InheritActions(hidden, names)
		if err != nil || !strings.Contains(inherited, "# stays") {
			t.Fatalf("%d tools: %v in %.200s", size, err, inherited)
		}
		before, _ := policy.Compile(hidden)
		after, _ := policy.Compile(inherited)
		for i, name := range names {
			tool := policy.ToolNamed(name, risk.Read)
			standing := policy.Rules{Policy: after}.Standing(tool)
			if !(policy.Rules{Policy: before}).Hides(tool) || standing.Verdict != policy.RequireApproval || len(standing.Limits) != i%2 {
				t.Fatalf("%s stands as %+v", name, standing)
			}
		}
		if after.ToolRule("other").Action != "deny" {
			t.Error("a tool that was not named lost its action")
		}
	}
}
