package sqlrisk

import (
	"reflect"
	"slices"
	"strings"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/risk"
)

// node is a pointer to a struct of one of the parsers' trees, which share no interface.
type node = any

// collector gathers what a parser's tree says of each statement.
type collector struct {
	dialect    Dialect
	lexing     lexing
	statements []Statement
	current    Statement
	// visit judges one node, and reports whether its children are still to be walked.
	visit func(node) bool
	// aliases are the names of the WITH queries that are in scope.
	aliases []string
	// verb is the first word of the current statement.
	verb string
}

// statement judges the tree of the statement that starts a text.
func (c *collector) statement(text string, root node) {
	c.verb = c.lexing.firstWord(text)
	c.current = Statement{}
	c.walk(root)
	if c.current.Category == "" {
		c.unknownStatement()
	}
	c.current.Tables = sortedSet(c.current.Tables)
	c.current.Schemas = sortedSet(c.current.Schemas)
	c.statements = append(c.statements, c.current)
}

// walk goes by reflection and not by the parsers' visitors, so that no field of a node can be overlooked.
func (c *collector) walk(root node) { c.walkValue(reflect.ValueOf(root)) }

func (c *collector) walkValue(value reflect.Value) {
	switch value.Kind() {
	case reflect.Interface:
		c.walkValue(value.Elem())
	case reflect.Slice:
		for i := range value.Len() {
			c.walkValue(value.Index(i))
		}
	case reflect.Pointer:
		if value.IsNil() || value.Elem().Kind() != reflect.Struct {
			return
		}
		inScope := len(c.aliases)
		if c.visit(value.Interface()) {
			c.walkValue(value.Elem())
		}
		c.aliases = c.aliases[:inScope]
	case reflect.Struct:
		for i := range value.NumField() {
			if field := value.Field(i); field.CanInterface() {
				c.walkValue(field)
			}
		}
	}
}

func typeName(n node) string { return reflect.TypeOf(n).Elem().Name() }

// does notes a verb of the statement.
func (c *collector) does(verb string, category risk.Category) {
	if c.current.Kind == "" || category.Exceeds(c.current.Category) || (c.current.Kind == "select" && category != risk.Read) {
		c.current.Kind = verb
	}
	c.current.Raise(category, "is "+strings.ToUpper(verb))
}

// opaque notes a part whose effect is not known.
func (c *collector) opaque(evidence string) {
	c.current.Opaque = true
	c.current.Raise(risk.Execute, evidence)
}

// unknownStatement judges by its verb a statement that has no rule of its own.
func (c *collector) unknownStatement() {
	if erasingWords[c.verb] || c.verb == "purge" || c.verb == "kill" {
		c.does(c.verb, risk.Destructive)
	} else {
		c.does(c.verb, risk.Execute)
	}
	c.current.Opaque = true
}

// changesRows notes an UPDATE or a DELETE. A WHERE clause that mentions no column, such as 1 = 1, does not filter.
func (c *collector) changesRows(verb string, category risk.Category, filtered bool) {
	c.does(verb, category)
	if !filtered {
		c.current.NoWhere = true
		c.current.Raise(risk.Destructive, "is "+strings.ToUpper(verb)+" without WHERE")
	}
}

// mentions reports whether an expression, apart from its subqueries, has a node that is a column.
func mentions(expression node, isColumn func(node) bool) bool {
	found := false
	search := collector{visit: func(n node) bool {
		found = found || isColumn(n)
		return !found && !strings.HasSuffix(typeName(n), "Stmt")
	}}
	search.walk(expression)
	return found
}

func is[T any](n node) bool {
	_, ok := n.(T)
	return ok
}

// explains notes an EXPLAIN that does not run its statement. Only that of a query counts as a read.
func (c *collector) explains(statement node) {
	c.walk(statement)
	if c.current.Category != risk.Read && !c.current.Opaque {
		c.current.Category = risk.Other
	}
	if !c.current.Opaque {
		c.current.Kind = "explain"
		c.current.Evidence = "is EXPLAIN"
		c.current.NoWhere = false
	}
}

// withQuery is a query of a WITH clause.
type withQuery struct {
	name string
	body node
}

// with walks a WITH clause, and leaves its names in scope for the rest of the node that has it.
func (c *collector) with(queries []withQuery, recursive bool) {
	for _, query := range queries {
		if recursive {
			c.aliases = append(c.aliases, query.name)
		}
		c.walk(query.body)
		c.aliases = append(c.aliases, query.name)
	}
}

// source notes a name that is read from, which may be a WITH query's.
func (c *collector) source(schema, name string) {
	if schema != "" || !slices.Contains(c.aliases, name) {
		c.table(schema, name)
	}
}

// table notes a table. PostgreSQL's parser has folded the names that are not quoted, and the other databases may ignore case.
func (c *collector) table(schema, name string) {
	if !c.lexing.postgres {
		schema = strings.ToLower(schema)
		name = strings.ToLower(name)
	}
	c.current.Tables = append(c.current.Tables, name)
	if schema != "" {
		c.current.Schemas = append(c.current.Schemas, schema)
	}
	if credentialTables[name] || credentialTables[schema+"."+name] {
		c.current.Signal(risk.SignalReturnsSecrets)
	}
}

var credentialTables = effect.Words(`pg_authid pg_shadow pg_user_mapping pg_user_mappings pg_subscription pg_hba_file_rules
	mysql.user mysql.global_priv mysql.servers mysql.slave_master_info vault.secrets vault.decrypted_secrets`)

// function notes a call. One in a schema of the user's is never a built-in one.
func (c *collector) function(schema, name string) {
	if (schema != "" && schema != "pg_catalog") || !isHarmlessFunction(c.dialect, name) {
		c.opaque("calls a function that is not known to be harmless: " + name)
	}
}
