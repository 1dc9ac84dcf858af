package policies

import (
	"cmp"
	"slices"
	"strings"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/web/internal/core"
)

// actionUnhide undoes hiding, and leaves the entry as it is.
const actionUnhide = "unhide"

type formEditor struct {
	PolicyEdit
	text     string
	compiled *policy.Policy
	tools    []models.Tool
	// definition reads one of the tools in full.
	definition func(models.Tool) (models.Tool, error)
}

// apply returns the edited text, in which no tool is newly allowed just for being named.
func (e formEditor) apply() (text string, err error) {
	if e.compiled, err = policy.Compile(e.text); err != nil {
		return "", err
	}
	if text, err = e.change(); err != nil {
		return "", err
	}
	return policy.KeepInheriting(e.text, text, forPolicy(e.tools))
}

func (e formEditor) change() (string, error) {
	onEntry := map[string]func() (string, error){
		"set_action": e.setRule, "set_rule": e.setRule, "add_condition": e.addCondition, "set_budget": e.setBudget,
	}
	if change := onEntry[e.Op]; change != nil {
		if (e.Tool == "") == (e.Category == "") {
			return "", core.Invalidf("tool", "Name either a tool or a category.")
		}
		return change()
	}
	switch e.Op {
	case "remove_condition":
		return e.remove(policy.RemoveCondition)
	case "remove_limit":
		return e.remove(policy.RemoveLimit)
	case "set_default":
		var verdict policy.Verdict
		if err := verdict.UnmarshalText([]byte(e.Action)); err != nil {
			return "", err
		}
		return policy.SetDefault(e.text, verdict)
	case "set_guard":
		return policy.SetGuard(e.text, e.Guard, e.Action)
	case "set_signal":
		return policy.SetSignalAction(e.text, e.Signal, e.Action)
	case "use_call_rules":
		return policy.AdoptCallRules(e.text)
	case "set_classify_by":
		if e.Action != policy.ByDefinition && e.Action != policy.ByArguments {
			return "", core.Invalidf("action", "classify_by must be definition or arguments.")
		}
		return policy.SetClassifyBy(e.text, e.Action == policy.ByArguments)
	case "set_mode":
		if e.Action != "enforce" && e.Action != "observe" {
			return "", core.Invalidf("action", "The mode must be enforce or observe.")
		}
		return policy.SetMode(e.text, e.Action == "observe")
	}
	return "", core.Invalidf("op", "The edit must be set_action, set_rule, add_condition, remove_condition, set_budget, remove_limit, "+
		"set_default, set_mode, set_guard, set_classify_by, set_signal, use_call_rules, use_recipe or use_suggestion.")
}

// remove refuses to take, in one tool's name, a rule that other tools share.
func (e formEditor) remove(remove func(text, rule string) (string, error)) (string, error) {
	text, err := remove(e.text, e.Rule)
	if err != nil || e.Tool == "" || e.compiled.ToolOwns(e.Tool, e.Rule) {
		return text, err
	}
	holder, _ := policy.Holder(e.Rule)
	return "", core.Invalidf("rule",
		"This rule belongs to %.80s and governs other tools too, so it was not removed. Remove it there.", holder)
}

func (e formEditor) setRule() (string, error) {
	names := []string{e.Tool}
	if e.Tool == "" {
		names = e.namesInCategory()
	}
	if e.Action == actionUnhide {
		return policy.UnhideTools(e.text, names)
	}
	if e.Tool == "" {
		return e.setCategoryRule(names)
	}
	tool, err := e.tool()
	if err != nil {
		return "", err
	}
	rule, err := e.newRule(e.compiled.OwnRule(tool), e.compiled.RuleBehindHide(tool).Action)
	if err != nil {
		return "", err
	}
	return policy.SetOwnRule(e.text, tool, rule)
}

func (e formEditor) namesInCategory() (names []string) {
	for _, tool := range e.tools {
		if tool.Category == e.Category {
			names = append(names, tool.Name)
		}
	}
	return names
}

func (e formEditor) setCategoryRule(names []string) (string, error) {
	current := e.compiled.CategoryRule(e.Category)
	rule, err := e.newRule(current, current.Action)
	if err != nil {
		return "", err
	}
	hide := rule.Action == policy.ActionHide
	if hide && len(names) == 0 && e.Category.Valid() {
		return "", core.Invalidf("action", "No tool is in this category now, so there is nothing to hide. Deny it to cover later ones.")
	}
	if hide && e.Op == "set_action" && e.Category.Valid() {
		return policy.HideTools(e.text, names)
	}
	if hide {
		rule.Action = current.Action
	}
	text, err := policy.SetCategoryRule(e.text, e.Category, rule)
	switch {
	case err != nil:
		return "", err
	case hide:
		return policy.HideTools(text, names)
	case e.Override:
		return policy.InheritActions(text, names)
	case e.Unhide:
		return policy.UnhideTools(text, names)
	}
	return text, nil
}

// newRule returns an entry as the edit leaves it. stated is the entry's action, which hiding does not change.
func (e formEditor) newRule(current policy.ToolRule, stated string) (rule policy.ToolRule, err error) {
	if e.Op == "set_action" {
		rule = current
		// Without an action, as in a reset of exceptions, the entry keeps the one that it has now.
		if e.Action != "" || !e.Override {
			rule.Action = e.Action
		}
		if rule.Action != stated && (rule.Action == policy.Allow.String() || rule.Action == policy.ActionInherit) {
			rule.Reason = "" // it explained a refusal
		}
		return rule, nil
	}
	change := RuleChange{Rule: policy.ToolRule{Action: e.Action, Reason: e.Reason}, Seen: e.Seen, Insist: e.Insist}
	if e.Max != 0 {
		if change.Rule.RateLimit, err = NewRateLimit(e.Max, e.Window, e.Per); err != nil {
			return rule, err
		}
	}
	if rule, err = change.onto(current); err != nil {
		return rule, err
	}
	return cleanToolRule(rule, current)
}

// tool returns the tool that the edit names, with its schema if the server lists it.
func (e formEditor) tool() (policy.Tool, error) {
	at := slices.IndexFunc(e.tools, func(t models.Tool) bool { return t.Name == e.Tool && (e.ToolID == "" || t.ID == e.ToolID) })
	if at < 0 {
		return policy.ToolNamed(e.Tool, ""), nil
	}
	stored, err := e.definition(e.tools[at])
	if err != nil {
		return policy.Tool{}, err
	}
	return forPolicy([]models.Tool{stored})[0], nil
}

func (e formEditor) addCondition() (text string, err error) {
	condition := policy.Condition{If: strings.TrimSpace(e.If)}
	if condition.Reason, err = cleanReason(e.Reason); err != nil {
		return "", err
	}
	if err := condition.Verdict.UnmarshalText([]byte(e.Action)); err != nil || condition.Verdict == policy.Allow {
		return "", core.Invalidf("action", "A condition can only make a verdict stricter: its action must be deny or require_approval.")
	}
	if condition.Verdict == policy.RequireApproval {
		if condition.Approvers, err = core.CleanGroups(e.Approvers); err != nil {
			return "", err
		}
	}
	tool, err := e.tool()
	if err != nil {
		return "", err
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

func (e formEditor) buildCondition(tool policy.Tool) (string, error) {
	if strings.TrimSpace(e.Argument) == "" {
		return "", core.Invalidf("argument", "Name the argument that the condition reads.")
	}
	source, err := policy.BuildToolCondition(tool, argumentPath(e.Argument), e.Operator, e.Value)
	if err != nil {
		return "", core.Invalidf("value", "The condition was not added: %v.", err)
	}
	return source, nil
}

// argumentPath takes an argument's name with or without "args.".
func argumentPath(typed string) string {
	typed = strings.TrimSpace(typed)
	if strings.HasPrefix(typed, "args.") || strings.HasPrefix(typed, "args[") {
		return typed
	}
	return "args." + typed
}

func (e formEditor) setBudget() (string, error) {
	tool, err := e.tool()
	if err != nil {
		return "", err
	}
	budget := policy.Budget{}
	if budget.Sum, err = policy.CheckSum(tool, argumentPath(e.Sum)); err != nil {
		return "", core.Invalidf("sum", "The budget was not set: %v.", err)
	}
	if budget.Max, err = parseAmount("amount", e.Amount); err != nil {
		return "", err
	}
	if budget.Window, budget.Per, err = parseLimitScope(e.Window, cmp.Or(e.Per, string(policy.PerTeam))); err != nil {
		return "", err
	}
	if strings.TrimSpace(e.IfMissing) != "" {
		missing, err := parseAmount("if_missing", e.IfMissing)
		if err != nil {
			return "", err
		}
		budget.IfMissing = &missing
	}
	if e.Tool == "" {
		return policy.SetCategoryBudget(e.text, e.Category, budget)
	}
	return policy.SetToolBudget(e.text, tool, budget)
}
