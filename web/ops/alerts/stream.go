package alerts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/models"
	"toolgate/proxy/telemetry"
)

const (
	batchRecords = 500
	// batchBytes is counted before JSON's escapes, with recordBytes for each record's short fields.
	batchBytes         = 512 << 10
	recordBytes        = 800
	longestStreamDelay = 5 * time.Minute
)

// batch is a run of records, sent in place of an event.
type batch struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      struct {
		Team string `json:"team"`
		// Batches cover every seq once. A record that retention took first is missing from Records.
		FirstSeq int64            `json:"first_seq,omitzero"`
		LastSeq  int64            `json:"last_seq,omitzero"`
		Records  []streamedRecord `json:"records"`
	} `json:"data"`
}

// shipment is a stream's next message: the records in (after, end], or else earlier ones that have gained an outcome.
type shipment struct {
	records    []models.Record
	after, end int64
	updated    bool
	// more says that it is worth looking for another at once.
	more bool
}

func (s shipment) seqs() []int64 {
	seqs := make([]int64, len(s.records))
	for i := range s.records {
		seqs[i] = s.records[i].Seq
	}
	return seqs
}

func (s shipment) id(channelID string) string {
	if s.updated {
		return "msg_" + channelID + "_updated_" + models.Digest(fmt.Sprint(s.seqs()))[:16]
	}
	return fmt.Sprintf("msg_%s_%d_%d", channelID, s.after+1, s.end)
}

// streamNext sends a stream's next batch. The cursor moves only once the receiver
// has taken it, and a stream never gives up.
func (e *Engine) streamNext(ctx context.Context, channel models.AlertChannel) (more bool, err error) {
	store := e.Store.Team(ctx, channel.TeamID)
	stream, err := store.AlertStream(channel.ID)
	if err != nil {
		return false, fmt.Errorf("load record stream: %w", err)
	}
	team, err := store.Info()
	if err != nil {
		return false, fmt.Errorf("load team: %w", err)
	}
	next, err := nextShipment(store, stream, team.LastSeq, e.Store.Now())
	if err != nil || (!next.updated && next.end <= stream.Seq) {
		return false, err
	}
	// Before it is sent, since an attempt that seems to fail may have arrived.
	if err := store.AwaitOutcomes(channel.ID, next.records); err != nil {
		return false, fmt.Errorf("note open records: %w", err)
	}
	if err := store.LeaseAlertStream(&stream, next.end, leaseLife); err != nil {
		return false, fmt.Errorf("lease record stream: %w", err)
	}
	failed := e.attempt(ctx, channel, len(next.records), func(ctx context.Context) error { return e.ship(ctx, channel, team.Slug, next) })

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	store = e.Store.Team(ctx, channel.TeamID)
	var pauseErr, forgetErr error
	switch {
	case failed == nil:
		if next.updated {
			forgetErr = store.ForgetOutcomes(channel.ID, next.seqs())
		}
		stream.Seq = next.end
		stream.Failures = 0
		stream.Detail = ""
		stream.Due = 0
	case failed.untried:
		stream.Due = 0
	default:
		stream.Failures++
		stream.Detail = failed.why
		delay := max(failed.retryAfter, backOff(stream.Failures, longestStreamDelay))
		stream.Due = models.At(e.Store.Now().Add(delay))
		pauseErr = e.pauseIfGone(ctx, channel, failed)
	}
	// The lease is released even if pausing failed.
	releaseErr := store.ReleaseAlertStream(stream)
	return failed == nil && next.more, errors.Join(pauseErr, forgetErr, releaseErr)
}

// ship sends records in the form that the channel takes.
func (e *Engine) ship(ctx context.Context, channel models.AlertChannel, team string, s shipment) error {
	switch {
	case channel.Kind == models.OTLPChannel:
		return e.sendOTLP(ctx, channel, telemetry.BatchOf(team, s.records, s.updated))
	case takesLines(channel) && len(s.records) == 0:
		return nil // retention took them all, and Splunk refuses an empty body
	case takesLines(channel):
		return e.postLines(ctx, channel, s.id(channel.ID), recordLines(team, s.records, s.updated))
	}
	body := batch{Type: recordsUpdated, Timestamp: e.Store.Now().UTC()}
	body.Data.Team = team
	if !s.updated {
		body.Type = recordBatch
		body.Data.FirstSeq = s.after + 1
		body.Data.LastSeq = s.end
	}
	for i := range s.records {
		body.Data.Records = append(body.Data.Records, streamed(&s.records[i]))
		body.Timestamp = s.records[i].Time.Time()
	}
	return postJSON(ctx, e, channel, s.id(channel.ID), body)
}

// nextShipment puts late outcomes first, unless a batch has to be repeated.
func nextShipment(store *models.TeamStore, stream models.AlertStream, lastSeq int64, now time.Time) (shipment, error) {
	if stream.BatchEnd <= stream.Seq {
		late, err := store.LateOutcomes(stream.ChannelID, batchRecords)
		if err != nil {
			return shipment{}, fmt.Errorf("list late outcomes: %w", err)
		}
		if len(late) > 0 {
			return shipment{records: late[:fitting(late)], after: stream.Seq, end: stream.Seq, updated: true, more: true}, nil
		}
	}
	records, end, full, err := nextBatch(store, stream, lastSeq, now)
	return shipment{records: records, after: stream.Seq, end: end, more: full}, err
}

// fitting returns how many of the records fill a batch.
func fitting(records []models.Record) int {
	size := 0
	for i := range records {
		record := &records[i]
		size += recordBytes + len(record.Arguments) + len(record.Tool) + len(record.Reason) + len(record.Detail)
		if size >= batchBytes {
			return i + 1
		}
	}
	return len(records)
}

// nextBatch returns the records to send and the seq up to which they reach. Unless
// it is full, what follows can wait for the next run and make a larger batch.
func nextBatch(
	store *models.TeamStore,
	stream models.AlertStream,
	lastSeq int64,
	now time.Time,
) (records []models.Record, end int64, full bool, err error) {
	retrying := stream.BatchEnd > stream.Seq
	end = lastSeq
	if retrying {
		end = stream.BatchEnd
	}
	records, err = store.Records(models.RecordFilter{After: stream.Seq, Before: end + 1, OldestFirst: true, Limit: batchRecords})
	if err != nil || retrying {
		return records, end, true, err
	}
	count := fitting(records)
	for i, record := range records[:count] {
		// One from a clock that was ahead must not hold up the stream.
		if record.Open() && now.Sub(record.Time.Time()).Abs() < telemetry.OutcomeWait {
			return records[:i], record.Seq - 1, false, nil
		}
	}
	if count < len(records) || count == batchRecords {
		return records[:count], records[count-1].Seq, true, nil
	}
	return records, end, false, nil
}
