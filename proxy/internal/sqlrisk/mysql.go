package sqlrisk

import (
	"strings"

	"github.com/sqlc-dev/marino/ast"
	"github.com/sqlc-dev/marino/parser"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/risk"
)

// mysqlParts are the nodes that do nothing of their own. Their children are still judged.
var mysqlParts = effect.Words(`SelectStmtOpts FieldList SelectField WildCardField TableRefsClause Join TableSource OnCondition IndexHint
	GroupByClause HavingClause OrderByClause ByItem Limit WindowSpec PartitionByClause FrameClause ColumnNameExpr Assignment
	DeleteTableList ValueExprBase ParamMarkerExprBase BetweenExpr BinaryOperationExpr UnaryOperationExpr CaseExpr WhenClause SubqueryExpr
	CompareSubqueryExpr ExistsSubqueryExpr DefaultExpr PatternInExpr IsNullExpr IsTruthExpr PatternLikeOrIlikeExpr PatternRegexpExpr
	ParenthesesExpr PositionExpr RowExpr ValuesExpr MaxValueExpr SetCollationExpr MatchAgainst FuncCastExpr FieldType TrimDirectionExpr
	TimeUnitExpr GetFormatSelectorExpr SetOprType UserIdentity ColumnDef ColumnOption Constraint IndexPartSpecification IndexOption
	ReferenceDef OnDeleteOpt OnUpdateOpt ColumnPosition TableOption TableOptimizerHint JSONTableExpr JSONTableColumn JSONOnResponse`)

type mysqlReader struct{ *collector }

// mysqlStatement marks the root of a tree.
type mysqlStatement struct{ tree ast.StmtNode }

func readMySQL(text string, c *collector) error {
	for each := range c.lexing.tokens(text) {
		if each.text == "$" {
			return errReadings // the parser has the dollar quotes of the newest MySQL, where older ones and MariaDB see names
		}
	}
	statements, _, err := parser.New().ParseSQL(text)
	if err != nil {
		return err
	}
	c.visit = mysqlReader{c}.judge
	for _, statement := range statements {
		c.statement(statement.Text(), &mysqlStatement{statement})
	}
	return nil
}

// keywordFunctions are built in only if their bracket follows at once. With a space or in quotes, the name is a stored function's.
var keywordFunctions = effect.Words(`adddate bit_and bit_or bit_xor cast count curdate curtime date_add date_sub extract group_concat
	json_arrayagg json_objectagg max mid min now position std stddev stddev_pop stddev_samp subdate substr substring sum sysdate trim
	variance var_pop var_samp`)

// parserNames are what the parser calls CHAR, INSERT and MEMBER OF. Written out, they name stored functions.
var parserNames = effect.Words("char_func insert_func json_memberof")

// checkCalls looks in the text, since the parser's tree does not keep how a function's name was written.
func (r mysqlReader) checkCalls(text string) {
	var previous token
	for each := range r.lexing.tokens(text) {
		if each.text == "(" && previous.text != "" {
			// Other databases allow the space, and SQL for them often has it.
			spaced := r.dialect == MySQL && previous.at+len(previous.text) < each.at && keywordFunctions[previous.keyword()]
			name := strings.ToLower(strings.Trim(previous.text, "`"))
			quoted := previous.text[0] == '`' && keywordFunctions[name]
			if spaced || quoted || parserNames[name] {
				r.opaque("may call a stored function: " + previous.text)
			}
		}
		previous = each
	}
}

// checkAccessMode looks for READ WRITE, which lifts a session's read-only mode and is not in the parser's tree.
func (r mysqlReader) checkAccessMode(text string) {
	for each := range r.lexing.tokens(text) {
		if each.keyword() == "write" {
			r.unknownStatement()
		}
	}
}

func (r mysqlReader) judge(n node) bool {
	switch n := n.(type) {
	case *mysqlStatement:
		r.walk(n.tree)
		r.checkCalls(n.tree.Text())
		if is[*ast.BeginStmt](n.tree) {
			r.checkAccessMode(n.tree.Text())
		}
		return false
	case *ast.WithClause:
		return false // its statement has walked it
	case *ast.ExplainStmt:
		return r.explain(n)
	}
	if r.judgeQuery(n) || r.judgeExpression(n) || r.judgeOther(n) {
		return true
	}
	name := typeName(n)
	switch {
	case mysqlParts[name]:
	case strings.HasSuffix(name, "Stmt"):
		r.unknownStatement()
	default:
		r.opaque("has a part that is not known to be harmless")
	}
	return true
}

func (r mysqlReader) judgeQuery(n node) (known bool) {
	switch n := n.(type) {
	case *ast.SelectStmt:
		r.does("select", risk.Read)
		r.withClause(n.With)
	case *ast.SetOprStmt:
		r.withClause(n.With)
	case *ast.SetOprSelectList:
		r.withClause(n.With)
	case *ast.InsertStmt:
		r.does(r.verb, risk.Write)
	case *ast.UpdateStmt:
		r.changesRows("update", risk.Write, mentions(n.Where, is[*ast.ColumnNameExpr]))
		r.withClause(n.With)
	case *ast.DeleteStmt:
		r.changesRows("delete", risk.Destructive, mentions(n.Where, is[*ast.ColumnNameExpr]))
		r.withClause(n.With)
	case *ast.SelectLockInfo:
		if n.LockType != ast.SelectLockNone {
			r.current.Raise(risk.Write, "locks rows")
		}
	case *ast.SelectIntoOption:
		r.opaque("writes its result to a file or a variable")
	case *ast.TableName:
		r.source(n.Schema.O, n.Name.O)
	default:
		return false
	}
	return true
}

func (r mysqlReader) withClause(clause *ast.WithClause) {
	if clause == nil {
		return
	}
	var queries []withQuery
	for _, query := range clause.CTEs {
		queries = append(queries, withQuery{query.Name.O, query.Query})
	}
	r.with(queries, clause.IsRecursive)
}

func (r mysqlReader) judgeExpression(n node) (known bool) {
	switch n := n.(type) {
	case *ast.FuncCallExpr:
		if n.Schema.L != "" {
			r.opaque("calls a stored function: " + n.FnName.L)
		} else if n.FnName.L != ast.DateLiteral && n.FnName.L != ast.TimeLiteral && n.FnName.L != ast.TimestampLiteral {
			r.function("", n.FnName.L)
		}
	case *ast.AggregateFuncExpr:
		r.function("", strings.ToLower(n.F))
	case *ast.WindowFuncExpr:
		r.function("", strings.ToLower(n.Name))
	case *ast.ColumnName:
		if n.Name.L == "nextval" && n.Table.L != "" {
			r.opaque("may advance a sequence") // in MariaDB's Oracle mode
		}
	case *ast.VariableExpr:
		if n.Value != nil {
			r.opaque("sets a variable")
		}
	default:
		return false
	}
	return true
}

func (r mysqlReader) explain(explain *ast.ExplainStmt) (walkChildren bool) {
	if explain.IntoVar != "" || explain.Explore {
		r.unknownStatement()
		return true
	}
	if explain.Analyze {
		return true
	}
	r.explains(explain.Stmt)
	return false
}

func (r mysqlReader) judgeOther(n node) (known bool) {
	switch n := n.(type) {
	case *ast.ShowStmt:
		r.does("show", risk.Read)
		if n.Tp == ast.ShowCreateUser || n.Tp == ast.ShowGrants {
			r.current.Signal(risk.SignalReturnsSecrets) // they can show a password's hash
		}
		if n.DBName != "" {
			r.current.Schemas = append(r.current.Schemas, strings.ToLower(n.DBName))
		}
	case *ast.UseStmt:
		r.does("use", risk.Other)
		r.current.Schemas = append(r.current.Schemas, strings.ToLower(n.DBName))
	case *ast.BeginStmt, *ast.CommitStmt, *ast.RollbackStmt, *ast.SavepointStmt, *ast.ReleaseSavepointStmt:
		r.does(r.verb, risk.Other)
	case *ast.CreateTableStmt, *ast.CreateIndexStmt:
		r.does("create", risk.Write)
	case *ast.CreateViewStmt:
		r.does("create", risk.Write)
		if n.OrReplace {
			r.current.Raise(risk.Execute, "replaces a view")
		}
	case *ast.DropTableStmt, *ast.TruncateTableStmt:
		r.does(r.verb, risk.Destructive)
	case *ast.AlterTableStmt:
		r.does("alter", risk.Write)
	case *ast.AlterTableSpec:
		r.alteration(n.Tp)
	default:
		return false
	}
	return true
}

func (r mysqlReader) alteration(kind ast.AlterTableType) {
	switch kind {
	case ast.AlterTableAddColumns, ast.AlterTableAddConstraint, ast.AlterTableAlterColumn:
	case ast.AlterTableDropColumn, ast.AlterTableDropPrimaryKey, ast.AlterTableDropIndex, ast.AlterTableDropForeignKey,
		ast.AlterTableDropCheck, ast.AlterTableDropPartition, ast.AlterTableTruncatePartition, ast.AlterTableDiscardTablespace:
		r.current.Raise(risk.Destructive, "drops a part of a table")
	default:
		r.current.Raise(risk.Execute, "alters how a table works")
	}
}
