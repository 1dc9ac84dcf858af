package policies

import (
	"testing"

	"pgregory.net/rapid"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
)

var startingTexts = []string{
	policy.Recommended(),
	"default: deny\n",
	"default: require_approval\ntools: {a: {rate_limit: [5/minute, 9/hour]}, b: {}}\n",
	"default: deny\nhide: [c]\ncategories:\n  write: {action: require_approval, approvers: ops}\ntools:\n  a: {reason: Why}\n  c: {}\n",
	`{"default": "deny", "categories": {"read": {"action": "deny"}}, "tools": {"c": {"when": [{"if": "args.n > 1", "action": "deny"}]}}}`,
}

var tableTools = []models.Tool{
	{Name: "a", Category: risk.Write, Review: models.Reviewed},
	{Name: "b", Category: risk.Write, Review: models.Reviewed},
	{Name: "c", Category: risk.Read, Review: models.Reviewed},
}

func drawEdit(t *rapid.T, current *policy.Policy) PolicyEdit {
	tool := rapid.SampledFrom(tableTools).Draw(t, "tool")
	edit := PolicyEdit{Tool: tool.Name, Window: "day"}
	shown := current.OwnRule(tool.ForPolicy())
	if rapid.Bool().Draw(t, "category") {
		edit = PolicyEdit{Category: tool.Category, Window: "day"}
		shown = current.CategoryRule(tool.Category)
	}
	verdicts := []string{"allow", "require_approval", "deny"}
	edit.Op = rapid.SampledFrom([]string{"set_action", "set_rule", "add_condition", "set_budget", "set_default"}).Draw(t, "op")
	switch edit.Op {
	case "set_action":
		edit.Action = rapid.SampledFrom(append(verdicts, "hide", "inherit")).Draw(t, "action")
		edit.Override = edit.Category != "" && rapid.Bool().Draw(t, "override")
	case "set_rule": // adds a reason, and a limit where there is none
		shown.RateLimit = nil
		edit.Seen = &shown
		edit.Action = shown.Action
		edit.Reason = "Because."
		if edit.Tool != "" && current.OwnRule(tool.ForPolicy()).RateLimit == nil {
			edit.Max = 3
		}
	case "add_condition":
		edit.If = "args.n > 7"
		edit.Action = "deny"
	case "set_budget":
		edit.Sum = "n"
		edit.Amount = "10"
	case "set_default":
		edit.Action = rapid.SampledFrom(verdicts).Draw(t, "default")
	}
	return edit
}

// loosestAsked returns the loosest verdict that an edit asks for a tool.
func loosestAsked(edit PolicyEdit, after *policy.Policy, tool policy.Tool) (verdict policy.Verdict) {
	onTool := edit.Op == "set_action" && (edit.Tool == tool.Name || edit.Category == tool.Category)
	if onTool && edit.Action == policy.ActionInherit || onTool && edit.Override {
		return after.CategoryStanding(tool.Category).Verdict
	}
	if onTool || edit.Op == "set_default" {
		_ = verdict.UnmarshalText([]byte(edit.Action)) // hiding denies
	}
	return verdict
}

func TestNoTableEditLoosensMoreThanItSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom(startingTexts).Draw(t, "text")
		for range 8 {
			before, _ := policy.Compile(text)
			edit := drawEdit(t, before)
			edited, err := formEditor{PolicyEdit: edit, text: text, tools: tableTools, definition: bareDefinition}.apply()
			if err != nil {
				t.Fatalf("%+v: %v\n%s", edit, err, text)
			}
			after, _ := policy.Compile(edited)
			for _, tool := range forPolicy(tableTools) {
				checkNoLooser(t, edit, before, after, tool, text+"\n"+edited)
			}
			text = edited
		}
	})
}

func bareDefinition(tool models.Tool) (models.Tool, error) { return tool, nil }

func checkNoLooser(t *rapid.T, edit PolicyEdit, before, after *policy.Policy, tool policy.Tool, texts string) {
	was := policy.Rules{Policy: before}.Standing(tool)
	now := policy.Rules{Policy: after}.Standing(tool)
	if now.Verdict > max(was.Verdict, loosestAsked(edit, after, tool)) {
		t.Fatalf("%+v took %s from %s to %s:\n%s", edit, tool.Name, was.Word(), now.Word(), texts)
	}
	if len(now.Conditions) < len(was.Conditions) || len(now.Limits) < len(was.Limits) {
		t.Fatalf("%+v took a condition or a limit from %s:\n%s", edit, tool.Name, texts)
	}
	if lost := now.Lost(was); len(lost) > 0 && (edit.Op != "set_action" || edit.Tool != "" && edit.Action == "require_approval") {
		t.Fatalf("%+v took %q from %s:\n%s", edit, lost, tool.Name, texts)
	}
}
