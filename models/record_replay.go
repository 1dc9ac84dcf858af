package models

import (
	"errors"

	"gorm.io/gorm"

	"toolgate/models/internal/record"
	"toolgate/models/internal/sqldb"
)

// CallSpan is a stretch of the records in which a policy judged a new call.
type CallSpan struct {
	// ServerID is "" for all servers.
	ServerID string
	// After and Through bound the seq. After is 0 if no older call is left out.
	After, Through int64
}

func (t *TeamStore) pastCalls(span CallSpan) *gorm.DB {
	query := scoped[Record](t).Where("seq > ? AND seq <= ? AND substr(rule, 1, 1) = '/'", span.After, span.Through).
		Where("NOT continuation AND reason <> ?", record.FirstReleaseContinuation)
	if span.ServerID != "" {
		query = query.Where("server_id = ?", span.ServerID)
	}
	return query
}

// LatestCalls returns the span of the newest records of calls, at most so many.
func (t *TeamStore) LatestCalls(serverID string, most int) (CallSpan, error) {
	t = t.Flushed()
	team, err := t.Info()
	span := CallSpan{ServerID: serverID, Through: team.LastSeq}
	if err != nil || team.LastSeq <= int64(most) {
		return span, err
	}
	newestLeftOut, err := sqldb.One[Record](t.pastCalls(span).Select("seq").Order("seq DESC").Offset(most))
	if errors.Is(err, ErrNotFound) {
		return span, nil
	}
	span.After = newestLeftOut.Seq
	return span, err
}

// ApprovalsThatRan returns the ids of the approvals that a call in the span ran on.
func (t *TeamStore) ApprovalsThatRan(span CallSpan) ([]string, error) {
	var ids []string
	// "seq + 0" keeps the planner on the small index of approvals.
	err := scoped[Record](t).Where("approval_id <> '' AND verdict = 'allow' AND seq + 0 > ? AND seq + 0 <= ?", span.After, span.Through).
		Pluck("approval_id", &ids).Error
	return ids, err
}

// EachPastCall visits a span's records, oldest first, a page at a time. It holds
// no connection during a visit, so that a replay never starves the proxy of them.
func (t *TeamStore) EachPastCall(span CallSpan, visit func([]*PastCall) error) error {
	const pageSeqs = 2000
	t = t.Flushed()
	columns := record.All().With(record.Replayed)
	for page := span; page.After < span.Through; page.After = page.Through {
		page.Through = min(page.After+pageSeqs, span.Through)
		var calls []*PastCall
		err := scanRecords(t.pastCalls(page).Order("seq"), columns, func(r *Record) { calls = append(calls, r.PastCall()) })
		if err != nil {
			return err
		}
		if err := visit(calls); err != nil {
			return err
		}
	}
	return nil
}

// UnattendedAgents returns the ids of the agents, revoked ones too, that take approval as deny.
func (t *TeamStore) UnattendedAgents() ([]string, error) {
	var ids []string
	err := scoped[Agent](t).Where("unattended").Pluck("id", &ids).Error
	return ids, err
}
