package policy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"toolgate/proxy/policy/condition"
	"toolgate/proxy/policy/document"
	"toolgate/proxy/policy/inputschema"
	"toolgate/proxy/risk"
)

// Budget is a budget as a form sets it.
type Budget struct {
	Sum    string // the argument's path
	Max    decimal.Decimal
	Window time.Duration
	Per    Scope
	// IfMissing is what a missing amount counts as. With nil a new budget denies such a call, and one that is there keeps its own.
	IfMissing *decimal.Decimal
}

// SetToolBudget gives a tool's own entry a budget, or a new maximum for the one with the same sum, window and scope.
func SetToolBudget(text string, tool Tool, budget Budget) (string, error) {
	return editTool(text, tool.Name, func(e *document.Editor, path []string, before *Policy) error {
		markInheriting(e, path, before, tool)
		setBudget(e, below(path, "budget"), budget)
		return nil
	})
}

// SetCategoryBudget is SetToolBudget for a category's entry.
func SetCategoryBudget(text string, category risk.Category, budget Budget) (string, error) {
	return edit(text, func(e *document.Editor) error {
		setBudget(e, []string{"categories", string(category), "budget"}, budget)
		return nil
	})
}

func setBudget(e *document.Editor, path []string, budget Budget) {
	budgets := e.Get(path...)
	at := slices.IndexFunc(budgets.Elements(), func(n *document.Node) bool {
		var old Limit
		newCompiler(nil).budget(&old, n)
		return old.Sum == budget.Sum && old.Window == budget.Window && old.Per == budget.Per
	})
	most := document.NewNumber(budget.Max.String())
	if at < 0 {
		n := document.NewInlineMap().WithText("sum", budget.Sum).With("max", most)
		n.WithText("window", FormatWindow(budget.Window)).WithText("per", string(budget.Per))
		if budget.IfMissing != nil {
			n.With("if_missing", document.NewNumber(budget.IfMissing.String()))
		}
		addLimit(e, n, path)
		return
	}
	if budgets.Kind == document.List {
		path = below(path, strconv.Itoa(at))
	}
	e.Set(most, below(path, "max")...)
	if budget.IfMissing != nil {
		e.Set(document.NewNumber(budget.IfMissing.String()), below(path, "if_missing")...)
	}
}

func addLimit(e *document.Editor, limit *document.Node, path []string) {
	if e.Get(path...) == nil {
		e.Set(limit, path...)
		return
	}
	e.Append(limit, path...)
}

// CheckSum returns the path of an argument as a budget writes it, unless the tool's schema rules out adding it up.
func CheckSum(tool Tool, argument string) (string, error) {
	path, err := condition.ParsePath(argument)
	if err != nil {
		return "", err
	}
	shape := readShape(tool.InputSchema)
	for i := range path {
		if siblings, lacks := shape.lacks(path[:i+1]); lacks {
			return "", fmt.Errorf("the tool has no argument %s%s", path[:i+1], strings.TrimSuffix(suggestNearest(path[i], siblings), "?"))
		}
	}
	if why := notANumber(path, inputschema.Parse(tool.InputSchema)); why != "" {
		return "", fmt.Errorf("%s, so it cannot be added up", why)
	}
	return path.String(), nil
}

// RemoveLimit removes the rate limit or budget that a Limit's Rule points at. Its entry stays, so that the tool keeps its verdict.
func RemoveLimit(text, rule string) (string, error) {
	p, err := Compile(text)
	if err != nil {
		return "", err
	}
	for _, holder := range p.entries() {
		if !slices.ContainsFunc(holder.limits, func(l Limit) bool { return l.Rule == rule }) {
			continue
		}
		key, position, _ := strings.Cut(strings.TrimPrefix(rule, holder.rule+"/"), "/")
		index, _ := strconv.Atoi(position) // a lone limit has no position
		return edit(text, func(e *document.Editor) error {
			e.DeleteElement(index, below(pointerSteps(holder.rule), key)...)
			return nil
		})
	}
	return "", fmt.Errorf("the policy has no limit at %s", document.Excerpt(rule))
}

// ToolOwns reports whether a condition's or a limit's Rule lies in the tool's own entry, so that it governs no other tool.
func (p *Policy) ToolOwns(tool, rule string) bool {
	own := p.exact[tool]
	return own != nil && strings.HasPrefix(rule, own.rule+"/")
}

// Holder names the entry that a condition's or a limit's Rule lies in, as in "category write".
func Holder(rule string) (name string, category risk.Category) {
	switch steps := pointerSteps(rule); {
	case len(steps) > 1 && steps[0] == "categories":
		return "category " + steps[1], risk.Category(steps[1])
	case len(steps) > 1 && steps[0] == "tools":
		return steps[1], ""
	}
	return "all tools", ""
}
