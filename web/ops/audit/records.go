package audit

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"toolgate/models"
	"toolgate/proxy/policy"
	"toolgate/proxy/risk"
	"toolgate/proxy/secrets"
	"toolgate/web/internal/core"
)

const (
	// MaxRecordsPerPage bounds one page of the audit log.
	MaxRecordsPerPage = 1000
	// PageTime is how long a search reads before a page shows what it has.
	PageTime       = 40 * time.Millisecond
	maxSearchBytes = 200
	callsAround    = 5
)

// RecordFilterKeys names the query parameters that filter the audit log.
func RecordFilterKeys() []string {
	return []string{"q", "from", "until", "server", "tool", "agent", "member", "approver", "session", "category", "verdict", "outcome"}
}

// RecordFilterOf reads those parameters. An agent is given by its id, or by a name that only it has.
func (s *Service) RecordFilterOf(ctx context.Context, actor core.Actor, query url.Values) (filter models.RecordFilter, err error) {
	text := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	filter = models.RecordFilter{
		Search:   text("q"),
		Server:   text("server"),
		Tool:     query.Get("tool"),
		AgentID:  text("agent"),
		Member:   core.NormalEmail(text("member")),
		Approver: core.NormalEmail(text("approver")),
		Session:  text("session"),
		Category: text("category"),
		Verdict:  text("verdict"),
		Outcome:  text("outcome"),
	}
	if filter.AgentID != "" && !strings.HasPrefix(filter.AgentID, "agt_") {
		id, err := s.agentIDByName(ctx, actor, filter.AgentID)
		if err != nil {
			return filter, err
		}
		filter.AgentID = id
	}
	// Both times are parsed before either is refused, because the page shows the filter again beside the error.
	var fromErr, untilErr error
	filter.From, fromErr = parseTime("from", text("from"), s.store.Now())
	filter.Until, untilErr = parseTime("until", text("until"), s.store.Now())
	if fromErr != nil {
		return filter, fromErr
	}
	if untilErr != nil {
		return filter, untilErr
	}
	return filter, checkFilter(actor, filter)
}

func (s *Service) agentIDByName(ctx context.Context, actor core.Actor, name string) (string, error) {
	agents, err := core.Read(ctx, s.store, actor).Agents()
	if err != nil {
		return "", fmt.Errorf("list agents: %w", err)
	}
	agents = slices.DeleteFunc(agents, func(agent models.Agent) bool { return !strings.EqualFold(agent.Name, name) })
	if len(agents) != 1 {
		return "", core.Invalidf("agent", "%d agents are named %.80q. Give the agent's id.", len(agents), name)
	}
	return agents[0].ID, nil
}

func checkFilter(actor core.Actor, filter models.RecordFilter) error {
	switch {
	case !slices.Contains([]string{"", policy.Allow.String(), policy.Deny.String(), policy.RequireApproval.String()}, filter.Verdict):
		return core.Invalidf("verdict", "The verdict must be allow, deny or require_approval.")
	case filter.Outcome != "" && !slices.Contains(models.Outcomes(), models.Outcome(filter.Outcome)):
		return core.Invalidf("outcome", "The outcome must be %s.", core.AnyOf(models.Outcomes()))
	case filter.Category != "" && !risk.Category(filter.Category).Valid():
		return core.Invalidf("category", "The category must be %s.", core.AnyOf(risk.Categories()))
	case filter.Until != 0 && filter.Until < filter.From:
		return core.Invalidf("until", "“until” is before “from”, so no record could match.")
	case len(filter.Search) > maxSearchBytes:
		return core.Invalidf("q", "The search can have at most %d bytes.", maxSearchBytes)
	case filter.Search != "":
		return actor.Require(models.SeeArguments) // a search would reveal values letter by letter
	}
	return nil
}

// parseTime reads a time, in UTC unless it says otherwise, or a while ago such as 24h.
func parseTime(field, text string, now time.Time) (models.Instant, error) {
	if text == "" {
		return 0, nil
	}
	// An offset's plus sign becomes a space in a URL that was not escaped.
	if at := strings.LastIndexByte(text, ' '); at > len(time.DateOnly) {
		text = text[:at] + "+" + text[at+1:]
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return max(models.At(at), 1), nil
		}
	}
	if ago, err := policy.ParseWindow(text); err == nil {
		return models.At(now.Add(-ago)), nil
	}
	return 0, core.Invalidf(field, "“%s” must be a time such as 2031-05-17T09:00:00Z, a date, or a relative time such as 24h.", field)
}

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
	if !actor.Can(models.SeeAllCalls) {
		filter.Member = actor.Member.Email
	}
	page, err := core.Read(ctx, s.store, actor).SearchRecords(filter, timeLimit)
	if err != nil {
		return models.RecordPage{}, fmt.Errorf("search records: %w", err)
	}
	for i := range page.Records {
		maskRecord(actor, &page.Records[i])
	}
	return page, nil
}

// LatestRecords returns the few newest records that a page shows beside something else.
func (s *Service) LatestRecords(ctx context.Context, actor core.Actor, filter models.RecordFilter) ([]models.Record, error) {
	page, err := s.SearchRecords(ctx, actor, filter, 5*PageTime)
	return page.Records, err
}

// Record finds one record.
func (s *Service) Record(ctx context.Context, actor core.Actor, seq int64) (models.Record, error) {
	record, err := core.Read(ctx, s.store, actor).Record(seq)
	if err != nil {
		return models.Record{}, fmt.Errorf("load record: %w", err)
	}
	if !actor.Can(models.SeeAllCalls) && record.Member != actor.Member.Email {
		return models.Record{}, models.ErrNotFound
	}
	maskRecord(actor, &record)
	return record, nil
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
	for i := range around {
		maskRecord(actor, &around[i])
	}
	return around, nil
}

// maskRecord takes out of a record the values that the actor may not see, and the texts that may quote them.
func maskRecord(actor core.Actor, record *models.Record) {
	if actor.Can(models.SeeArguments) {
		return
	}
	record.Arguments = string(secrets.KeysOnly([]byte(record.Arguments)))
	record.ArgumentsDigest = ""
	record.Reason = record.ReasonWithoutValues()
	if record.Outcome == models.ProtocolError {
		record.Detail = ""
	}
}

// AdminLog lists changes to the team, newest first, from below a seq if it is set.
func (s *Service) AdminLog(ctx context.Context, actor core.Actor, before int64, limit int) ([]models.AdminEvent, error) {
	if err := actor.Require(models.ManageTeam); err != nil {
		return nil, err
	}
	return core.Read(ctx, s.store, actor).AdminEvents(before, limit)
}
