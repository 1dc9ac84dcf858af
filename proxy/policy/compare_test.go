package policy

import (
	"strings"
	"testing"
)

func TestEveryKeyThatLoosensIsReported(t *testing.T) {
	const (
		deny = "{if: args.n > 5, action: deny}"
		rate = "rate_limit: {max: 5, window: hour, per: team}"
	)
	budget := func(more string) string {
		return "tools: {a: {budget: {sum: args.n, max: 5, window: day" + more + "}}}"
	}
	for _, c := range []struct{ strict, loose, says string }{
		{"default: deny", "default: require_approval", "The default changes"},
		{"mode: enforce", "mode: observe", "Observe mode starts"},
		{"unreviewed: hold", "unreviewed: allow", "no longer wait for review"},
		{"hide: [a]", "hide: []", `"a" changes from hidden`},
		{"hide: [a]\ntools: {a: {action: deny}}", "tools: {a: {action: deny}}", "from hidden to deny"},
		{`hide: ["a*"]`, "hide: []", `"a*" no longer hides`},
		{"hide_except: [a]", "hide_except: [a, b]", `also shows "b"`},
		{"hide_except: [a]", "tools: {}", "hide_except is removed"},
		{"guards: {secrets_in_arguments: deny}", "guards: {secrets_in_arguments: require_approval}", "weakened from deny"},
		{"guards: {secrets_in_arguments: require_approval}", "guards: {}", "switched off"},
		{"guards: {secrets_in_results: mask}", "guards: {secrets_in_results: off}", "switched off"},
		{"guards: {data_flow: day}", "guards: {data_flow: hour}", "weakened from day to hour"},
		{"categories: {financial: {action: deny}}", "categories: {}", "category financial changes from deny to allow"},
		{"categories: {write: {" + rate + "}}", "categories: {write: {rate_limit: 5/hour}}", "5 calls an hour for the whole team"},
		{`tools: {"a*": {action: deny}}`, "tools: {}", `deny is removed from the pattern "a*"`},
		{"default: deny", "default: deny\ntools: {'a*': {action: allow}}", `"a*" now get allow`},
		{"default: deny", "default: deny\ntools: {a: {}}", `"a" changes from deny to allow`},
		{"tools: {a: {action: require_approval, approvers: x}}", "tools: {a: {action: require_approval}}", "approval by x"},
		{"all_tools: {when: [" + deny + "]}", "all_tools: {when: [{if: args.n > 6, action: deny}]}", "deny if args.n > 5"},
		{"prompts: {when: [" + deny + "]}", "prompts: {when: [{if: args.n > 5, action: require_approval}]}", "For prompts"},
		{"resources: {" + rate + "}", "resources: {}", "For resources"},
		{"resources: {action: deny}", "resources: {action: require_approval}", "resources changes from deny"},
		{budget(""), budget(", if_missing: 0"), "5 of args.n"},
		{budget(""), budget(", per: agent"), "5 of args.n"},
		{"tests: [{tool: a, expect: allow}]", "tests: []", "fewer tests"},
	} {
		strict := mustCompile(t, c.strict)
		loose := mustCompile(t, c.loose)
		if got := strings.Join(Comparison{Before: strict, After: loose}.Loosenings(), "\n"); !strings.Contains(got, c.says) {
			t.Errorf("from %q to %q: got %q, want %q", c.strict, c.loose, got, c.says)
		}
		if got := (Comparison{Before: loose, After: strict}).Loosenings(); len(got) > 0 {
			t.Errorf("from %q to %q is stricter, but got %q", c.loose, c.strict, got)
		}
	}
}
