package alerts

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/models"
)

const (
	batchRecords = 500
	// batchBytes is counted before JSON's escapes, with recordBytes for each record's short fields.
	batchBytes  = 512 << 10
	recordBytes = 800
	// outcomeWait is how long a record is held back while its outcome is open.
	outcomeWait        = 10 * time.Second
	longestStreamDelay = 5 * time.Minute
)

// batch is a run of records, sent in place of an event.
type batch struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      struct {
		Team string `json:"team"`
		// Batches cover every seq once. A record that retention took first is missing from Records.
		FirstSeq int64               `json:"first_seq"`
		LastSeq  int64               `json:"last_seq"`
		Records  []models.RecordLine `json:"records"`
	} `json:"data"`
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
	records, end, full, err := nextBatch(store, stream, team.LastSeq, e.Store.Now())
	if err != nil || end <= stream.Seq {
		return false, err
	}
	if err := store.LeaseAlertStream(&stream, end, leaseLife); err != nil {
		return false, fmt.Errorf("lease record stream: %w", err)
	}
	body := batch{Type: recordBatch, Timestamp: e.Store.Now().UTC()}
	body.Data.Team = team.Slug
	body.Data.FirstSeq = stream.Seq + 1
	body.Data.LastSeq = end
	for i := range records {
		body.Data.Records = append(body.Data.Records, records[i].Line())
		body.Timestamp = records[i].Time.Time()
	}
	id := fmt.Sprintf("msg_%s_%d_%d", channel.ID, stream.Seq+1, end)
	failed := e.attempt(ctx, channel, len(records), func(ctx context.Context) error { return postJSON(ctx, e, channel, id, body) })

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	var pauseErr error
	switch {
	case failed == nil:
		stream.Seq = end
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
	releaseErr := e.Store.Team(ctx, channel.TeamID).ReleaseAlertStream(stream)
	return failed == nil && full, errors.Join(pauseErr, releaseErr)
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
	size := 0
	for i, record := range records {
		if open := record.Outcome == models.Unknown || record.Outcome == models.Waiting; open && now.Sub(record.Time.Time()) < outcomeWait {
			return records[:i], record.Seq - 1, false, nil
		}
		size += recordBytes + len(record.Arguments) + len(record.Tool) + len(record.Reason) + len(record.Detail)
		if size >= batchBytes || i+1 == batchRecords {
			return records[:i+1], record.Seq, true, nil
		}
	}
	return records, end, false, nil
}
