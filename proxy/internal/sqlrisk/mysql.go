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
	GroupByClause HavingClause OrderByClause ByItem Limit WindowSpec PartitionByClause FrameClause ColumnName ColumnNameExpr Assignment
	DeleteTableList ValueExprBase ParamMarkerExprBase BetweenExpr BinaryOperationExpr UnaryOperationExpr CaseExpr WhenClause SubqueryExpr
	CompareSubqueryExpr ExistsSubqueryExpr DefaultExpr PatternInExpr IsNullExpr IsTruthExpr PatternLikeOrIlikeExpr PatternRegexpExpr
	ParenthesesExpr PositionExpr RowExpr ValuesExpr MaxValueExpr SetCollationExpr MatchAgainst FuncCastExpr FieldType TrimDirectionExpr
	TimeUnitExpr GetFormatSelectorExpr SetOprType UserIdentity ColumnDef ColumnOption Constraint IndexPartSpecification IndexOption
	ReferenceDef OnDeleteOpt OnUpdateOpt ColumnPosition TableOption TableOptimizerHint`)

type mysqlReader struct{ *collector }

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
		c.statement(statement.Text(), statement)
	}
	return nil
}

func (r mysqlReader) judge(n node) bool {
	switch n := n.(type) {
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
