package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"toolgate/proxy/policy/document"
	"toolgate/proxy/risk"
)

// AddCondition appends a `when` rule to a tool's own entry, from the condition's
// If, Verdict, Reason and Approvers. It never loosens the tool's verdict.
func AddCondition(text string, tool Tool, c Condition) (string, error) {
	return editTool(text, tool.Name, func(e *document.Editor, path []string, before *Policy) error {
		markInheriting(e, path, before, tool)
		e.Append(c.node(), below(path, "when")...)
		return nil
	})
}

// AddCategoryCondition appends a `when` rule to a category's entry.
func AddCategoryCondition(text string, category risk.Category, c Condition) (string, error) {
	return edit(text, func(e *document.Editor) error {
		e.Append(c.node(), "categories", string(category), "when")
		return nil
	})
}

func (c Condition) node() *document.Node {
	n := document.NewMap().With("if", document.NewString(c.If)).WithText("action", c.Verdict.String())
	if len(c.Approvers) > 0 {
		n.With("approvers", document.NewStrings(c.Approvers...))
	}
	return n.WithText("reason", strings.TrimSpace(c.Reason))
}

// RemoveCondition removes the `when` rule that a Condition's Rule points at. Its
// entry stays, even empty, so that the tool keeps its verdict.
func RemoveCondition(text, rule string) (string, error) {
	_, p, err := parseAndCompile(text)
	if err != nil {
		return "", err
	}
	for _, holder := range p.entries() {
		if i := slices.IndexFunc(holder.when, func(w whenRule) bool { return w.rule == rule }); i >= 0 {
			return edit(text, func(e *document.Editor) error {
				e.DeleteElement(i, pointerSteps(holder.rule+"/when")...)
				return nil
			})
		}
	}
	return "", fmt.Errorf("the policy has no condition at %s", document.Excerpt(rule))
}

// AddTest appends a test that a call, such as a recorded one, gets a verdict.
func AddTest(text string, call Call, expect Verdict) (string, error) {
	switch {
	case call.Kind >= KindMethod:
		return "", errors.New("only a call to a tool, a resource or a prompt can become a test")
	case call.ArgsUnknown:
		return "", errors.New("this call's arguments were truncated or not stored, so it cannot become a test")
	}
	n := document.NewMap()
	if call.Kind == KindTool {
		// With its category, the test also passes where the server's tools are not known.
		n.WithText("tool", call.Tool.Name).WithText("category", string(call.Tool.Category))
	} else {
		n.WithText(testSubjects()[call.Kind], call.Name)
	}
	if len(call.Args) > 0 {
		args, err := document.ParseJSON(string(call.Args))
		if err != nil {
			return "", fmt.Errorf("the call's arguments cannot be read: %w", err)
		}
		if len(args.Fields) > 0 {
			n.With("args", args)
		}
	}
	n.WithText("agent", call.Agent)
	member := document.NewInlineMap().WithText("email", call.Member.Email)
	if len(call.Member.Groups) > 0 {
		member.With("groups", document.NewStrings(call.Member.Groups...))
	}
	if len(member.Fields) > 0 {
		n.With("member", member)
	}
	if !call.Now.IsZero() {
		n.WithText("now", call.Now.UTC().Format(time.RFC3339))
	}
	n.WithText("expect", expect.String())
	return edit(text, func(e *document.Editor) error {
		if !slices.ContainsFunc(e.Get("tests").Elements(), n.Equal) {
			e.Append(n, "tests")
		}
		return nil
	})
}
