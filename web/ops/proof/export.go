package proof

import (
	"bufio"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"toolgate/models"
)

// format names the layout of a JSON Lines export.
const format = "toolgate-audit/1"

// The lines of an export. Only those of records and events have a "seq".
type (
	headerLine struct {
		Format    string       `json:"format"`
		TeamID    string       `json:"team_id"`
		Chain     models.Chain `json:"chain"`
		PublicKey string       `json:"public_key"`
		// Filtered exports are no chain, and cannot be verified.
		Filtered bool `json:"filtered,omitzero"`
	}
	checkpointLine struct {
		Checkpoint models.Checkpoint `json:"checkpoint"`
	}
	recordLine struct {
		models.RecordLine
		Previous *string `json:"previous,omitzero"`
	}
	eventLine struct {
		EventLine
		Previous *string `json:"previous,omitzero"`
	}
)

// EventLine is an admin event as exports and the API carry it.
type EventLine struct {
	Seq     int64     `json:"seq"`
	Time    time.Time `json:"time"`
	TeamID  string    `json:"team_id"`
	Actor   string    `json:"actor"`
	Via     string    `json:"via"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Before  string    `json:"before"`
	After   string    `json:"after"`
	Hash    string    `json:"hash"`
}

// LineOf returns an admin event's exported form.
func LineOf(e models.AdminEvent) EventLine {
	return EventLine{e.Seq, e.Time.Time(), e.TeamID, e.Actor, e.Via, e.Action, e.Subject, e.Before, e.After, e.Hash}
}

func (l EventLine) event() models.AdminEvent {
	return models.AdminEvent{TeamID: l.TeamID, Seq: l.Seq, Time: models.At(l.Time), Actor: l.Actor, Via: l.Via, Action: l.Action,
		Subject: l.Subject, Before: l.Before, After: l.After, Hash: l.Hash}
}

// PublicKey returns the key that checkpoints are signed with, as exports and pages show it.
func PublicKey(keys *models.Keyring) string {
	return base64.StdEncoding.EncodeToString(keys.CheckpointKey())
}

// outcomes sums up the fields that are filled in after a record is chained.
type outcomes struct{ hash.Hash }

func newOutcomes() outcomes { return outcomes{sha256.New()} }

func (o outcomes) add(r *models.Record) {
	_, _ = fmt.Fprintf(o, "%q %q %d %d\n", r.Outcome, r.Detail, r.Latency.Microseconds(), r.Repeats) // a hash takes any write
}

func (o outcomes) digest() string { return hex.EncodeToString(o.Sum(nil)) }

// WriteJSONLines streams the entries that a filter matches. With the zero filter it
// is the whole chain as it is now, with its checkpoints and a signed end.
func (l Log) WriteJSONLines(w io.Writer, filter models.RecordFilter) error {
	start, err := l.team.ChainStart(l.chain)
	if err != nil {
		return fmt.Errorf("read the chain's start: %w", err)
	}
	head, err := l.team.ChainHead(l.chain)
	if err != nil {
		return fmt.Errorf("read the chain's head: %w", err)
	}
	buffered := bufio.NewWriterSize(w, 64<<10)
	filtered := filter != models.RecordFilter{} || l.events != models.AdminFilter{}
	out := &lineWriter{encoder: jsontext.NewEncoder(buffered), chained: !filtered, previous: start.Hash, outcomes: newOutcomes()}
	header := headerLine{Format: format, TeamID: l.teamID, Chain: l.chain, PublicKey: PublicKey(l.store.Keys()), Filtered: filtered}
	if err := json.MarshalEncode(out.encoder, header); err != nil {
		return fmt.Errorf("write header: %w", err)
	}
	if filtered {
		err = l.entries(filter, out.writeEntry)
	} else {
		err = l.writeSigned(out, start, head)
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
}

// writeSigned writes the whole chain between its signed start and a signed end.
func (l Log) writeSigned(out *lineWriter, start, head models.Checkpoint) error {
	if start.Through != 0 {
		if err := out.writeCheckpoint(start); err != nil {
			return err
		}
	}
	if err := l.writeChain(start, head, out.writeEntry, out.writeCheckpoint); err != nil {
		return err
	}
	head.Kind = models.End
	head.Outcomes = out.outcomes.digest()
	return out.writeCheckpoint(l.store.Sign(head))
}

// lineWriter writes the lines of a JSON Lines export.
type lineWriter struct {
	encoder *jsontext.Encoder
	// chained says that each entry names the hash of the previous one.
	chained  bool
	previous string
	outcomes outcomes
}

func (w *lineWriter) writeCheckpoint(point models.Checkpoint) error {
	return json.MarshalEncode(w.encoder, checkpointLine{point})
}

func (w *lineWriter) writeEntry(next entry) error {
	var previous *string
	if w.chained {
		previous = new(w.previous)
		w.previous = next.hash
	}
	if next.record == nil {
		return json.MarshalEncode(w.encoder, eventLine{LineOf(*next.event), previous})
	}
	w.outcomes.add(next.record)
	return json.MarshalEncode(w.encoder, recordLine{next.record.Line(), previous})
}

// writeChain fails rather than leave a gap that retention made meanwhile, which would read as tampering.
func (l Log) writeChain(start, head models.Checkpoint, write func(entry) error, visitCheckpoint func(models.Checkpoint) error) error {
	last := start.Through
	checkGap := func(next int64) error {
		if next == last+1 {
			return nil
		}
		now, err := l.team.ChainStart(l.chain)
		if err == nil && now.Through > last {
			err = errors.New("retention removed records while they were being exported")
		}
		return err
	}
	err := l.walk(start.Through, head.Through, func(next entry) error {
		if err := checkGap(next.seq); err != nil {
			return err
		}
		last = next.seq
		return write(next)
	}, visitCheckpoint)
	if err != nil {
		return err
	}
	return checkGap(head.Through + 1)
}
