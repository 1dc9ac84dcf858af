package ledger

import (
	"slices"
	"strings"

	"toolgate/models/internal/record"
)

// A statement inserts one record, a few or many.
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

func insertStatement(rows int, postgres bool) string {
	// Any failure undoes the whole transaction, so SQLite need not be ready to undo this statement alone.
	verb := "INSERT OR FAIL"
	parameters := slices.Repeat([]string{"?"}, len(rowColumns))
	if postgres {
		verb = "INSERT"
		for i, column := range rowColumns {
			parameters[i] += "::" + column.SQLType
		}
	}
	row := "(" + strings.Join(parameters, ", ") + ")"
	names := strings.Join(slices.Concat(sharedColumns, rowColumns).Names(), ", ")
	return verb + " INTO records (" + names + ") SELECT " + strings.Repeat("?, ", len(sharedColumns)) +
		"own.* FROM (VALUES " + row + strings.Repeat(", "+row, rows-1) + ") AS own"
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
