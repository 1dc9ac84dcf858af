package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	otellog "go.opentelemetry.io/otel/log"
	sdklog "go.opentelemetry.io/otel/sdk/log"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/trace"

	"toolgate/models"
	"toolgate/models/background"
)

const (
	// OutcomeWait is how long a record is held back while its outcome is open.
	OutcomeWait = 10 * time.Second

	exportEvery  = time.Second
	retryAfter   = 5 * time.Second
	batchRecords = 200
	// maxQueued bounds one team's records in memory, at about 50 bytes each.
	maxQueued = 100_000
)

// recordExporter sends this replica's records as logs. It queues only their numbers and reads them from
// the store, so that the collector gets exactly what the audit log keeps, whichever replica wrote the outcome.
type recordExporter struct {
	store  *models.Store
	client sdklog.Exporter
	logger otellog.Logger
	batch  *logBatch
	report func(error)
	jobs   *background.Group

	mu    sync.Mutex
	teams map[string]*teamQueue
}

type teamQueue struct {
	slug string
	// sent has each record that is still to be sent, and says whether it has gone once, without an outcome.
	sent    map[int64]bool
	dropped int
}

func startRecordExporter(store *models.Store, client sdklog.Exporter, about *resource.Resource, log *slog.Logger) *recordExporter {
	e := &recordExporter{
		store: store, client: client, batch: new(logBatch), report: failureLog(log, Logs),
		jobs: background.NewGroup(log), teams: map[string]*teamQueue{},
	}
	e.logger = sdklog.NewLoggerProvider(sdklog.WithResource(about), sdklog.WithProcessor(e.batch)).Logger(serviceName)
	e.jobs.Go("export records", func(ctx context.Context) { e.run(ctx, log) })
	return e
}

func (e *recordExporter) add(team *models.Team, seq int64) {
	e.mu.Lock()
	defer e.mu.Unlock()
	queue := e.teams[team.ID]
	if queue == nil {
		queue = &teamQueue{slug: team.Slug, sent: map[int64]bool{}}
		e.teams[team.ID] = queue
	}
	if len(queue.sent) >= maxQueued {
		queue.dropped++
		return
	}
	queue.sent[seq] = false
}

func (e *recordExporter) run(ctx context.Context, log *slog.Logger) {
	for wait := exportEvery; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		wait = exportEvery
		if err := e.export(ctx, OutcomeWait); err != nil && ctx.Err() == nil {
			e.report(err)
			wait = retryAfter
		}
		e.tidy(log)
	}
}

// tidy forgets idle teams, and reports the records that found no room.
func (e *recordExporter) tidy(log *slog.Logger) {
	dropped := map[string]int{}
	e.mu.Lock()
	for id, queue := range e.teams {
		if queue.dropped > 0 {
			dropped[queue.slug] = queue.dropped
			queue.dropped = 0
		}
		if len(queue.sent) == 0 {
			delete(e.teams, id)
		}
	}
	e.mu.Unlock()
	for team, count := range dropped {
		log.Warn("records were not exported over OTLP, because too many were queued", "team", team, "records", count)
	}
}

func (e *recordExporter) close(ctx context.Context) {
	e.jobs.Close()
	exportErr := e.export(ctx, 0)
	if err := errors.Join(exportErr, e.client.Shutdown(ctx)); err != nil {
		e.report(err)
	}
}

// export goes through every team's queue once, and stops at the first failure.
func (e *recordExporter) export(ctx context.Context, outcomeWait time.Duration) error {
	e.mu.Lock()
	teams := maps.Clone(e.teams)
	e.mu.Unlock()
	for teamID, queue := range teams {
		e.mu.Lock()
		sent := maps.Clone(queue.sent)
		e.mu.Unlock()
		store := e.store.Team(ctx, teamID).Flushed()
		for seqs := range slices.Chunk(slices.Sorted(maps.Keys(sent)), batchRecords) {
			records, err := store.RecordsNumbered(seqs)
			if err != nil {
				return fmt.Errorf("reading records: %w", err)
			}
			open, err := e.send(ctx, queue.slug, records, sent, outcomeWait)
			if err != nil {
				return err
			}
			e.mu.Lock()
			for _, seq := range seqs {
				delete(queue.sent, seq)
			}
			maps.Copy(queue.sent, open)
			e.mu.Unlock()
		}
	}
	return nil
}

// send exports the records that are due, and returns those that stay in the queue.
func (e *recordExporter) send(
	ctx context.Context,
	team string,
	records []models.Record,
	sent map[int64]bool,
	outcomeWait time.Duration,
) (open map[int64]bool, err error) {
	open = map[int64]bool{}
	now := e.store.Now()
	for i := range records {
		r := &records[i]
		age := now.Sub(r.Time.Time()).Abs() // the clock may have been ahead
		due := !r.Open() || (!sent[r.Seq] && age >= outcomeWait)
		if due {
			e.emit(ctx, r, logEntryOf(team, r, sent[r.Seq]))
		}
		if r.Open() && age < models.OutcomeLife {
			open[r.Seq] = due || sent[r.Seq]
		}
	}
	logs := e.batch.records
	e.batch.records = nil
	if len(logs) == 0 {
		return open, nil
	}
	return open, e.client.Export(ctx, logs)
}

func (e *recordExporter) emit(ctx context.Context, r *models.Record, entry logEntry) {
	var log otellog.Record
	log.SetEventName(entry.event)
	log.SetTimestamp(r.Time.Time())
	log.SetBody(attribute.StringValue(entry.body))
	log.SetSeverity(otellog.SeverityInfo)
	if entry.denied {
		log.SetSeverity(otellog.SeverityWarn)
	}
	log.AddAttributes(entry.attributes...)
	e.logger.Emit(trace.ContextWithSpanContext(ctx, placeOf(r)), log)
}

// placeOf returns the span that a record's log belongs to: Toolgate's own, or else the client's.
func placeOf(r *models.Record) trace.SpanContext {
	// An id that is missing stays zero.
	traceID, _ := trace.TraceIDFromHex(r.TraceID)
	spanID, err := trace.SpanIDFromHex(r.SpanID)
	if err != nil {
		spanID, _ = trace.SpanIDFromHex(r.ParentSpanID)
	}
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: traceID, SpanID: spanID})
}

// logBatch collects what is emitted. The SDK's own batcher would drop a batch that the collector does not take.
type logBatch struct{ records []sdklog.Record }

func (b *logBatch) OnEmit(_ context.Context, record *sdklog.Record) error {
	b.records = append(b.records, record.Clone())
	return nil
}

func (*logBatch) Enabled(context.Context, sdklog.EnabledParameters) bool { return true }
func (*logBatch) ForceFlush(context.Context) error                       { return nil }
func (*logBatch) Shutdown(context.Context) error                         { return nil }
