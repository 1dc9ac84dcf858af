package ledger

import (
	"slices"
	"strings"

	"toolgate/models/internal/record"
)

// A statement inserts one record, a few or many. On PostgreSQL any number above one go as an array for each column.
const (
	fewRecords  = 4
	manyRecords = 16
)

// Handing a value to the database costs more than storing it, and a busy agent's records
// differ in little. So a statement takes the shared columns once, and the rest for each row.
var (
	sharedColumns = record.All().Without(record.Varies)
	rowColumns    = record.All().With(record.Varies)
)

func insertInto() string {
	return "INTO records (" + strings.Join(slices.Concat(sharedColumns, rowColumns).Names(), ", ") + ") "
}

func insertFrom(rows string) string {
	return insertInto() + "SELECT " + parameters(len(sharedColumns)) + ", own.* FROM " + rows + " AS own"
}

func parameters(count int) string { return "?" + strings.Repeat(", ?", count-1) }

func insertOneStatement() string {
	return "INSERT " + insertInto() + "VALUES (" + parameters(len(sharedColumns)+len(rowColumns)) + ")"
}

func insertRowsStatement(rows int) string {
	row := "(" + parameters(len(rowColumns)) + ")"
	// Any failure undoes the whole transaction, so SQLite need not be ready to undo this statement alone.
	return "INSERT OR FAIL " + insertFrom("(VALUES "+row+strings.Repeat(", "+row, rows-1)+")")
}

func insertArraysStatement() string {
	var arrays []string
	for _, column := range rowColumns {
		arrays = append(arrays, "?::"+column.SQLType+"[]")
	}
	return "INSERT " + insertFrom("unnest("+strings.Join(arrays, ", ")+")")
}

func (t *transaction) insertRecords(records []record.Record) error {
	for _, group := range groupBySharedColumns(records) {
		if err := t.insertGroup(group); err != nil {
			return err
		}
	}
	return nil
}

func groupBySharedColumns(records []record.Record) (groups [][]*record.Record) {
	positions := map[record.Record]int{}
	shared := new(record.Record)
	for i := range records {
		*shared = records[i]
		for c := range rowColumns {
			rowColumns[c].Clear(shared)
		}
		at, known := positions[*shared]
		if !known {
			at = len(groups)
			positions[*shared] = at
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], &records[i])
	}
	return groups
}

func (t *transaction) insertGroup(group []*record.Record) error {
	shared := sharedColumns.AppendValues(make([]any, 0, len(sharedColumns)), group[0])
	if t.ledger.db.Postgres && len(group) > 1 {
		return t.exec(insertArrays, rowColumns.AppendArrays(shared, group)...)
	}
	for len(group) > 0 {
		insert, rows := largestInsert(len(group))
		values := append(make([]any, 0, len(shared)+rows*len(rowColumns)), shared...)
		for _, r := range group[:rows] {
			values = rowColumns.AppendValues(values, r)
		}
		if err := t.exec(insert, values...); err != nil {
			return err
		}
		group = group[rows:]
	}
	return nil
}

func largestInsert(records int) (insert statement, rows int) {
	switch {
	case records >= manyRecords:
		return insertMany, manyRecords
	case records >= fewRecords:
		return insertFew, fewRecords
	}
	return insertOne, 1
}
