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
		headings = []string{
			"seq",
			"time",
			"agent",
			"member",
			"address",
			"client",
			"session",
			"server",
			"method",
			"tool",
			"category",
			"verdict",
			"observed",
			"rule",
			"policy_version",
			"reason",
			"approver",
			"outcome",
			"detail",
			"latency_ms",
			"repeats",
			"arguments",
			"arguments_digest",
			"hash",
		}
	}
	sheet, err := NewSheet(w, headings...)
	if err != nil {
		return err
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	err = l.entries(filter, func(next entry) error {
		seq := number(next.seq)
		at := next.time.Time().Format(time.RFC3339Nano)
		if e := next.event; e != nil {
			return sheet.Row(seq, at, e.Actor, e.Via, e.Action, e.Subject, e.Before, e.After, e.Hash)
		}
		r := next.record
		return sheet.Row(seq, at, r.Agent, r.Member, r.Address, r.Client, r.Session, r.Server, r.Method, r.Tool, string(r.Category),
			r.Verdict, r.Observed, r.Rule, number(r.PolicyVersion), r.Reason, r.Approver, string(r.Outcome), r.Detail,
			strconv.FormatFloat(r.Latency.Seconds()*1000, 'f', 3, 64), number(r.Repeats), r.Arguments, r.ArgumentsDigest, r.Hash)
	})
	if err != nil {
		return err
	}
	return sheet.Close()
}
