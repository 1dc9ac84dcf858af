package ledger

import (
	"encoding/hex"
	"strings"
	"testing"

	"toolgate/models/internal/record"
)

// filled returns a record in which each of the columns has a value of its own.
func filled(columns func(record.Column) bool) *record.Record {
	r := new(record.Record)
	for i, column := range record.All() {
		switch {
		case !columns(column):
		case column.IsText():
			*column.Text(r) = string(rune('a' + i))
		default:
			column.SetNumber(r, int64(i)*1000)
		}
	}
	return r
}

func TestAPageHasTheBytesThatTheFirstReleaseWrote(t *testing.T) {
	want := "020261d00fa01fc0b802e0d702026402650266026702680269026a026b026c026d026e026f02700271027202730274027602780279027a027b027c027d" +
		"020261d00fa01fc0b802e0d702" + strings.Repeat("01", 24) + "040261d00f046f6b02640e" + "060261026e026212"
	r := filled(func(c record.Column) bool { return c.Uses&(record.Fixed|record.Hashed) != 0 })
	j := new(journal)
	j.writeRecord(r)
	j.writeRecord(r)
	j.writeOutcome("a", 1000, &Result{Outcome: record.OK, Detail: "d", Latency: 7})
	j.writeCounter("a", "n", &counter{unflushed: []byte("b"), expires: 9})
	if got := hex.EncodeToString(j.page.bytes); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestEveryColumnSurvivesTheJournalAndACutPageIsNoticed(t *testing.T) {
	written := filled(func(record.Column) bool { return true })
	j := new(journal)
	j.writeRecord(written)
	for size := len(j.page.bytes); size > 0; size-- {
		in := newPageReader(j.page.bytes[:size])
		kind := in.number()
		read := &pendingWrites{teamID: in.text()}
		in.readEntry(kind, read)
		if size < len(j.page.bytes) {
			if !in.damaged {
				t.Errorf("a page cut at %d bytes passes for whole", size)
			}
		} else if in.damaged || read.records[0] != *written {
			t.Errorf("read %+v", read.records)
		}
	}
}
