package models

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"

	"toolgate/models/internal/record"
	"toolgate/models/internal/sqldb"
	"toolgate/proxy/policy"
)

const (
	// scanWindow is the most records that one query of a search may have to read.
	scanWindow = 10_000
	// checkpointsAhead is for how many minutes of calls a clock may have been ahead without hiding later records from a search.
	checkpointsAhead = 3 * 24 * 60
)

// RecordFilter picks records. Empty fields match all.
type RecordFilter struct {
	Server, Tool, AgentID, Verdict, Outcome, Category, Member, Approver, Session string
	// ServerID tells servers of one name apart. The index is on Server, so set that too. NoServer picks records without one.
	ServerID string
	// OwnerID picks the calls of one member's agents. Unlike an address, it is never another person's.
	OwnerID string
	Method  string
	TraceID string
	// Budget is the key of a counter that the call was charged to, and not refunded.
	Budget string
	// OnlyCalls leaves out the further records of a call that was held or continued.
	OnlyCalls bool
	// Search is text that the arguments must hold, in any case and however it was escaped.
	Search string
	// From and Until bound the time, the latter exclusively.
	From, Until Instant
	// Before and After bound the seq, both exclusive.
	Before, After int64
	OldestFirst   bool
	Limit         int
}

// indexed reports whether one index holds exactly the records that match, so that none is read in vain.
func (f RecordFilter) indexed() bool {
	given := slices.DeleteFunc([]string{f.Server, f.Tool, f.AgentID, f.Verdict, f.Outcome, f.Category, f.Member, f.Approver, f.TraceID},
		func(value string) bool { return value == "" })
	unindexed := f.Search + f.Session + f.Method + f.Budget
	if f.Member == "" {
		unindexed += f.OwnerID
	}
	return len(given) <= 1 && unindexed == "" && f.ServerID != NoServer && f.Verdict != policy.Allow.String() && f.Outcome != string(OK)
}

// NoServer is the ServerID of a filter for calls that named none of the agent's servers.
const NoServer = "-"

// onlyCalls keeps the one record that stands for each call.
func onlyCalls(records *gorm.DB) *gorm.DB {
	return records.Where("NOT follow_up AND NOT continuation AND reason <> ?", record.FirstReleaseContinuation)
}

// decidedBy picks the seqs of the records that name an approver, and of the held calls that this approver answered.
const decidedBy = `seq IN (SELECT seq FROM records WHERE team_id = @team AND approver <> '' AND approver = @who
	UNION SELECT held.seq FROM approvals CROSS JOIN records AS held
	WHERE approvals.team_id = @team AND approvals.decided_by = @who AND held.team_id = @team
	AND held.approval_id <> '' AND held.approval_id = approvals.id AND held.outcome IN ('approved', 'rejected'))`

func (t *TeamStore) matchingRecords(filter RecordFilter) *gorm.DB {
	query := t.narrowed(scoped[Record](t), filter)
	// The seemingly idle conditions are what lets a planner use the partial indexes.
	verdict := "verdict <> 'allow' AND verdict = ?"
	outcome := "outcome <> 'ok' AND outcome = ?"
	if filter.Verdict == policy.Allow.String() {
		verdict = "verdict = ?"
	}
	if filter.Outcome == string(OK) {
		outcome = "outcome = ?"
	}
	for _, match := range []struct{ condition, value string }{
		{"server = ?", filter.Server}, {"tool = ?", filter.Tool}, {"agent_id = ?", filter.AgentID}, {verdict, filter.Verdict},
		{outcome, filter.Outcome}, {"category = ?", filter.Category}, {"member = ?", filter.Member},
		{"session = ?", filter.Session}, {"method = ?", filter.Method}, {"trace_id <> '' AND trace_id = ?", filter.TraceID},
	} {
		if match.value != "" {
			query = query.Where(match.condition, match.value)
		}
	}
	for _, bound := range []struct {
		condition string
		value     int64
	}{{"seq < ?", filter.Before}, {"seq > ?", filter.After}, {"time >= ?", int64(filter.From)}, {"time < ?", int64(filter.Until)}} {
		if bound.value > 0 {
			query = query.Where(bound.condition, bound.value)
		}
	}
	return query
}

// narrowed adds the parts of a filter that are more than a comparison with one column.
func (t *TeamStore) narrowed(query *gorm.DB, filter RecordFilter) *gorm.DB {
	if filter.ServerID == NoServer {
		query = query.Where("server = ''")
	} else if filter.ServerID != "" {
		query = query.Where("server_id = ?", filter.ServerID)
	}
	if filter.OwnerID != "" {
		query = query.Where("EXISTS (SELECT 1 FROM agents WHERE agents.id = records.agent_id AND agents.member_id = ?)", filter.OwnerID)
	}
	if filter.Approver != "" {
		query = query.Where(decidedBy, sql.Named("team", t.teamID), sql.Named("who", filter.Approver))
	}
	if filter.Budget != "" {
		query = query.Where(`budgets LIKE ? ESCAPE '\' AND outcome <> ?`, likePattern(filter.Budget+" "), NotSent)
	}
	if filter.OnlyCalls {
		query = onlyCalls(query)
	}
	return t.mayHold(query, "arguments", filter.Search)
}

// Records lists the matching records, newest first unless the filter says
// otherwise. Use SearchRecords for a filter that may match few.
func (t *TeamStore) Records(filter RecordFilter) ([]Record, error) {
	order := "seq DESC"
	passed := &filter.Before
	if filter.OldestFirst {
		order = "seq"
		passed = &filter.After
	}
	batch := filter.Limit
	if filter.Search != "" && batch > 0 {
		batch = max(batch, searchBatch)
	}
	holdsText := textMatcher(filter.Search)
	var records []Record
	for {
		read := 0
		err := scanRecords(t.matchingRecords(filter).Order(order).Limit(batch), record.All(), func(r *Record) {
			read++
			*passed = r.Seq
			if len(records) != filter.Limit && holdsText(r.Arguments) {
				records = append(records, *r)
			}
		})
		if err != nil || read != batch || len(records) == filter.Limit {
			return records, err
		}
	}
}

// scanRecords visits one reused Record for each row. It does without GORM's reflection,
// which would take most of the time of an export or a replay.
func scanRecords(query *gorm.DB, columns record.Columns, visit func(*Record)) error {
	rows, err := query.Select(strings.Join(columns.Names(), ", ")).Rows()
	if err != nil {
		return fmt.Errorf("reading records: %w", err)
	}
	defer rows.Close()
	var r Record
	fields := columns.Pointers(&r)
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return fmt.Errorf("reading a record: %w", err)
		}
		visit(&r)
	}
	return rows.Err()
}

// RecordPage is what one step of a search found.
type RecordPage struct {
	Records []Record
	// Next is the seq below which the search goes on, or 0 at its end.
	Next int64
	// Unfinished says that time ran out before the page was full.
	Unfinished bool
	// First and Last are the seqs between which the whole search runs.
	First, Last int64
}

// SearchRecords fills a page, newest first, for at most about the given time. Where
// no index serves, it reads a window of seqs at a time, so that no query has unbounded cost.
func (t *TeamStore) SearchRecords(filter RecordFilter, timeLimit time.Duration) (page RecordPage, err error) {
	t = t.Flushed()
	if page.First, page.Last, err = t.SeqRange(filter.From, filter.Until); err != nil {
		return page, err
	}
	wanted := filter.Limit
	top := page.Last + 1
	bottom := max(page.First-1, filter.After)
	started := time.Now()
	if filter.Before > 0 {
		top = min(top, filter.Before)
	}
	window := int64(scanWindow)
	if filter.indexed() {
		window = top
	}
	for top-1 > bottom {
		filter.Before = top
		filter.After = max(bottom, top-1-window)
		filter.Limit = wanted + 1 - len(page.Records)
		found, err := t.Records(filter)
		page.Records = append(page.Records, found...)
		top = filter.After + 1
		if err != nil {
			return page, err
		}
		if len(page.Records) > wanted {
			page.Next = page.Records[wanted-1].Seq
			page.Records = page.Records[:wanted]
			break
		}
		if top-1 > bottom && time.Since(started) > timeLimit {
			page.Next = top
			page.Unfinished = len(page.Records) < wanted
			break
		}
	}
	return page, nil
}

// SeqRange returns the first and last seq of the records between two times, of which
// either may be 0. With no records, first is above last.
func (t *TeamStore) SeqRange(from, until Instant) (first, last int64, err error) {
	t = t.Flushed()
	team, err := t.Info()
	if err != nil {
		return 0, 0, err
	}
	if first, err = t.firstSeqFrom(from, 1, team.LastSeq); err != nil || until == 0 {
		return first, team.LastSeq, err
	}
	for {
		end, err := t.firstSeqFrom(until, last+1, team.LastSeq)
		if err != nil {
			return 0, 0, err
		}
		if last, err = t.laterSeqBefore(until, end); err != nil || last == 0 {
			return first, end - 1, err
		}
	}
}

// laterSeqBefore returns a seq from end on that is older than until, or 0. There is one only if a clock
// was ahead at end and has been corrected. The checkpoints, one a minute, and the newest record show that.
func (t *TeamStore) laterSeqBefore(until Instant, end int64) (seq int64, err error) {
	const query = `SELECT COALESCE(MAX(seq), 0) FROM (
		SELECT * FROM (SELECT through AS seq, time FROM checkpoints WHERE team_id = @team AND chain = 'calls' AND kind = 'head'
			AND through >= @end ORDER BY through LIMIT @checkpoints) AS signed
		UNION ALL SELECT * FROM (SELECT seq, time FROM records WHERE team_id = @team AND seq >= @end ORDER BY seq DESC LIMIT 1) AS newest
		) AS later WHERE time < @until`
	err = t.db.Raw(query, map[string]any{"team": t.teamID, "end": end, "until": until, "checkpoints": checkpointsAhead}).Scan(&seq).Error
	return seq, err
}

// firstSeqFrom halves the chain, whose times rise with its seqs, so time needs no index.
func (t *TeamStore) firstSeqFrom(at Instant, low, lastSeq int64) (int64, error) {
	high := lastSeq + 1
	for probe := low; low < high; probe = (low + high) / 2 {
		found, err := sqldb.One[Record](scoped[Record](t).Select("seq", "time").Where("seq >= ?", probe).Order("seq"))
		switch {
		case errors.Is(err, ErrNotFound):
			return lastSeq + 1, nil
		case err != nil:
			return 0, err
		case found.Time < at:
			low = found.Seq + 1
		case probe == low:
			return found.Seq, nil
		default:
			high = probe
		}
	}
	return low, nil
}

// EachRecord visits the matching records, oldest first, in constant memory. It
// holds no connection during a visit, so a slow reader costs the database nothing.
func (t *TeamStore) EachRecord(filter RecordFilter, visit func(*Record) error) error {
	const batch = 500
	t = t.Flushed()
	first, last, err := t.SeqRange(filter.From, filter.Until)
	if err != nil {
		return err
	}
	if filter.Before > 0 {
		last = min(last, filter.Before-1)
	}
	filter.OldestFirst = true
	filter.Limit = batch
	filter.After = max(filter.After, first-1)
	for filter.After < last {
		filter.Before = min(last, filter.After+scanWindow) + 1
		records, err := t.Records(filter)
		if err != nil {
			return err
		}
		for i := range records {
			if err := visit(&records[i]); err != nil {
				return err
			}
		}
		filter.After = filter.Before - 1
		if len(records) == batch {
			filter.After = records[batch-1].Seq
		}
	}
	return nil
}
