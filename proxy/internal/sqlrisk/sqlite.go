package sqlrisk

import (
	"strings"

	"github.com/sqlc-dev/meyer/ast"
	"github.com/sqlc-dev/meyer/parser"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/risk"
)

var (
	// describingPragmas only report, with or without an argument.
	describingPragmas = effect.Words(`table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list
		foreign_key_check integrity_check quick_check database_list collation_list function_list module_list pragma_list compile_options`)
	// settingPragmas report a setting if they have no argument, and change it otherwise.
	settingPragmas = effect.Words(`application_id auto_vacuum busy_timeout cache_size data_version encoding foreign_keys freelist_count
		journal_mode locking_mode page_count page_size query_only schema_version synchronous temp_store user_version`)
)

type sqliteReader struct{ *collector }

func readSQLite(text string, c *collector) error {
	statements, err := parser.Options{UpdateDeleteLimit: true}.ParseString(text)
	if err != nil {
		return err
	}
	c.visit = sqliteReader{c}.judge
	for _, statement := range statements {
		c.statement(text[statement.Pos():], statement)
	}
	return nil
}

// judge needs no list of harmless parts: in SQLite's expressions only a function can do anything.
func (r sqliteReader) judge(n node) bool {
	switch n := n.(type) {
	case *ast.With:
		return false // its statement has walked it
	case *ast.ExplainStmt:
		if _, isPragma := n.Stmt.(*ast.PragmaStmt); isPragma {
			return true // some take effect as soon as they are compiled
		}
		r.explains(n.Stmt)
		return false
	case *ast.FuncCall:
		r.function("", strings.ToLower(n.Name.Name))
	case *ast.TableRef:
		r.from(n.Name, n.HasArgs)
	case *ast.InExpr:
		r.from(n.Table, n.HasArgs)
	case ast.Stmt:
		r.judgeStatement(n)
	}
	return true
}

func (r sqliteReader) judgeStatement(statement ast.Stmt) {
	switch n := statement.(type) {
	case *ast.SelectStmt:
		r.does("select", risk.Read)
		r.withClause(n.With)
	case *ast.InsertStmt:
		r.does("insert", risk.Write)
		r.target(n.Table, n.With)
	case *ast.UpdateStmt:
		r.changesRows("update", risk.Write, mentionsSQLiteColumn(n.Where))
		r.target(n.Table, n.With)
	case *ast.DeleteStmt:
		r.changesRows("delete", risk.Destructive, mentionsSQLiteColumn(n.Where))
		r.target(n.Table, n.With)
	case *ast.CreateTableStmt:
		r.does("create", risk.Write)
		r.target(n.Name, nil)
	case *ast.CreateViewStmt:
		r.does("create", risk.Write)
		r.target(n.Name, nil)
	case *ast.CreateIndexStmt:
		r.does("create", risk.Write)
		r.table("", n.Table.Name)
	case *ast.DropTableStmt:
		r.does("drop", risk.Destructive)
		r.target(n.Name, nil)
	case *ast.AlterTableStmt:
		r.alteration(n)
	case *ast.PragmaStmt:
		r.pragma(strings.ToLower(n.Name.Name.Name), n.HasValue)
	case *ast.BeginStmt, *ast.CommitStmt, *ast.RollbackStmt, *ast.SavepointStmt, *ast.ReleaseStmt:
		r.does(r.verb, risk.Other)
	default:
		r.unknownStatement()
	}
}

// mentionsSQLiteColumn leaves out the names that the parser cannot tell from columns: functions, LIKE, TRUE and FALSE.
func mentionsSQLiteColumn(expression ast.Expr) bool {
	others := map[*ast.Ident]bool{}
	return mentions(expression, func(n node) bool {
		switch n := n.(type) {
		case *ast.FuncCall:
			others[n.Name] = true
		case *ast.LikeExpr:
			others[n.Op] = true
		case *ast.CollateExpr:
			others[n.Name] = true
		case *ast.Ident:
			return !others[n] && !strings.EqualFold(n.Name, "true") && !strings.EqualFold(n.Name, "false")
		}
		return false
	})
}

func schemaOf(name *ast.QualifiedName) string {
	if name.Schema == nil {
		return ""
	}
	return name.Schema.Name
}

func (r sqliteReader) target(name *ast.QualifiedName, with *ast.With) {
	r.table(schemaOf(name), name.Name.Name)
	r.withClause(with)
}

// from notes a table, or a function that stands for one.
func (r sqliteReader) from(name *ast.QualifiedName, isFunction bool) {
	if name == nil {
		return
	}
	lower := strings.ToLower(name.Name.Name)
	pragma, isPragma := strings.CutPrefix(lower, "pragma_")
	switch {
	case isPragma && !describingPragmas[pragma] && !settingPragmas[pragma]:
		r.opaque("runs a pragma that is not known to be harmless")
	case isPragma:
	case isFunction:
		r.function("", lower)
	default:
		r.source(schemaOf(name), name.Name.Name)
	}
}

func (r sqliteReader) withClause(clause *ast.With) {
	if clause == nil {
		return
	}
	var queries []withQuery
	for _, query := range clause.CTEs {
		queries = append(queries, withQuery{query.Name.Name, query.Select})
	}
	r.with(queries, clause.Recursive)
}

func (r sqliteReader) alteration(alter *ast.AlterTableStmt) {
	r.does("alter", risk.Write)
	r.target(alter.Table, nil)
	switch alter.Action {
	case ast.AlterAddColumn, ast.AlterAddConstraintCheck, ast.AlterSetNotNull:
	case ast.AlterDropColumn, ast.AlterDropConstraint:
		r.current.Raise(risk.Destructive, "drops a part of a table")
	default:
		r.current.Raise(risk.Execute, "alters how a table works")
	}
}

func (r sqliteReader) pragma(name string, hasValue bool) {
	if describingPragmas[name] || (settingPragmas[name] && !hasValue) {
		r.does("pragma", risk.Read)
	} else {
		r.does("pragma", risk.Execute)
		r.current.Opaque = true
	}
}
