package ledger

import (
	"encoding/binary"
	"errors"
	"time"

	"toolgate/models/internal/record"
	"toolgate/models/internal/value"
	"toolgate/proxy/policy"
)

// replayPage rebuilds the pending writes from one page of the journal.
func (j *journal) replayPage(t *transaction, page []byte) error {
	in := newPageReader(page)
	for len(in.rest) > 0 {
		kind := in.number()
		teamID := in.text()
		w, err := t.lockTeam(teamID)
		if err != nil {
			return err
		}
		if w == nil {
			in.readEntry(kind, new(pendingWrites)) // a deleted team's entries are read and dropped
		} else {
			in.readEntry(kind, w)
			j.bytes += w.bytes
		}
		if in.damaged {
			return errors.New("a row is damaged; `toolgate repair` keeps what can be read, and says what is lost")
		}
	}
	return nil
}

// pageReader reverses pageWriter. Once it is damaged, what it returns means nothing.
type pageReader struct {
	rest    []byte
	texts   []string
	damaged bool
	// repeatedTexts counts the texts that were taken from an earlier record.
	repeatedTexts int
}

func newPageReader(page []byte) *pageReader {
	return &pageReader{rest: page, texts: make([]string, len(fixedTexts))}
}

func (in *pageReader) readEntry(kind int64, into *pendingWrites) {
	switch kind {
	case recordEntry, extendedRecordEntry:
		r := record.Record{TeamID: into.teamID}
		in.fixedColumns(&r)
		if kind == extendedRecordEntry {
			in.namedColumns(&r)
		}
		into.restoreSeq(&r)
		if r.Seq > into.lastSeq {
			into.addRecord(&r)
		}
	case outcomeEntry:
		seq := in.number()
		var result Result
		result.Outcome = record.Outcome(in.text())
		result.Detail = in.text()
		result.Latency = time.Duration(in.number())
		into.addOutcome(seq, result)
	case counterEntry:
		name := in.text()
		var c counter
		c.unflushed = []byte(in.text())
		c.expires = value.Instant(in.number())
		in.damaged = in.damaged || new(policy.Window).UnmarshalBinary(c.unflushed) != nil
		into.setCounter(name, &c)
	default:
		in.damaged = true
	}
}

// restoreSeq corrects a damaged seq if the hash shows that the record is the next one. One that
// is too high would make the records after it pass for flushed.
func (w *pendingWrites) restoreSeq(r *record.Record) {
	read := r.Seq
	r.Seq = w.lastSeq + 1
	if r.Seq != read && r.ChainHash(w.lastHash) != r.Hash {
		r.Seq = read
	}
}

func (in *pageReader) fixedColumns(r *record.Record) {
	for _, column := range fixedNumbers {
		column.SetNumber(r, in.number())
	}
	for i, column := range fixedTexts {
		if size := in.number(); size != sameText {
			in.texts[i] = in.textOfSize(size)
		} else {
			in.repeatedTexts++
		}
		*column.Text(r) = in.texts[i]
	}
}

func (in *pageReader) namedColumns(r *record.Record) {
	for name := in.text(); name != "" && !in.damaged; name = in.text() {
		column, known := namedColumns.Named(name)
		switch {
		case !known:
			in.damaged = true
		case column.IsText():
			*column.Text(r) = in.text()
		default:
			column.SetNumber(r, in.number())
		}
	}
}

func (in *pageReader) number() int64 {
	n, size := binary.Varint(in.rest)
	if size <= 0 {
		in.damaged = true
		return 0
	}
	in.rest = in.rest[size:]
	return n
}

func (in *pageReader) text() string { return in.textOfSize(in.number()) }

func (in *pageReader) textOfSize(size int64) string {
	if size < 0 || size > int64(len(in.rest)) {
		in.damaged = true
		return ""
	}
	text := string(in.rest[:size])
	in.rest = in.rest[size:]
	return text
}
