package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"toolgate/models"
	"toolgate/proxy/secrets"
	"toolgate/web/internal/core"
)

const (
	// MaxRecordsPerPage bounds one page of the audit log.
	MaxRecordsPerPage = 1000
	// PageTime is how long a search reads before a page shows what it has.
	PageTime    = 40 * time.Millisecond
	callsAround = 5
)

// SearchRecords returns a page of the audit log, or as much of one as it finds in the given time.
func (s *Service) SearchRecords(
	ctx context.Context,
	actor core.Actor,
	filter models.RecordFilter,
	timeLimit time.Duration,
) (models.RecordPage, error) {
	if filter.Limit < 1 {
		return models.RecordPage{}, core.Invalidf("limit", "The limit must be at least 1.")
	}
	filter.Limit = min(filter.Limit, MaxRecordsPerPage)
	store := core.Read(ctx, s.store, actor)
	if !actor.Can(models.SeeAllCalls) {
		limitToOwner(&filter, actor.Member)
	}
	page, err := store.SearchRecords(filter, timeLimit)
	if err != nil {
		return models.RecordPage{}, fmt.Errorf("search records: %w", err)
	}
	return page, s.present(ctx, actor, page.Records)
}

// LatestRecords returns the few newest records that a page shows beside something else.
func (s *Service) LatestRecords(ctx context.Context, actor core.Actor, filter models.RecordFilter) ([]models.Record, error) {
	page, err := s.SearchRecords(ctx, actor, filter, 5*PageTime)
	return page.Records, err
}

// Record finds one record.
func (s *Service) Record(ctx context.Context, actor core.Actor, seq int64) (models.Record, error) {
	store := core.Read(ctx, s.store, actor)
	record, err := store.Record(seq)
	if err != nil {
		return models.Record{}, fmt.Errorf("load record: %w", err)
	}
	if !actor.Can(models.SeeAllCalls) {
		agent, err := store.Agent(record.AgentID)
		if err != nil {
			return models.Record{}, fmt.Errorf("load agent: %w", err)
		}
		if agent.MemberID != actor.Member.ID {
			return models.Record{}, models.ErrNotFound
		}
	}
	records := []models.Record{record}
	if err := s.present(ctx, actor, records); err != nil {
		return models.Record{}, err
	}
	return records[0], nil
}

// DecidingPolicy returns the policy that a record's rule is in. It is the zero value for
// a rule of Toolgate's own, and for a policy that has been deleted.
func (s *Service) DecidingPolicy(ctx context.Context, actor core.Actor, record models.Record) (models.Policy, error) {
	decided, err := core.Read(ctx, s.store, actor).PolicyByID(record.PolicyID)
	if errors.Is(err, models.ErrNotFound) {
		return models.Policy{}, nil
	}
	if err != nil {
		return models.Policy{}, fmt.Errorf("load policy: %w", err)
	}
	return decided, nil
}

// CallsAround returns a record with its neighbours in its session, or among its agent's
// calls where the protocol has no sessions. The newest comes first.
func (s *Service) CallsAround(ctx context.Context, actor core.Actor, record models.Record) ([]models.Record, error) {
	const maxDistance = 5000
	store := core.Read(ctx, s.store, actor)
	filter := models.RecordFilter{AgentID: record.AgentID, Session: record.Session, Limit: callsAround}

	filter.After = record.Seq - maxDistance
	filter.Before = record.Seq
	earlier, err := store.Records(filter)
	if err != nil {
		return nil, fmt.Errorf("list records: %w", err)
	}

	filter.After = record.Seq
	filter.Before = record.Seq + maxDistance
	filter.OldestFirst = true
	later, err := store.Records(filter)
	if err != nil {
		return nil, fmt.Errorf("list records: %w", err)
	}

	slices.Reverse(later)
	around := slices.Concat(later, []models.Record{record}, earlier)
	return around, s.present(ctx, actor, around)
}

// present turns stored records into what the actor is shown.
func (s *Service) present(ctx context.Context, actor core.Actor, records []models.Record) error {
	for i := range records {
		maskRecord(actor, &records[i])
	}
	return core.Read(ctx, s.store, actor).NameApprovers(records)
}

// maskRecord takes out of a record the values that the actor may not see, and the texts that may quote them.
func maskRecord(actor core.Actor, record *models.Record) {
	if actor.Can(models.SeeArguments) {
		return
	}
	record.Arguments = string(secrets.KeysOnly([]byte(record.Arguments)))
	record.ArgumentsDigest = ""
	record.Reason = record.ReasonWithoutValues()
	record.Evidence = record.EvidenceWithoutValues()
	if record.Outcome == models.ProtocolError {
		record.Detail = ""
	}
}
