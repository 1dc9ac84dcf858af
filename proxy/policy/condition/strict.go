package condition

import (
	"cmp"
	"math"
	"math/big"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// strictPrefix marks the stand-ins for CEL's operators. No expression can spell it.
const strictPrefix = "@strict"

type binary = func(a, b ref.Val) ref.Val

func replacementOperators() map[string]binary {
	return map[string]binary{
		operators.Equals:        equal,
		operators.NotEquals:     notEqual,
		operators.In:            contained,
		operators.Less:          ordered(func(order int) bool { return order < 0 }),
		operators.LessEquals:    ordered(func(order int) bool { return order <= 0 }),
		operators.Greater:       ordered(func(order int) bool { return order > 0 }),
		operators.GreaterEquals: ordered(func(order int) bool { return order >= 0 }),
		operators.Add:           arithmetic(traits.Adder.Add),
		operators.Subtract:      arithmetic(traits.Subtractor.Subtract),
		operators.Multiply:      arithmetic(traits.Multiplier.Multiply),
		operators.Divide:        arithmetic(traits.Divider.Divide),
		overloads.Matches:       matches,
	}
}

func strictOperators() []cel.EnvOption {
	var options []cel.EnvOption
	for operator, run := range replacementOperators() {
		name := strictPrefix + operator
		options = append(options, cel.Function(name,
			cel.Overload(name, []*cel.Type{cel.DynType, cel.DynType}, cel.DynType), cel.SingletonBinaryBinding(run)))
	}
	return options
}

// makeStrict swaps the stand-ins into a checked expression. Checking first
// keeps CEL's own type errors, in the author's own terms.
func makeStrict(tree *ast.AST) (err error) {
	factory := ast.NewExprFactory()
	swapped := replacementOperators()
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() != ast.CallKind || swapped[e.AsCall().FunctionName()] == nil || err != nil {
			return
		}
		name := e.AsCall().FunctionName()
		operands := operandsOf(e.AsCall())
		if name == operators.Add && operands[0].AsIdent() == factory.AccuIdentName() {
			return // map and filter grow their result in place only through CEL's own +
		}
		if name == overloads.Matches {
			var compiled ref.Val
			if compiled, err = compilePattern(tree, operands[1]); err != nil {
				return
			}
			operands[1].SetKindCase(factory.NewLiteral(operands[1].ID(), compiled))
		}
		e.SetKindCase(factory.NewCall(e.ID(), strictPrefix+name, operands...))
		tree.SetReference(e.ID(), ast.NewFunctionReference(strictPrefix+name))
	}))
	return err
}

func operandsOf(call ast.CallExpr) []ast.Expr {
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

func equal(a, b ref.Val) ref.Val {
	switch {
	case types.IsUnknownOrError(a):
		return a
	case types.IsUnknownOrError(b):
		return b
	case a == types.NullValue || b == types.NullValue:
		return types.Bool(a.Type() == b.Type())
	}
	if order, numbers := compareNumbers(a, b); numbers {
		return types.Bool(order == 0)
	}
	if a.Type().TypeName() != b.Type().TypeName() || isNaN(a) || isNaN(b) {
		return unlike(a, b)
	}
	switch left := a.(type) {
	case traits.Lister:
		return equalLists(left, b.(traits.Lister))
	case traits.Mapper:
		// Both ways round, since either side may be the one with a key in another case.
		forward := within(left, b.(traits.Mapper), equal)
		if types.IsUnknownOrError(forward) {
			return forward
		}
		if back := within(b.(traits.Mapper), left, func(_, _ ref.Val) ref.Val { return types.True }); back != types.True {
			return back
		} else {
			return forward
		}
	default:
		return a.Equal(b)
	}
}

func equalLists(a, b traits.Lister) ref.Val {
	if a.Size() != b.Size() {
		return types.False
	}
	left := a.Iterator()
	right := b.Iterator()
	for left.HasNext() == types.True {
		if same := equal(left.Next(), right.Next()); same != types.True {
			return same
		}
	}
	return types.True
}

// within reports whether b has every key of a, with a value that is the same.
func within(a, b traits.Mapper, same binary) ref.Val {
	result := types.True
	for keys := a.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		value, _ := b.Find(key)
		if value == nil {
			result = types.False
		} else if types.IsError(value) {
			return value
		} else if answer := same(a.Get(key), value); answer == types.False {
			result = types.False
		} else if answer != types.True {
			return answer
		}
	}
	return result
}

func notEqual(a, b ref.Val) ref.Val {
	same := equal(a, b)
	if answer, ok := same.(types.Bool); ok {
		return !answer
	}
	return same
}

// contained reads `x in [a, b]` as `x == a || x == b`.
func contained(value, in ref.Val) ref.Val {
	switch holder := in.(type) {
	case traits.Lister:
		var result ref.Val = types.False
		for items := holder.Iterator(); items.HasNext() == types.True; {
			same := equal(value, items.Next())
			if same == types.True {
				return same
			}
			if same != types.False && !types.IsUnknown(result) {
				result = same
			}
		}
		return result
	case *object:
		if value == types.NullValue {
			return types.False
		}
		return holder.Contains(value)
	case traits.Mapper:
		var keys []ref.Val
		for each := holder.Iterator(); each.HasNext() == types.True; {
			keys = append(keys, each.Next())
		}
		return contained(value, types.NewRefValList(types.DefaultTypeAdapter, keys))
	default:
		return types.NewErr("`in` needs a list or an object, not %s", typeName(in))
	}
}

func ordered(holds func(order int) bool) binary {
	return func(a, b ref.Val) ref.Val {
		if order, numbers := compareNumbers(a, b); numbers {
			return types.Bool(holds(order))
		}
		if left, ok := a.(traits.Comparer); ok && a.Type() == b.Type() {
			if order, ok := left.Compare(b).(types.Int); ok {
				return types.Bool(holds(int(order)))
			}
		}
		return unlike(a, b)
	}
}

// compareNumbers is exact, where CEL rounds an integer to meet a double.
func compareNumbers(a, b ref.Val) (order int, numbers bool) {
	if left, ok := a.(types.Int); ok {
		if right, ok := b.(types.Int); ok {
			return cmp.Compare(left, right), true
		}
	}
	left := exactly(a)
	right := exactly(b)
	if left == nil || right == nil {
		return 0, false
	}
	return left.Cmp(right), true
}

func exactly(value ref.Val) *big.Float {
	switch v := value.(type) {
	case types.Int:
		return new(big.Float).SetInt64(int64(v))
	case types.Uint:
		return new(big.Float).SetUint64(uint64(v))
	case types.Double:
		if !isNaN(v) {
			return big.NewFloat(float64(v))
		}
	}
	return nil
}

func isNaN(value ref.Val) bool {
	v, ok := value.(types.Double)
	return ok && math.IsNaN(float64(v))
}

// arithmetic lets integers meet doubles, since JSON's 10 and 10.5 are one type.
func arithmetic[T any](operate func(T, ref.Val) ref.Val) binary {
	return func(a, b ref.Val) ref.Val {
		if whole, ok := a.(types.Int); ok && b.Type() == types.DoubleType {
			a = types.Double(whole)
		} else if whole, ok := b.(types.Int); ok && a.Type() == types.DoubleType {
			b = types.Double(whole)
		}
		if left, ok := a.(T); ok {
			return operate(left, b)
		}
		return types.NewErr("cannot calculate with %s", typeName(a))
	}
}

func unlike(a, b ref.Val) ref.Val {
	return types.NewErr("cannot compare %s with %s", typeName(a), typeName(b))
}

func typeName(value ref.Val) string {
	switch name := value.Type().TypeName(); name {
	case "string":
		return "text"
	case "int", "uint", "double":
		return "a number"
	case "bool":
		return "a boolean"
	case "map":
		return "an object"
	case "null_type":
		return "null"
	default:
		return "a " + name
	}
}
