package policies

import (
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

type formEditor struct {
	PolicyEdit
	text  string
	tools []models.Tool
	store *models.TeamStore
}

func (e formEditor) apply() (string, error) {
	switch e.Op {
	case "set_action", "set_rule", "add_condition":
		if (e.Tool == "") == (e.Category == "") {
			return "", core.Invalidf("tool", "Name either a tool or a category.")
		}
		if e.Op == "add_condition" {
			return e.addCondition()
		}
		return e.setRule()
	case "remove_condition":
		return policy.RemoveCondition(e.text, e.Rule)
	case "set_default":
		var verdict policy.Verdict
		if err := verdict.UnmarshalText([]byte(e.Action)); err != nil {
			return "", err
		}
		return policy.SetDefault(e.text, verdict)
	case "set_guard":
		return policy.SetGuard(e.text, e.Guard, e.Action)
	case "set_mode":
		if e.Action != "enforce" && e.Action != "observe" {
			return "", core.Invalidf("action", "The mode must be enforce or observe.")
		}
		return policy.SetMode(e.text, e.Action == "observe")
	}
	return "", core.Invalidf("op",
		"The edit must be set_action, set_rule, add_condition, remove_condition, set_default, set_mode, set_guard, "+
			"use_recipe or use_suggestion.")
}

func (e formEditor) setRule() (string, error) {
	rule, err := e.newRule()
	if err != nil {
		return "", err
	}
	if e.Tool != "" {
		return policy.SetToolRule(e.text, e.Tool, rule)
	}
	var names []string
	for _, tool := range e.tools {
		if tool.Category == e.Category {
			names = append(names, tool.Name)
		}
	}
	if e.Action == policy.ActionHide && e.Category.Valid() {
		return policy.HideTools(e.text, names)
	}
	text, err := policy.SetCategoryRule(e.text, e.Category, rule)
	if err != nil {
		return "", err
	}
	if e.Override {
		return policy.InheritActions(text, names)
	}
	return text, nil
}

// newRule returns the entry of the tool or category as the edit leaves it.
func (e formEditor) newRule() (rule policy.ToolRule, err error) {
	compiled, err := policy.Compile(e.text)
	if err != nil {
		return rule, err
	}
	if e.Op == "set_rule" {
		rule = policy.ToolRule{Action: e.Action, Reason: e.Reason}
		if e.Max != 0 {
			rule.RateLimit, err = NewRateLimit(e.Max, e.Window, e.Per)
		}
		return rule, err
	}
	rule = compiled.ToolRule(e.Tool)
	if e.Tool == "" {
		rule = compiled.CategoryRule(e.Category)
	}
	if e.Action != rule.Action && (e.Action == policy.Allow.String() || e.Action == policy.ActionInherit) {
		rule.Reason = "" // it explained a refusal
	}
	rule.Action = e.Action
	return rule, nil
}

func (e formEditor) addCondition() (text string, err error) {
	condition := policy.Condition{If: strings.TrimSpace(e.If), Reason: e.Reason}
	if err := condition.Verdict.UnmarshalText([]byte(e.Action)); err != nil || condition.Verdict == policy.Allow {
		return "", core.Invalidf("action", "A condition can only make a verdict stricter: its action must be deny or require_approval.")
	}
	if condition.Verdict == policy.RequireApproval {
		if condition.Approvers, err = core.CleanGroups(e.Approvers); err != nil {
			return "", err
		}
	}
	tool := policy.ToolNamed(e.Tool, "")
	if at := slices.IndexFunc(e.tools, func(t models.Tool) bool { return t.Name == e.Tool }); at >= 0 {
		stored, err := e.store.Tool(e.tools[at].ID)
		if err != nil {
			return "", err
		}
		tool = stored.ForPolicy()
		tool.InputSchema = stored.Parsed().InputSchema
	}
	if condition.If == "" {
		if condition.If, err = e.buildCondition(tool); err != nil {
			return "", err
		}
	}
	if e.Tool == "" {
		return policy.AddCategoryCondition(e.text, e.Category, condition)
	}
	return policy.AddCondition(e.text, tool, condition)
}

// buildCondition takes an argument that the schema lacks as optional and of any type.
func (e formEditor) buildCondition(tool policy.Tool) (string, error) {
	argument := policy.Argument{Path: strings.TrimSpace(e.Argument)}
	if argument.Path == "" {
		return "", core.Invalidf("argument", "Name the argument that the condition reads.")
	}
	if !strings.HasPrefix(argument.Path, "args.") && !strings.HasPrefix(argument.Path, "args[") {
		argument.Path = "args." + argument.Path
	}
	for _, described := range policy.Arguments(tool.InputSchema) {
		if described.Path == argument.Path {
			argument = described
		}
	}
	source, err := policy.BuildCondition(argument, e.Operator, e.Value)
	if err != nil {
		return "", core.Invalidf("value", "The condition was not added: %v.", err)
	}
	return source, nil
}
