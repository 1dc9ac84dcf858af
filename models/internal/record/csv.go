package record

import (
	"slices"
	"strconv"
	"time"
)

var csvColumns = slices.SortedFunc(
	slices.Values(All().Where(func(c Column) bool { return c.csv > 0 })),
	func(a, b Column) int { return a.csv - b.csv },
)

// Headings returns the headings of a CSV export.
func Headings() []string {
	headings := Columns(csvColumns).Names()
	headings[slices.Index(headings, "latency")] = "latency_ms"
	return headings
}

// Cells returns the record's row in a CSV export. The caller must keep a spreadsheet from reading them as formulas.
func (r *Record) Cells() []string {
	cells := make([]string, len(csvColumns))
	for i := range csvColumns {
		switch column := &csvColumns[i]; column.Name {
		case "time":
			cells[i] = r.Time.Time().Format(time.RFC3339Nano)
		case "latency":
			cells[i] = strconv.FormatFloat(r.Latency.Seconds()*1000, 'f', 3, 64)
		default:
			cells[i] = column.format(r)
		}
	}
	return cells
}
