package models

import (
	"encoding/binary"
	"errors"
	"time"
)

// page is one transaction's changes in the journal: a run of entries, each a kind
// and its fields. Numbers are varints, and a text follows its length. A crash leaves
// pages to the next version, so a kind's fields never change; add a new kind.
type page []byte

const (
	recordEntry = iota + 1
	outcomeEntry
	counterEntry
)

// sameText, in place of a length, repeats that text of the page's previous record.
const sameText = -1

const recordTexts = 24

func (r *Record) journalTexts() [recordTexts]*string {
	return [...]*string{&r.AgentID, &r.Agent, &r.Member, &r.Address, &r.Client, &r.Session, &r.RequestID, &r.ServerID, &r.Server,
		&r.Method, &r.Tool, (*string)(&r.Category), &r.Arguments, &r.ArgumentsDigest, &r.Verdict, &r.Observed, &r.Rule, &r.PolicyID,
		&r.Reason, &r.ApprovalID, &r.Approver, &r.Hash, (*string)(&r.Outcome), &r.Detail}
}

func (p page) number(n int64) page { return binary.AppendVarint(p, n) }

func (p page) text(text string) page { return append(p.number(int64(len(text))), text...) }

func (j *journal) noteRecord(r *Record) {
	if j == nil {
		return
	}
	j.page = j.page.number(recordEntry).text(r.TeamID).number(r.Seq).number(int64(r.Time)).number(int64(r.RuleLine)).number(r.PolicyVersion)
	for i, text := range r.journalTexts() {
		if *text != "" && *text == j.texts[i] {
			j.page = j.page.number(sameText)
		} else {
			j.page = j.page.text(*text)
			j.texts[i] = *text
		}
	}
}

func (j *journal) noteOutcome(teamID string, seq int64, result *Result) {
	if j != nil {
		j.page = j.page.number(outcomeEntry).
			text(teamID).
			number(seq).
			text(string(result.Outcome)).
			text(result.Detail).
			number(int64(result.Latency))
	}
}

func (j *journal) noteCounter(teamID, name string, open *openCounter) {
	if j != nil {
		j.page = j.page.number(counterEntry).text(teamID).text(name).text(string(open.unposted)).number(int64(open.expires))
	}
}

type pageReader struct {
	rest    page
	texts   [recordTexts]string
	damaged bool
}

func (r *pageReader) number() int64 {
	n, size := binary.Varint(r.rest)
	r.rest = r.rest[max(size, 0):]
	r.damaged = r.damaged || size <= 0
	return n
}

func (r *pageReader) text() string { return r.textOf(r.number()) }

func (r *pageReader) recordText(which int) string {
	if size := r.number(); size != sameText {
		r.texts[which] = r.textOf(size)
	}
	return r.texts[which]
}

func (r *pageReader) textOf(size int64) (text string) {
	r.damaged = r.damaged || size < 0 || size > int64(len(r.rest))
	if !r.damaged {
		text = string(r.rest[:size])
		r.rest = r.rest[size:]
	}
	return text
}

func (p page) replay(t *ledgerTx) error {
	for in := (&pageReader{rest: p}); len(in.rest) > 0; {
		kind := in.number()
		teamID := in.text()
		b, err := t.open(teamID)
		if err != nil {
			return err
		}
		if b == nil {
			b = new(teamBook) // a deleted team's entries are read and dropped
		}
		switch kind {
		case recordEntry:
			r := Record{
				TeamID:        teamID,
				Seq:           in.number(),
				Time:          Instant(in.number()),
				RuleLine:      int(in.number()),
				PolicyVersion: in.number(),
			}
			for i, text := range r.journalTexts() {
				*text = in.recordText(i)
			}
			if r.Seq > b.lastSeq {
				b.addRecord(&r)
			}
		case outcomeEntry:
			b.addOutcome(in.number(), Result{Outcome(in.text()), in.text(), time.Duration(in.number())})
		case counterEntry:
			b.keepCounter(in.text(), &openCounter{unposted: []byte(in.text()), expires: Instant(in.number())})
		default:
			in.damaged = true
		}
		if in.damaged {
			return errors.New("a page is damaged")
		}
		if b.ledgerTx != nil {
			t.ledger.journal.bytes += b.bytes
		}
	}
	return nil
}
