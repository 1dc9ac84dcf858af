package policy

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"toolgate/proxy/risk"
)

func callOf(name string, category risk.Category, args string) Call {
	return Call{Tool: ToolNamed(name, category), Args: []byte(args)}
}

func rulesOf(t failer, text, baseline string) Rules {
	rules := Rules{Policy: mustCompile(t, text)}
	if baseline != "" {
		rules.Baseline = mustCompile(t, baseline)
	}
	return rules
}

func summary(d Decision) string {
	text := fmt.Sprintf("%s %s:%d", d.Verdict, d.Rule, d.Line)
	if d.Baseline {
		text += " baseline"
	}
	if len(d.Approvers) > 0 {
		text += fmt.Sprint(" by ", d.Approvers)
	}
	if d.Observed != nil {
		text += fmt.Sprintf(" would %s %s", d.Observed.Verdict, d.Observed.Rule)
	}
	for _, charge := range d.Charges {
		text += map[bool]string{false: " +", true: " ~"}[charge.ObserveOnly] + charge.Amount.String()
	}
	if d.Unknown {
		text += " unknown"
	}
	return text
}

func TestDecide(t *testing.T) {
	plain := callOf("a", risk.Write, `{"n":2.5,"s":"x[masked]"}`)
	unreviewed := Call{Tool: Tool{Name: "a", Unreviewed: true}}
	cut := plain
	masked := plain
	method := Call{Kind: KindMethod, Name: "x/y"}
	cut.ArgsUnknown = true
	masked.MaskedValue = "[masked]"
	const (
		open    = "default: allow"
		observe = "mode: observe\n"
		limited = "all_tools: {rate_limit: 1/day, budget: {sum: args.n, max: 9, window: day}}"
	)
	asks := func(group string) string { return "tools: {a: {action: require_approval, approvers: " + group + "}}" }
	denies := func(test string) string { return "all_tools: {when: [{if: '" + test + "', action: deny}]}" }
	for _, c := range []struct {
		policy, baseline string
		call             Call
		want             string
	}{
		{open, "", unreviewed, "deny /unreviewed:0"},
		{"unreviewed: allow", open, unreviewed, "allow /default:0"},
		{"unreviewed: allow", "unreviewed: hold", unreviewed, "deny /unreviewed:1 baseline"},
		{open, "\nhide: [a]", plain, "deny /hide/0:2 baseline"},
		{"default: deny", "tools: {a: {action: allow}}", plain, "deny /default:1"},
		{open, asks("ops"), plain, "require_approval /tools/a:1 baseline by [ops]"},
		{asks("finance"), asks("ops"), plain, "require_approval /tools/a:1 by [finance ops]"},
		{"tools: {'a*': {action: require_approval, approvers: x}, '*a': {action: require_approval, approvers: y}}", "", plain,
			"require_approval /tools/a*:1 by [x y]"},
		{asks("x") + "\nall_tools: {when: {if: 'true', action: require_approval, approvers: y}}", "", plain,
			"require_approval /tools/a:1 by [x y]"},
		{limited, "all_tools: {rate_limit: 5/day}", plain, "allow /default:0 +1 +2.5 +1"},
		{limited, "default: deny", plain, "deny /default:1 baseline"},
		{observe + "default: deny", "", plain, "allow /mode:1 would deny /default"},
		{observe + asks("x"), "", plain, "allow /mode:1 would require_approval /tools/a"},
		{observe + "hide: [a]", "", plain, "deny /hide/0:2"},
		{observe, "", unreviewed, "deny /unreviewed:0"},
		{observe + "default: deny", asks("ops"), plain, "require_approval /tools/a:1 baseline by [ops] would deny /default"},
		{observe + limited, "all_tools: {rate_limit: 5/day}", plain, "allow /default:0 ~1 ~2.5 +1"},
		{open, observe + "default: deny", plain, "allow /default:1 would deny /default"},
		{open, "", callOf(strings.Repeat("a", maxToolName+1), risk.Read, ""), "deny :0"},
		{open, "", method, "allow /default:1"},
		{"default: require_approval", "", method, "deny /default:1"},
		{open, "default: deny", method, "deny /default:1 baseline"},
		{open, "", cut, "allow /default:1"},
		{limited, "", cut, "deny /all_tools/budget:1 unknown"},
		{denies("has(args.n)"), "", cut, "deny /all_tools/when/0:1 unknown"},
		{denies("has(args.n)"), "default: deny", cut, "deny /default:1 baseline"},
		{denies(`tool.name == "b" && args.n > 1`), "", cut, "allow /default:0"},
		{denies(`args.s == "y"`), "", masked, "deny /all_tools/when/0:1 unknown"},
		{denies(`args.s == "y" || args.n > 1`), "", masked, "deny /all_tools/when/0:1"},
		{denies("args.n > 3"), "", masked, "allow /default:0"},
	} {
		if got := summary(rulesOf(t, c.policy, c.baseline).Decide(c.call)); got != c.want {
			t.Errorf("%q under %q: got %q, want %q", c.policy, c.baseline, got, c.want)
		}
	}
	if d := (Rules{}).Decide(plain); d.Verdict != Deny || !strings.Contains(d.Reason, "policy is missing") {
		t.Errorf("with no policy: %+v", d)
	}
}

func TestReasonsTellTheModelWhy(t *testing.T) {
	rules := rulesOf(t, "tools: {a: {when: [{if: args.n > 5, action: deny}]}, b: {action: deny, reason: Ask us.}}", "")
	const unchecked = "A policy condition could not be checked, so the call is denied: "
	for want, call := range map[string]Call{
		`The policy does not allow these arguments for "a" when args.n > 5.`: callOf("a", risk.Read, `{"n":6}`),
		`The policy does not allow calling "b". Ask us.`:                     callOf("b", risk.Read, ""),
		unchecked + `the argument "n" is missing.`:                           callOf("a", risk.Read, ""),
		unchecked + `cannot compare text with a number.`:                     callOf("a", risk.Read, `{"n":"1"}`),
	} {
		if got := rules.Decide(call).Reason; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRecommendedByCategory(t *testing.T) {
	rules := Rules{Policy: mustLoad(t, Recommended(), Options{}).Policy}
	const limited = "allow [30 calls a minute for each member]"
	for category, want := range map[risk.Category]string{
		risk.Read: "allow []", risk.Other: limited, risk.Write: limited, "unheard of": "deny []",
		risk.Execute: "require_approval []", risk.Destructive: "require_approval []", risk.Financial: "require_approval []",
	} {
		if s := rules.Standing(ToolNamed("a", category)); fmt.Sprint(s.Verdict, s.Limits) != want {
			t.Errorf("%s: got %v %v, want %s", category, s.Verdict, s.Limits, want)
		}
	}
}

func TestStandingNamesItsSource(t *testing.T) {
	rules := rulesOf(t, "hide: [h]\ncategories: {read: {action: allow}}\ntools: {a: {action: allow}, 'p*': {action: deny}}",
		"tools: {b: {action: deny}}\nall_tools: {when: [{if: has(args.x), action: deny}]}")
	for want, tool := range map[string]Tool{
		"this tool": {Name: "a"}, "pattern p*": {Name: "pq"}, "category read": {Name: "r", Category: risk.Read},
		"default": {Name: "z"}, "baseline": {Name: "b"}, "hide": {Name: "h"}, "unreviewed": {Name: "a", Unreviewed: true},
	} {
		s := rules.Standing(tool)
		d := rules.Decide(Call{Tool: tool})
		if s.Source != want || s.Verdict != d.Verdict || s.Rule != d.Rule || (s.Hidden || s.Held) != rules.Hides(tool) ||
			!s.Conditions[0].Baseline {
			t.Errorf("%s: got %+v beside %s", want, s, summary(d))
		}
	}
}

func TestNameKey(t *testing.T) {
	for _, twin := range []string{"Kill_Café", " kill_café\u00a0", "kill_cafe\u0301", "ｋill_café", "\u212aıll_café", "kill\u200b_café"} {
		if NameKey(twin) != NameKey("kill_café") {
			t.Errorf("%q has the key %q", twin, NameKey(twin))
		}
	}
	if NameKey("ＫILL") != NameKey("kill") || NameKey("kill_cafe") == NameKey("kill_café") {
		t.Error("keys must join forms of one letter, and no more")
	}
}

func TestAWhenOrABaselineNeverLoosens(t *testing.T) {
	action := rapid.SampledFrom([]string{"", "action: allow, ", "action: deny, ", "action: require_approval, "})
	rule := rapid.Custom(func(t *rapid.T) string {
		test := rapid.SampledFrom([]string{"true", "false", "args.n > 1", "has(args.n)", `args.n == "1"`}).Draw(t, "if")
		return fmt.Sprintf("{if: '%s', action: %s}, ", test, rapid.SampledFrom([]string{"deny", "require_approval"}).Draw(t, "then"))
	})
	draw := func(t *rapid.T) string {
		return fmt.Sprintf(
			"default: %s\ncategories: {read: {%swhen: [@]}}\ntools: {ab: {%swhen: [@]}, 'a*': {%swhen: [@]}}\nall_tools: {when: [@]}",
			Verdict(rapid.IntRange(0, 2).Draw(t, "default")),
			action.Draw(t, "read"),
			action.Draw(t, "ab"),
			action.Draw(t, "a*"),
		)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := draw(t)
		call := callOf(
			rapid.SampledFrom([]string{"ab", "ac", "z"}).Draw(t, "tool"),
			rapid.SampledFrom(risk.Categories()[:2]).Draw(t, "category"),
			rapid.SampledFrom([]string{"", `{"n":0}`, `{"n":2}`, `{"N":2}`}).Draw(t, "args"),
		)
		verdict := func(baseline string) Verdict {
			return rulesOf(t, strings.ReplaceAll(text, "@", ""), strings.ReplaceAll(baseline, "@", "")).Decide(call).Verdict
		}
		for range 4 {
			before := verdict("")
			parts := strings.SplitAfter(text, "@")
			parts[rapid.IntRange(1, 4).Draw(t, "entry")-1] += rule.Draw(t, "rule")
			text = strings.Join(parts, "")
			if verdict("") > before {
				t.Fatalf("a when loosened %s:\n%s", before, text)
			}
		}
		if baseline := draw(t); verdict(baseline) > verdict("") {
			t.Fatalf("this baseline loosened:\n%s", baseline)
		}
	})
}

func crowdedPolicy(t failer, rules int) Rules {
	var text strings.Builder
	text.WriteString("default: deny\ntools:\n  read: {}\n  pay: {rate_limit: 9/day, when: [{if: args.amount > 500, action: deny}]}\n")
	for i := range rules / 2 {
		fmt.Fprintf(&text, "  tool_%d: {action: allow}\n  '*_%d_*': {when: [{if: args.n > %[1]d, action: deny}]}\n", i, i)
	}
	return rulesOf(t, text.String(), "")
}

func TestDecideFromManyGoroutines(t *testing.T) {
	rules := crowdedPolicy(t, 10)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range maxPlans / 2 {
				rules.Decide(Call{Tool: Tool{Name: fmt.Sprint(i, time.Now().UnixNano())}})
				if d := rules.Decide(callOf("pay", risk.Write, fmt.Sprintf(`{"amount":%d}`, i))); (d.Verdict == Deny) != (i > 500) {
					t.Errorf("%d: %s", i, summary(d))
				}
			}
		})
	}
	group.Wait()
	if kept := len(rules.Policy.plans.plans); kept > maxPlans {
		t.Errorf("%d plans are kept", kept)
	}
}

func BenchmarkDecide(b *testing.B) {
	calls := []Call{
		callOf("read", risk.Read, `{"id":1}`), callOf("pay", risk.Write, `{"note":"hello","amount":120}`),
		callOf("pay", risk.Write, `{"note":"`+string(slices.Repeat([]byte("x"), 16<<20))+`","amount":120}`),
	}
	for _, size := range []int{2, 1000} {
		rules := crowdedPolicy(b, size)
		for i, name := range []string{"plain", "condition", "16MiB"} {
			b.Run(fmt.Sprintf("%s/rules=%d", name, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if rules.Decide(calls[i]).Verdict != Allow {
						b.Fatal("denied")
					}
				}
			})
		}
	}
}
