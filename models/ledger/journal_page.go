package ledger

import (
	"encoding/binary"

	"toolgate/models/internal/record"
)

// A page is one transaction's changes in the journal: a run of entries, each a kind, a
// team's id and its fields. Numbers are varints, and a text follows its length. A crash
// leaves pages to the next version, so a kind's fields never change; add a new kind.
const (
	// recordEntry holds the Fixed columns: first the numbers, then the texts.
	recordEntry = iota + 1
	outcomeEntry
	counterEntry
	// extendedRecordEntry is a recordEntry followed by the name and value of each other
	// column that is not empty, and then by an empty name.
	extendedRecordEntry
)

// sameText, in place of a length, repeats that text of the page's previous record.
const sameText = -1

var (
	fixedNumbers = record.All().With(record.Fixed).Where(func(c record.Column) bool { return !c.IsText() })
	fixedTexts   = record.All().With(record.Fixed).Where(func(c record.Column) bool { return c.IsText() })
	// The team's id starts every entry.
	namedColumns = record.All().Without(record.Fixed).Where(func(c record.Column) bool { return c.Name != "team_id" })
)

type pageWriter struct {
	bytes []byte
	// texts are the fixedTexts of the page's last record.
	texts []string
}

func (p *pageWriter) reset() {
	p.bytes = p.bytes[:0]
	clear(p.texts)
}

func (p *pageWriter) number(n int64) { p.bytes = binary.AppendVarint(p.bytes, n) }

func (p *pageWriter) text(text string) {
	p.number(int64(len(text)))
	p.bytes = append(p.bytes, text...)
}

func (p *pageWriter) startEntry(kind int64, teamID string) {
	p.number(kind)
	p.text(teamID)
}

func (p *pageWriter) fixedColumns(r *record.Record) {
	for i := range fixedNumbers {
		p.number(fixedNumbers[i].Number(r))
	}
	if p.texts == nil {
		p.texts = make([]string, len(fixedTexts))
	}
	for i := range fixedTexts {
		text := *fixedTexts[i].Text(r)
		if text != "" && text == p.texts[i] {
			p.number(sameText)
			continue
		}
		p.text(text)
		p.texts[i] = text
	}
}

func (p *pageWriter) namedColumns(r *record.Record) {
	for i := range namedColumns {
		column := &namedColumns[i]
		if column.IsZero(r) {
			continue
		}
		p.text(column.Name)
		if column.IsText() {
			p.text(*column.Text(r))
		} else {
			p.number(column.Number(r))
		}
	}
	p.text("")
}

func (j *journal) writeRecord(r *record.Record) {
	if j == nil {
		return
	}
	if !hasNamedColumns(r) {
		j.page.startEntry(recordEntry, r.TeamID)
		j.page.fixedColumns(r)
		return
	}
	j.page.startEntry(extendedRecordEntry, r.TeamID)
	j.page.fixedColumns(r)
	j.page.namedColumns(r)
}

func hasNamedColumns(r *record.Record) bool {
	for i := range namedColumns {
		if !namedColumns[i].IsZero(r) {
			return true
		}
	}
	return false
}

func (j *journal) writeOutcome(teamID string, seq int64, result *Result) {
	if j == nil {
		return
	}
	j.page.startEntry(outcomeEntry, teamID)
	j.page.number(seq)
	j.page.text(string(result.Outcome))
	j.page.text(result.Detail)
	j.page.number(int64(result.Latency))
}

func (j *journal) writeCounter(teamID, name string, c *counter) {
	if j == nil {
		return
	}
	j.page.startEntry(counterEntry, teamID)
	j.page.text(name)
	j.page.text(string(c.unflushed))
	j.page.number(int64(c.expires))
}
