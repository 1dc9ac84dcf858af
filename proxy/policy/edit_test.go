package policy

import (
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"toolgate/proxy/policy/document"
	"toolgate/proxy/risk"
)

func TestSetToolRuleChangesOnlyWhatItMust(t *testing.T) {
	deny := ToolRule{Action: "deny"}
	inherit := ToolRule{Action: ActionInherit}
	hide := ToolRule{Action: ActionHide}
	limited := ToolRule{Action: "allow", RateLimit: &RateLimit{5, time.Minute, PerAgent}}
	for _, c := range []struct {
		before string
		rule   ToolRule
		after  string
	}{
		{"tools: {} # none\n\nmode: enforce\n", limited, "tools: # none\n  a: {action: allow, rate_limit: {max: 5, window: minute, " +
			"per: agent}}\n\nmode: enforce\n"},
		{"tools:\n    a:\n        action: allow  # why\n", deny, "tools:\n    a:\n        action: deny  # why\n"},
		{"tools:\n  a: {action: allow, rate_limit: {max: 1, window: 60, per: agent, counter: c}}", limited, "tools:\n  a: {action: " +
			"allow, rate_limit: {max: 5, window: 60, per: agent, counter: c}}"},
		{"tools:\n  a: {action: require_approval, approvers: x}\n", deny, "tools:\n  a: {action: deny}\n"},
		{"tools:\n  a: {action: deny}\n  b: {}\n", inherit, "tools:\n  b: {}\n"},
		{"default: deny\n", hide, "default: deny\nhide: [a]\ntools: {}\n"},
		{"hide:\n- a\n- b\ntools: {}\n", inherit, "hide:\n- b\ntools: {}\n"},
		{"{\n  \"tools\": {\n    \"b\": {} // bee\n  }\n}", deny, "{\n  \"tools\": {\n    \"b\": {}, // bee\n" +
			"    \"a\": {\"action\": \"deny\"}\n  }\n}"},
		{"tools:\n  a: &x {action: allow}\n  b: *x\n", deny, "tools:\n  a: &x {action: deny}\n  b: {action: allow}\n"},
	} {
		if got, err := SetToolRule(c.before, "a", c.rule); err != nil || got != c.after {
			t.Errorf("%q:\n got %q, %v\nwant %q", c.before, got, err, c.after)
		}
	}
	for says, rule := range map[string]ToolRule{
		"an action is": {Action: "block"}, "negative": {Action: "deny", RateLimit: &RateLimit{Max: -1, Window: day}},
	} {
		if _, err := SetToolRule(Recommended(), "a", rule); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestEditsKeepCommentsAndOtherTools(t *testing.T) {
	texts := []string{Recommended()}
	layouts := corpus(t, "layouts")
	for _, file := range []string{"block.yaml", "flow.yaml", "anchors.yaml", "comments.json"} {
		texts = append(texts, layouts["testdata/layouts/"+file])
	}
	names := []string{"a", "b", "c", "*", "a?", `back\slash`, "it's \"q\"", "line\nbreak\u2028", "null", "12", "x: #y", "<<", "größe"}
	comment := regexp.MustCompile(`note \d+|# .*review|# for .*`)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom(texts).Draw(t, "text")
		for range 6 {
			name := rapid.OneOf(rapid.SampledFrom(names[:3]), rapid.SampledFrom(names)).Draw(t, "tool")
			rule := ToolRule{
				Action: rapid.SampledFrom([]string{"allow", "deny", "require_approval", ActionHide, ActionInherit}).Draw(t, "action"),
				Reason: strings.TrimSpace(rapid.OneOf(rapid.Just(""), rapid.String()).Draw(t, "reason")),
			}
			if rapid.Bool().Draw(t, "limited") {
				rule.RateLimit = &RateLimit{
					rapid.Int64Range(0, 99).Draw(t, "max"),
					time.Duration(rapid.IntRange(1, 7200).Draw(t, "window")) * time.Second,
					PerTeam,
				}
			}
			edited, err := SetToolRule(text, name, rule)
			if err != nil {
				t.Fatalf("%v\n%s", err, text)
			}
			loaded := mustLoad(t, edited, Options{})
			before := Rules{Policy: mustCompile(t, text)}
			after := Rules{Policy: loaded.Policy}
			if got := after.Policy.ToolRule(
				name,
			); loaded.Text != edited || got.Action != rule.Action ||
				rule.Action != ActionHide && !reflect.DeepEqual(got, rule) {
				t.Fatalf("read back %+v from\n%s", got, edited)
			}
			for _, other := range names {
				was := before.Standing(ToolNamed(other, risk.Write))
				is := after.Standing(ToolNamed(other, risk.Write))
				if len(was.Conditions) != len(is.Conditions) ||
					other != name && (was.Verdict != is.Verdict || was.Reason != is.Reason || len(was.Limits) != len(is.Limits)) {
					t.Fatalf("%q changed:\n%s\n%s", other, text, edited)
				}
			}
			for _, note := range comment.FindAllString(text, -1) {
				if !strings.Contains(edited, note) {
					t.Fatalf("%q was lost:\n%s\n%s", note, text, edited)
				}
			}
			if _, err := document.ParseJSON(edited); err != nil && text[0] == '/' {
				t.Fatalf("no longer JSON:\n%s", edited)
			}
			text = edited
		}
	})
}

func TestTheEditorsOtherChanges(t *testing.T) {
	tool := ToolNamed("pay", risk.Write)
	big := Call{
		Tool:   tool,
		Args:   []byte(`{"n":9007199254740993,"s":"a\n#b","e":1e2}`),
		Agent:  "ci",
		Member: Member{Groups: []string{"ops"}},
		Now:    second(0),
	}
	for _, text := range []string{"default: deny # kept\n", `{"default": "deny"}`} {
		step := func(want string) func(string, error) {
			return func(edited string, err error) {
				t.Helper()
				check(t, err)
				text = edited
				d := Rules{Policy: mustLoad(t, text, Options{}).Policy}.Decide(big)
				if got := d.Verdict.String() + " " + d.Rule; got != want {
					t.Fatalf("got %q, want %q from\n%s", got, want, text)
				}
			}
		}
		asks := Condition{If: "args.n == 9007199254740993", Verdict: RequireApproval, Approvers: []string{"ops"}}
		step("deny /default")(AddCondition(text, tool, asks))
		step("require_approval /tools/pay/when/0")(SetToolRule(text, "pay", ToolRule{Action: "allow"}))
		step("deny /default")(SetToolRule(text, "pay", ToolRule{Action: ActionInherit}))
		step("deny /default")(RemoveCondition(text, "/tools/pay/when/0"))
		step("require_approval /default")(SetDefault(text, RequireApproval))
		step("allow /categories/write")(SetCategoryRule(text, risk.Write, ToolRule{Action: "allow"}))
		step("require_approval /categories/write/when/0")(AddCategoryCondition(text, risk.Write, asks))
		step("require_approval /categories/write/when/0")(AddTest(text, big, RequireApproval))
		step("allow /mode")(SetMode(text, true))
		untested, err := RemoveCondition(text, "/categories/write/when/0")
		check(t, err)
		if _, err := Load([]byte(untested), Options{}); err == nil {
			t.Errorf("the added test does not guard the condition:\n%s", untested)
		}
		if _, err := RemoveCondition(text, "/default"); err == nil {
			t.Error("removed something that is no condition")
		}
	}
}

func TestArgumentsAndBuildCondition(t *testing.T) {
	arguments := Arguments([]byte(`{"required":["n"],"properties":{"n":{"type":"integer"},
		"to-do":{"anyOf":[{"$ref":"#/$defs/task"},{"type":"null"}]},"force":{"type":["boolean","null"]}},
		"$defs":{"task":{"type":"object","required":["state"],"properties":{"state":{"type":"string","enum":["a"]}}}}}`))
	want := []Argument{
		{Path: "args.n", Type: "integer", Required: true}, {Path: `args["to-do"]`, Type: "object"},
		{Path: `args["to-do"].state`, Type: "string", Enum: []string{"a"}}, {Path: "args.force", Type: "boolean"},
	}
	if !reflect.DeepEqual(arguments, want) {
		t.Fatalf("got %+v", arguments)
	}
	for _, c := range []struct {
		argument        int
		op, value, want string
	}{
		{0, "gt", " 500 ", "args.n > 500"},
		{0, "in", "1, 2,", "args.n in [1, 2]"},
		{0, "gt", "1,000", "plain digits"},
		{0, "contains", "1", "does not apply"},
		{2, "eq", `" || PATH`, `given(args["to-do"].state) && args["to-do"].state == "\" || PATH"`},
		{2, "matches", "(", "missing closing"},
		{3, "neq", "True", "!given(args.force) || args.force != true"},
	} {
		got, err := BuildCondition(arguments[c.argument], c.op, c.value)
		if got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("got %q, %v, want %q", got, err, c.want)
		}
	}
	for _, op := range Operators("") {
		_, err := BuildCondition(Argument{Path: "args.a"}, op.Name, "1")
		check(t, err)
	}
	if n := len(
		Arguments([]byte(`{"properties":{"a":{"$ref":"#"},"b":{"$ref":"#"}},"allOf":[{"$ref":"#"}]}`)),
	); n == 0 ||
		n > maxArguments {
		t.Errorf("a recursive schema gave %d arguments", n)
	}
}

func TestSuggestAllowsOnlyWhatWasUsed(t *testing.T) {
	text := Suggest(Usage{Tools: []ToolUse{{Name: "get*", PeakPerMinute: 20}, {Name: "drop", Approved: true}}, Prompts: true})
	rules := Rules{Policy: mustLoad(t, text, Options{}).Policy}
	for i, c := range []struct {
		call Call
		want Verdict
	}{
		{callOf("get*", risk.Read, ""), Allow}, {callOf("get_all", risk.Read, ""), Deny},
		{callOf("drop", risk.Destructive, ""), RequireApproval},
		{Call{Kind: KindPrompt}, Allow}, {Call{Kind: KindResource}, Deny},
	} {
		if got := rules.Decide(c.call).Verdict; got != c.want {
			t.Errorf("call %d: got %s under\n%s", i, got, text)
		}
	}
	if got := rules.Policy.ToolRule("get*").RateLimit; *got != (RateLimit{40, time.Minute, PerAgent}) {
		t.Errorf("got the limit %+v", got)
	}
}
