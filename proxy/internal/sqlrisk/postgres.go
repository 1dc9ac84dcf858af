package sqlrisk

import (
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/risk"
)

// postgresParts are the nodes that do nothing of their own. Their children are still judged.
var postgresParts = effect.Words(`Node List String Integer Float Boolean BitString A_Const A_Star A_Indices A_ArrayExpr ParamRef
	ResTarget Alias JoinExpr RangeSubselect WindowDef BoolExpr NullTest BooleanTest CaseExpr CaseWhen CoalesceExpr MinMaxExpr
	RowExpr SQLValueFunction TypeCast TypeName CollateClause NamedArgExpr GroupingSet GroupingFunc MultiAssignRef SetToDefault
	OnConflictClause InferClause IndexElem ReturningClause ColumnDef Constraint DefElem PartitionSpec PartitionElem TableLikeClause
	XmlExpr XmlSerialize JsonFormat JsonReturning JsonOutput JsonValueExpr JsonKeyValue JsonObjectConstructor JsonArrayConstructor
	JsonArrayQueryConstructor JsonAggConstructor JsonObjectAgg JsonArrayAgg JsonIsPredicate JsonFuncExpr JsonArgument JsonBehavior
	JsonParseExpr JsonScalarExpr JsonSerializeExpr JsonTable JsonTableColumn JsonTablePathSpec`)

// postgresOperators are built in, or come with pg_trgm, hstore, PostGIS or pgvector. Any other may call any function.
var postgresOperators = effect.Words(`= <> != < > <= >= + - * / % ^ || & | # ~ << >> <<= >>= ~* !~ !~* ~~ ~~* !~~ !~~* -> ->> #> #>> #-
	@> <@ ? ?| ?& @? @@ && &< &> -|- @ |/ ||/ ^@ !! <-> <#> <=> <+> <% %>`)

// postgresSessionSettings cannot widen what a later statement may do.
var postgresSessionSettings = effect.Words("statement_timeout lock_timeout timezone datestyle application_name work_mem")

type postgresReader struct {
	*collector
	// scalars are the names under which functions stand in FROM, with their columns.
	scalars map[string][]string
	// fields are the columns that were mentioned with a qualifier.
	fields [][2]string
}

func readPostgreSQL(text string, c *collector) error {
	tree, err := pg.Parse(text)
	if err != nil {
		return err
	}
	r := &postgresReader{collector: c}
	c.visit = r.judge
	for _, raw := range tree.Stmts {
		r.scalars = map[string][]string{}
		r.fields = nil
		c.statement(text[raw.StmtLocation:], raw)
	}
	return nil
}

func (r *postgresReader) judge(n node) bool {
	switch n := n.(type) {
	case *pg.RawStmt:
		r.walk(n.Stmt)
		r.checkFields()
		return false
	case *pg.WithClause:
		return false // its statement has walked it
	case *pg.ExplainStmt:
		return r.explain(n)
	}
	if r.judgeQuery(n) || r.judgeExpression(n) || r.judgeDefinition(n) || r.judgeSession(n) {
		return true
	}
	// The parser wraps each node in a struct named after its field.
	name := typeName(n)
	switch {
	case postgresParts[name], strings.HasPrefix(name, "Node_"), strings.HasPrefix(name, "A_Const_"):
	case strings.HasSuffix(name, "Stmt"):
		r.unknownStatement()
	default:
		r.opaque("has a part that is not known to be harmless")
	}
	return true
}

func (r *postgresReader) judgeQuery(n node) (known bool) {
	switch n := n.(type) {
	case *pg.SelectStmt:
		r.does("select", risk.Read)
		r.withClause(n.WithClause)
	case *pg.InsertStmt:
		r.does("insert", risk.Write)
		r.target(n.Relation, n.WithClause)
	case *pg.UpdateStmt:
		r.changesRows("update", risk.Write, mentions(n.WhereClause, is[*pg.ColumnRef]))
		r.target(n.Relation, n.WithClause)
	case *pg.DeleteStmt:
		r.changesRows("delete", risk.Destructive, mentions(n.WhereClause, is[*pg.ColumnRef]))
		r.target(n.Relation, n.WithClause)
	case *pg.MergeStmt:
		r.changesRows("merge", risk.Write, mentions(n.JoinCondition, is[*pg.ColumnRef]))
		r.target(n.Relation, n.WithClause)
	case *pg.MergeWhenClause:
		if n.CommandType == pg.CmdType_CMD_DELETE {
			r.does("delete", risk.Destructive)
		}
	case *pg.IntoClause:
		r.does("create", risk.Write)
		r.target(n.Rel, nil)
	case *pg.LockingClause:
		r.current.Raise(risk.Write, "locks rows")
	case *pg.RangeVar:
		r.source(n.Schemaname, n.Relname)
	default:
		return false
	}
	return true
}

func (r *postgresReader) target(table *pg.RangeVar, with *pg.WithClause) {
	r.table(table.GetSchemaname(), table.GetRelname())
	r.withClause(with)
}

func (r *postgresReader) withClause(clause *pg.WithClause) {
	var queries []withQuery
	for _, each := range clause.GetCtes() {
		query := each.GetCommonTableExpr()
		queries = append(queries, withQuery{query.GetCtename(), query.GetCtequery()})
	}
	r.with(queries, clause.GetRecursive())
}

func (r *postgresReader) judgeExpression(n node) (known bool) {
	switch n := n.(type) {
	case *pg.FuncCall:
		r.function(splitName(n.Funcname))
	case *pg.A_Expr:
		if !strings.Contains(n.Kind.String(), "BETWEEN") {
			r.operator(n.Name)
		}
	case *pg.SubLink:
		r.operator(n.OperName)
	case *pg.SortBy:
		r.operator(n.UseOp)
	case *pg.ColumnRef:
		if qualifier, column := splitName(n.Fields); qualifier != "" && column != "" {
			r.fields = append(r.fields, [2]string{qualifier, column})
		}
	case *pg.A_Indirection:
		// (x).f is another way to write f(x).
		for _, step := range n.Indirection {
			if name := step.GetString_().GetSval(); name != "" && !resultColumns[name] {
				r.function("", name)
			}
		}
	case *pg.RangeFunction:
		r.rangeFunction(n)
	case *pg.RangeTableSample:
		if schema, method := splitName(n.Method); schema != "" || (method != "system" && method != "bernoulli") {
			r.opaque("samples by a method that is not known to be harmless")
		}
	default:
		return false
	}
	return true
}

// splitName parts a dotted name before its last part.
func splitName(parts []*pg.Node) (qualifier, name string) {
	var words []string
	for _, part := range parts {
		words = append(words, part.GetString_().GetSval())
	}
	if len(words) == 0 {
		return "", ""
	}
	return strings.Join(words[:len(words)-1], "."), words[len(words)-1]
}

func (r *postgresReader) operator(name []*pg.Node) {
	schema, symbol := splitName(name)
	if symbol != "" && ((schema != "" && schema != "pg_catalog") || !postgresOperators[symbol]) {
		r.opaque("uses an operator that is not known to be harmless")
	}
}

// resultColumns are those of the harmless functions that return rows.
var resultColumns = effect.Words("key value ordinality")

func (r *postgresReader) rangeFunction(from *pg.RangeFunction) {
	var columns []string
	for _, column := range from.GetAlias().GetColnames() {
		columns = append(columns, column.GetString_().GetSval())
	}
	for _, column := range from.Coldeflist {
		columns = append(columns, column.GetColumnDef().GetColname())
	}
	// Without an alias the name is the function's or, for a cast, its type's. So "" stands for any qualifier.
	name := from.GetAlias().GetAliasname()
	if _, again := r.scalars[name]; again {
		columns = nil
	}
	r.scalars[name] = append(columns, name)
}

// checkFields looks for x.f where x is a function's result, which calls f(x) if there is no such column.
func (r *postgresReader) checkFields() {
	_, anyUnnamed := r.scalars[""]
	for _, field := range r.fields {
		columns, isScalar := r.scalars[field[0]]
		mayBeUnnamed := anyUnnamed && !slices.Contains(r.current.Tables, field[0])
		if (isScalar || mayBeUnnamed) && !slices.Contains(columns, field[1]) && !resultColumns[field[1]] {
			r.function("", field[1])
		}
	}
}

func (r *postgresReader) explain(explain *pg.ExplainStmt) (walkChildren bool) {
	for _, option := range explain.Options {
		if name := option.GetDefElem().GetDefname(); name == "analyze" || name == "analyse" {
			return true
		}
	}
	r.explains(explain.Query)
	return false
}

func (r *postgresReader) judgeDefinition(n node) (known bool) {
	switch n := n.(type) {
	case *pg.CreateStmt, *pg.CreateTableAsStmt, *pg.IndexStmt, *pg.CreateSchemaStmt, *pg.CreateSeqStmt, *pg.CreateEnumStmt:
		r.does("create", risk.Write)
	case *pg.ViewStmt:
		r.does("create", risk.Write)
		if n.Replace {
			r.current.Raise(risk.Execute, "replaces a view")
		}
	case *pg.CommentStmt:
		r.does("comment", risk.Write)
		r.current.Opaque = true // its object is not among the tables
	case *pg.TruncateStmt:
		r.does("truncate", risk.Destructive)
	case *pg.DropStmt:
		r.drop(n)
	case *pg.AlterTableStmt:
		r.does("alter", risk.Write)
	case *pg.AlterTableCmd:
		r.alteration(n.Subtype)
	default:
		return false
	}
	return true
}

func (r *postgresReader) drop(drop *pg.DropStmt) {
	r.does("drop", risk.Destructive)
	if drop.RemoveType != pg.ObjectType_OBJECT_TABLE && drop.RemoveType != pg.ObjectType_OBJECT_VIEW {
		r.current.Opaque = true
		return
	}
	for _, object := range drop.Objects {
		r.table(splitName(object.GetList().GetItems()))
	}
}

func (r *postgresReader) alteration(kind pg.AlterTableType) {
	switch kind {
	case pg.AlterTableType_AT_AddColumn, pg.AlterTableType_AT_AddConstraint, pg.AlterTableType_AT_SetNotNull,
		pg.AlterTableType_AT_ColumnDefault:
	case pg.AlterTableType_AT_DropColumn, pg.AlterTableType_AT_DropConstraint:
		r.current.Raise(risk.Destructive, "drops a part of a table")
	default:
		r.current.Raise(risk.Execute, "alters how a table works")
	}
}

func (r *postgresReader) judgeSession(n node) (known bool) {
	switch n := n.(type) {
	case *pg.VariableShowStmt:
		r.does("show", risk.Read)
	case *pg.VariableSetStmt:
		if !postgresSessionSettings[n.Name] {
			return false
		}
		r.does("set", risk.Other)
	case *pg.TransactionStmt:
		if strings.Contains(n.Kind.String(), "PREPARE") || slices.ContainsFunc(n.Options, asksToWrite) {
			return false
		}
		r.does(r.verb, risk.Other)
	default:
		return false
	}
	return true
}

func asksToWrite(option *pg.Node) bool {
	setting := option.GetDefElem()
	return setting.GetDefname() == "transaction_read_only" && setting.GetArg().GetAConst().GetIval().GetIval() == 0
}
