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

// WriteJSONLines streams the entries that a filter picks. With the zero filter it
// is the whole chain as it is now, with its checkpoints and a signed end.
func (l Log) WriteJSONLines(w io.Writer, filter models.RecordFilter) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	out := jsontext.NewEncoder(buffered)
	filtered := filter != models.RecordFilter{}
	start, startErr := l.team.ChainStart(l.chain)
	head, err := l.team.ChainHead(l.chain)
	if err := errors.Join(startErr, err); err != nil {
		return err
	}
	err = json.MarshalEncode(out, headerLine{format, l.teamID, l.chain, PublicKey(l.store.Keys()), filtered})
	pass := func(point models.Checkpoint) error { return json.MarshalEncode(out, checkpointLine{point}) }
	previous := start.Hash
	late := newOutcomes()
	write := func(next entry) error {
		var follows *string
		if !filtered {
			follows = new(previous)
			previous = next.hash
		}
		if next.record == nil {
			return json.MarshalEncode(out, eventLine{LineOf(*next.event), follows})
		}
		late.add(next.record)
		return json.MarshalEncode(out, recordLine{next.record.Line(), follows})
	}
	if err == nil && filtered {
		return errors.Join(l.entries(filter, write), buffered.Flush())
	}
	if err == nil && start.Through != 0 {
		err = pass(start)
	}
	if err == nil {
		err = l.writeChain(start, head, write, pass)
	}
	if err != nil {
		return err
	}
	head.Kind = models.End
	head.Outcomes = late.digest()
	return errors.Join(pass(l.store.Sign(head)), buffered.Flush())
}

// writeChain fails rather than leave a gap that retention made meanwhile, which would read as tampering.
func (l Log) writeChain(start, head models.Checkpoint, write func(entry) error, pass func(models.Checkpoint) error) error {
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
	}, pass)
	if err != nil {
		return err
	}
	return checkGap(head.Through + 1)
}
