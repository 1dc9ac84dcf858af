package record

import "slices"

// Use is a set of the places where a column appears, or of the ways in which it is treated.
type Use uint

// The uses. Every column is inserted, read back and kept in the journal, whatever its uses.
const (
	// Hashed columns are covered by the record's hash, in the table's order. That list is part of a released format.
	Hashed Use = 1 << iota
	// Fixed columns have a fixed position in the journal's first kind of record entry, also a released format.
	// The journal stores other columns by name.
	Fixed
	// Varies marks columns that differ between the records of a busy agent. An insert sends the others once for many rows.
	Varies
	// Replayed columns are read for a PastCall.
	Replayed
	// Untrusted columns hold text from a client or a server, which is cleaned and cut before it is stored.
	Untrusted
)

// Column ties a column of the records table to its field.
type Column struct {
	Name string
	Uses Use
	// csv is the column's position in a CSV export, from 1, or 0 if it is left out.
	csv int
	Field
}

// columns is the one list of a record's fields. To add a field, add it to Record, to the end of this
// table and to the schema, and to RecordLine if exports are to carry it. A test holds them together.
var columns = []Column{
	{"team_id", Hashed, 0, text(func(r *Record) *string { return &r.TeamID })},
	{"seq", Hashed | Fixed | Varies | Replayed, 1, number(func(r *Record) *int64 { return &r.Seq })},
	{"time", Hashed | Fixed | Varies | Replayed, 2, number(func(r *Record) *int64 { return (*int64)(&r.Time) })},
	{"agent_id", Hashed | Fixed | Replayed, 0, text(func(r *Record) *string { return &r.AgentID })},
	{"agent", Hashed | Fixed | Replayed, 3, text(func(r *Record) *string { return &r.Agent })},
	{"member", Hashed | Fixed | Replayed, 4, text(func(r *Record) *string { return &r.Member })},
	{"address", Hashed | Fixed, 5, text(func(r *Record) *string { return &r.Address })},
	{"client", Hashed | Fixed | Untrusted, 6, text(func(r *Record) *string { return &r.Client })},
	{"session", Hashed | Fixed | Replayed, 7, text(func(r *Record) *string { return &r.Session })},
	{"request_id", Hashed | Fixed | Varies | Replayed | Untrusted, 0, text(func(r *Record) *string { return &r.RequestID })},
	{"server_id", Hashed | Fixed | Replayed, 0, text(func(r *Record) *string { return &r.ServerID })},
	{"server", Hashed | Fixed, 8, text(func(r *Record) *string { return &r.Server })},
	{"method", Hashed | Fixed | Replayed | Untrusted, 9, text(func(r *Record) *string { return &r.Method })},
	{"tool", Hashed | Fixed | Replayed | Untrusted, 10, text(func(r *Record) *string { return &r.Tool })},
	{"category", Hashed | Fixed | Replayed, 11, text(func(r *Record) *string { return (*string)(&r.Category) })},
	{"arguments", Hashed | Fixed | Varies | Replayed, 22, text(func(r *Record) *string { return &r.Arguments })},
	{"arguments_digest", Hashed | Fixed | Varies | Replayed, 23, text(func(r *Record) *string { return &r.ArgumentsDigest })},
	{"verdict", Hashed | Fixed | Replayed, 12, text(func(r *Record) *string { return &r.Verdict })},
	{"observed", Hashed | Fixed, 13, text(func(r *Record) *string { return &r.Observed })},
	{"rule", Hashed | Fixed | Replayed | Untrusted, 14, text(func(r *Record) *string { return &r.Rule })},
	{"rule_line", Hashed | Fixed, 0, number(func(r *Record) *int { return &r.RuleLine })},
	{"policy_id", Hashed | Fixed, 0, text(func(r *Record) *string { return &r.PolicyID })},
	{"policy_version", Hashed | Fixed, 15, number(func(r *Record) *int64 { return &r.PolicyVersion })},
	{"reason", Hashed | Fixed | Untrusted, 16, text(func(r *Record) *string { return &r.Reason })},
	{"approval_id", Hashed | Fixed | Replayed, 0, text(func(r *Record) *string { return &r.ApprovalID })},
	{"approver", Hashed | Fixed | Replayed, 17, text(func(r *Record) *string { return &r.Approver })},
	{"hash", Fixed | Varies, 24, text(func(r *Record) *string { return &r.Hash })},
	{"outcome", Fixed | Replayed, 18, text(func(r *Record) *string { return (*string)(&r.Outcome) })},
	{"detail", Fixed | Varies | Untrusted, 19, text(func(r *Record) *string { return &r.Detail })},
	{"latency", Varies, 20, number(func(r *Record) *int64 { return (*int64)(&r.Latency) })},
	{"repeats", 0, 21, number(func(r *Record) *int64 { return &r.Repeats })},
	{"reason_values_at", 0, 0, number(func(r *Record) *int { return &r.ReasonValuesAt })},
	{"continuation", 0, 0, flag(func(r *Record) *bool { return &r.Continuation })},
	{"follow_up", 0, 0, flag(func(r *Record) *bool { return &r.FollowUp })},
	{"budgets", 0, 0, text(func(r *Record) *string { return &r.Budgets })},
	{"evidence", Untrusted, 0, text(func(r *Record) *string { return &r.Evidence })},
	{"client_tool", Untrusted, 0, text(func(r *Record) *string { return &r.ClientTool })},
	{"trace_id", Varies, 0, text(func(r *Record) *string { return &r.TraceID })},
	{"span_id", Varies, 0, text(func(r *Record) *string { return &r.SpanID })},
	{"parent_span_id", Varies, 0, text(func(r *Record) *string { return &r.ParentSpanID })},
}

// Columns is a selection from the table, in the table's order.
type Columns []Column

// All returns every column.
func All() Columns { return slices.Clone(columns) }

// Where returns the columns that pass a test.
func (cs Columns) Where(test func(Column) bool) Columns {
	return slices.DeleteFunc(slices.Clone(cs), func(c Column) bool { return !test(c) })
}

// With returns the columns that have a use.
func (cs Columns) With(use Use) Columns {
	return cs.Where(func(c Column) bool { return c.Uses&use != 0 })
}

// Without returns the columns that lack a use.
func (cs Columns) Without(use Use) Columns {
	return cs.Where(func(c Column) bool { return c.Uses&use == 0 })
}

// Named finds a column by its name.
func (cs Columns) Named(name string) (Column, bool) {
	at := slices.IndexFunc(cs, func(c Column) bool { return c.Name == name })
	if at < 0 {
		return Column{}, false
	}
	return cs[at], true
}

// Names returns the columns' names in SQL.
func (cs Columns) Names() []string {
	names := make([]string, len(cs))
	for i := range cs {
		names[i] = cs[i].Name
	}
	return names
}

// Pointers returns the addresses of a record's fields, to scan a row into.
func (cs Columns) Pointers(r *Record) []any {
	pointers := make([]any, len(cs))
	for i := range cs {
		pointers[i] = cs[i].pointer(r)
	}
	return pointers
}

// AppendValues appends a record's fields as the arguments of a statement.
func (cs Columns) AppendValues(values []any, r *Record) []any {
	for i := range cs {
		values = append(values, cs[i].sqlValue(r))
	}
	return values
}

// AppendArrays appends one argument for each column: the array of the records' values.
func (cs Columns) AppendArrays(values []any, records []*Record) []any {
	for i := range cs {
		values = append(values, cs[i].sqlArray(records))
	}
	return values
}
