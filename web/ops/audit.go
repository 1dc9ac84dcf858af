package ops

import (
	"context"
	"net/url"
	"slices"

	"toolgate/models"
	"toolgate/proxy/policy"
)

// MaxRecordsPerPage bounds one page of the audit log.
const MaxRecordsPerPage = 1000

// Records gives a page of the audit log, and the seq below which the next page
// starts, or 0 if this is the last.
func (s *Service) Records(ctx context.Context, actor Actor, filter models.RecordFilter) (records []models.Record, next int64, err error) {
	if verdicts := []string{"", policy.Allow.String(), policy.Deny.String(), policy.RequireApproval.String()}; !slices.Contains(verdicts, filter.Verdict) {
		return nil, 0, Invalidf("verdict", "The verdict must be allow, deny or require_approval.")
	}
	if filter.Limit < 1 {
		return nil, 0, Invalidf("limit", "The limit must be at least 1.")
	}
	if !actor.Can(models.SeeAllCalls) {
		filter.Member = actor.Member.Email
	}
	pageSize := min(filter.Limit, MaxRecordsPerPage)
	filter.Limit = pageSize + 1
	s.ledger.Flush(ctx, actor.Team.ID)
	if records, err = s.read(ctx, actor).Records(filter); len(records) > pageSize {
		records, next = records[:pageSize], records[pageSize-1].Seq
	}
	for i := range records {
		actor.veil(&records[i])
	}
	return records, next, err
}

// Record finds one record.
func (s *Service) Record(ctx context.Context, actor Actor, seq int64) (models.Record, error) {
	s.ledger.Flush(ctx, actor.Team.ID)
	record, err := s.read(ctx, actor).Record(seq)
	if err == nil && !actor.Can(models.SeeAllCalls) && record.Member != actor.Member.Email {
		return models.Record{}, models.ErrNotFound
	}
	actor.veil(&record)
	return record, err
}

// veil takes out of a record what the actor may not see.
func (a Actor) veil(record *models.Record) {
	if !a.Can(models.SeeArguments) {
		record.Arguments = ""
	}
}

// RecordFilterKeys names the query parameters that filter the audit log.
func RecordFilterKeys() []string {
	return []string{"server", "tool", "agent", "member", "session", "category", "verdict", "outcome"}
}

// RecordFilterOf reads those parameters.
func RecordFilterOf(query url.Values) models.RecordFilter {
	return models.RecordFilter{Server: query.Get("server"), Tool: query.Get("tool"), AgentID: query.Get("agent"), Member: query.Get("member"),
		Session: query.Get("session"), Category: query.Get("category"), Verdict: query.Get("verdict"), Outcome: query.Get("outcome")}
}
