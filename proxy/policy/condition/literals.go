package condition

import (
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Literal is a text that a condition expects a variable to equal or to hold.
type Literal struct {
	Variable, Text string
	Character      int // counted from 0
}

// literalsIn finds the texts that ==, != and in set against a variable.
func literalsIn(tree *ast.AST) (found []Literal) {
	pair := func(variable, other ast.Expr) {
		if variable.Kind() != ast.IdentKind {
			return
		}
		values := []ast.Expr{other}
		if other.Kind() == ast.ListKind {
			values = other.AsList().Elements()
		}
		for _, value := range values {
			if text, ok := value.AsLiteral().(types.String); ok {
				at, _ := tree.SourceInfo().GetOffsetRange(value.ID())
				found = append(found, Literal{variable.AsIdent(), string(text), int(at.Start)})
			}
		}
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch call := e.AsCall(); call.FunctionName() {
		case operators.Equals, operators.NotEquals, operators.In:
			pair(call.Args()[0], call.Args()[1])
			pair(call.Args()[1], call.Args()[0])
		}
	}))
	return found
}
