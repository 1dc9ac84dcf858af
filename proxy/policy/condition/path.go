package condition

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
)

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	reserved   = regexp.MustCompile(`^(true|false|null|in)$`)
	sqlName    = regexp.MustCompile(`(?i)sql|^statements?$`)
	sqlWord    = regexp.MustCompile(`(?i)(\b|\\b)(select|insert|update|delete|drop|alter|truncate|grant)\b`)
)

// Path is the keys that lead from the arguments to one value.
type Path []string

// ParsePath reads args.a.b or args["a-b"].
func ParsePath(source string) (Path, error) {
	envs, err := environments()
	if err != nil {
		return nil, err
	}
	if parsed, issues := envs[Tool].Parse(source); issues.Err() == nil {
		if path, ok := pathOf(parsed.NativeRep().Expr()); ok && len(path) > 0 {
			return path, nil
		}
	}
	return nil, errors.New(`write the path of one argument, such as args.amount or args["unit-price"]`)
}

// String writes the path as CEL.
func (p Path) String() string {
	text := "args"
	for _, key := range p {
		if identifier.MatchString(key) && !reserved.MatchString(key) {
			text += "." + key
		} else {
			text += "[" + strconv.Quote(key) + "]"
		}
	}
	return text
}

// step takes apart holder.key or holder["key"].
func step(e ast.Expr) (holder ast.Expr, key string, ok bool) {
	switch {
	case e.Kind() == ast.SelectKind:
		return e.AsSelect().Operand(), e.AsSelect().FieldName(), true
	case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.Index:
		name, ok := e.AsCall().Args()[1].AsLiteral().(types.String)
		return e.AsCall().Args()[0], string(name), ok
	default:
		return nil, "", false
	}
}

func pathOf(e ast.Expr) (Path, bool) {
	holder, key, ok := step(e)
	if !ok {
		return nil, e.Kind() == ast.IdentKind && e.AsIdent() == "args"
	}
	path, ok := pathOf(holder)
	return append(path, key), ok
}

// inspect finds the arguments that an expression names, and whether it
// searches one of them for SQL.
func inspect(tree *ast.AST) (reads []Path, matchesSQL bool) {
	searches := false
	words := false
	parses := false
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if path, ok := pathOf(e); ok && len(path) > 0 && !slices.ContainsFunc(reads, func(p Path) bool { return slices.Equal(p, path) }) {
			reads = append(reads, path)
		}
		if text, ok := e.AsLiteral().(types.String); ok && sqlWord.MatchString(string(text)) {
			words = true
		}
		switch e.AsCall().FunctionName() {
		case overloads.Contains, overloads.StartsWith, overloads.EndsWith, overloads.Matches:
			searches = true
		case sqlFunction:
			parses = true
		}
	}))
	return reads, searches && !parses && slices.ContainsFunc(reads, func(p Path) bool {
		name := strings.ToLower(p[len(p)-1])
		return sqlName.MatchString(name) || words && (name == "q" || strings.Contains(name, "quer") || strings.Contains(name, "stmt"))
	})
}
