package condition

import (
	"slices"
	"strconv"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"

	"toolgate/proxy/policy/document"
)

// Comparison sets an argument against values that are written in the condition.
type Comparison struct {
	Path Path
	// Operator is ==, !=, <, <=, >, >=, in, contains, startsWith, endsWith or matches.
	Operator string
	Values   []*document.Node
	// Necessary says that the condition holds only if the comparison does.
	Necessary bool
}

// outline is what can be told of an expression without running it.
type outline struct {
	comparisons []Comparison
	// other says that the expression requires more than its necessary comparisons and that arguments are given.
	other bool
	never bool
}

// Comparisons lists the comparisons of arguments with constants.
func (c *Condition) Comparisons() []Comparison { return c.outline.comparisons }

// IsOneComparison reports whether the condition holds whenever its only comparison does.
func (c *Condition) IsOneComparison() bool {
	return !c.outline.other && len(c.outline.comparisons) == 1 && !slices.ContainsFunc(c.Reads, func(read Path) bool {
		compared := c.outline.comparisons[0].Path
		return len(read) > len(compared) || !slices.Equal(read, compared[:len(read)])
	})
}

// NeverHolds reports whether the condition is false whatever the call.
func (c *Condition) NeverHolds() bool { return c.outline.never }

func (o *outline) read(e ast.Expr, necessary bool) {
	call := e.AsCall()
	comparison, compares := comparisonOf(e)
	switch {
	case call.FunctionName() == operators.LogicalAnd:
		o.read(call.Args()[0], necessary)
		o.read(call.Args()[1], necessary)
	case compares:
		comparison.Necessary = necessary
		o.comparisons = append(o.comparisons, comparison)
	case e.AsLiteral() == types.False && necessary:
		o.never = true
	case testsPresence(e):
	default:
		o.other = true
		for _, argument := range call.Args() {
			o.read(argument, false)
		}
	}
}

// testsPresence recognises the two halves of given().
func testsPresence(e ast.Expr) bool {
	call := e.AsCall()
	return e.AsSelect().IsTestOnly() || call.FunctionName() == operators.NotEquals && call.Args()[1].AsLiteral() == types.NullValue
}

func comparisonOf(e ast.Expr) (Comparison, bool) {
	call := e.AsCall()
	switch name := call.FunctionName(); name {
	case overloads.Contains, overloads.StartsWith, overloads.EndsWith, overloads.Matches:
		if call.IsMemberFunction() {
			return newComparison(call.Target(), name, call.Args()...)
		}
	case operators.In:
		return newComparison(call.Args()[0], "in", call.Args()[1].AsList().Elements()...)
	case operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals:
		symbol, _ := operators.FindReverse(name)
		if found, ok := newComparison(call.Args()[0], symbol, call.Args()[1]); ok {
			return found, true
		}
		mirrored := map[string]string{"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
		return newComparison(call.Args()[1], mirrored[symbol], call.Args()[0])
	}
	return Comparison{}, false
}

func newComparison(argument ast.Expr, operator string, constants ...ast.Expr) (Comparison, bool) {
	path, isPath := pathOf(argument)
	if !isPath || len(path) == 0 || len(constants) == 0 || argument.AsSelect().IsTestOnly() {
		return Comparison{}, false
	}
	comparison := Comparison{Path: path, Operator: operator}
	for _, constant := range constants {
		var value *document.Node
		switch literal := constant.AsLiteral().(type) {
		case types.String:
			value = document.NewString(string(literal))
		case types.Int:
			value = document.NewNumber(strconv.FormatInt(int64(literal), 10))
		case types.Double:
			value = document.NewNumber(strconv.FormatFloat(float64(literal), 'f', -1, 64))
		case types.Bool:
			value = &document.Node{Kind: document.Bool, Text: strconv.FormatBool(bool(literal))}
		default:
			return Comparison{}, false
		}
		comparison.Values = append(comparison.Values, value)
	}
	return comparison, true
}

// readsNothing reports whether an expression has no variable, so that one run tells its value.
func readsNothing(tree *ast.AST) bool {
	constant := true
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		constant = constant && e.Kind() != ast.IdentKind
	}))
	return constant
}
