package proof

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"toolgate/models"
)

// Sheet writes CSV in which every cell stays text in a spreadsheet.
type Sheet struct{ rows *csv.Writer }

// NewSheet starts with the headings. Its byte order mark makes Excel read UTF-8.
func NewSheet(w io.Writer, headings ...string) (Sheet, error) {
	sheet := Sheet{csv.NewWriter(w)}
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return sheet, fmt.Errorf("write byte order mark: %w", err)
	}
	return sheet, sheet.Row(headings...)
}

// Row puts an apostrophe before a cell that starts like a formula. It does the
// same after a semicolon, at which spreadsheets in many countries split cells.
func (s Sheet) Row(cells ...string) error {
	for i, cell := range cells {
		parts := strings.Split(cell, ";")
		for p, part := range parts {
			start := strings.TrimLeftFunc(part,
				func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) || (p > 0 && r == '"') })
			if strings.IndexAny(start, "=+-@＝＋－＠") == 0 || strings.IndexAny(part, "\t\r") == 0 {
				parts[p] = "'" + part
			}
		}
		cells[i] = strings.Join(parts, ";")
	}
	return s.rows.Write(cells)
}

// Close writes what is left.
func (s Sheet) Close() error {
	s.rows.Flush()
	return s.rows.Error()
}

// WriteCSV streams the entries that a filter matches, for reading. Only JSON Lines can be verified.
func (l Log) WriteCSV(w io.Writer, filter models.RecordFilter) error {
	headings := []string{"seq", "time", "actor", "via", "action", "subject", "before", "after", "hash"}
	if l.chain == models.CallChain {
		headings = models.RecordHeadings()
	}
	sheet, err := NewSheet(w, headings...)
	if err != nil {
		return err
	}
	err = l.entries(filter, func(next entry) error {
		if next.record != nil {
			return sheet.Row(next.record.Cells()...)
		}
		e := next.event
		seq := strconv.FormatInt(e.Seq, 10)
		return sheet.Row(seq, e.Time.Time().Format(time.RFC3339Nano), e.Actor, e.Via, e.Action, e.Subject, e.Before, e.After, e.Hash)
	})
	if err != nil {
		return err
	}
	return sheet.Close()
}
