package clientconfig

import (
	"testing"

	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
)

func verdictOf(t *testing.T, access Access, tool string, category risk.Category) policy.Verdict {
	t.Helper()
	text, err := access.Policy(nil)
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := policy.Compile(text)
	if err != nil {
		t.Fatal(err)
	}
	call := policy.Call{Kind: policy.KindTool, Tool: policy.Tool{Name: tool, Category: category}}
	return policy.Rules{Policy: compiled}.Decide(call).Verdict
}

func TestAnIgnoredToolThatIsNotKnownYetIsRefusedInAnyCase(t *testing.T) {
	access := mustParse(t, `"a":{"command":"mcp-remote","args":["https://a.example","--ignore-tool","get.d*"]}`).Entries[0].Access
	for tool, want := range map[string]policy.Verdict{"Get.Data": policy.Deny, "getxd": policy.Allow, "forget.d": policy.Allow} {
		if got := verdictOf(t, access, tool, risk.Read); got != want {
			t.Errorf("%s gave %s", tool, got)
		}
	}
}
