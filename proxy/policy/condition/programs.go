package condition

import (
	"fmt"
	"reflect"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"

	"toolgate/proxy/internal/shellrisk"
	"toolgate/proxy/internal/sqlrisk"
)

// The functions that parse a program.
const (
	sqlFunction   = "sql"
	shellFunction = "shell"
)

const programFields = "a statement has kind, category, tables, schemas, no_where and opaque, " +
	"and a command has program, subcommand, category, args, flags, operands and literal"

// statement is an item of sql(text).
type statement struct {
	Kind     string   `cel:"kind"`
	Category string   `cel:"category"`
	Tables   []string `cel:"tables"`
	Schemas  []string `cel:"schemas"`
	NoWhere  bool     `cel:"no_where"`
	Opaque   bool     `cel:"opaque"`
}

// command is an item of shell(text).
type command struct {
	Program    string   `cel:"program"`
	Subcommand string   `cel:"subcommand"`
	Category   string   `cel:"category"`
	Args       []string `cel:"args"`
	Flags      []string `cel:"flags"`
	Operands   []string `cel:"operands"`
	Literal    bool     `cel:"literal"`

	parsed shellrisk.Command
}

// parsers turns parsed programs into values, with the adapter of the environment that declares their types.
type parsers struct{ adapter types.Adapter }

// withPrograms adds sql and shell to an environment.
func withPrograms(env *cel.Env) (*cel.Env, error) {
	p := &parsers{}
	text := cel.StringType
	statements := cel.ListType(cel.ObjectType("condition.statement"))
	oneCommand := cel.ObjectType("condition.command")
	env, err := env.Extend(
		ext.NativeTypes(reflect.TypeFor[statement](), reflect.TypeFor[command](), ext.ParseStructTags(true)),
		cel.Function(sqlFunction,
			cel.Overload("sql_text", []*cel.Type{text}, statements, cel.UnaryBinding(p.anySQL)),
			cel.Overload("sql_text_dialect", []*cel.Type{text, text}, statements, cel.BinaryBinding(p.dialectSQL))),
		cel.Function(shellFunction, cel.Overload("shell_text", []*cel.Type{text}, cel.ListType(oneCommand), cel.UnaryBinding(p.shell))),
		cel.Function("mayPushTo",
			cel.MemberOverload("may_push_to", []*cel.Type{oneCommand, text}, cel.BoolType, cel.BinaryBinding(mayPushTo))),
	)
	if err != nil {
		return nil, fmt.Errorf("declaring sql and shell: %w", err)
	}
	p.adapter = env.CELTypeAdapter()
	return env, nil
}

func (p *parsers) anySQL(text ref.Val) ref.Val { return p.sql(text, sqlrisk.Unknown) }

func (p *parsers) dialectSQL(text, dialect ref.Val) ref.Val {
	named := sqlrisk.Dialect(dialect.(types.String))
	if err := checkDialect(named); err != nil {
		return types.WrapErr(err)
	}
	return p.sql(text, named)
}

// checkDialects finds a misspelt dialect when the policy is checked, and not at its first call.
func checkDialects(tree *ast.AST) (found error) {
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		call := e.AsCall()
		if call.FunctionName() != sqlFunction || len(call.Args()) != 2 {
			return
		}
		named, literal := call.Args()[1].AsLiteral().(types.String)
		if err := checkDialect(sqlrisk.Dialect(named)); literal && err != nil {
			at, _ := tree.SourceInfo().GetOffsetRange(call.Args()[1].ID())
			found = &SyntaxError{int(at.Start), err.Error()}
		}
	}))
	return found
}

func checkDialect(named sqlrisk.Dialect) error {
	if slices.Contains(sqlrisk.Dialects(), named) {
		return nil
	}
	return fmt.Errorf("the dialect is postgresql, mysql or sqlite, not %s", excerpt(string(named)))
}

func (p *parsers) sql(text ref.Val, dialect sqlrisk.Dialect) ref.Val {
	parsed, err := sqlrisk.Parse(string(text.(types.String)), dialect)
	if err != nil {
		return types.NewErr("the SQL cannot be parsed: %v", err)
	}
	items := make([]ref.Val, len(parsed))
	for i, s := range parsed {
		items[i] = p.adapter.NativeToValue(statement{s.Kind, string(s.Category), s.Tables, s.Schemas, s.NoWhere, s.Opaque})
	}
	return types.NewRefValList(p.adapter, items)
}

func (p *parsers) shell(text ref.Val) ref.Val {
	parsed, err := shellrisk.Parse(string(text.(types.String)))
	if err != nil {
		return types.WrapErr(err)
	}
	items := make([]ref.Val, len(parsed))
	for i, c := range parsed {
		items[i] = p.adapter.NativeToValue(command{c.Program, c.Subcommand, string(c.Category), c.Args, c.Flags, c.Operands, c.Literal, c})
	}
	return types.NewRefValList(p.adapter, items)
}

func mayPushTo(item, branch ref.Val) ref.Val {
	c, ok := item.Value().(command)
	if !ok {
		return types.NewErr("mayPushTo needs an item of shell()")
	}
	return types.Bool(c.parsed.MayPushTo(string(branch.(types.String))))
}
