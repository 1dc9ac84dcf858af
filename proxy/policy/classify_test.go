package policy

import (
	"slices"
	"strings"
	"testing"
	"time"

	"toolgate/proxy/risk"
)

func sqlCall(text string) Call {
	args := []byte(`{"sql":"` + text + `"}`)
	return Call{Tool: ToolCalled("execute_sql", "", args), Args: args}
}

const byCategory = "default: deny\ncategories: {read: {action: allow}, execute: {action: require_approval}}\n"

func TestOnlyAPolicyThatSaysSoClassifiesCalls(t *testing.T) {
	const each = "classify_by: arguments\n"
	for _, c := range []struct{ policy, baseline, sql, want string }{
		{byCategory, "", "SELECT 1", "require_approval execute"},
		{byCategory, "", "DROP TABLE t", "require_approval execute"},
		{each + byCategory, "", "SELECT 1", "allow read"},
		{each + byCategory, "", "DROP TABLE t", "deny destructive"},
		{each + byCategory + "tools: {execute_sql: {action: allow}}", "", "DROP TABLE t", "allow destructive"},
		{each + byCategory + "tools: {execute_sql: {rate_limit: 5/minute}}", "", "DROP TABLE t", "deny destructive"},
		{each + byCategory + "arguments: {'execute_*': {classify_by: definition}}", "", "SELECT 1", "require_approval execute"},
		{each + byCategory + "arguments: {execute_sql: {dialect: sqlite}}", "", "SELECT a::text FROM t", "require_approval execute"},
		{each + byCategory + `all_tools: {when: {if: 'tool.risk == "low"', action: deny}}`, "", "SELECT 1", "deny read"},
		// Each document goes by its own way, so a server's policy cannot slip a call past the baseline.
		{each + byCategory, "categories: {execute: {action: deny}}", "SELECT 1", "deny execute"},
		{"default: allow", each + "categories: {destructive: {action: deny}}", "DROP TABLE t", "deny destructive"},
		{"default: allow", each + "categories: {destructive: {action: deny}}", "SELECT 1", "allow execute"},
	} {
		d := rulesOf(t, c.policy, c.baseline).Decide(sqlCall(c.sql))
		if got := d.Verdict.String() + " " + string(d.Category); got != c.want {
			t.Errorf("%s under %q and %q: %s, want %s", c.sql, c.policy, c.baseline, got, c.want)
		}
	}
}

func TestARecordWithoutArgumentsIsUnknownOnlyWhereTheyMatter(t *testing.T) {
	rules := rulesOf(t, Recommended(), "")
	call := sqlCall("SELECT 1")
	call.Args = nil
	call.ArgsUnknown = true
	if d := rules.Decide(call); !d.Unknown || len(rules.MostCharges(call)) == 0 {
		t.Errorf("a call with unknown SQL gets %s", summary(d))
	}
	if !rules.TreatAlike(rulesOf(t, Recommended(), ""), call) || rules.TreatAlike(rulesOf(t, "default: require_approval", ""), call) {
		t.Error("two policies are compared wrongly for unknown SQL")
	}
	call.Tool = ToolNamed("get_item", "")
	if d := rules.Decide(call); d.Unknown || d.Verdict != Allow {
		t.Errorf("a plain read gets %s", summary(d))
	}
}

func TestASignalTightensTheCategoryAndYieldsToAName(t *testing.T) {
	const text = byCategory + "signals: {returns_secrets: {action: require_approval, approvers: ops}}\ntools: {get_env: {action: allow}}"
	rules := rulesOf(t, text, "")
	for _, c := range []struct {
		name     string
		category risk.Category
		signals  []string
		want     string
	}{
		{"get_key", risk.Read, nil, "allow /categories/read:2"},
		{"get_key", risk.Read, []string{risk.SignalReturnsSecrets}, "require_approval /signals/returns_secrets:3 by [ops]"},
		{"get_key", risk.Write, []string{risk.SignalReturnsSecrets}, "deny /default:1"},
		{"get_env", risk.Read, []string{risk.SignalReturnsSecrets}, "allow /tools/get_env:4"},
	} {
		if got := summary(rules.Decide(Call{Tool: Tool{Name: c.name, Category: c.category, Signals: c.signals}})); got != c.want {
			t.Errorf("%+v gets %s", c, got)
		}
	}
}

func TestAMembersAgentsShareACount(t *testing.T) {
	rules := rulesOf(t, "all_tools: {rate_limit: {max: 1, window: hour, per: member}}", "")
	windows := map[string]*Window{}
	admits := func(memberID, agentID string) bool {
		call := callOf("get_item", "", "{}")
		call.Member.ID = memberID
		key := func(l Limit) string { return l.CounterKey("server", agentID, "") }
		window := func(key string) *Window {
			if windows[key] == nil {
				windows[key] = new(Window)
			}
			return windows[key]
		}
		return Admit(rules.Decide(call).Charges, key, window, time.Unix(1_800_000_000, 0), true) == nil
	}
	got := []bool{admits("ann", "a"), admits("ann", "b"), admits("bo", "c"), admits("", "d"), admits("", "e"), admits("", "e")}
	if !slices.Equal(got, []bool{true, false, true, true, true, false}) {
		t.Errorf("admitted: %v", got)
	}
}

func TestTheBuildersConditionsOnPrograms(t *testing.T) {
	for _, c := range []struct {
		operator, value string
		stopped, passed []string
	}{
		{"sql_not_read", "", []string{"DELETE FROM t", "SELECT launch()", "SELEC"}, []string{"SELECT a::text FROM t"}},
		{"sql_no_where", "", []string{"UPDATE t SET a = 1", "DELETE FROM t WHERE 1 = 1"}, []string{"UPDATE t SET a = 1 WHERE id = 2"}},
		{
			"sql_other_tables", "Orders, items",
			[]string{"SELECT * FROM users", "SELECT (SELECT 1 FROM users) FROM orders", "SELECT * FROM hr.orders", "SELECT peek()"},
			[]string{"SELECT * FROM public.Orders JOIN items ON true", "WITH users AS (SELECT 1 FROM items) SELECT * FROM users"},
		},
		{"sql_tables", "users", []string{"SELECT * FROM USERS", `SELECT * FROM \"Users\"`}, []string{"SELECT * FROM orders"}},
		{"shell_not_read", "", []string{"ls > x", "ls 'a"}, []string{"ls | head"}},
		{"shell_other_programs", "git, ls", []string{"ls $(curl x)", "$X"}, []string{"git status; ls"}},
		{
			"shell_pushes_to", "main",
			[]string{
				"git push", "git push origin", "git push origin main", "git push origin HEAD", "git push origin +fix:refs/heads/main",
				"git push origin :main", "git push --all origin", "git push origin $B", "sh -c 'git push origin main'",
				"git -c alias.p=push p origin fix", "git push -o x origin", "git subtree push --prefix=a origin main", "/usr/bin/git push",
			},
			[]string{"git push -u origin fix", "git -C app push origin main:fix", "git log main",
				"git commit -m 'push to main'", "npm test"},
		},
	} {
		source, err := BuildCondition(Argument{Path: "args.sql", Type: "string", Required: true}, c.operator, c.value)
		check(t, err)
		text, err := AddCondition("default: allow", Tool{Name: "execute_sql"}, Condition{If: source})
		check(t, err)
		for _, program := range slices.Concat(c.stopped, c.passed) {
			if d := rulesOf(t, text, "").Decide(sqlCall(program)); (d.Verdict == Deny) != slices.Contains(c.stopped, program) {
				t.Errorf("%s: %s gets %s: %s", source, program, d.Verdict, d.Reason)
			}
		}
	}
}

func TestMistakesInTheRulesForCallsAreNamed(t *testing.T) {
	for text, says := range map[string]string{
		"classify_by: argument":                           `"arguments"`,
		"arguments: {q: sql}":                             "takes a map",
		"arguments: {q: {sql: query}}":                    "args.amount",
		"arguments: {q: {dialect: oracle}}":               "postgresql",
		"arguments: {q: {shell: args.a, dialect: mysql}}": "shell stands alone",
		"signals: {merge: {action: deny}}":                "merges",
		"signals: {merges: {action: allow}}":              "only be stricter",
		"signals: {merges: }":                             "only be stricter",
		"all_tools: {when: {if: 'sql(args.q).exists(s, s.table == 1)', action: deny}}": "a statement has kind",
		`all_tools: {when: {if: 'size(sql(args.q, "pg")) > 1', action: deny}}`:         "postgresql, mysql or sqlite",
	} {
		if _, err := Load([]byte(text), Options{}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: %v, want %s", text, err, says)
		}
	}
}

func TestTheReviewNamesWhatLoosensTheRulesForCalls(t *testing.T) {
	for change, says := range map[[2]string]string{
		{"classify_by: arguments", "classify_by: definition"}:                        "no longer be classified",
		{"tools: {}", "tools: {}\narguments: {q: {sql: args.q}}"}:                    `Calls to "q" will be classified`,
		{"  merges:\n    action: require_approval\n", "  bulk:\n    action: deny\n"}: "the signal merges changes",
		{"tools: {}", "tools: {read_file: {action: allow}}"}:                         "even for a call that is forced",
		{"per: member", "per: agent"}:                                                "for each member",
	} {
		after := mustCompile(t, strings.Replace(Recommended(), change[0], change[1], 1))
		got := Comparison{Before: mustCompile(t, Recommended()), After: after}.Loosenings()
		if !strings.Contains(strings.Join(got, " "), says) {
			t.Errorf("%q gives %q", change, got)
		}
	}
}

func TestAdviceLiftsNoDenialThatSomeCallsGet(t *testing.T) {
	const text = "classify_by: arguments\ncategories: {destructive: {action: deny}}\n"
	drop := sqlCall("DROP TABLE t")
	advised, err := Tighten(text, drop.Tool, RequireApproval, 0)
	check(t, err)
	rules := rulesOf(t, advised, "")
	if rules.Decide(drop).Verdict != Deny || rules.Decide(sqlCall("CALL launch()")).Verdict != RequireApproval {
		t.Errorf("the advice gives\n%s", advised)
	}
}
