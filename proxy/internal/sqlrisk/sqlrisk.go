// Package sqlrisk says what a text of SQL does, with a real parser for each dialect. A statement
// reads only if every part of it is on an allowlist. It knows nothing of tools, policies or schemas.
package sqlrisk

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"toolgate/proxy/internal/effect"
	"toolgate/proxy/risk"
)

// Dialect is a database's way of reading SQL.
type Dialect string

// The dialects. Under Unknown, a text does the worst that it does in any of them.
const (
	Unknown    Dialect = ""
	PostgreSQL Dialect = "postgresql"
	MySQL      Dialect = "mysql"
	SQLite     Dialect = "sqlite"
)

// Dialects lists those that can be named.
func Dialects() []Dialect { return []Dialect{PostgreSQL, MySQL, SQLite} }

// The limits keep the parsers, which recurse, within a few megabytes and milliseconds.
const (
	MaxBytes  = 64 << 10
	maxTokens = 8000
	maxDepth  = 40
)

// Errors never quote the text.
var (
	errTooLarge = fmt.Errorf("the SQL is over the limit of %d bytes, %d tokens or %d levels of nesting", MaxBytes, maxTokens, maxDepth)
	errNotText  = errors.New("the SQL contains a NUL character or is not valid UTF-8")
	errEmpty    = errors.New("the SQL holds no statement")
	errSyntax   = errors.New("its syntax is wrong or not supported")
	errReadings = errors.New("databases differ in how they read the SQL's quotes, comments or keywords")
)

// Statement is one statement, with all that is nested in it.
type Statement struct {
	effect.Effect
	// Kind is its most severe verb in lower case, such as "delete" for a SELECT that deletes in its WITH clause.
	Kind string
	// Tables are the names, without their schemas, of the tables and views that it mentions.
	Tables, Schemas []string
	// NoWhere says that it updates or deletes without a WHERE clause that mentions a column.
	NoWhere bool
	// Opaque says that a part of it, such as an unknown function, may do more than the fields show.
	Opaque bool
}

var parsers = map[Dialect]func(text string, c *collector) error{PostgreSQL: readPostgreSQL, MySQL: readMySQL, SQLite: readSQLite}

// Parse returns a text's statements. With an error it returns those that some dialect could read.
func Parse(text string, dialect Dialect) ([]Statement, error) {
	if err := checkLimits(text, dialect); err != nil {
		return nil, err
	}
	var statements []Statement
	var parsed []Dialect
	var disagree bool
	for _, each := range Dialects() {
		if dialect != Unknown && dialect != each {
			continue
		}
		read, err := parseAs(text, each, dialect)
		if err != nil {
			continue
		}
		disagree = disagree || (len(parsed) > 0 && len(read) != len(statements))
		statements = merge(statements, read)
		parsed = append(parsed, each)
	}
	switch {
	case len(parsed) == 0:
		return nil, errSyntax
	case len(statements) == 0:
		return nil, errEmpty
	case disagree, !readingsAgree(text, dialect, parsed), dialect == Unknown && hidesStatement(text, statements):
		return statements, errReadings
	}
	return statements, nil
}

func checkLimits(text string, dialect Dialect) error {
	if len(text) > MaxBytes {
		return errTooLarge
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return errNotText
	}
	for _, rules := range lexingsOf(dialect) {
		if !rules.withinLimits(text) {
			return errTooLarge
		}
	}
	return nil
}

// parseAs runs one parser. The functions of the named dialect count as known.
func parseAs(text string, parser, named Dialect) (statements []Statement, err error) {
	defer func() {
		if recover() != nil {
			err = errSyntax // a parser's fault on a stranger's text is a doubt like any other
		}
	}()
	c := &collector{dialect: named, lexing: lexingsOf(parser)[0]}
	if err := parsers[parser](text, c); err != nil {
		return nil, err
	}
	return c.statements, nil
}

// merge joins two dialects' readings of the same statements.
func merge(statements, more []Statement) []Statement {
	for i, other := range more {
		if i == len(statements) {
			statements = append(statements, other)
			continue
		}
		own := &statements[i]
		if other.Category.Exceeds(own.Category) {
			own.Kind = other.Kind
		}
		own.Include(other.Effect, "")
		own.Tables = sortedSet(append(own.Tables, other.Tables...))
		own.Schemas = sortedSet(append(own.Schemas, other.Schemas...))
		own.NoWhere = own.NoWhere || other.NoWhere
		own.Opaque = own.Opaque || other.Opaque
	}
	return statements
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// Classify returns the effect of a text's worst statement. With an error, that is only the least that the text may do.
func Classify(text string, dialect Dialect) (effect.Effect, error) {
	statements, err := Parse(text, dialect)
	var worst effect.Effect
	for i, statement := range statements {
		worst.Include(statement.Effect, fmt.Sprintf("statement %d ", i+1))
	}
	if err != nil && !errors.Is(err, errEmpty) {
		worst.Include(suspect(text, dialect), "")
	} else if len(statements) > 1 && worst.Category == risk.Read {
		worst.Evidence = fmt.Sprintf("all %d statements only read", len(statements))
	}
	return worst, err
}
